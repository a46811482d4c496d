"""Tells a local variable that was never written from one that was."""

from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

from backslice.analyses.slicing.answers import Chain, End
from backslice.analyses.slicing.operands import follows_a_call
from backslice.model import ThreadId, Time
from backslice.replay.timeline.timeline import Timeline
from backslice.session.cursor import read_word, seek, walk_stack
from backslice.symbols.descriptions import FrameKind
from backslice.symbols.symbols import Symbols

_RED_ZONE, _LARGEST_STACK, _DEEPEST_FRAME = 128, 64 << 20, 256


def is_on_stack(timeline: Timeline, thread: ThreadId, address: int) -> bool:
    if all(each.id != thread for each in timeline.threads()):
        return False
    return -_RED_ZONE <= address - timeline.registers(thread).sp < _LARGEST_STACK


def cut_at_uninitialised(timeline: Timeline, symbols: Symbols, chain: Chain) -> Chain:
    """A local that holds what an earlier call left on the stack was never written.

    Moves the cursor.
    """
    shown = len(chain.hops) - bool(chain.omitted)
    for index, (reader, writer) in enumerate(pairwise(chain.hops[:shown])):
        if writer.storage is None or writer.storage.in_register:
            continue
        address, thread = writer.storage.start, reader.thread
        holder = partial(_call_holding, timeline, symbols, thread, address)
        later = holder(reader.written or reader.clock)
        earlier = later and holder(writer.written or writer.clock)
        # The read lies between the reader's two clocks, and `longjmp` leaves frames meanwhile.
        if _differ(earlier, later) and _differ(earlier, holder(reader.clock)):
            detail = "it is what an earlier call left on the stack"
            if writer.place:
                detail += f", at {writer.place.short}"
            return Chain(chain.hops[: index + 1], End.NEVER_WRITTEN, detail, origin=writer.storage)
    return chain


class _Call(NamedTuple):
    base: int
    function: str | None
    caller: int | None
    """The return address. None if it has been overwritten."""


def _differ(earlier: _Call | None, later: _Call | None) -> bool:
    if earlier is None or later is None:
        return later is not None
    if earlier.caller is None or later.caller is None:
        return (earlier.base, earlier.function) != (later.base, later.function)
    return (earlier.base, earlier.caller) != (later.base, later.caller)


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
            return _Call(
                frame.cfa, frame.function, caller if follows_a_call(timeline, caller) else None
            )
    return None
