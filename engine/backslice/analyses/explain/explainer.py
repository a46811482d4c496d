"""Gathers one kind of evidence after another, for as long as the time and the trials last."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import islice

from backslice.analyses.detectors.hit_records import Report
from backslice.analyses.explain.bad_values import clues_of_value
from backslice.analyses.explain.blame import Tally, Weigher
from backslice.analyses.explain.experiments import Code
from backslice.analyses.explain.hangs import Hang
from backslice.analyses.explain.investigation import investigate
from backslice.analyses.explain.memory_errors import MemoryErrors
from backslice.analyses.explain.passing import PassingRuns, all_right
from backslice.analyses.explain.question import Framing, Question
from backslice.analyses.explain.ranking import Basis, Evidence, Lead
from backslice.analyses.explain.stakes import Stake, on_instruction, on_value
from backslice.analyses.explain.suspects import Describer, Suspect
from backslice.analyses.explain.verdicts import Tester, Verdict
from backslice.analyses.slicing.slicer import Slicer
from backslice.analyses.symptoms.symptom import Symptom, SymptomKind
from backslice.errors import BacksliceError, Cancelled
from backslice.format.recording import Recording
from backslice.format.saved_sources import is_system_module
from backslice.model import Range, Time
from backslice.program.dwarf import dwarf_file, unit_ranges
from backslice.program.line_table import optimised_units
from backslice.program.ranges import covers, merged
from backslice.session import Debugger
from backslice.session.cursor import excursion

MOST_SUSPECTS = 10
_MOST_ERRORS = 2
_RARE = 4
_MANY_MENDS = 3
_RELATED = 1e-3
"""A memory error on a line with this much blame is taken to lie behind the symptom."""
_WALK_SHARE = 0.3
"""Of the time that is left, for one walk."""
_SECONDS_BETWEEN_NEWS = 2
_OF_MEMORY = (SymptomKind.SIGNAL, SymptomKind.ALLOCATOR_ABORT)

Watcher = Callable[[Symptom, Sequence[Lead]], None]
"""Told of the best leads so far, when work goes on for long."""


@dataclass(frozen=True)
class Explanation:
    symptom: Symptom
    suspects: list[Suspect]
    is_weak: bool
    """No suspect is confirmed, and none is a plain error such as a race."""
    trials: int
    is_interrupted: bool
    notes: list[str]


def explain(debugger: Debugger, question: Question, watcher: Watcher | None = None) -> Explanation:
    """When it is interrupted, it answers with what it has."""
    if debugger.timeline.live:
        raise BacksliceError("The program is still running. `continue` until it has failed.")
    if not debugger.state(Slicer.of).code_map.has_project():
        raise BacksliceError("The program has no debug information: rebuild it with `-g`.")
    with excursion(debugger.timeline):
        return _Explainer(debugger, question, watcher).run()


class _Explainer:
    def __init__(self, debugger: Debugger, question: Question, watcher: Watcher | None) -> None:
        self._debugger, self._question, self._watcher = debugger, question, watcher
        self._told = time.monotonic()
        self._deadline = self._told + question.seconds
        self._code, self._weigher = Code(debugger.recording.modules()), Weigher(debugger)
        self._hang = None if question.symptom else Hang(debugger)
        symptom = self._hang.symptom() if self._hang else question.symptom
        assert symptom is not None
        self._symptom: Symptom = symptom
        self._framing = Framing(debugger, question, symptom)
        self._goal = self._framing.goal(self._code)
        self._passing = PassingRuns(debugger, self._code)
        self._optimised = _optimised_code(debugger.recording)
        self._evidence = Evidence(self._code, symptom.clock, self._is_plain, self._passing_trust)
        self._notes: list[str] = []
        self._is_late = False

    def run(self) -> Explanation:
        for other in self._question.passing:
            self._passing.check(other, self._framing.stdouts)
        is_interrupted = False
        try:
            self._gather()
        except Cancelled:
            self._debugger.clear_interrupt()
            is_interrupted = not self._is_late
            if not self._evidence.leads():
                raise
        leads = list(islice(filter(_has_grounds, self._evidence.leads()), MOST_SUSPECTS))
        has_passing = bool(self._question.passing)
        describer = Describer(self._debugger, self._symptom, self._goal, self._code, has_passing)
        is_weak = not any(
            (each.clue and each.clue.strength >= 1) or each.verdict is Verdict.MENDS
            for each in leads
        )
        notes = [*self._notes, *self._advice(leads, is_weak, is_interrupted)]
        suspects = list(map(describer.suspect, leads))
        trials = len(self._evidence.verdicts)
        return Explanation(self._symptom, suspects, is_weak, trials, is_interrupted, notes)

    def _gather(self) -> None:
        evidence, stakes = self._evidence, list(self._framing.stakes())
        if self._hang:
            evidence.clues += self._hang.clues()
            stakes += self._loop_stakes(self._hang)
        for other in self._question.passing:
            self._add_passing(other)
        tallies = self._weigh(stakes, "symptom")
        right = [each for each in stakes if each.weight.trust]
        with self._time_limit():
            if self._symptom.kind is SymptomKind.SIGNAL and self._symptom.values:
                value = self._symptom.values[0]
                evidence.clues += clues_of_value(self._debugger, value, self._weigher.reached)
            if self._hang is None:
                blamed = [each.clock for each in stakes if each.weight.blame]
                self._add_memory_errors(tallies, right, max([self._symptom.clock, *blamed]))
            if self._question.trials and (self._hang is None or self._hang.is_loop):
                self._experiment(right)

    def _weigh(self, stakes: Sequence[Stake], name: str = "", share: float = 1) -> list[Tally]:
        """With a name, what the walk finds becomes evidence as it goes."""
        tallies: list[Tally] = []
        for tallies in self._weigher.walk(stakes, self._walk_deadline()):
            if name:
                self._evidence.set_walk(name, tallies, share)
                self._tell()
        reached = self._weigher.reached
        if name == "symptom" and reached > self._debugger.state(Slicer.of).project_start():
            self._notes.append(
                f"There was no time to look at the run before clock {reached}. Raise --seconds, "
                "or record a shorter run."
            )
        return tallies

    def _walk_deadline(self) -> float:
        now = time.monotonic()
        return now + _WALK_SHARE * (self._deadline - now)

    def _add_passing(self, other: Debugger) -> None:
        for tallies in deque(Weigher(other).walk(all_right(other), self._walk_deadline()), 1):
            self._passing.add(other, tallies)

    def _passing_trust(self, tally: Tally) -> float | None:
        """The tests that ran before the failing one are passing runs too."""
        trust, since = self._passing.trust(tally), self._symptom.since
        return trust if since is None else (trust or 0) + 0.1 * (tally.first < since)

    def _loop_stakes(self, hang: Hang) -> Iterator[Stake]:
        symptom = self._symptom
        if not hang.is_loop:
            return
        walks = self._weigher.walk(list(on_value(symptom.criterion)), 0, hang.window.start)
        for test in hang.stuck_tests(symptom.function, [t for ts in walks for t in ts], self._code):
            yield on_instruction(test.last, symptom.thread)

    def _add_memory_errors(
        self, tallies: Sequence[Tally], right: Sequence[Stake], until: Time
    ) -> None:
        errors = MemoryErrors(self._debugger)
        blamed = {each.line.place for each in tallies if each.blame > _RELATED}

        def is_related(report: Report) -> bool:
            reports = (report, *report.consequences)
            if not blamed.isdisjoint(place for each in reports for place in errors.places(each)):
                return True
            damages = any(each.hit and (each.hit.writes or each.hit.release) for each in reports)
            return damages and self._symptom.kind in _OF_MEMORY

        reports = errors.reports(until)
        related = list(filter(is_related, reports))[:_MOST_ERRORS]
        if len(reports) > len(related):
            self._notes.append("`backslice check` finds errors that the suspects do not cover.")
        if any(each.hit and not each.hit.fault for each in related):
            # It may be by luck that an altered run survives these, so that confirms nothing.
            self._goal = replace(self._goal, checkpoint=None)
        for number, report in enumerate(related):
            clues = errors.clues(report)
            self._evidence.clues += (replace(c, strength=c.strength / (1 + number)) for c in clues)
        if related and related[0].hit and (stakes := list(errors.stakes(related[0].hit))):
            self._weigh([*right, *stakes], "memory error", 2)

    def _experiment(self, right: Sequence[Stake]) -> None:
        budget = self._question.trials
        try:
            with Tester(self._debugger.timeline, self._goal) as tester:
                steps = investigate(self._evidence, tester, self._weigh, right, budget)
                with closing(steps):
                    for _ in steps:
                        self._debugger.listener.progress(len(self._evidence.verdicts), 0)
                        self._tell()
        except Cancelled:
            raise
        except BacksliceError as error:
            self._notes.append(f"The suspects could not be tested. {error}")
            return
        if tester.is_unsteady:
            self._notes.append(
                "The symptom also goes away in a branch with nothing altered, so it depends on the "
                "order of threads or on the outside world."
            )

    def _is_plain(self, tally: Tally) -> bool:
        return not covers(self._optimised, tally.address)

    @contextmanager
    def _time_limit(self) -> Iterator[None]:
        def expire() -> None:
            self._is_late = True
            self._debugger.timeline.interrupt()

        timer = threading.Timer(max(self._deadline - time.monotonic(), 0), expire)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
            if self._is_late:
                self._debugger.clear_interrupt()

    def _tell(self) -> None:
        if self._watcher and time.monotonic() - self._told > _SECONDS_BETWEEN_NEWS:
            self._watcher(self._symptom, self._evidence.leads()[:MOST_SUSPECTS])
            self._told = time.monotonic()

    def _advice(self, leads: Sequence[Lead], is_weak: bool, is_interrupted: bool) -> Iterator[str]:
        if is_interrupted:
            yield "It was interrupted, so these are the best so far."
        if sum(each.verdict is Verdict.MENDS for each in leads) >= _MANY_MENDS:
            yield (
                "Several lines can mend this run, so that says little about which is at fault. "
                "An input with more results that are right would tell them apart."
            )
        if not is_weak:
            return
        remedies = []
        if not self._goal.stdouts:
            remedies.append("the right output (--expect-stdout FILE)")
        if not self._question.passing:
            remedies.append("a run that works (--passing REC)")
        if self._is_late:
            remedies.append("more time (--seconds N)")
        if any(each.suspicion and not self._is_plain(each.suspicion.tally) for each in leads):
            remedies.append("a build with -O0")
        wanted = ", ".join(remedies) or "a smaller input"
        yield f"The evidence is weak: no suspect is confirmed. What would help: {wanted}."


def _has_grounds(lead: Lead) -> bool:
    found = lead.suspicion
    is_common = found and found.basis is Basis.RARITY and found.tally.count > _RARE
    return bool(lead.clue or lead.experiment or not is_common)


def _optimised_code(recording: Recording) -> tuple[Range, ...]:
    return merged(
        (start + module.bias, end + module.bias)
        for module in recording.modules()
        if not is_system_module(module) and (file := dwarf_file(recording.folder, module))
        for optimised in [optimised_units(file)]
        for (start, end), unit in unit_ranges(file)
        if unit in optimised
    )
