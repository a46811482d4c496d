"""Answers when code ran and when memory was written, from a table that is made on first need."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from backslice.index.counting import Edge, count_edges, decode_edges
from backslice.index.store import DamagedIndex
from backslice.index.table import Table
from backslice.model import Closing, Range, ThreadId, Time
from backslice.program.ranges import merged
from backslice.replay.timeline.driver import LEG
from backslice.replay.timeline.probes import Access, CodeProbe, Hit, HitTable, Probe, WatchProbe
from backslice.replay.timeline.timeline import Timeline

WORTH_INDEXING = 1 << 26
"""Fewer instructions are replayed in a twentieth of a second, so they need no table."""

_ANCHORS = 8
"""Whoever finds something looks at it next, so the latest scans each keep a checkpoint."""

T = TypeVar("T")


class Index(Closing):
    """Of one timeline, whose cursor stays. `Timeline.interrupt` cancels its methods.

    A stretch of clocks may end one past the recording's end, and then holds the instruction there.
    """

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self._table: Table | None = None
        self._anchors: deque[Time] = deque()

    def close(self) -> None:
        if self._table:
            self._table.close()
            self._table = None

    @property
    def whole_run(self) -> Range:
        return Range(self.timeline.recording.start, self.timeline.recording.end + 1)

    def edges(self, clocks: Range | None = None, thread: ThreadId | None = None) -> list[Edge]:
        """How often each edge was taken. Anything but the whole run is counted afresh."""
        start, end = clocks or self.whole_run
        recording = self.timeline.recording
        if start > recording.start or end < recording.end or thread:
            part = Range(start, min(end, recording.end))
            return decode_edges(count_edges(self.timeline, part, thread))
        return self._ask(lambda table: table.edges, recording.end)

    def executions(self, addresses: Sequence[int]) -> list[tuple[Range, int]]:
        """Each interval in which those instructions ran, and how many times."""
        return self._ask(
            lambda table: list(table.executions(addresses, self.whole_run)),
            self.timeline.recording.end,
        )

    def prepare_for(self, clocks: Range) -> bool:
        """Builds the table if too much of these clocks lies outside it. True if there is one."""
        table = self._stored()
        covered = max(table.end if table else 0, clocks.start)
        # A live program's table is made again only once the run has doubled.
        if clocks.end - covered > max(WORTH_INDEXING, table.end if table else 0):
            self._rebuild()
        return self._table is not None

    def stretches(self, probes: Sequence[Probe], clocks: Range) -> Sequence[Range]:
        """The parts of `clocks` in which the probes may hit. This never builds a table."""
        code = [each.address for each in probes if isinstance(each, CodeProbe)]
        memory = [
            each.span
            for each in probes
            if isinstance(each, WatchProbe) and each.access is Access.WRITE
        ]

        def look_up(table: Table) -> Sequence[Range]:
            found = [Range(table.end, clocks.end)]
            found += (span for span, _ in (table.executions(code, clocks) if code else ()))
            found += table.writing(memory, clocks) if memory else ()
            return merged((max(start, clocks.start), min(end, clocks.end)) for start, end in found)

        if len(code) + len(memory) < len(probes) or not self._stored():
            return merged([clocks])
        return [each for each in self._ask(look_up) if not self._is_idle_end(each, probes)]

    def scan(self, probes: Sequence[Probe], clocks: Range) -> Iterator[Hit]:
        """As `Timeline.scan`."""
        for start, end in self._anchored(probes, clocks):
            yield from self.timeline.scan(probes, start, end)

    def scan_tables(self, probes: Sequence[Probe], clocks: Range) -> Iterator[HitTable]:
        for start, end in self._anchored(probes, clocks):
            yield from self.timeline.scan_tables(probes, start, end)

    def last_hit(self, probes: Sequence[Probe], clocks: Range) -> Hit | None:
        """This never builds a table."""
        # Each search starts from a checkpoint, so near ones are cheaper as one.
        padded = ((start, end + LEG) for start, end in self.stretches(probes, clocks))
        for start, end in reversed(merged(padded)):
            if hits := self.timeline.last_hits(probes, Time(start), Time(end - LEG)):
                return hits[0]
        return None

    def _anchored(self, probes: Sequence[Probe], clocks: Range) -> Iterator[tuple[Time, Time]]:
        for start, end in self.stretches(probes, clocks):
            self._anchor(Time(start))
            yield Time(start), Time(end)

    def _anchor(self, clock: Time) -> None:
        if clock not in self._anchors and clock <= self.timeline.recording.end:
            self._anchors.append(clock)
            self.timeline.driver.checkpoints.pins[clock] += 1
            if len(self._anchors) > _ANCHORS:
                self.timeline.unpin(self._anchors.popleft())
            self.timeline.anchor(clock)

    def _is_idle_end(self, stretch: Range, probes: Sequence[Probe]) -> bool:
        """Only the instruction that a crash or a live program stopped at can hit at the end."""
        timeline = self.timeline
        return stretch.start >= timeline.recording.end and not (
            any(isinstance(each, CodeProbe) for each in probes)
            and (timeline.live or timeline.recording.fatal_signal)
        )

    def _stored(self) -> Table | None:
        self._table = self._table or Table.load(self.timeline)
        return self._table

    def _rebuild(self) -> Table:
        self.close()
        self._table = Table.build(self.timeline)
        return self._table

    def _ask(self, question: Callable[[Table], T], until: int = 0) -> T:
        table = self._stored()
        try:
            return question(table if table and table.end >= until else self._rebuild())
        except DamagedIndex:
            return question(self._rebuild())
