"""What the failure is, and whether a run on another input has it too.

Every such run is a branch in the sandbox, so none can touch the user's files or sockets.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

from backslice.analyses.altering.verdicts import Expectation, Judge
from backslice.analyses.detectors.detection import Detection
from backslice.analyses.detectors.hit_records import Report
from backslice.analyses.detectors.reports import summarize
from backslice.analyses.detectors.session import Detectors
from backslice.analyses.same_failure import SameFailure, Trial
from backslice.analyses.slicing.answers import Criterion
from backslice.analyses.slicing.slicer import Slicer
from backslice.analyses.slicing.wording import subject
from backslice.analyses.symptoms.finder import Symptoms
from backslice.errors import BacksliceError
from backslice.format.recording import Recording
from backslice.model import Progress, Time
from backslice.replay.sandbox import Alteration, Branch, Outcome, Trials, create_branch
from backslice.rules.model import RuleSet
from backslice.scratch import ScratchFolder
from backslice.session import Debugger
from backslice.session.cursor import excursion, seek
from backslice.session.own_frames import project_frame


class Candidate(NamedTuple):
    """An input to try."""

    data: bytes
    alteration: Alteration
    start: Time
    """The program has not looked at the input yet."""


class Failure(Protocol):
    description: str

    def criterion(self) -> Criterion:
        """Where it shows in the original run."""

    def recurs(self, inputs: Sequence[Candidate], trials: Trials, pool: Executor) -> list[bool]:
        """Runs the program on each."""

    def is_in(self, branch: Branch, given: Candidate) -> bool:
        """Judges a whole recording, with no short cut."""


def find_failure(
    debugger: Debugger, original: bytes, rule: str | None, check: str | None
) -> Failure:
    """By default a fatal signal, or else a detector's first hit, or else an exit status."""
    if check is not None:
        return _Checked(debugger, check)
    recording = debugger.recording
    if recording.fatal_signal and rule is None:
        return _Ended(debugger, original)
    rules = debugger.state(Detectors).rules
    chosen = rules.select([rule] if rule else [])
    reports = _summarize(debugger, _detect(debugger, recording, chosen, debugger.timeline.progress))
    if recording.exit_code and rule is None:  # A program that gives up seldom frees its memory.
        reports = [each for each in reports if each.hit and each.hit.clause.each is None]
    if reports:
        return _RuleHit(debugger, rules.select([reports[0].rule]), reports[0])
    if rule:
        raise BacksliceError(f"The run does not break the rule `{rule}`: nothing to minimise.")
    if recording.exit_code:
        return _Ended(debugger, original)
    ending = "it exited with status 0" if recording.exit_code == 0 else "it has not ended"
    raise BacksliceError(
        f"The run did not fail: {ending}, and the detectors find nothing. If its output is wrong, "
        "say how to tell with `--check COMMAND`."
    )


@contextmanager
def whole_run(debugger: Debugger, given: Candidate, clock: Time | None = None) -> Iterator[Branch]:
    """A recording of the run on another input, which is deleted afterwards."""
    start = given.start if clock is None else clock
    with (
        ScratchFolder() as scratch,
        create_branch(debugger.timeline, start, [given.alteration], scratch.path / "run") as branch,
    ):
        yield branch


class _Ended:
    """A fatal signal or an exit status."""

    def __init__(self, debugger: Debugger, original: bytes) -> None:
        self._debugger = debugger
        self._original = original
        self._same = SameFailure(debugger)
        code = self._same.original.exit_code
        self.description = f"exit status {code}" if code else subject(self.criterion())

    def criterion(self) -> Criterion:
        return self._debugger.state(Symptoms).ending()

    def recurs(self, inputs: Sequence[Candidate], trials: Trials, pool: Executor) -> list[bool]:
        start = inputs[0].start
        witnesses = self._same.witnesses(start)
        runs = list(
            pool.map(
                lambda given: self._same.run(trials, start, [given.alteration, *witnesses]), inputs
            )
        )
        return [self._judge(given, run) for given, run in zip(inputs, runs, strict=True)]

    def _judge(self, given: Candidate, trial: Trial) -> bool:
        verdict = self._same.judge(trial, (self._original, given.data))
        if verdict is not None:
            return verdict
        with whole_run(self._debugger, given) as branch:
            return self.is_in(branch, given)

    def is_in(self, branch: Branch, given: Candidate) -> bool:
        return self._same.is_in(branch, (self._original, given.data))


class _Checked:
    description = "the failure that the check command looks for"

    def __init__(self, debugger: Debugger, command: str) -> None:
        self._debugger = debugger
        self._command = command
        self._judge = Judge(Expectation(), debugger.timeline.driver.check_interrupt)

    def criterion(self) -> Criterion:
        return self._debugger.state(Symptoms).outcome()

    def recurs(self, inputs: Sequence[Candidate], trials: Trials, pool: Executor) -> list[bool]:
        return list(
            pool.map(
                lambda each: self._shows(trials.run(each.start, [each.alteration]), each), inputs
            )
        )

    def is_in(self, branch: Branch, given: Candidate) -> bool:
        return self._shows(branch.outcome, given)

    def _shows(self, outcome: Outcome, given: Candidate) -> bool:
        if not outcome.finished:
            return False
        with ScratchFolder() as scratch:
            candidate = scratch.path / "input"
            candidate.write_bytes(given.data)
            variables = {"BACKSLICE_INPUT": str(candidate)}
            if outcome.signal:
                variables["BACKSLICE_EXIT"] = str(128 + outcome.signal.number)
            return self._judge.ask(self._command, outcome, variables)


class _RuleHit:
    """The same rule, broken at the same line."""

    def __init__(self, debugger: Debugger, rules: RuleSet, report: Report) -> None:
        self._debugger = debugger
        self._rules = rules
        self._report = report
        self.description = f"{report.rule} at {Path(report.place.file).name}:{report.place.line}"

    def criterion(self) -> Criterion:
        debugger, report = self._debugger, self._report
        with excursion(debugger.timeline):
            seek(debugger.timeline, report.clock)
            if project_frame(debugger.symbols, report.thread):
                return debugger.state(Slicer.of).line(report.thread)
        return Criterion(report.clock, report.thread, control=True)

    def recurs(self, inputs: Sequence[Candidate], trials: Trials, pool: Executor) -> list[bool]:
        debugger = self._debugger
        with ExitStack() as branches:
            runs = [branches.enter_context(whole_run(debugger, each)).recording for each in inputs]
            passes = list(pool.map(lambda run: _detect(debugger, run, self._rules), runs))
        return [self._is_among(each) for each in passes]

    def is_in(self, branch: Branch, given: Candidate) -> bool:
        return self._is_among(_detect(self._debugger, branch.recording, self._rules))

    def _is_among(self, detection: Detection) -> bool:
        return any(each.key == self._report.key for each in _summarize(self._debugger, detection))


def _detect(
    debugger: Debugger, recording: Recording, rules: RuleSet, progress: Progress | None = None
) -> Detection:
    """Closed, and with all its hits."""
    with closing(Detection(recording, rules)) as detection:
        detection.advance(
            progress=progress, check_interrupt=debugger.timeline.driver.check_interrupt
        )
    return detection


def _summarize(debugger: Debugger, detection: Detection) -> list[Report]:
    return summarize(detection.groups, detection.rules, debugger.symbols.code)[0]
