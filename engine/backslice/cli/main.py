"""Picks the subcommand, and decides how each kind of failure leaves the process.

`--help` must be quick, and `record` quick to start, so this imports almost nothing.
"""

import io
import os
import sys

from backslice import __version__
from backslice.cli.subcommands import overview
from backslice.tuning import collect_garbage_rarely


def main() -> int:
    collect_garbage_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
        sys.stdout.reconfigure(errors="backslashreplace")  # Results quote the program's text.
    words = sys.argv[1:]
    try:
        if words[:1] == ["--version"]:
            print(f"backslice {__version__}")
            return 0
        if words[:1] in ([], ["-h"], ["--help"]):
            print(overview())
            return 0 if words else 2
        from backslice.cli.running import run

        return run(words[0], words[1:])
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 141  # As if SIGPIPE had ended us.
    finally:
        _drop_unwritable_output()


def _drop_unwritable_output() -> None:
    """Keeps Python from complaining as it exits, when the reader of stdout has gone."""
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
