"""Finds a much shorter run with the same failure, by leaving out events that it does not need.

Every guess at what is needed is only a guess: each is checked by running it in the sandbox. The
cheap guesses come first, so that the whole run is traced only if they all fail.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from backslice.analyses.ddmin import complements, ddmin
from backslice.analyses.same_failure import SameFailure, has_failed
from backslice.analyses.shrinking.call_index import CallIndex
from backslice.analyses.shrinking.event_graph import Log, meta_slice
from backslice.analyses.slicing.rules import CodeClass, Rules, Step
from backslice.analyses.slicing.slicer import Slicer
from backslice.analyses.symptoms.finder import Symptoms
from backslice.errors import BacksliceError, Cancelled, RecordingError
from backslice.model import Range, Time
from backslice.replay.sandbox import Trials, create_branch, outcome_of
from backslice.replay.sandbox.past.history import History, history_of
from backslice.replay.timeline.driver import LEG
from backslice.session import Debugger

_CHEAP_SHARE = 1 / 64
"""Guesses that keep more of the inputs than this cost more than they are likely to save."""

_CONTROL_DEPTH = 4
"""How many of the program's own conditions a dependence may pass through. With no limit, each
round of the main loop would depend on the round before."""

_APPROACH_ROUNDS = 2
"""Each may bring in more descriptors, whose own calls then want approaches."""

_MOST_TRIALS = 400
_MOST_REPLAYS = 8
"""All trials together run at most this many times the instructions of the original."""


@dataclass(frozen=True)
class Reduction:
    events_before: int
    events_after: int
    instructions_before: int
    instructions_after: int
    trials: int
    traced: bool
    """Whether the whole run had to be traced."""
    interrupted: bool


def fast_forward(debugger: Debugger, folder: Path) -> Reduction:
    timeline, recording = debugger.timeline, debugger.recording
    if not has_failed(outcome_of(recording)):
        raise BacksliceError(
            "This run did not fail, so there is nothing to fast-forward to: it needs a fatal "
            "signal or an exit status other than 0."
        )
    with closing(_Search(debugger)) as search:
        search.run()
        if search.best is None:
            raise BacksliceError(search.why_not())
    timeline.clear_interrupt()
    clock, history = search.plan(search.best)
    with create_branch(timeline, clock, (), folder, history=history) as branch:
        after, events = branch.recording, len(history_of(branch.recording).calls)
        length = after.end - after.start
    return Reduction(
        len(search.log),
        events,
        recording.end - recording.start,
        length,
        search.tried,
        search.traced,
        search.interrupted,
    )


def _follow(code: CodeClass, step: Step, depth: int) -> int:
    """The program's own data, but not the state of its allocator or of its buffered reads."""
    if code is CodeClass.SUMMARISED:
        return depth if step < Step.ADDRESS else 0
    if step is Step.CONTROL and code is CodeClass.PROJECT:
        return depth >> 1
    return depth


class _Search:
    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._timeline = debugger.timeline
        self._trials: Trials | None = None
        self._same = SameFailure(debugger)
        self._calls = CallIndex(self._timeline)
        self.log = Log(self._calls.contexts)
        self._inputs = [event for event in self._calls.reads if self.log.repeats(event) > 1]
        self._verdicts: dict[tuple[Range, ...], bool] = {}
        self._spent = 0
        self._most_dropped = 1
        self.best: Sequence[int] | None = None
        """The fewest inputs found so far with which the failure holds."""
        self.traced = self.interrupted = False

    def close(self) -> None:
        if self._trials:
            self._trials.close()

    @property
    def tried(self) -> int:
        return len(self._verdicts)

    def run(self) -> None:
        try:
            if any(self._holds(guess) for guess in self._guesses()) and self.best:
                ddmin(list(self.best[:-1]), self, try_parts=False)
        except Cancelled:
            if self.best is None:
                raise
            self.interrupted = True

    def why_not(self) -> str:
        if len(self._inputs) < 2:
            return (
                "This run cannot be fast-forwarded: it does not read its input in a loop. To "
                "shrink the input itself, use `minimize`."
            )
        if not self._fails(self._calls.loaded, history_of(self._timeline.recording)):
            return "The failure does not repeat in the sandbox, so no reduction can be checked."
        has_threads = self._timeline.recording.thread_count > 1
        return (
            f"This run cannot be fast-forwarded: the failure went away in each of {self.tried} "
            "shorter runs. It seems to need most of its input"
            f"{', or its threads to take the same turns' * has_threads}."
        )

    def plan(self, inputs: Sequence[int]) -> tuple[Time, History]:
        """Where the shorter run parts from the original, and the past that it is to follow."""
        runs = self._removable(inputs)
        return Time(self._calls.clocks[runs[0].start] - 1), self._calls.without(runs)

    def _guesses(self) -> Iterator[Sequence[int]]:
        inputs = self._inputs
        cheap = max(int(len(inputs) * _CHEAP_SHARE), 4)
        sizes = [4**power for power in range(len(inputs).bit_length()) if 4**power <= cheap]
        yield from (inputs[-size:] for size in sizes)
        yield from (inputs[:size] + inputs[size:][-size:] for size in sizes)
        relevant = self._relevant_inputs() if len(inputs) > 1 else set()
        # Restore ever more of the inputs around those.
        reach = 0
        while reach < len(inputs):
            centres = {bisect_right(inputs, event) - 1 for event in relevant}
            near = _widen([0, *sorted(centres), len(inputs) - 1], reach, len(inputs))
            yield [inputs[index] for index in near]
            reach = max(4 * reach, 1)
        yield from (each + inputs[-1:] for each in complements(inputs[:-1], 4))

    def _relevant_inputs(self) -> set[int]:
        """The inputs before each instruction of an approximate slice of the failure."""
        self.traced = True
        criterion = self._debugger.state(Symptoms).ending()
        rules = Rules(_follow, start=1 << _CONTROL_DEPTH)
        walked = self._debugger.state(Slicer.of).walk(criterion, rules)
        if walked.cancelled:
            raise Cancelled
        return {self._calls.latest_by(each.clock) for each in walked.inputs}

    def first_failing(self, candidates: Iterable[list[int]]) -> int | None:
        """Of lists of inputs without the last, which always stays since the run ends with it."""
        holding = (n for n, each in enumerate(candidates) if self._holds(each + self._inputs[-1:]))
        return next(holding, None)

    def _removable(self, inputs: Iterable[int]) -> list[Range]:
        marked = meta_slice(inputs, self._calls.dependences)
        for _ in range(_APPROACH_ROUNDS):
            if not (more := set(self.log.approaches(marked, self._inputs))):
                break
            marked = meta_slice(marked | more, self._calls.dependences)
        return self.log.removable(marked)

    def _holds(self, inputs: Sequence[int]) -> bool:
        removable = tuple(self._removable(inputs))
        dropped = sum(end - first for first, end in removable)
        if dropped < self._most_dropped:
            return False
        if removable not in self._verdicts:
            length = self._timeline.recording.end - self._timeline.recording.start
            if self.tried >= _MOST_TRIALS or self._spent > _MOST_REPLAYS * max(length, LEG):
                return False
            self._timeline.driver.report_progress(self.tried, 0)
            self._verdicts[removable] = self._try(inputs)
        if self._verdicts[removable]:
            self.best, self._most_dropped = inputs, dropped
        return self._verdicts[removable]

    def _try(self, inputs: Sequence[int]) -> bool:
        try:
            clock, history = self.plan(inputs)
        except RecordingError:  # What was left out made something that the rest needs.
            return False
        return self._fails(clock, history)

    def _fails(self, clock: Time, history: History) -> bool:
        self._trials = self._trials or Trials(self._timeline, history=history)
        trial = self._same.run(self._trials, clock, self._same.witnesses(clock), history)
        self._spent += trial.outcome.end - clock
        return bool(self._same.judge(trial))


def _widen(centres: list[int], reach: int, count: int) -> list[int]:
    near: list[int] = []
    for centre in centres:
        first = max(centre - reach, near[-1] + 1 if near else 0)
        near += range(first, min(centre + reach + 1, count))
    return near
