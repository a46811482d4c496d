"""The stack of the thread that gdb is shown."""

from __future__ import annotations

import re
import sys
from typing import Any

import gdb

from .code import execute, place, readable, starts_at

_KINDS = {
    gdb.INLINE_FRAME: "inlined",
    gdb.SIGTRAMP_FRAME: "signal",
    gdb.TAILCALL_FRAME: "tail-call",
}
_STACK_ADDRESS = re.compile(r"stack=(0x[0-9a-f]+)")
_ENTRY_POINTS = ("_start", "_dl_start_user")
_MOST_FRAMES = 30_000  # gdb needs 10 KB for each, and a stack overflow may have millions.
_unwound: list[gdb.Frame] = []


def forget() -> None:
    _unwound.clear()
    gdb.execute("maint flush register-cache", to_string=True)
    gdb.execute("maint flush dcache", to_string=True)


def _find(level: int) -> gdb.Frame | None:
    if not _unwound:
        _unwound.append(gdb.newest_frame())
    while len(_unwound) <= level:
        try:
            # The loader's entry point does not say that it has no caller.
            older = None if _unwound[-1].name() in _ENTRY_POINTS else _unwound[-1].older()
        except gdb.error:  # the stack is corrupt from here on
            older = None
        if older is None:
            return None
        if len(_unwound) == _MOST_FRAMES:
            raise gdb.GdbError(
                f"Only the innermost {_MOST_FRAMES:,} frames can be shown. To see where a "
                "recursion began, go to an early execution of its line: `goto FILE:LINE#1`."
            )
        _unwound.append(older)
    return _unwound[level]


def select(level: int) -> gdb.Frame:
    frame = _find(level)
    if frame is None:
        raise gdb.GdbError(f"There is no frame {level}: the stack has {len(_unwound)}.")
    frame.select()
    return frame


def describe(level: int) -> str:
    name = select(level).name() or ""
    return execute("info frame").replace(name, readable(name))


def depth() -> int:
    _find(sys.maxsize)
    return len(_unwound)


def stack(start: int, count: int | None) -> list[list[Any]]:
    found: list[list[Any]] = []
    while count is None or len(found) < count:
        level = start + len(found)
        frame = _find(level)
        if frame is None:
            break
        line = frame.find_sal()
        # Only the frame's printed identity tells the canonical frame address.
        cfa = _STACK_ADDRESS.search(str(frame))
        found.append(
            [
                _KINDS.get(frame.type(), "normal"),
                frame.pc(),
                int(cfa[1], 16) if cfa else None,
                readable(name) if (name := frame.name()) else None,
                place(line.symtab, line.line),
                _is_entering(level),
            ]
        )
    return found


def _is_entering(level: int) -> bool:
    return all(
        _unwound[index].type() == gdb.INLINE_FRAME and starts_at(_unwound[index].pc(), index)
        for index in range(level + 1)
    )
