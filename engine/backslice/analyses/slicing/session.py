"""A debugging session's slices: numbered, and saved in the recording."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from backslice.analyses.slicing.answers import Chain, Criterion, Edge, Hop, Kind, Slice, Use
from backslice.analyses.slicing.criteria import OptimisedOut
from backslice.analyses.slicing.regions import Regions
from backslice.analyses.slicing.saved import SavedSlices
from backslice.analyses.slicing.slicer import Slicer
from backslice.analyses.slicing.source_text import only_assigns
from backslice.analyses.slicing.why import follow, is_unwritten
from backslice.errors import BacksliceError, Cancelled
from backslice.model import Range, Time
from backslice.replay.timeline.probes import WatchProbe
from backslice.session import Debugger, Direction, Location
from backslice.session.activations import execution_of, frame_at
from backslice.session.branch_state import Feature
from backslice.session.cursor import excursion, seek
from backslice.session.stop_sources import Mark
from backslice.symbols.descriptions import Frame, Place
from backslice.symbols.errors import LocationError

NAMED_EDGES = 40
"""Naming an edge takes a visit with gdb, so at first only the nearest lines' edges get names."""

_PATIENCE_SECONDS = 1.0
_LINES_SO_FAR = 6
_HOPS_SO_FAR = 40
_LONGEST_SOURCE = 100

SoFar = Callable[[int, Slice], None]
"""Told now and then of a slow slice: its number, and what has been found so far."""

_QUICKLY_COUNTED = 20_000_000
"""Instructions."""


class Slices(Feature):
    """For `Debugger.state`. It is also the stop source of `sbreak`."""

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._saved = SavedSlices(debugger.recording)
        self._known: dict[int, Slice] = {}
        self._current: int | None = None
        self._breaks: dict[int, frozenset[Place] | None] = {}
        self.slicer = debugger.state(Slicer.of)
        self.regions = Regions()
        self.listed: list[Edge] = []
        """What `info edges` showed last."""
        debugger.stop_sources.append(self)

    def numbers(self) -> list[int]:
        return sorted({*self._known, *self._saved.numbers()})

    def resolve(self, number: int | None) -> int:
        """Without a number: the slice that was used last."""
        numbers = self.numbers()
        if not numbers:
            raise BacksliceError("There is no slice yet. `slice EXPR` computes one.")
        if number is None:
            return self._current if self._current in numbers and self._current else numbers[-1]
        if number not in numbers:
            raise BacksliceError(f"There is no slice {number}. `info slices` lists them.")
        return number

    def use(self, number: int | None) -> tuple[int, Slice]:
        number = self.resolve(number)
        found = self._load(number)
        self._current = number
        return number, found

    def __iter__(self) -> Iterator[tuple[int, Slice]]:
        for number in self.numbers():
            try:
                yield number, self._load(number)
            except BacksliceError as error:
                self._debugger.listener.message(str(error))

    def criterion(self, expression: str, at: Location | None) -> Criterion:
        """With no expression: what the line uses."""
        debugger = self._debugger
        with excursion(debugger.timeline):
            frame = frame_at(self._debugger, at) if at else debugger.frame
            if expression:
                return self._numbered(self._expression(expression, frame), frame, at)
            line = self.slicer.line(frame.thread, frame if frame.place else None)
            return self._numbered(line, frame, at)

    def _numbered(self, criterion: Criterion, frame: Frame, at: Location | None) -> Criterion:
        """Counting at the cursor takes a replay, so that is done only early in a run."""
        debugger, execution = self._debugger, None
        if at and at.column is None:
            execution = debugger.executions.find(at)
        elif not at and debugger.clock - debugger.recording.start < _QUICKLY_COUNTED:
            with suppress(LocationError):
                execution = execution_of(debugger, frame)
        is_meant = execution and execution.place == criterion.place
        return (
            replace(criterion, execution=execution.number) if execution and is_meant else criterion
        )

    def _expression(self, text: str, frame: Frame) -> Criterion:
        """On the line that gives a variable its first value, that value is the one meant."""
        debugger, line = self._debugger, self.slicer.text_of(frame.place)
        if not only_assigns(line, text.strip()):
            return self.slicer.expression(text, frame)
        try:
            before = self.slicer.expression(text, frame)
        except OptimisedOut:
            before = None
        if before and not is_unwritten(debugger, before):
            return before
        after = self._after_line(text, frame, before)
        if after is None:
            return before or self.slicer.expression(text, frame)
        return after

    def _after_line(self, text: str, frame: Frame, before: Criterion | None) -> Criterion | None:
        """None if the line does not write the variable, or the variable does not outlast it."""
        timeline, symbols = self._debugger.timeline, self._debugger.symbols
        with excursion(timeline):
            start, end = timeline.clock, self.slicer.line(frame.thread, frame).clock
            memory = [each for each in (before.storage if before else ()) if not each.in_register]
            probes = [WatchProbe(Range(each.start, each.start + each.size)) for each in memory]
            if probes and not any(True for _ in timeline.scan(probes, start, Time(end + 1))):
                return None
            seek(timeline, end)
            frames = symbols.stack(frame.thread, 0, 32)
            for later in (f for f in frames if (f.cfa, f.function) == (frame.cfa, frame.function)):
                with suppress(BacksliceError):
                    after = self.slicer.expression(text, later)
                    if not memory or (before and after.storage[0] == before.storage[0]):
                        return replace(after, place=frame.place)
        return None

    def compute(
        self,
        criterion: Criterion,
        kind: Kind,
        prune: Sequence[str] = (),
        so_far: SoFar | None = None,
    ) -> int:
        regions = self.regions.before(criterion.clock)
        question = (criterion, kind, regions, tuple(prune))
        same = (n for n, each in self._known.items() if _question(each) == question)
        number = next(same, None)
        is_new = number is None
        number = number or max(self.numbers(), default=0) + 1
        found = self._walk(number, criterion, kind, regions, (), so_far)
        if prune and not found.partial:
            found = self._pruned(number, found, prune, so_far)
        return self._keep(number, found, is_new)

    def prune(self, number: int, names: Sequence[str], so_far: SoFar | None = None) -> None:
        found = self._pruned(number, self._load(number), names, so_far)
        if found.partial and not self._known[number].partial:
            raise Cancelled("Cancelled: the slice is as it was.")
        self._keep(number, found, is_new=False)

    def delete(self, number: int) -> None:
        try:
            self._saved.delete(number)
        except OSError as error:
            raise BacksliceError(f"Cannot delete slice {number}: {error.strerror}.") from error
        self._known.pop(number, None)
        self._breaks.pop(number, None)

    def why(self, criterion: Criterion, *, through_arithmetic: bool = False) -> Chain:
        regions = self.regions.before(criterion.clock)
        due, told = time.monotonic() + _PATIENCE_SECONDS, set[tuple[Place | None, Time]]()

        def tell(hops: Callable[[], list[Hop]]) -> None:
            for hop in hops() if time.monotonic() >= due else ():
                if hop.place and len(told) < _HOPS_SO_FAR and (hop.place, hop.clock) not in told:
                    told.add((hop.place, hop.clock))
                    source = self.slicer.text_of(hop.place).strip()[:_LONGEST_SOURCE]
                    said = f"So far: {hop.place.short} at clock {hop.clock}: {source}"
                    self._debugger.listener.log(said)

        return follow(
            self._debugger,
            criterion,
            through_arithmetic=through_arithmetic,
            regions=regions,
            so_far=tell,
        )

    def break_at(self, number: int, places: frozenset[Place] | None) -> None:
        """At the slice's instances of these lines too. With None, at all of them."""
        earlier = self._breaks.get(number, frozenset())
        self._breaks[number] = None if places is None or earlier is None else earlier | places

    def clear_breaks(self, number: int) -> None:
        self._breaks.pop(number, None)

    def nearest(self, clock: Time, direction: Direction) -> Mark | None:
        marks = filter(None, (self._next_break(n, clock, direction) for n in self._breaks))
        return min(marks, key=lambda mark: abs(mark.clock - clock), default=None)

    def _next_break(self, number: int, clock: Time, direction: Direction) -> Mark | None:
        found, places = self._known[number], self._breaks[number]
        instance = self.slicer.neighbour(found, clock, direction is Direction.FORWARD, places)
        return Mark(instance.clock, instance.thread, f"In slice {number}.") if instance else None

    def _load(self, number: int) -> Slice:
        if number not in self._known:
            self._known[number] = self._saved.load(number)
        return self._known[number]

    def _walk(
        self,
        number: int,
        criterion: Criterion,
        kind: Kind,
        regions: Sequence[Range],
        cut: Sequence[Use],
        so_far: SoFar | None,
    ) -> Slice:
        started = time.monotonic()
        due, told = _PATIENCE_SECONDS, False

        def show(partial: Callable[[], Slice]) -> None:
            nonlocal due, told
            if (elapsed := time.monotonic() - started) < due:
                return
            due, found = 3 * elapsed, partial()
            if so_far:
                so_far(number, found)
            if not told and len(found.lines) > 1:
                told = True
                nearest = (line.place.short for line in found.lines[:_LINES_SO_FAR])
                self._debugger.listener.log(f"Still slicing. Nearest so far: {', '.join(nearest)}")

        return self.slicer.slice(criterion, kind, regions=regions, pruned=cut, partial=show)

    def _pruned(
        self, number: int, found: Slice, names: Sequence[str], so_far: SoFar | None
    ) -> Slice:
        cut = list(found.cut)
        names = [name for name in dict.fromkeys(names) if name not in found.pruned]
        for name in names:
            if not (uses := self.slicer.uses_of(found, name)):
                raise BacksliceError(
                    f"No line of the slice reads `{name}`. Name a variable, a member or a "
                    "register (`$rax`) as `info edges` shows it."
                )
            cut += uses
        smaller = self._walk(number, found.criterion, found.kind, found.regions, cut, so_far)
        return replace(smaller, pruned=(*found.pruned, *names), cut=tuple(cut))

    def _keep(self, number: int, found: Slice, is_new: bool) -> int:
        with suppress(Cancelled):
            found = found if found.partial else self.slicer.with_names(found, NAMED_EDGES)
        try:
            number = self._saved.save(number, found, new=is_new)
        except OSError as error:
            self._debugger.listener.message(
                f"The slice cannot be saved in {self._debugger.recording.folder} "
                f"({error.strerror}), so it lasts only for this session."
            )
        self._known[number], self._current = found, number
        return number


def _question(found: Slice) -> tuple[object, ...]:
    return found.criterion, found.kind, found.regions, found.pruned
