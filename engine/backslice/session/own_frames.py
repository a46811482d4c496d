"""The frame whose line an instruction counts for."""

from dataclasses import replace

from backslice.format.saved_sources import is_system_source
from backslice.model import ThreadId
from backslice.session.cursor import in_project, walk_stack
from backslice.symbols.code import Code
from backslice.symbols.descriptions import Frame, FrameKind, Function, Place
from backslice.symbols.symbols import Symbols


def in_system_header(frame: Frame) -> bool:
    return frame.place is not None and is_system_source(frame.place.file)


def own_frame(symbols: Symbols, thread: ThreadId) -> Frame | None:
    """The innermost frame of the user's own code, which a system header's is not.

    One of those is given only if there is no other.
    """
    header, is_caller = None, False
    for frame in walk_stack(symbols, thread):
        if in_project(symbols, frame):
            if not in_system_header(frame):
                return frame
            header = header or frame
            if frame.kind is FrameKind.TAIL_CALL:  # gdb shows only its innermost inlined call.
                for scope in symbols.code.scopes_at(frame.pc - 1):
                    if scope.place and not is_system_source(scope.place.file):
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
