"""Answers `why`: follows a value for as long as one thing is to blame for it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from backslice.analyses.slicing import chains
from backslice.analyses.slicing.answers import Chain, Criterion, End
from backslice.analyses.slicing.operands import negated
from backslice.analyses.slicing.slicer import HopsSoFar, Slicer
from backslice.analyses.slicing.uninitialised import cut_at_uninitialised, is_on_stack
from backslice.analyses.slicing.walk import read_storage
from backslice.errors import Cancelled
from backslice.model import Range, Time
from backslice.session import Debugger
from backslice.session.cursor import excursion, seek
from backslice.session.own_frames import own_scope
from backslice.symbols.descriptions import Place

_MOST_SUMS = 8
_MOST_OPERANDS = 4
_NEAR = 2_000_000
"""How many instructions back an operand is followed, to see whether it is uninitialised."""


def follow(
    debugger: Debugger,
    criterion: Criterion,
    *,
    through_arithmetic: bool = False,
    regions: Sequence[Range] = (),
    so_far: HopsSoFar | None = None,
) -> Chain:
    """Where several values meet, it goes on with a pointer's base, or an uninitialised one."""
    slicer = debugger.state(Slicer.of)
    chain = slicer.chain(
        criterion,
        through_arithmetic=through_arithmetic,
        through_formulas=True,
        named=False,
        regions=regions,
        so_far=so_far,
    )
    with suppress(Cancelled), excursion(debugger.timeline):
        sums: set[Place | None] = set()
        while len(sums) < _MOST_SUMS and (base := _base_of_sum(debugger, chain)):
            sums.add(chain.hops[-1].place)
            rest = slicer.chain(
                base, through_formulas=True, named=False, regions=regions, so_far=so_far
            )
            if any(hop.place in sums for hop in rest.hops[1:]):  # A loop moves the pointer on.
                break
            chain = chains.joined(chain, rest)
        chain = _with_failed_call(debugger, chain)
        if not criterion.target:
            chain = cut_at_uninitialised(debugger.timeline, debugger.symbols, chain)
        if chain.operands and not regions:
            chain = _with_uninitialised_operand(debugger, chain)
    return slicer.with_hop_names(criterion, chain)


def _base_of_sum(debugger: Debugger, chain: Chain) -> Criterion | None:
    """The only operand that is a valid pointer, if the result is one too."""
    timeline, last = debugger.timeline, chain.hops[-1]

    def is_pointer(value: Criterion) -> bool:
        seek(timeline, value.clock)
        data = read_storage(timeline, value.thread, value.storage[0])
        return len(data) == 8 and bool(timeline.read_memory(int.from_bytes(data, "little"), 1))

    if not (chain.operands and last.storage and last.written):
        return None
    pointers = list(filter(is_pointer, chain.operands))
    result = Criterion(Time(last.written + 1), last.thread, (last.storage,))
    return pointers[0] if len(pointers) == 1 and is_pointer(result) else None


def _with_failed_call(debugger: Debugger, chain: Chain) -> Chain:
    """The C library makes `errno` by negating what a system call has just returned."""
    timeline, clock = debugger.timeline, chain.ended_at
    if chain.end is not End.COMPUTED or clock is None:
        return chain
    seek(timeline, clock)
    thread = timeline.current_thread
    if not (storage := negated(timeline, thread)):
        return chain
    near = Range(max(clock - _NEAR, debugger.recording.start), clock + 1)
    result = Criterion(clock, thread, storage)
    rest = debugger.state(Slicer.of).chain(result, named=False, regions=[near])
    if rest.end is not End.INPUT or own_scope(debugger.symbols.code, [timeline.registers().pc]):
        return chain
    return replace(chain, end=End.INPUT, detail=f"an error {rest.detail}")


def _with_uninitialised_operand(debugger: Debugger, chain: Chain) -> Chain:
    clock = chain.operands[0].clock
    near = Range(max(clock - _NEAR, debugger.recording.start), clock + 1)
    for operand in chain.operands[:_MOST_OPERANDS]:
        rest = debugger.state(Slicer.of).chain(
            operand, through_formulas=True, named=False, regions=[near]
        )
        longer = cut_at_uninitialised(
            debugger.timeline, debugger.symbols, chains.joined(chain, rest)
        )
        if _is_uninitialised_local(debugger, longer):
            return longer
    return chain


def is_unwritten(debugger: Debugger, criterion: Criterion) -> bool:
    """Whether no line has given the variable a value yet."""
    with excursion(debugger.timeline):
        chain = debugger.state(Slicer.of).chain(criterion, named=False)
        chain = cut_at_uninitialised(debugger.timeline, debugger.symbols, chain)
    return chain.end is End.NEVER_WRITTEN and len(chain.hops) == 1


def _is_uninitialised_local(debugger: Debugger, chain: Chain) -> bool:
    """Moves the cursor."""
    origin, last = chain.origin, chain.hops[-1]
    if chain.end is not End.NEVER_WRITTEN or origin is None or origin.in_register:
        return False
    seek(debugger.timeline, last.clock)
    return is_on_stack(debugger.timeline, last.thread, origin.start)
