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


class FollowedFrame(NamedTuple):
    thread: ThreadId
    slot: int
    """Where its return address lies."""
    open_slot: int
    """That of the call which it is in as the clocks start, or 0."""


def frame_calls(
    timeline: Timeline, frame: FollowedFrame, clocks: Range, wanted: range
) -> tuple[int, list[FrameCall]]:
    """How many calls the frame makes, and those with the wanted numbers, from 0."""
    settings = INDEX["FollowedFrame"].pack(**frame._asdict(), skip=wanted.start, limit=len(wanted))
    with replay_with_pass(timeline, clocks.start, INDEX.REQUEST_FOLLOW_FRAME, settings) as replay:
        deque(run_intervals(timeline, replay, clocks), 0)
        reply = replay.ask(INDEX.REQUEST_TAKE_CALLS)
    calls = map(FrameCall._make, iter_unpack("<3Q", reply[8:]))
    return int.from_bytes(reply[:8], "little"), list(calls)
