#!/bin/sh
# Usage: demo.sh [FOLDER]
# Records rainfall.c as it crashes, then runs backward to the write that corrupted it.
set -eu

examples=$(cd "$(dirname "$0")" && pwd)
folder=${1:-$examples/../build/demo}
mkdir -p "$folder/.backslice"  # A workspace of its own, so that it replaces no latest recording.
cd "$folder"

say() { printf '\n== %s\n' "$1"; }

say "Build the program as usual, with -g."
gcc -g -o rainfall "$examples/rainfall.c"

say "Record it: backslice record -- ./rainfall"
status=0
backslice record -- ./rainfall || status=$?
if [ "$status" != 139 ]; then
    echo "The program should have died of SIGSEGV, but the status is $status." >&2
    exit 1
fi

say "At the crash a pointer is garbage. Watch it, and run backward to whatever wrote it."
backslice debug \
    -c 'backtrace' \
    -c 'print station->region' \
    -c 'watch -l station->region' \
    -c 'reverse-continue' \
    -c 'backtrace' \
    -c 'print month' \
    -c 'print station->region'

say "The readings count months from 1, so December went past rainfall[] and into the pointer."

say "Or let Backslice find that line, from the crash alone: backslice explain"
backslice explain --budget 0
