"""The names of system calls, from the headers of the Valgrind that is installed."""

import re
from contextlib import suppress
from functools import cache

from backslice.format.layout import C
from backslice.record.valgrind import find_valgrind


def syscall_name(number: int) -> str:
    """A call that a seccomp filter refused has a name of its own, since it had no effect."""
    if name := _names().get(number ^ C.CALL_FILTERED):
        return f"{name} (refused by seccomp)"
    return _names().get(number, f"system call {number}")


def syscall_numbers() -> dict[str, int]:
    return {name: number for number, name in _names().items()}


@cache
def _names() -> dict[int, str]:
    names: dict[int, str] = {}
    for header in ("vki-scnums-amd64-linux.h", "vki-scnums-shared-linux.h"):
        with suppress(OSError):
            text = (find_valgrind().headers / "vki" / header).read_text()
            names |= {int(n): name for name, n in re.findall(r"#define __NR_(\w+)\s+(\d+)", text)}
    return names
