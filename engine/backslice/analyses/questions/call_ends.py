"""Finds where each of some calls begins its body, and the `ret` of its own that ends it.

A call is known by its slot. One that `longjmp` or an exception left has no `ret`, and is over when
its function is entered with the same slot again.
"""

from collections.abc import Sequence

from backslice.analyses.questions.call_details import Call
from backslice.analyses.questions.routines import SLOT_AT_ENTRY, SLOT_IN_BODY
from backslice.index import Index
from backslice.model import Range, Time
from backslice.replay.timeline.probes import CodeProbe, Hit
from backslice.symbols.agent import constant, equals_any, program

_HITS_PER_SCAN = 8192
"""After so many, a new scan looks only for the calls that are still running."""
_MOST_SLOTS_TESTED = 32


def find_ends(index: Index, calls: Sequence[Call]) -> None:
    """`calls` are in order."""
    coming, running = list(reversed(calls)), dict[int, Call]()
    clocks = Range(calls[0].clock if calls else 0, index.whole_run.end)
    while clocks.start < clocks.end and (coming or running):
        hits = index.scan(_probes([*coming, *running.values()]), clocks)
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


def _probes(calls: Sequence[Call]) -> list[CodeProbe]:
    slots, places = {each.slot for each in calls}, {}
    for routine in {each.routine for each in calls}:
        places[routine.body] = SLOT_IN_BODY
        places |= dict.fromkeys([routine.entry, *routine.returns], SLOT_AT_ENTRY)

    def is_among_them(slot: bytes) -> bytes:
        if len(slots) <= _MOST_SLOTS_TESTED:
            return program(equals_any(slot, slots))
        low, high = min(slots), max(slots)
        return program(slot, constant(low), "sub", constant(high - low + 1), "less_unsigned")

    return [CodeProbe(at, is_among_them(slot), (program(slot),)) for at, slot in places.items()]


def _ends(call: Call, hit: Hit) -> bool:
    routine = call.routine
    if hit.address == routine.entry and hit.clock > call.clock:
        return True
    if hit.address == routine.body and not call.is_set_up:
        call.clock, call.is_set_up = hit.clock, True
    elif hit.address in routine.returns:
        call.returned = Time(hit.clock + 1)
    return call.returned is not None
