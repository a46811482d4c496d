"""The detectors of one debugging session. Their hits stop the cursor in both directions."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Sequence
from operator import attrgetter
from pathlib import Path

from backslice.analyses.detectors.check import conclude, explained
from backslice.analyses.detectors.detection import Detection
from backslice.analyses.detectors.hit_records import Checked, Hit, Report
from backslice.analyses.detectors.reports import Reporter
from backslice.model import Time
from backslice.rules import load_rules
from backslice.session import Debugger, Direction, Mark
from backslice.session.branch_state import Feature

_CLOCK = attrgetter("clock")
_TOLD_AT_ONCE = 3


class Detectors(Feature):
    """Get it with `debugger.state(Detectors)`."""

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._stop_sources = debugger.stop_sources
        self.files: list[Path] = []
        self.rules = load_rules()
        self.active: frozenset[str] = frozenset()
        self._pass: _Pass | None = None

    def close(self) -> None:
        if self._pass:
            self._pass.detection.close()
        self._pass = None

    def branch_changed(self) -> None:
        """A branch is checked by the same rules as the run that it left."""
        self._debugger.state(Detectors)._inherit(self)

    def _inherit(self, previous: "Detectors") -> None:
        if previous.rules != self.rules:
            self.close()
        self.files, self.rules = previous.files, previous.rules
        self.switch(previous.active)

    def load(self, file: Path) -> list[str]:
        """Reads a rule file, or reads it again. Its rules are switched on, and returned."""
        files = [*(each for each in self.files if each != file), file]
        others, rules = load_rules(files[:-1]), load_rules(files)
        own = [name for name, rule in rules.rules.items() if rule != others.rules.get(name)]
        self.close()
        self.files, self.rules = files, rules
        wanted = (name for name in own if not rules.rules[name].optional)
        self.switch({*(self.active & set(rules.rules)), *wanted})
        return own

    def switch(self, names: Iterable[str]) -> None:
        """These rules are on from now, and no others."""
        chosen = list(names)
        self.active = frozenset(self.rules.select(chosen).rules if chosen else ())
        if self in self._stop_sources:
            self._stop_sources.remove(self)
        if self.active:
            self._stop_sources.append(self)

    def nearest(self, clock: Time, direction: Direction) -> Mark | None:
        current = self._pass_with(self.active)
        if direction is Direction.BACKWARD:
            current.advance(until=clock)
            index = bisect_left(current.hits, clock, key=_CLOCK)
            return self._mark(current, range(index - 1, -1, -1))
        while True:
            current.advance(stop_after=clock)
            index = bisect_right(current.hits, clock, key=_CLOCK)
            mark = self._mark(current, range(index, len(current.hits)))
            if mark or current.detection.clock >= self._debugger.recording.end:
                return mark
            clock = current.detection.latest_hit

    def reports_at(self, clock: Time) -> list[Report]:
        """Those of the rules that are on, or else of the default ones. They have no chains."""
        names = self._wanted()
        current = self._pass_with(names)
        current.advance(until=Time(clock + 1))
        return current.reports_at(clock, names)

    def explain(self, reports: Sequence[Report]) -> Checked:
        """Adds their chains."""
        summaries = {name: rule.summary for name, rule in self.rules.rules.items()}
        return explained(self._debugger, Checked(summaries, tuple(reports), 0, ()), self.rules)

    def run(self) -> Checked:
        """All hits so far, of the rules that are on or else of the default ones."""
        names = self._wanted()
        return conclude(self._debugger, self._pass_with(names).detection, only=names)

    def _wanted(self) -> frozenset[str]:
        return self.active or frozenset(self.rules.select().rules)

    def _pass_with(self, names: frozenset[str]) -> "_Pass":
        """A pass goes on when a rule is switched off, and starts again for one that it lacks."""
        current = self._pass
        if not current or current.detection.failed or names - set(current.detection.rules.rules):
            self.close()
            detection = Detection(self._debugger.recording, self.rules.select(sorted(names)))
            self._pass = current = _Pass(self._debugger, detection)
        return current

    def _mark(self, current: "_Pass", indices: range) -> Mark | None:
        for hit in (current.hits[index] for index in indices):
            if reports := current.reports_at(hit.clock, self.active):
                told = [f"{each.rule}: {each.message}" for each in reports[:_TOLD_AT_ONCE]]
                if len(reports) > len(told):
                    told.append(f"There are {len(reports) - len(told)} more.")
                return Mark(hit.clock, reports[0].thread, " ".join(told))
        return None


class _Pass:
    def __init__(self, debugger: Debugger, detection: Detection) -> None:
        self.detection = detection
        self.hits: list[Hit] = []
        """In the order of their clocks."""
        self._debugger = debugger
        self._reporter = Reporter(debugger.symbols.code, detection.rules)
        self._taken: dict[int, int] = {}
        self._told: set[str] = set()

    def advance(self, *, until: Time | None = None, stop_after: Time | None = None) -> None:
        timeline = self._debugger.timeline
        self.detection.advance(
            until,
            progress=timeline.progress,
            check_interrupt=timeline.driver.check_interrupt,
            stop_after=stop_after,
        )
        for number, group in enumerate(self.detection.groups):
            for hit in group.hits[self._taken.get(number, 0) :]:
                insort(self.hits, hit, key=_CLOCK)
            self._taken[number] = len(group.hits)
        for warning in set(self.detection.warnings) - self._told:
            self._told.add(warning)
            self._debugger.listener.message(warning)

    def reports_at(self, clock: Time, names: frozenset[str]) -> list[Report]:
        first, last = (find(self.hits, clock, key=_CLOCK) for find in (bisect_left, bisect_right))
        hits = (hit for hit in self.hits[first:last] if hit.clause.rule in names)
        reports = (self._reporter.report(hit) for hit in hits)
        kept = {each.identity: each for each in reports if not self._reporter.is_suppressed(each)}
        return list(kept.values())
