"""Finds where C++ exceptions are thrown and caught, from the entry points of the Itanium ABI."""

from collections.abc import Iterable

from backslice.model import Address, Module, ThreadId
from backslice.replay.timeline.probes import CodeProbe, Reason
from backslice.replay.timeline.timeline import Timeline
from backslice.session.cursor import read_word
from backslice.session.library_calls import entries, go_back, read_text
from backslice.symbols.agent import equals_any, program, register
from backslice.symbols.symbols import Symbols

THROW, BEGIN_CATCH, END_CATCH = "__cxa_throw", "__cxa_begin_catch", "__cxa_end_catch"
RETHROW = "__cxa_rethrow"

_UNWIND_HEADER = 32
"""The size of `_Unwind_Exception`, which lies just before the thrown object."""
_TO_TYPE = 80
"""So far before it is the object's type or, after `std::rethrow_exception`, its address."""
_MOST_HANDLERS = 32


def probes_at(
    modules: Iterable[Module], name: str, thread: ThreadId | None = None, condition: bytes = b""
) -> list[CodeProbe]:
    return [CodeProbe(entry, condition, thread=thread) for entry in entries(modules, name)]


def caught_object(timeline: Timeline, thread: ThreadId) -> Address:
    """With the cursor at the start of `__cxa_begin_catch`."""
    header = timeline.registers(thread)["rdi"]
    if timeline.read_memory(header, 1) == b"\1":  # The last byte of its class says "dependent".
        return read_word(timeline, header - _TO_TYPE)
    return Address(header + _UNWIND_HEADER)


def type_of(timeline: Timeline, symbols: Symbols, thrown: int) -> str:
    """Of an object that has been thrown."""
    return type_name(timeline, symbols, read_word(timeline, thrown - _UNWIND_HEADER - _TO_TYPE))


def type_name(timeline: Timeline, symbols: Symbols, type_info: int) -> str:
    mangled = read_text(timeline, read_word(timeline, type_info + 8)).removeprefix(b"*")
    name = symbols.demangle(f"_ZTI{mangled.decode(errors='replace')}")
    return name.removeprefix("typeinfo for ") if name else "an unknown type"


def go_to_handler(
    timeline: Timeline, thread: ThreadId, *, even_if_done: bool = False
) -> Address | None:
    """Back to where the thread began to handle its current exception, which is returned."""
    begins = probes_at(timeline.modules(), BEGIN_CATCH, thread)
    ends, depth = [] if even_if_done else probes_at(timeline.modules(), END_CATCH, thread), 0
    for _ in range(_MOST_HANDLERS if begins else 0):
        stop = go_back(timeline, [*begins, *ends])
        if stop.reason is not Reason.HIT:
            break
        depth += 1 if stop.hits[0].probe in ends else -1
        if depth < 0:
            return caught_object(timeline, thread)
    return None


def go_to_throw(timeline: Timeline, thrown: int) -> ThreadId | None:
    """Back to where any thread first threw the object. `std::make_exception_ptr` throws none."""
    modules, is_it = timeline.modules(), program(equals_any(register("rdi"), [thrown]))
    throws = probes_at(modules, THROW, condition=is_it)
    # The same address serves one exception after another.
    made = probes_at(modules, "__cxa_init_primary_exception", condition=is_it)
    stop = go_back(timeline, [*throws, *made])
    if stop.reason is Reason.HIT and stop.hits[0].probe in made:
        returning = read_word(timeline, timeline.registers(stop.thread).sp)
        if any(0 < returning - probe.address < 256 for probe in throws):
            stop = go_back(timeline, throws)
    return stop.thread if stop.reason is Reason.HIT else None
