"""The pass that lists the calls which one frame makes."""

from collections import deque
from struct import iter_unpack
from typing import NamedTuple

from backslice.index.passes import INDEX, replay_with_pass, run_intervals
from backslice.model import Range, ThreadId, Time
from backslice.replay.timeline.timeline import Timeline


class FrameCall(NamedTuple):
    clock: Time
    """Of the call instruction."""
    slot: int
    returned: Time
    """The clock of its `ret`, or 0 if it has none."""


def frame_calls(
    timeline: Timeline, thread: ThreadId, slot: int, clocks: Range, skip: int, limit: int
) -> tuple[int, list[FrameCall]]:
    """How many calls the frame makes, and some of them. It must be innermost as `clocks` start.

    `slot` is where the frame's own return address lies.
    """
    settings = INDEX["FollowedFrame"].pack(thread=thread, slot=slot, skip=skip, limit=limit)
    with replay_with_pass(timeline, clocks.start, INDEX.REQUEST_FOLLOW_FRAME, settings) as replay:
        deque(run_intervals(timeline, replay, clocks), 0)
        reply = replay.ask(INDEX.REQUEST_TAKE_CALLS)
    calls = map(FrameCall._make, iter_unpack("<3Q", reply[8:]))
    return int.from_bytes(reply[:8], "little"), list(calls)
