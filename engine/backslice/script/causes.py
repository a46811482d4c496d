"""Slices, chains and the detectors' hits as traces. Each is computed on its first query."""

from collections.abc import Callable
from typing import NamedTuple

from backslice.analyses.detectors.detection import Detection as Pass
from backslice.analyses.detectors.reports import Reporter
from backslice.analyses.slicing.answers import Criterion, End, Kind
from backslice.analyses.slicing.clocks import ClockSet
from backslice.analyses.slicing.slicer import Slicer
from backslice.analyses.slicing.why import follow
from backslice.model import ThreadId
from backslice.rules.model import RuleSet
from backslice.script.batch import Batch
from backslice.script.errors import ScriptError
from backslice.script.intervals import Entry
from backslice.script.lazy import Lazy, ready
from backslice.script.nodes import Remembering
from backslice.script.reader import Reader
from backslice.script.snapshot import Snapshot
from backslice.session.own_frames import in_project, own_frame
from backslice.symbols.errors import EvaluationError


class Hop(NamedTuple):
    """A line that passed a value on."""

    snapshot: Snapshot
    file: str | None
    line: int | None
    variable: str
    value: str | None
    end: str | None
    """Only at the origin: why the chain goes no further."""


class Detection(NamedTuple):
    """A detector's rule holds. The file and line are those of the program's own code."""

    snapshot: Snapshot
    file: str | None
    line: int | None
    rule: str
    message: str
    others: tuple["Detection", ...] = ()
    """The other rules that hold at the same time."""


def _criterion(slicer: Slicer, expression: str | None, at: Snapshot) -> Criterion:
    reader, thread = at._reader, ThreadId(at.thread)
    reader.go(at._variables_clock())
    if expression is None:
        crashed = reader.recording.fatal_signal and at.time == reader.recording.end
        return slicer.crash() if crashed else slicer.line(thread)
    hidden = at._hidden_frames()
    frame = reader.symbols.frame(thread, hidden)
    if "$" not in expression and not in_project(reader.symbols, frame):
        frame = own_frame(reader.symbols, thread) or frame
    try:
        return slicer.expression(expression, frame)
    except EvaluationError:
        at.read_var(expression, frame.level - hidden)  # It explains an unknown name better.
        raise


class SliceNode(Remembering):
    def __init__(
        self,
        reader: Reader,
        expression: str | None,
        at: Lazy[Snapshot],
        kind: Kind,
        snapshot_at: Callable[[int], Snapshot],
    ) -> None:
        super().__init__(reader.extent)
        self._reader, self._snapshot_at = reader, snapshot_at
        self._marks = Lazy(self._slice, expression, at, kind)

    def _slice(self, expression: str | None, at: Lazy[Snapshot], kind: Kind) -> ClockSet:
        reader, snapshot = self._reader, at.force()
        with reader.working():
            slicer = reader.debugger.state(Slicer.of)
            found = slicer.slice(_criterion(slicer, expression, snapshot), kind)
            reader.timeline.driver.check_interrupt()  # a cancelled slice is only a part
        return found.marks

    def explore(self, start: int, end: int, forward: bool) -> None:
        marks = self._marks.force()
        clock = marks.after(start - 1) if forward else marks.before(end)
        if clock is None:
            self.known.add(start, end, [])
        else:
            low, high = (start, clock + 1) if forward else (clock, end)
            self.known.add(low, high, [(clock, Lazy(self._snapshot_at, clock))])


def chain_entries(expression: str, at: Snapshot) -> list[Entry]:
    reader = at._reader
    with reader.working():
        slicer = reader.debugger.state(Slicer.of)
        chain = follow(reader.debugger, _criterion(slicer, expression, at))
        reader.timeline.driver.check_interrupt()
    if chain.end is End.CANCELLED:
        raise ScriptError("The chain was cancelled before it reached its origin.")
    if chain.omitted:
        reader.debugger.listener.message(
            f"The chain of `{expression}` leaves out {chain.omitted:,} hops just after its origin."
        )
    entries: dict[int, Lazy[Hop]] = {}
    for hop in chain.hops:
        file, line = (hop.place.file, hop.place.line) if hop.place else (None, None)
        end = chain.end.value if hop is chain.hops[-1] else None
        snapshot = Snapshot(Batch(reader), hop.clock, hop.thread, None)
        entries[hop.clock] = ready(Hop(snapshot, file, line, hop.variable, hop.value, end))
    return sorted(entries.items())


def detection_entries(reader: Reader, rules: RuleSet) -> list[Entry]:
    timeline, tell = reader.timeline, reader.debugger.listener.message
    found: dict[int, list[Detection]] = {}
    with reader.working(), Pass(reader.recording, rules) as run:
        run.advance(progress=timeline.progress, check_interrupt=timeline.driver.check_interrupt)
        reporter = Reporter(reader.code, rules)
        for warning in run.warnings:
            tell(warning)
        for group in run.groups:
            report = reporter.report(group.hits[0], group.count)
            if reporter.is_suppressed(report):
                continue
            if group.count > len(group.hits):
                tell(f"The trace has {len(group.hits):,} of {group.count:,} hits of {report.rule}.")
            file, line = report.place.file or None, report.place.line or None
            for hit in group.hits:
                snapshot = Snapshot(Batch(reader), hit.clock, hit.thread, None)
                detection = Detection(snapshot, file, line, report.rule, hit.message)
                found.setdefault(hit.clock, []).append(detection)
    return [
        (clock, ready(first._replace(others=tuple(others))))
        for clock, (first, *others) in sorted(found.items())
    ]
