"""Finds the user's own code in a stack, so that no answer points into a library.

The *project* is all code that has debug information and is not the system's. The user's *own* code
is the project less what came from system headers, such as `std::mutex::lock`.
"""

from collections.abc import Iterable
from dataclasses import replace

from backslice.format.saved_sources import is_system_source
from backslice.model import ThreadId
from backslice.program.ranges import covers
from backslice.session.cursor import walk_stack
from backslice.symbols.code import Code
from backslice.symbols.descriptions import Frame, FrameKind, Function, Place, Scope
from backslice.symbols.symbols import Symbols


def in_system_header(frame: Frame) -> bool:
    return frame.place is not None and is_system_source(frame.place.file)


def in_project(symbols: Symbols, frame: Frame) -> bool:
    # A return address may lie just past the end of its function.
    address = frame.pc - 1 if frame.level and frame.kind is FrameKind.NORMAL else frame.pc
    ranges = symbols.code.project_ranges()
    return covers(ranges, frame.pc) or covers(ranges, address)


def is_own(symbols: Symbols, frame: Frame) -> bool:
    return not in_system_header(frame) and in_project(symbols, frame)


def project_frame(symbols: Symbols, thread: ThreadId) -> Frame | None:
    """The thread's innermost frame in the project."""
    return next((f for f in walk_stack(symbols, thread) if in_project(symbols, f)), None)


def own_scope(code: Code, addresses: Iterable[int]) -> Scope | None:
    """The first line of the user's own among the addresses, and the calls inlined at them."""
    scopes = (scope for address in addresses for scope in code.scopes_at(address))
    return next((s for s in scopes if s.place and not is_system_source(s.place.file)), None)


def own_frame(symbols: Symbols, thread: ThreadId) -> Frame | None:
    """The thread's innermost frame of the user's own, or failing that, of a system header."""
    header, is_caller = None, False
    for frame in walk_stack(symbols, thread):
        if in_project(symbols, frame):
            if not in_system_header(frame):
                return frame
            header = header or frame
            # Of a tail call, gdb shows only the innermost inlined call.
            if frame.kind is FrameKind.TAIL_CALL and (
                scope := own_scope(symbols.code, [frame.pc - 1])
            ):
                return replace(frame, place=scope.place, function=scope.function)
            if frame.kind is FrameKind.NORMAL:
                address = frame.pc - is_caller
                function = symbols.code.function_at(address)
                if function and (place := lost_place(symbols.code, function, address)):
                    return replace(frame, place=place)
        is_caller |= frame.kind is not FrameKind.INLINED
    return header


def lost_place(code: Code, function: Function, address: int) -> Place | None:
    """The line of the function's own instruction that gdb gives to a system header.

    That happens where optimised code goes on just after an inlined call that left no code.
    """
    row = function.row_at(address)
    if not row or not row.place or not is_system_source(row.place.file):
        return None
    if function.inlined_at(address) or not has_own_lines(function):
        return None
    place = code.exact_place(address)
    return place if place and not is_system_source(place.file) else None


def has_own_lines(function: Function) -> bool:
    files = {row.place.file for row in function.rows if row.place}
    return not all(map(is_system_source, files))
