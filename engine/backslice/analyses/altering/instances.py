"""The evaluations of a condition, or the executions of a statement, in one run."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice

from backslice.analyses.altering.targets.target import Target
from backslice.errors import Cancelled
from backslice.model import Time
from backslice.replay.timeline.probes import Reason
from backslice.replay.timeline.timeline import Timeline
from backslice.session.cursor import excursion, seek

_MOST_STEPS_BACK = 64
"""For an instance further from the end, one scan of the run is quicker."""


class Instances:
    """Each is known by the clock at which it could still be altered."""

    def __init__(self, timeline: Timeline, target: Target) -> None:
        self._timeline = timeline
        self._probes = target.plan.probes

    def between(self, start: Time | None = None, end: Time | None = None) -> Iterator[Time]:
        return map(Time, chain.from_iterable(self._batches(start, end)))

    def _batches(self, start: Time | None, end: Time | None) -> Iterator[Sequence[int]]:
        return (table.clocks for table in self._timeline.scan_tables(self._probes, start, end))

    def count(self, start: Time | None = None, end: Time | None = None) -> int:
        return sum(map(len, self._batches(start, end)))

    def numbers(self, clocks: Collection[Time]) -> dict[Time, int]:
        """The number of the instance at each of the clocks."""
        wanted, found = set(clocks), enumerate(self.between(end=Time(max(clocks) + 1)), 1)
        return {clock: number for number, clock in found if clock in wanted}

    def next(self, start: Time | None) -> Time | None:
        return next(self.between(start), None)

    def numbered(self, number: int) -> Time | None:
        """From 1, or from the last if negative, which needs no count from the start."""
        if number > 0:
            return next(islice(self.between(), number - 1, None), None)
        if -number > _MOST_STEPS_BACK:
            last = deque(self.between(), -number)
            return last[0] if len(last) == -number else None
        timeline = self._timeline
        with excursion(timeline):
            seek(timeline, timeline.recording.end)
            for _ in range(-number - self.count(timeline.clock)):
                reason = timeline.backward(self._probes).reason
                if reason is Reason.INTERRUPTED:
                    raise Cancelled
                if reason is not Reason.HIT:
                    return None
            return timeline.clock
