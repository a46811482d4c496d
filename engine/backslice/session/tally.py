"""Counts a breakpoint's hits from the start of the run.

A hit's number is thus a function of its clock, and means the same in both directions.
"""

from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice

from backslice.model import Time
from backslice.replay.timeline.probes import Hit
from backslice.replay.timeline.timeline import Timeline
from backslice.session.stop_records import Direction
from backslice.session.traps import Trap
from backslice.session.watches import WatchTrap

# Judging a hit may move the cursor, which must not happen in the middle of a scan.
_HITS_PER_SCAN = 256


class Tally:
    def __init__(self, timeline: Timeline, trap: Trap) -> None:
        self._timeline = timeline
        self._trap = trap
        self._sees_ahead = not isinstance(trap, WatchTrap)
        """A breakpoint at the cursor has been hit. An access at the cursor is yet to happen."""
        self._clocks = array("Q")
        self._horizon: int = timeline.recording.start
        """Every hit before this clock is in `_clocks`."""

    def passed(self) -> int:
        """How many hits lie behind the cursor."""
        end = self._timeline.clock + self._sees_ahead
        self._extend(end)
        return bisect_left(self._clocks, end)

    def nearest(self, direction: Direction) -> Time | None:
        """The clock of the nearest recorded hit that meets the hit condition."""
        condition = self._trap.hit_condition
        assert condition is not None
        if direction is Direction.BACKWARD:
            self._extend(self._timeline.clock, enough=condition.last)
            number = condition.up_to(bisect_left(self._clocks, self._timeline.clock))
        else:
            number = condition.after(self.passed())
            if number is not None:
                self._extend(self._timeline.recording.end + self._sees_ahead, enough=number)
        if number is None or number > len(self._clocks):
            return None
        return Time(self._clocks[number - 1])

    def survey(self, instructions: int, hits: int) -> tuple[Sequence[int], bool]:
        """Looks about so much further. The hits known by then, and whether they are all."""
        end = self._timeline.recording.end + self._sees_ahead
        self._extend(min(self._horizon + instructions, end), enough=len(self._clocks) + hits)
        return self._clocks, self._horizon >= end

    def hit_at(self, clock: Time) -> Hit | None:
        """None if a live program was killed there, before the instruction could run."""
        return next(self._timeline.scan(self._trap.probes, clock, Time(clock + 1)), None)

    def watched_live(self, start: Time, end: Time, hit: Hit | None) -> bool:
        """Takes in what a live motion found, which saves a scan. True if `hit` is a stop."""
        assert self._trap.hit_condition is not None
        self._extend(start + self._sees_ahead)
        if hit is not None and hit.clock >= self._horizon:
            self._clocks.append(hit.clock)
        self._horizon = max(self._horizon, end + self._sees_ahead)
        count = len(self._clocks)
        return hit is not None and self._trap.hit_condition.up_to(count) == count

    def _extend(self, end: int, enough: int | None = None) -> None:
        if enough is not None and len(self._clocks) >= enough:
            return
        for clocks in self._counted(end):
            self._clocks.extend(clocks)
            self._horizon = clocks[-1] + 1
            if enough is not None and len(self._clocks) >= enough:
                return
        self._horizon = max(self._horizon, end)

    def _counted(self, end: int) -> Iterator[Sequence[int]]:
        """The clocks of the hits that count, in batches."""
        probes = self._trap.plain_probes()
        if probes and self._horizon < end:
            for table in self._timeline.scan_tables(probes, Time(self._horizon), Time(end)):
                yield table.clocks
            return
        for hit in self._hits(end):
            # One instruction may read and write, and still counts once.
            if hit.clock >= self._horizon and self._trap.accepts(hit):
                yield [hit.clock]
            self._horizon = hit.clock + 1

    def _hits(self, end: int) -> Iterator[Hit]:
        while self._horizon < end and self._trap.probes:
            hits = self._timeline.scan(self._trap.probes, Time(self._horizon), Time(end))
            if self._trap.is_native():
                yield from hits
                return
            batch = list(islice(hits, _HITS_PER_SCAN))
            del hits
            yield from batch
            if len(batch) < _HITS_PER_SCAN:
                return
