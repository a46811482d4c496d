"""Runs experiments in the sandbox, and judges what each did to the symptom."""

import os
import re
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from backslice.analyses.explain.edits import Edit
from backslice.analyses.explain.experiments import Experiment
from backslice.analyses.symptoms.expected_output import common_length
from backslice.errors import UnreadableMemory
from backslice.model import Closing, Time
from backslice.replay.sandbox import (
    Alteration,
    Ending,
    Jump,
    Limits,
    Outcome,
    Redirect,
    Trials,
    outcome_of,
)
from backslice.replay.sandbox.past.history import history_of
from backslice.replay.sandbox.sieve import Sieve
from backslice.replay.timeline.timeline import Timeline
from backslice.symbols.descriptions import Place

_CALL_COST = 10_000
_ALLOWANCE, _AFTER_A_FAILURE = 1_000_000, 20_000_000
"""Instructions for a trial, beyond a few times the run's. What follows a failure is not known."""
_SIEVED_OUTPUT = 1 << 15
"""Bytes that a trial in the sieve may write, beyond twice the run's."""
_MOST_WORKERS, _TRIALS_MEMORY = 8, 1 << 30
"""What all trials in the sandbox together may allocate, beyond what the run did."""
_REMEMBERED_OUTPUT = 32 << 20
_WORD = re.compile(rb"\w+|.?", re.DOTALL)
_NAMES_A_LINE = re.compile(rb"\w{1,100}\.\w{1,8}[:(]\d+")


class Verdict(IntEnum):
    NOTHING = 0
    """The run has the same output and status as before."""
    OTHER = 1
    IMPROVES = 2
    """The output is right for longer."""
    AVOIDS = 3
    """The symptom is gone, but nothing shows that the run is now right."""
    MENDS = 4


@dataclass(frozen=True)
class Goal:
    """What it takes for a run to be rid of the symptom."""

    stdouts: tuple[bytes, ...] = ()
    """The forms of the expected output, if that is known."""
    unwanted: bytes = b""
    """Text that should not have been printed."""
    checkpoint: int | None = None
    """The instruction that failed, or tested for the failure. A run that is mended comes to it at
    least as often. Without one, and without `stdouts`, no run counts as mended."""
    failing_side: int | None = None
    """Where a test went on when a check failed. Other tests may go on failing."""
    spared: Place | None = None
    """The line that only detects the failure, so that altering it shows nothing."""

    @property
    def check(self) -> int | None:
        """The test of an assertion or the like. It is no help to go around that."""
        return self.checkpoint if self.spared and not self.stdouts else None

    @property
    def knows_results(self) -> bool:
        """If not, a run that no longer fails is all that a trial can show."""
        return bool(self.stdouts or self.unwanted)


class Tester(Closing):
    def __init__(
        self, timeline: Timeline, goal: Goal, earliest: Time, passing: Sequence[Timeline]
    ) -> None:
        """No experiment starts before `earliest`. `passing` are runs of the same build."""
        recording = timeline.recording
        self._goal = goal
        self._original = original = outcome_of(recording)
        length = recording.end - recording.start + _CALL_COST * len(history_of(recording).calls)
        extra = _ALLOWANCE if original.exit_code == 0 else _AFTER_A_FAILURE
        output = (1 << 20) + max(map(len, goal.stdouts), default=0)
        workers = min(len(os.sched_getaffinity(0)), _MOST_WORKERS)
        memory = _TRIALS_MEMORY // max(workers, 2)
        limits = Limits(3 * length + extra, memory, output)
        self._trials = Trials(timeline, limits=limits, workers=workers)
        self._passing = [
            (Trials(each, limits=Limits(memory=memory)), each.recording) for each in passing
        ]
        longest = max(map(len, (*goal.stdouts, original.stdout, original.stderr)))
        most_output = 2 * longest + _SIEVED_OUTPUT
        self.quick = Sieve(timeline, earliest, most_output, goal.check)
        self._is_closer = lru_cache(min(_REMEMBERED_OUTPUT // most_output, 256))(self._gets_closer)
        self._unaltered: dict[Time, Outcome] = {}
        self.is_unsteady = False
        """A branch with nothing altered has lost the symptom."""

    def close(self) -> None:
        self._trials.close()
        self.quick.close()
        for trials, _ in self._passing:
            trials.close()

    def sieve(
        self, experiments: Sequence[Experiment]
    ) -> Generator[tuple[Experiment, Verdict | None]]:
        """In any order. A verdict is only a guess, and None if the sieve cannot run it."""
        with closing(self.quick.map(each.plan for each in experiments)) as outcomes:
            for number, outcome in outcomes:
                verdict = self._by_result(outcome, self.quick.unaltered) if outcome else None
                is_around = outcome and outcome.fired < self.quick.unaltered.fired
                yield experiments[number], Verdict.OTHER if is_around else verdict

    def run(self, experiments: Sequence[Experiment]) -> Generator[tuple[Experiment, Verdict]]:
        plans = (each.latest_plan for each in experiments)
        with closing(self._trials.map(plans)) as outcomes:
            for experiment, outcome in zip(experiments, outcomes, strict=False):
                yield experiment, self._judge(experiment, outcome)

    def _by_result(self, outcome: Outcome, unaltered: Outcome) -> Verdict:
        if _ending(outcome) == _ending(unaltered) and not self._goal.unwanted:
            return Verdict.NOTHING
        return self._by_outcome(outcome)

    def _judge(self, experiment: Experiment, outcome: Outcome) -> Verdict:
        verdict = self._by_result(outcome, self._original)
        if verdict <= Verdict.OTHER:
            return verdict
        if not experiment.edit.is_single and self._spoils_a_passing_run(experiment):
            return Verdict.OTHER
        clock, alterations = experiment.latest_plan
        unaltered = self._without_alteration(clock)
        if self._by_outcome(unaltered) > Verdict.OTHER:
            self.is_unsteady = True
            return Verdict.OTHER
        if verdict is Verdict.AVOIDS and self.may_yet_mend(experiment):
            watched = self._trials.run(clock, [*self._witnesses, *alterations])
            return self._by_witnesses(watched, unaltered)
        return verdict

    def _spoils_a_passing_run(self, experiment: Experiment) -> bool:
        for trials, recording in self._passing:
            with suppress(UnreadableMemory):  # Its library is loaded later.
                outcome = trials.run(history_of(recording).loaded, experiment.alterations)
                is_judged = outcome.ending is not Ending.UNSUPPORTED
                if is_judged and _ending(outcome) != _ending(outcome_of(recording)):
                    return True
        return False

    def can_judge(self, experiment: Experiment) -> bool:
        is_spared = experiment.tally.line.place == self._goal.spared
        return not is_spared and (self._goal.knows_results or not experiment.edit.is_far_fetched)

    def may_yet_mend(self, experiment: Experiment) -> bool:
        """If it avoids the symptom. Nearly any valid pointer gets a run past a crash, so there
        only a decision counts."""
        goal, edit = self._goal, experiment.edit
        if goal.stdouts or goal.checkpoint is None or edit is Edit.VARIABLE:
            return False
        return edit.changes_a_test or (edit.is_replacement and goal.spared is not None)

    def _by_outcome(self, outcome: Outcome) -> Verdict:
        goal, original = self._goal, self._original
        if goal.stdouts:
            return self._by_expected_output(outcome)
        if goal.unwanted:
            is_gone = outcome.finished and _changes_only(goal.unwanted, original, outcome)
        elif goal.failing_side:
            is_gone = outcome.exit_code is not None and _reports(outcome) < _reports(original)
        else:
            is_gone = outcome.exit_code == 0 and outcome.stdout.startswith(original.stdout)
            is_gone &= (
                not original.exit_code or not original.stderr or outcome.stderr != original.stderr
            )
        return Verdict.AVOIDS if is_gone else Verdict.OTHER

    def _by_expected_output(self, outcome: Outcome) -> Verdict:
        original = self._original
        if outcome.stdout in self._goal.stdouts and outcome.exit_code is not None:
            # If the output was right already, it is the status that has to change.
            was_right = original.stdout in self._goal.stdouts
            if outcome.exit_code == 0 or (
                outcome.exit_code == original.exit_code and not was_right
            ):
                return Verdict.MENDS
            return Verdict.OTHER if was_right else Verdict.AVOIDS
        is_better = outcome.exit_code is not None and self._is_closer(outcome.stdout)
        return Verdict.IMPROVES if is_better else Verdict.OTHER

    def _gets_closer(self, stdout: bytes) -> bool:
        """Whether the first wrong word is now right, and no right line has been lost."""
        actual, expected = self._original.stdout, self._goal.stdouts[0]
        before, after = common_length(actual, expected), common_length(stdout, expected)
        if after <= before:
            return False
        word = _WORD.match(expected, before)
        least = before + 3 if b"\0" in expected else word.end() if word else before
        old, right, new = (Counter(each.split(b"\n")) for each in (actual, expected, stdout))
        return after >= least and not (old & right) - new

    def _by_witnesses(self, watched: Outcome, unaltered: Outcome) -> Verdict:
        if self._by_outcome(watched) is not Verdict.AVOIDS or not unaltered.fired:
            return Verdict.OTHER
        arrives = watched.fired[0] >= unaltered.fired[0] > 0
        if self._goal.failing_side:
            arrives &= watched.fired[1] < unaltered.fired[1]
            return Verdict.MENDS if arrives else Verdict.OTHER
        return Verdict.MENDS if arrives else Verdict.OTHER if self._goal.check else Verdict.AVOIDS

    @property
    def _witnesses(self) -> list[Alteration]:
        """They change nothing, but count the runs of an instruction."""
        addresses = filter(None, (self._goal.checkpoint, self._goal.failing_side))
        return [Redirect((Jump(each, each),), count=None) for each in addresses]

    def _without_alteration(self, clock: Time) -> Outcome:
        if clock not in self._unaltered:
            witnesses = () if self._goal.stdouts else self._witnesses
            self._unaltered[clock] = self._trials.run(clock, witnesses)
        return self._unaltered[clock]


def _ending(outcome: Outcome) -> object:
    signal = outcome.signal and outcome.signal.number
    return outcome.exit_code, signal, outcome.stdout


def _changes_only(text: bytes, original: Outcome, outcome: Outcome) -> bool:
    """Whether all lines are as they were, but for some that had the text."""
    before, after = ((each.stdout + each.stderr).split(b"\n") for each in (original, outcome))
    parts = set(text.split(b"\n")) - {b""}
    lost = Counter(before) - Counter(after)
    return (
        bool(lost)
        and len(after) <= len(before)
        and all(any(p in each for p in parts) for each in lost)
    )


def _reports(outcome: Outcome) -> Counter[bytes]:
    """A test framework names the file and line of each check that fails."""
    return Counter(_NAMES_A_LINE.findall(outcome.stdout + outcome.stderr))
