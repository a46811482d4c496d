"""Decides which frame, line or address the user's words mean at the cursor."""

import re
from itertools import takewhile

from backslice.errors import BacksliceError
from backslice.model import Address, ThreadId, Time
from backslice.session import AtFunction, Debugger, Location, Stopped, parse_location
from backslice.session.cursor import walk_stack
from backslice.session.own_frames import in_system_header
from backslice.symbols.descriptions import Frame, FrameKind, Place

_LINE_ALONE = re.compile(r"[0-9]+(:[0-9]+)?(#-?[0-9]+)?")
_FILE_AND_FUNCTION = re.compile(r"(?P<file>[^:]+\.\w+):(?P<name>[^:\d].*)")


def source_frame(debugger: Debugger) -> Frame:
    """The selected frame; in a library, which has no variables, the project's frame above it."""
    frame = debugger.frame
    if frame.place is not None:
        return frame
    header = None
    for each in walk_stack(debugger.symbols, debugger.thread):
        if each.level > frame.level and each.place:
            if not in_system_header(each):
                return each
            header = header or each
    return header or frame


def goto_own_line(debugger: Debugger, clock: Time, thread: ThreadId) -> Stopped:
    """Leaves out what was inlined there from system headers, such as a fortified `printf`."""
    stopped = debugger.goto(clock, thread)
    stack = walk_stack(debugger.symbols, debugger.thread)
    inlined = list(takewhile(lambda f: f.kind is FrameKind.INLINED and in_system_header(f), stack))
    return debugger.goto(clock, thread, len(inlined)) if inlined else stopped


def frame_for(debugger: Debugger, expression: str) -> Frame:
    """Where to evaluate an expression. Registers are always those of the selected frame."""
    return debugger.frame if "$" in expression else source_frame(debugger)


def current_place(debugger: Debugger) -> Place:
    frame = source_frame(debugger)
    if frame.place is None:
        raise BacksliceError("There is no current source line here. Give FILE:LINE.")
    return frame.place


def default_file(debugger: Debugger) -> str:
    """The file that a bare line number refers to: the current one, or else that of `main`."""
    try:
        return current_place(debugger).file
    except BacksliceError:
        place = debugger.symbols.code.resolve_function("main")[0].place
        if place is None:
            raise
        return place.file


def with_file(debugger: Debugger, text: str) -> str:
    """Turns `LINE` into `FILE:LINE`, and leaves anything else."""
    return f"{default_file(debugger)}:{text}" if _LINE_ALONE.fullmatch(text) else text


def location_of(debugger: Debugger, text: str) -> Location:
    """Parses a LOC that the user typed, whose file may be left out."""
    return parse_location(with_file(debugger, text))


def function_named(text: str) -> AtFunction:
    """Parses NAME or FILE:NAME."""
    match = _FILE_AND_FUNCTION.fullmatch(text)
    return AtFunction(match["name"], match["file"]) if match else AtFunction(text)


def address_of(debugger: Debugger, expression: str) -> Address:
    """A number or a pointer is an address; an array, a structure or a function has one."""
    value = debugger.symbols.evaluate(expression, frame_for(debugger, expression))
    address = value.address if value.number is None else value.number
    if address is None:
        raise BacksliceError(f"`{expression}` is not an address: it is {value.text}.")
    return Address(address % 2**64)
