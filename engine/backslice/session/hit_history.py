"""Finds when a piece of code ran: the clocks at which some probes are hit."""

from array import array
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice

from backslice.errors import Cancelled
from backslice.model import Time
from backslice.replay.timeline.probes import HitTable, Probe, Reason
from backslice.replay.timeline.timeline import Timeline
from backslice.session.cursor import excursion, seek

_MOST_STEPS_BACK = 64
"""For an instance further from the end, one scan of the run is quicker."""


class HitHistory:
    """Every hit before the clock `horizon`. A busy line has millions, hence the arrays."""

    def __init__(self, timeline: Timeline, probes: Sequence[Probe]) -> None:
        self._timeline = timeline
        self._probes = probes
        self.horizon: int = timeline.recording.start
        self.clocks = array("Q")
        self.threads = array("Q")
        self.values = array("Q")
        """The first value that each hit collected, if the probes collect any."""

    def extend(self, end: int, enough: int | None = None) -> None:
        """Scans on to `end`, or only until there are `enough` hits."""
        if end <= self.horizon or self._has(enough):
            return
        for table in self._scan(end):
            self.clocks.extend(table.clocks)
            self.threads.extend(table.threads)
            self.values.extend(table.values[0] if table.values else ())
            self.horizon = self.clocks[-1] + 1
            if self._has(enough):
                return
        self.horizon = max(self.horizon, end)

    def _has(self, enough: int | None) -> bool:
        return enough is not None and len(self.clocks) >= enough

    def _scan(self, end: int) -> Iterator[HitTable]:
        return self._timeline.scan_tables(self._probes, Time(self.horizon), Time(end))


class Instances:
    """The hits in any stretch of the run. Nothing is kept, and only that stretch is replayed."""

    def __init__(self, timeline: Timeline, probes: Sequence[Probe]) -> None:
        self._timeline = timeline
        self._probes = probes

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
