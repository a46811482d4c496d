"""Looks for critical predicates: single evaluations whose switching makes a failing run pass.

After Zhang, Gupta and Gupta, "Locating Faults Through Automated Predicate Switching".
"""

import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain, islice, zip_longest

from backslice.analyses.altering.candidates import Candidate, Candidates
from backslice.analyses.altering.comparison import status
from backslice.analyses.altering.edits import redirects
from backslice.analyses.altering.expected_output import as_the_program_writes
from backslice.analyses.altering.giving_up import GivingUp
from backslice.analyses.altering.targets.target import UNOPTIMISED, Target
from backslice.analyses.altering.verdicts import Expectation, Judge
from backslice.analyses.slicing.answers import Branch, Criterion
from backslice.analyses.slicing.wording import counted
from backslice.errors import BacksliceError, Cancelled
from backslice.model import Time
from backslice.replay.sandbox import Ending, Limits, Outcome, Trials, outcome_of
from backslice.session import Debugger
from backslice.session.hit_history import Instances
from backslice.symbols.descriptions import Place
from backslice.terminal import printable_line

DEFAULT_TRIALS = 10_000
DEFAULT_SECONDS = 300.0
_BATCH = 128
_MOST_NAMED = 10

_AFTER_A_CRASH = 200_000_000
"""Instructions for a trial. What a program does once it no longer crashes, the run cannot tell."""


@dataclass(frozen=True)
class Question:
    expectation: Expectation = field(default_factory=Expectation)
    by_slice: bool = True
    criterion: Criterion | None = None
    """What to slice from. None is the failure itself."""
    trials: int = DEFAULT_TRIALS
    seconds: float = DEFAULT_SECONDS
    first: int | None = None
    """Stop at this many critical instances."""
    instructions: int | None = None


@dataclass(frozen=True)
class Critical:
    candidate: Candidate
    instance: int
    rank: int
    """Which trial it was, from 1."""
    status: str


@dataclass(frozen=True)
class Answer:
    critical: list[Critical]
    """Best first."""
    tried: int
    complete: bool
    """Every evaluation that can be switched was tried."""
    refused: int
    """How many lines have a condition that ran and cannot be switched."""
    notes: list[str]
    unjudged: int
    """How many trials the sandbox could not run to their end."""


def search(debugger: Debugger, question: Question) -> Answer:
    """When it is interrupted, it answers with what it has."""
    if debugger.timeline.live:
        raise BacksliceError("The program is still running. `continue` until it has failed.")
    original = outcome_of(debugger.recording)
    if original.ending is Ending.LOST and question.expectation == Expectation():
        raise BacksliceError(f"{original.message} Say what is expected, or record it again.")
    expectation, note = as_the_program_writes(
        question.expectation.or_default_for(original), original
    )
    judge = Judge(expectation, debugger.timeline.driver.check_interrupt)
    if judge.passes(original):
        raise BacksliceError(
            "The recorded run already does what is expected, so there is no failure to explain. "
            "Record a run that fails, or correct the expectation."
        )
    instructions = question.instructions
    if instructions is None and original.signal:
        instructions = max(_AFTER_A_CRASH, 4 * (original.end - debugger.recording.start))
    with Trials(debugger.timeline, limits=Limits(instructions)) as trials:
        answer = _Search(debugger, question, expectation, judge, trials).run()
    return replace(answer, notes=[note, *answer.notes]) if note else answer


class _Search:
    def __init__(
        self,
        debugger: Debugger,
        question: Question,
        expectation: Expectation,
        judge: Judge,
        trials: Trials,
    ) -> None:
        self._debugger = debugger
        self._question = question
        self._expectation = expectation
        self._judge = judge
        self._trials = trials
        self._candidates = Candidates(debugger)
        self._passed: list[tuple[Candidate, int, Outcome]] = []
        self._giving_up = GivingUp(debugger)
        self._gave_up: dict[Place, None] = {}
        """The lines at which a switch only ended the run early, or with an error."""
        self._tried = 0
        self._endings: Counter[Ending] = Counter()
        self._notes: list[str] = []

    def run(self) -> Answer:
        complete = False
        try:
            complete = self._try_all()
        except Cancelled:
            self._debugger.clear_interrupt()
            self._notes.append("The search was interrupted.")
        return Answer(
            self._numbered(),
            self._tried,
            complete,
            len(self._candidates.refused),
            list(dict.fromkeys([*self._notes, *self._caveats()])),
            self._endings[Ending.UNSUPPORTED] + self._endings[Ending.LOST],
        )

    def _try_all(self) -> bool:
        question, ordered = self._question, self._ordered()
        deadline = None
        while batch := list(islice(ordered, min(_BATCH, question.trials - self._tried))):
            if deadline is None:
                self._check_unaltered(min(each.clock for each in batch))
                deadline = time.monotonic() + question.seconds
            plans = ((c.clock, redirects(c.target, 1, thread=c.thread)) for c in batch)
            with closing(self._trials.map(plans)) as outcomes:
                for candidate, outcome in zip(batch, outcomes, strict=False):
                    self._take(candidate, outcome)
                    if len(self._passed) == question.first:
                        return False
                    if time.monotonic() > deadline:
                        self._notes.append("The time ran out. Raise --seconds to try more.")
                        return False
        if self._tried == question.trials and next(ordered, None):
            self._notes.append("The budget ran out. Raise --budget to try more.")
            return False
        return True

    def _ordered(self) -> Iterator[Candidate]:
        """A condition that skipped code is in no slice, so the rarest take turns with it."""
        seen, candidates = set(), self._candidates
        if self._question.by_slice:
            turns = zip_longest(candidates.in_slice(self._sliced()), candidates.rarest_first())
            for candidate in chain.from_iterable(turns):
                if candidate and candidate.clock not in seen:
                    seen.add(candidate.clock)
                    yield candidate
        yield from (each for each in candidates.latest_first() if each.clock not in seen)

    def _sliced(self) -> Sequence[Branch]:
        from backslice.analyses.slicing.slicer import Slicer

        debugger = self._debugger
        try:
            criterion = self._question.criterion or self._symptom()
            found = debugger.state(Slicer.of).slice(criterion)
        except Cancelled:
            raise
        except BacksliceError as error:
            self._notes.append(f"There is no slice to order the conditions by. {error}")
            return ()
        debugger.timeline.driver.check_interrupt()
        return found.branches

    def _symptom(self) -> Criterion:
        from backslice.analyses.symptoms.finder import Symptoms

        symptoms, expected = self._debugger.state(Symptoms), self._expectation
        original = outcome_of(self._debugger.recording)
        stdouts = (expected.stdout, *expected.other_stdouts)
        if expected.stdout is not None and original.stdout not in stdouts and not original.signal:
            return symptoms.unexpected(expected.stdout, quietly=True).criterion
        is_right_status = expected.exit_code in (None, original.exit_code)
        return symptoms.outcome() if is_right_status else symptoms.ending()

    def _check_unaltered(self, clock: Time) -> None:
        if self._judge.passes(self._trials.run(clock)):
            raise BacksliceError(
                "The run passes in a branch with nothing altered, so its failure depends on the "
                "schedule of its threads or on the outside world, and no switch could be blamed. "
                "Use `backslice check --only data-race`, or slice from the failure."
            )

    def _take(self, candidate: Candidate, outcome: Outcome) -> None:
        self._tried += 1
        self._endings[outcome.ending] += 1
        self._debugger.listener.progress(self._tried, self._question.trials)
        if not any(outcome.fired):
            return
        place = Place(candidate.target.file, candidate.target.line)
        if not self._judge.passes(outcome):
            if (
                self._expectation.is_vague
                and self._debugger.recording.fatal_signal
                and outcome.exit_code
            ):
                self._gave_up[place] = None
        elif self._expectation.is_vague and self._giving_up.gave_up(candidate, outcome):
            self._gave_up[place] = None
        # The same again from this very clock, where the schedule may come out differently.
        elif self._judge.passes(self._trials.run(candidate.clock)):
            self._notes.append("Switches were left out where a branch passes even without.")
        else:
            self._passed.append((candidate, self._tried, outcome))
            self._notes += (*candidate.target.notes, *outcome.notes)

    def _numbered(self) -> list[Critical]:
        """Those that exit with 0 come first."""
        clocks: dict[Target, list[Time]] = {}
        for candidate, _, _ in self._passed:
            clocks.setdefault(candidate.target, []).append(candidate.clock)
        numbers: dict[Time, int] = {}
        for target, wanted in clocks.items():
            numbers |= Instances(self._debugger.timeline, target.plan.probes).numbers(wanted)
        return [
            Critical(candidate, numbers[candidate.clock], rank, status(outcome))
            for candidate, rank, outcome in sorted(self._passed, key=lambda p: p[2].exit_code != 0)
        ]

    def _caveats(self) -> Iterator[str]:
        if self._gave_up:
            yield printable_line(
                "Switches that make the program give up, early or with an error, do not count: "
                f"{_listed(self._gave_up)} If that is right, say what passes with --check."
            )
        if count := len(refused := self._candidates.refused):
            is_optimised = any(UNOPTIMISED in str(each) for each in refused.values())
            yield printable_line(
                f"The conditions of {counted(count, 'line')} cannot be switched safely, "
                f"and were not tried: {_listed(refused)} "
                + ("Rebuild with -O0 to try more." if is_optimised else "`switch` says why.")
            )
        if not self._passed and (count := self._endings[Ending.ENDLESS]):
            yield f"{count} trials did not end. If they needed longer, use --max-instructions."
        if count := self._endings[Ending.UNSUPPORTED] + self._endings[Ending.LOST]:
            yield f"{count} of the trials could not be run to their end in the sandbox."


def _listed(places: Collection[Place]) -> str:
    named = ", ".join(place.short for place in islice(places, _MOST_NAMED))
    return named + (", ..." if len(places) > _MOST_NAMED else ".")
