"""Decides which call of a function a command is about."""

from typing import Annotated

from backslice.commands import Option
from backslice.commands.common import completers
from backslice.commands.common.locations import location_of
from backslice.errors import BacksliceError
from backslice.model import Time
from backslice.session import Debugger
from backslice.session.activations import frame_at, real_frame
from backslice.session.cursor import seek, walk_stack
from backslice.session.own_frames import is_own
from backslice.symbols.descriptions import Frame

CallClock = Annotated[
    int | None,
    Option("CLOCK", "The call that is running at this clock, as `calls` lists it.", noun="a clock"),
]
CallLine = Annotated[
    str | None,
    Option(
        "LOC",
        "The call that executes FILE:LINE[#N], by default for the last time.",
        complete=completers.files,
    ),
]


def chosen_call(debugger: Debugger, clock: int | None, at: str | None) -> Frame:
    """Its frame, to which the cursor moves. By default the selected one, or that of `main`."""
    if clock is not None and at is not None:
        raise BacksliceError("Give either --call or --at.")
    if clock is not None:
        seek(debugger.timeline, Time(clock))
        frame = debugger.symbols.frame()
    elif at is not None:
        frame = frame_at(debugger, location_of(debugger, at))
    else:
        frame = _selected(debugger) or _main(debugger)
    frame = real_frame(debugger, frame)
    if frame.cfa is None:
        raise BacksliceError("No call is running there. Choose one with --at FILE:LINE.")
    return frame


def _selected(debugger: Debugger) -> Frame | None:
    symbols, selected = debugger.symbols, debugger.frame
    if debugger.frame_level:
        return selected
    outer = (each for each in walk_stack(symbols, selected.thread) if each.level >= selected.level)
    return next((each for each in outer if is_own(symbols, each)), None)


def _main(debugger: Debugger) -> Frame:
    probes = debugger.main_probes()
    hit = next(debugger.timeline.scan(probes), None) if probes else None
    if hit is None:
        raise BacksliceError("No function of yours is running here. Choose one with --at LOC.")
    seek(debugger.timeline, hit.clock)
    return debugger.symbols.frame(hit.thread)
