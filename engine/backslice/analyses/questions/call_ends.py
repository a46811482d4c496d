"""Finds where each of some calls begins its body, and the `ret` of its own that ends it.

A call is known by its slot. One that `longjmp` or an exception left has no `ret`, and is over when
its function is entered with the same slot again.
"""

from collections.abc import Callable, Sequence

from backslice.analyses.questions.call_details import Call
from backslice.analyses.questions.routines import SLOT_AT_ENTRY, Routine
from backslice.index import Index
from backslice.model import Range, Time
from backslice.replay.timeline.probes import CodeProbe, Hit
from backslice.symbols.agent import constant, equals_any, program, register

_HITS_PER_SCAN = 8192
"""After so many, a new scan looks only for the calls that are still running."""
_MOST_SLOTS_TESTED = 32


def find_ends(
    index: Index, calls: Sequence[Call], collectors: Callable[[Routine], list[bytes]]
) -> None:
    """`calls` are in order. `collectors` gives the code for their `words`."""
    coming, running = list(reversed(calls)), dict[int, Call]()
    clocks = Range(calls[0].clock if calls else 0, index.whole_run.end)
    while clocks.start < clocks.end and (coming or running):
        hits = index.scan(_probes([*coming, *running.values()], collectors), clocks)
        clocks = Range(clocks.end, clocks.end)
        for seen, hit in enumerate(hits):
            if coming and coming[-1].clock == hit.clock:
                running[coming[-1].slot] = coming[-1]
                coming.pop()
            if (call := running.get(hit.values[0] or 0)) and _ends(call, hit):
                del running[call.slot]
            if seen == _HITS_PER_SCAN or not (coming or running):
                clocks = Range(hit.clock + 1, clocks.end)
                break
    for call in calls:
        call.may_return_elsewhere = not call.returned and call.routine.may_tail_call


def _probes(calls: Sequence[Call], collectors: Callable[[Routine], list[bytes]]) -> list[CodeProbe]:
    """One for each address. It collects the slot, the return address, rax, and then any words."""
    slots, probes = {each.slot for each in calls}, {}
    low, high = min(slots), max(slots)
    for routine in {each.routine for each in calls}:
        for address in (routine.entry, routine.body, *routine.returns):
            is_body = address == routine.body
            slot = routine.slot_in_body if is_body else SLOT_AT_ENTRY
            if len(slots) <= _MOST_SLOTS_TESTED:
                test = program(equals_any(slot, slots))
            else:
                test = program(
                    slot, constant(low), "sub", constant(high - low + 1), "less_unsigned"
                )
            words = collectors(routine) if is_body else []
            collect = (program(slot), program(slot, "ref64"), program(register("rax")), *words)
            probes[address] = CodeProbe(address, test, collect)
    return list(probes.values())


def _ends(call: Call, hit: Hit) -> bool:
    routine, (_, return_address, rax, *words) = call.routine, hit.values
    if hit.address == routine.entry and hit.clock > call.clock:
        return True
    if hit.address == routine.body and call.return_address is None:
        call.clock, call.is_set_up = hit.clock, True
        call.return_address, call.words = return_address, words
    if hit.address in routine.returns:
        call.returned, call.rax = Time(hit.clock + 1), rax
    return call.returned is not None
