"""Runs the passes of native/index/ over a stretch of the run. The cursor stays."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from backslice.errors import BacksliceError
from backslice.format.layout import Headers
from backslice.model import Range
from backslice.record.channel import ToolGone
from backslice.replay.timeline.replay import Replay
from backslice.replay.timeline.timeline import Timeline

INDEX = Headers("index/protocol.h")

INTERVAL = 1 << 22
"""Replaying one takes a few milliseconds, and describing it a twentieth of the time to count it."""


@contextmanager
def replay_with_pass(
    timeline: Timeline, clock: int, request: int, settings: bytes
) -> Iterator[Replay]:
    try:
        with closing(timeline.copy_at(clock)) as replay:
            replay.ask(request, settings)
            yield replay
            timeline.driver.vouch_for(replay)
    except ToolGone:
        raise BacksliceError(
            "A replay process died. If the machine is short of memory, free some and ask again. "
            f"Valgrind said: {timeline.driver.replays.last_words() or 'nothing'}"
        ) from None


def run_intervals(timeline: Timeline, replay: Replay, clocks: Range) -> Iterator[int]:
    """Runs to the end of `clocks`, and yields the clock at the end of each interval."""
    while replay.clock < clocks.end:
        timeline.driver.check_interrupt()
        replay.run(min(replay.clock + INTERVAL, clocks.end))
        timeline.driver.report_progress(replay.clock - clocks.start, clocks.end - clocks.start)
        yield replay.clock
