"""Names code that has no debug information, such as a packaged program that loads a plugin."""

from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

from backslice.model import ThreadId, Time
from backslice.replay.timeline.timeline import Timeline
from backslice.session.cursor import seek, walk_stack
from backslice.session.own_frames import in_project
from backslice.symbols.descriptions import Frame
from backslice.symbols.symbols import Symbols

_RUNTIME = (
    "ld-",
    "ld.so",
    "linux-vdso.",
    "libc.so",
    "libc-",
    "libm.so",
    "libstdc++.so",
    "libc++.so",
)
_DEEPEST = 64


class ForeignCode(NamedTuple):
    name: str
    """Such as "`main` of host"."""
    called: str | None
    """The function of the C or C++ library that it was calling."""


def foreign_code(
    timeline: Timeline, symbols: Symbols, clock: Time, thread: ThreadId
) -> ForeignCode | None:
    """What was running at `clock`, to which the cursor moves.

    None if that was the project, or the runtime libraries on their own, as when a program starts.
    """
    seek(timeline, clock)
    if all(each.id != thread for each in timeline.threads()):
        return None
    called = None
    for frame in islice(walk_stack(symbols, thread), _DEEPEST):
        if in_project(symbols, frame) or frame.function == "__libc_start_main":
            return None
        if frame.module and not PurePath(frame.module.path).name.startswith(_RUNTIME):
            return None if frame.function == "_start" else ForeignCode(_name(frame), called)
        called = frame.function
    return None


def _name(frame: Frame) -> str:
    assert frame.module is not None
    function = frame.function or f"{frame.pc - frame.module.bias:#x}"
    return f"`{function}` of {PurePath(frame.module.path).name}"
