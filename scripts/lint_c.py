"""Compiles the tool's sources with warnings as errors, which users' own builds do not."""

import os
import subprocess
import sys

from backslice.record.toolchain import NATIVE, compile_flags, find_compiler
from backslice.record.valgrind import find_valgrind


def main() -> int:
    command = [find_compiler(), *compile_flags(find_valgrind()), "-Werror", "-c", "-o", os.devnull]
    statuses = [
        subprocess.run([*command, source], cwd=NATIVE).returncode
        for source in sorted(NATIVE.rglob("*.c"))
    ]
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())
