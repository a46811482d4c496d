"""Finds the number that a library turned into text."""

import re
from itertools import islice, takewhile

from backslice.analyses.slicing.answers import Chain, Criterion, Storage
from backslice.analyses.slicing.slicer import Slicer
from backslice.analyses.symptoms.printf_formats import FAMILY, printing_of
from backslice.errors import BacksliceError, Cancelled
from backslice.model import ThreadId, Time
from backslice.program.ranges import holds
from backslice.session import Debugger
from backslice.session.cursor import seek, walk_stack
from backslice.session.library_calls import LibraryCall, go_to_library_call
from backslice.session.own_frames import in_system_header, is_own

_INSERTER = re.compile(
    r"(?:_ZNSolsE|_ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEElsE|_ZNSo9_M_insertI)"
    r"(?P<type>[bstijlmxyfde]|PKv)(?:EERSoT_)?"
)
"""`std::ostream::operator<<` of libstdc++ and of libc++, and what the first is inlined to."""
_SIZES = {"b": 1, "s": 2, "t": 2, "i": 4, "j": 4, "f": 4}
_VALUE_PARAMETER = re.compile(r"_*(val|value|[iuv])")
_DEEPEST = 64
_LAST_HOPS = 3


def inserted_number(call: LibraryCall) -> Storage | None:
    """The argument, if the call puts a number into a C++ stream."""
    if (found := call.match(_INSERTER)) is None:
        return None
    kind = found["type"]
    if kind == "e":
        return Storage.memory(call.stack, 10)
    return Storage.register("xmm0" if kind in "fd" else "rsi", _SIZES.get(kind, 8))


def number_behind(debugger: Debugger, chain: Chain, shown: str) -> Criterion | None:
    """For the chain of a character of the number `shown`, in a string. Moves the cursor."""
    written = [(hop.written, hop.storage) for hop in chain.hops[-_LAST_HOPS:] if hop.written]
    for clock, storage in [*written, *([(chain.ended_at, None)] if chain.ended_at else [])]:
        seek(debugger.timeline, clock)
        thread = debugger.timeline.current_thread
        if found := _in_call(debugger, thread, storage, shown) or _in_header(
            debugger, clock, thread, shown
        ):
            return found
    return None


def _in_call(
    debugger: Debugger, thread: ThreadId, stored: Storage | None, shown: str
) -> Criterion | None:
    call = go_to_library_call(debugger.timeline, debugger.symbols, thread)
    if call is None:
        return None
    argument = inserted_number(call)
    if (name := call.match(FAMILY)) and (printing := printing_of(debugger, call)):
        pieces = [each for each in printing.pieces if each.argument and each.text is None]
        offset = stored.start - call.argument(0) if stored else -1
        if name["target"] in ("s", "sn") and 0 <= offset < len(printing.data):
            pieces = [each for each in pieces if holds(each.span, offset)]
        else:
            pieces = [p for p in pieces if printing.data[slice(*p.span)].strip() == shown.encode()]
        argument = pieces[0].argument if len(pieces) == 1 else None
    return Criterion(call.clock, thread, (argument,), value=shown) if argument else None


def _in_header(debugger: Debugger, clock: Time, thread: ThreadId, shown: str) -> Criterion | None:
    """`std::to_string`, `std::to_chars` and `std::format` are templates, with debug information."""
    symbols = debugger.symbols
    seek(debugger.timeline, clock)
    stack = islice(walk_stack(symbols, thread), _DEEPEST)
    frames = list(takewhile(lambda each: not is_own(symbols, each), stack))
    for frame in filter(in_system_header, reversed(frames)):
        for value in symbols.arguments(frame):
            if _VALUE_PARAMETER.fullmatch(value.name) and _prints_as(value.text, shown):
                try:
                    found = debugger.state(Slicer.of).expression(value.name, frame)
                except Cancelled:
                    raise
                except BacksliceError:  # It is optimised out.
                    continue
                return Criterion(found.clock, thread, found.storage, "(number)", value=value.text)
    return None


def _prints_as(value: str, shown: str) -> bool:
    try:
        return abs(float(value) - float(shown)) <= 10.0 ** -len(shown.partition(".")[2]) / 2
    except ValueError:
        return False
