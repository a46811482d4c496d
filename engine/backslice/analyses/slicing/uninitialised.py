"""Tells a local variable that was never written from one that was."""

import re
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

from backslice.analyses.slicing.answers import Chain, End, Hop
from backslice.analyses.slicing.operands import follows_a_call
from backslice.model import Address, Range, ThreadId, Time
from backslice.replay.timeline.probes import Reason, Step
from backslice.replay.timeline.timeline import Timeline
from backslice.session.cursor import read_word, seek, walk_stack
from backslice.symbols.descriptions import FrameKind
from backslice.symbols.symbols import Symbols

_RED_ZONE, _LARGEST_STACK, _DEEPEST_FRAME = 128, 64 << 20, 256
_COLD_PART = re.compile(r"( \[clone )?\.cold.*")
_NEAR = 2_000_000
"""How many instructions back the start of a call is looked for."""


def is_on_stack(timeline: Timeline, thread: ThreadId, address: int) -> bool:
    if all(each.id != thread for each in timeline.threads()):
        return False
    return -_RED_ZONE <= address - timeline.registers(thread).sp < _LARGEST_STACK


def cut_at_uninitialised(timeline: Timeline, symbols: Symbols, chain: Chain) -> Chain:
    """A local that holds what an earlier call left on the stack was never written.

    Moves the cursor.
    """
    hops = chain.hops[:-1] if chain.omitted else (*chain.hops, *filter(None, [chain.start_up]))
    for index, (reader, writer) in enumerate(pairwise(hops)):
        if writer.storage is None or writer.storage.in_register:
            continue
        address, thread = writer.storage.start, reader.thread
        holder = partial(_call_holding, timeline, symbols, thread, address)
        later = holder(reader.written or reader.clock)
        if later is None:
            continue
        earlier = holder(written := writer.written or writer.clock)
        if _differ(earlier, later):
            # The read lies between the reader's two clocks, and `longjmp` leaves frames meanwhile.
            is_stale = _differ(earlier, holder(reader.clock))
        else:
            is_stale = _was_called_again(timeline, thread, later, Range(written, reader.clock))
        if is_stale:
            detail = "it is what an earlier call left on the stack"
            if writer.place:
                detail += f", at {writer.place.short}"
            is_partial = chain.is_partial and _is_part_of(writer, hops[0])
            return Chain(
                hops[: index + 1],
                End.NEVER_WRITTEN,
                detail,
                origin=writer.storage,
                is_partial=is_partial,
            )
    return chain


def _is_part_of(part: Hop, whole: Hop) -> bool:
    return bool(part.storage and whole.storage and part.storage.size < whole.storage.size)


class _Call(NamedTuple):
    base: int
    function: str
    caller: int | None
    """The return address. None if it has been overwritten."""


def _differ(earlier: _Call | None, later: _Call | None) -> bool:
    if earlier is None or later is None:
        return later is not None
    # A tail call, and the loader's search for a function, run at the same base for the same caller.
    if (earlier.base, earlier.function) != (later.base, later.function):
        return True
    return None not in (earlier.caller, later.caller) and earlier.caller != later.caller


def _was_called_again(timeline: Timeline, thread: ThreadId, call: _Call, between: Range) -> bool:
    """The calls that a loop makes look alike."""
    if call.function == "main" or between.end <= between.start:
        return False
    seek(timeline, Time(between.end))
    limit = Time(max(between.start, between.end - _NEAR))
    stop = timeline.backward(step=Step(thread, frame_base=Address(call.base)), until=limit)
    return stop.reason is Reason.STEP and timeline.registers(thread).sp == call.base


def _call_holding(
    timeline: Timeline, symbols: Symbols, thread: ThreadId, address: int, clock: Time
) -> _Call | None:
    """The thread's call whose locals hold `address`."""
    seek(timeline, clock)
    if not is_on_stack(timeline, thread, address):
        return None
    for frame in islice(walk_stack(symbols, thread), _DEEPEST_FRAME):
        if frame.cfa and address < frame.cfa and frame.kind is not FrameKind.INLINED:
            # Neither the return address, nor what lies between a handler's stack and the thread's.
            if address >= frame.cfa - 8 or frame.kind is FrameKind.SIGNAL:
                return None
            caller = read_word(timeline, frame.cfa - 8)
            function = _COLD_PART.sub("", frame.function or "")
            return _Call(frame.cfa, function, caller if follows_a_call(timeline, caller) else None)
    return None
