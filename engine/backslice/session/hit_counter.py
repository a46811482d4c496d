"""Counts a breakpoint's hits from the start of the run.

A hit's number is thus a function of its clock, and means the same in both directions.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice

from backslice.model import Time
from backslice.replay.timeline.probes import Hit, HitTable
from backslice.replay.timeline.timeline import Timeline
from backslice.session.hit_history import HitHistory
from backslice.session.stop_records import Direction
from backslice.session.traps import Trap
from backslice.session.watches import WatchTrap

# Judging a hit may move the cursor, which must not happen in the middle of a scan.
_HITS_PER_SCAN = 256


class HitCounter(HitHistory):
    def __init__(self, timeline: Timeline, trap: Trap) -> None:
        super().__init__(timeline, ())
        self._trap = trap
        self._sees_ahead = not isinstance(trap, WatchTrap)
        """A breakpoint at the cursor has been hit. An access at the cursor is yet to happen."""

    def passed(self) -> int:
        """How many hits lie behind the cursor."""
        end = self._timeline.clock + self._sees_ahead
        self.extend(end)
        return bisect_left(self.clocks, end)

    def nearest(self, direction: Direction) -> Time | None:
        """The clock of the nearest recorded hit that meets the hit condition."""
        condition = self._trap.hit_condition
        assert condition is not None
        if direction is Direction.BACKWARD:
            self.extend(self._timeline.clock, enough=condition.last)
            number = condition.up_to(bisect_left(self.clocks, self._timeline.clock))
        else:
            number = condition.after(self.passed())
            if number is not None:
                self.extend(self._timeline.recording.end + self._sees_ahead, enough=number)
        if number is None or number > len(self.clocks):
            return None
        return Time(self.clocks[number - 1])

    def survey(self, instructions: int, hits: int) -> tuple[Sequence[int], bool]:
        """Looks about so much further. The hits known by then, and whether they are all."""
        end = self._timeline.recording.end + self._sees_ahead
        self.extend(min(self.horizon + instructions, end), enough=len(self.clocks) + hits)
        return self.clocks, self.horizon >= end

    def hit_at(self, clock: Time) -> Hit | None:
        """None if a live program was killed there, before the instruction could run."""
        return next(self._timeline.scan(self._trap.probes, clock, Time(clock + 1)), None)

    def watched_live(self, start: Time, end: Time, hit: Hit | None) -> bool:
        """Takes in what a live motion found, which saves a scan. True if `hit` is a stop."""
        assert self._trap.hit_condition is not None
        self.extend(start + self._sees_ahead)
        if hit is not None and hit.clock >= self.horizon:
            self.clocks.append(hit.clock)
        self.horizon = max(self.horizon, end + self._sees_ahead)
        count = len(self.clocks)
        return hit is not None and self._trap.hit_condition.up_to(count) == count

    def _scan(self, end: int) -> Iterator[HitTable]:
        """The hits that count. Only their clocks are kept."""
        if probes := self._trap.plain_probes():
            for table in self._timeline.scan_tables(probes, Time(self.horizon), Time(end)):
                yield HitTable(table.clocks, (), (), ())
            return
        for hit in self._hits(end):
            # One instruction may read and write, and still counts once.
            if hit.clock >= self.horizon and self._trap.accepts(hit):
                yield HitTable([hit.clock], (), (), ())
            self.horizon = hit.clock + 1

    def _hits(self, end: int) -> Iterator[Hit]:
        while self.horizon < end and self._trap.probes:
            hits = self._timeline.scan(self._trap.probes, Time(self.horizon), Time(end))
            if self._trap.is_native():
                yield from hits
                return
            batch = list(islice(hits, _HITS_PER_SCAN))
            del hits
            yield from batch
            if len(batch) < _HITS_PER_SCAN:
                return
