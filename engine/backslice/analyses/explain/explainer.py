"""Gathers one kind of evidence after another, for as long as the time and the trials last."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from backslice.analyses.detectors.hit_records import Report
from backslice.analyses.explain.bad_values import clues_of_value
from backslice.analyses.explain.blame import Tally, Weigher
from backslice.analyses.explain.code import Code
from backslice.analyses.explain.experiments import Planner
from backslice.analyses.explain.hangs import Hang
from backslice.analyses.explain.investigation import Investigation
from backslice.analyses.explain.leads import Lead
from backslice.analyses.explain.memory_errors import MemoryErrors
from backslice.analyses.explain.nearby_runs import NearbyRuns, block_heads
from backslice.analyses.explain.passing import PassingRuns, all_right, is_same_build
from backslice.analyses.explain.question import Framing, Question
from backslice.analyses.explain.ranking import Evidence
from backslice.analyses.explain.stakes import Stake, on_instruction, on_value
from backslice.analyses.explain.suspects import Describer, Suspect
from backslice.analyses.explain.suspicions import Basis, suspicions
from backslice.analyses.explain.variants import main_input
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
from backslice.replay.sandbox.past.history import history_of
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
_LONG_RUN = 20_000_000
"""Instructions. The first leads of such a run are told at once."""
_OF_MEMORY = (SymptomKind.SIGNAL, SymptomKind.ALLOCATOR_ABORT)

Watcher = Callable[[Symptom, Sequence[Lead]], None]
"""Told of the best leads so far, when work goes on for long."""


@dataclass(frozen=True)
class Explanation:
    symptom: Symptom
    suspects: list[Suspect]
    is_weak: bool
    """No suspect is a plain error such as a race, and no line or several can mend the run."""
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
        now, is_short = time.monotonic(), debugger.recording.end < _LONG_RUN
        self._deadline = now + question.seconds
        self._next_news = now + _SECONDS_BETWEEN_NEWS * is_short
        self._code, self._weigher = Code(debugger.recording.modules()), Weigher(debugger)
        self._hang = None if question.symptom else Hang(debugger)
        symptom = self._hang.symptom() if self._hang else question.symptom
        assert symptom is not None
        self._symptom: Symptom = symptom
        self._framing = Framing(debugger, question, symptom)
        self._goal = self._framing.goal(self._code)
        self._passing = PassingRuns(debugger, self._code)
        self._evidence = Evidence(self._framing.until, knows_output=bool(self._goal.stdouts))
        self._notes: list[str] = []
        self._is_late = False
        self._saw_whole_run = True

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
        describer = Describer(
            self._debugger, self._symptom, self._goal, self._code, has_passing, self._saw_whole_run
        )
        is_confirmed = 0 < self._evidence.menders() < _MANY_MENDS and any(
            each.verdict is Verdict.MENDS for each in leads
        )
        is_weak = not (is_confirmed or any(each.clue and each.clue.strength >= 1 for each in leads))
        notes = [*self._notes, *self._advice(leads, is_weak, is_interrupted)]
        suspects = list(map(describer.suspect, leads))
        trials = self._evidence.trials
        return Explanation(self._symptom, suspects, is_weak, trials, is_interrupted, notes)

    def _gather(self) -> None:
        evidence, stakes = self._evidence, list(self._framing.stakes())
        if self._hang:
            evidence.add_clues(self._hang.clues())
            stakes += self._loop_stakes(self._hang)
        for other in self._question.passing:
            self._add_passing(other)
        tallies = self._weigh(stakes, "symptom")
        earliest = self._weigher.reached
        right = [each for each in stakes if each.weight.trust]
        with self._time_limit():
            if self._symptom.kind is SymptomKind.SIGNAL and self._symptom.values:
                value = self._symptom.values[0]
                evidence.add_clues(clues_of_value(self._debugger, value, self._weigher.reached))
            if self._hang is None:
                blamed = [each.clock for each in stakes if each.weight.blame]
                self._add_memory_errors(tallies, right, max([self._symptom.clock, *blamed]))
            if self._question.trials and (self._hang is None or self._hang.is_loop):
                self._experiment(tallies, earliest)

    def _weigh(self, stakes: Sequence[Stake], name: str, share: float = 1) -> list[Tally]:
        """What the walk finds becomes evidence as it goes."""
        tallies: list[Tally] = []
        for tallies in self._weigher.walk(stakes, self._walk_deadline()):
            found = suspicions(tallies, self._code, self._framing.until, self._passing_trust, share)
            self._evidence.set_walk(name, found)
            self._tell()
        reached = self._weigher.reached
        is_cut_short = reached > self._debugger.state(Slicer.of).project_start()
        self._saw_whole_run &= not is_cut_short
        if name == "symptom" and is_cut_short:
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
            self._evidence.add_clues(replace(c, strength=c.strength / (1 + number)) for c in clues)
        if related and related[0].hit and (stakes := list(errors.stakes(related[0].hit))):
            self._weigh([*right, *stakes], "memory error", 2)

    def _nearby_runs(self, tester: Tester, tallies: Sequence[Tally], earliest: Time) -> NearbyRuns:
        runs = NearbyRuns()
        if given := main_input(history_of(self._debugger.recording), earliest):
            expected, deadline = next(iter(self._goal.stdouts), None), self._walk_deadline()
            runs.derive(tester.quick, given, block_heads(tallies, self._code), expected, deadline)
            self._evidence.set_reaches(runs.reaches)
        return runs

    def _experiment(self, tallies: Sequence[Tally], earliest: Time) -> None:
        length = self._debugger.recording.end - earliest
        same_build = [
            each.timeline for each in self._question.passing if is_same_build(self._debugger, each)
        ]
        try:
            with Tester(self._debugger.timeline, self._goal, earliest, same_build) as tester:
                nearby = self._nearby_runs(tester, tallies, earliest)
                planner = Planner(self._code, self._is_plain)
                investigation = Investigation(
                    self._evidence, planner, tester, nearby, MOST_SUSPECTS
                )
                with closing(investigation.run(self._question.trials, length)) as steps:
                    for _ in steps:
                        self._debugger.listener.progress(self._evidence.trials, 0)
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

    @cached_property
    def _optimised(self) -> tuple[Range, ...]:
        return _optimised_code(self._debugger.recording)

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
        if self._watcher and time.monotonic() > self._next_news:
            self._watcher(self._symptom, self._evidence.leads()[:MOST_SUSPECTS])
            self._next_news = time.monotonic() + _SECONDS_BETWEEN_NEWS

    def _advice(self, leads: Sequence[Lead], is_weak: bool, is_interrupted: bool) -> Iterator[str]:
        if is_interrupted:
            yield "It was interrupted, so these are the best so far."
        is_confirmed = any(each.verdict is Verdict.MENDS for each in leads)
        if is_confirmed and (menders := self._evidence.menders()) >= _MANY_MENDS:
            yield (
                f"{'The evidence is weak. ' * is_weak}About {menders} lines can mend this run, "
                "so that says little about which is at fault. A run that works (--passing REC), "
                "or an input with more results that are right, would tell them apart."
            )
        if is_confirmed or not is_weak:
            return
        remedies = []
        if not self._goal.stdouts:
            remedies.append("the right output (--expect-stdout FILE)")
        if not self._question.passing:
            remedies.append("a run that works (--passing REC)")
        if self._is_late:
            remedies.append("more time (--seconds N)")
        if not all(self._is_plain(s.tally) for each in leads for s in each.suspicions[:1]):
            remedies.append("a build with -O0")
        wanted = ", ".join(remedies) or "a smaller input"
        yield f"The evidence is weak: no suspect is confirmed. What would help: {wanted}."


def _has_grounds(lead: Lead) -> bool:
    best = lead.suspicions[:1]
    is_common = any(each.basis is Basis.RARITY and each.tally.count > _RARE for each in best)
    return not is_common or any(each.clues or each.helpful for each in (lead, *lead.neighbours))


def _optimised_code(recording: Recording) -> tuple[Range, ...]:
    return merged(
        (start + module.bias, end + module.bias)
        for module in recording.modules()
        if not is_system_module(module) and (file := dwarf_file(recording.folder, module))
        for optimised in [optimised_units(file)]
        for (start, end), unit in unit_ranges(file)
        if unit in optimised
    )
