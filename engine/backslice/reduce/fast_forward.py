"""Finds a much shorter run with the same failure, by leaving out events that it does not need.

Every guess at what is needed is only a guess: each is checked by running it in the sandbox. The
cheap guesses come first, so that the whole run is traced only if they all fail.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from backslice.branching import Outcome, Trials, create_branch
from backslice.branching.past.history import History, history_of
from backslice.branching.past.ledger import READS
from backslice.errors import BacksliceError, Cancelled, RecordingError
from backslice.model import Range, Time
from backslice.reduce.event_graph import Log, meta_slice
from backslice.reduce.failure import has_failed, is_same_failure, original_outcome
from backslice.reduce.state import R
from backslice.slicing.rules import CodeClass, Rules, Step
from backslice.slicing.slicer import Slicer
from backslice.timeline.driver import LEG
from backslice.timeline.timeline import Timeline

_CHEAP_SHARE = 1 / 64
"""Guesses that keep more of the inputs than this cost more than they are likely to save."""

_CONTROL_DEPTH = 4
"""How many of the program's own conditions a dependence may pass through. With no limit, each
round of the main loop would depend on the round before."""

_SET_UP = 8
"""The first so many calls that control a descriptor, such as `listen`, count as making it."""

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


def fast_forward(timeline: Timeline, slicer: Slicer, folder: Path) -> Reduction:
    recording = timeline.recording
    failure = original_outcome(timeline)
    if not has_failed(failure):
        raise BacksliceError(
            "This run did not fail, so there is nothing to fast-forward to: it needs a fatal "
            "signal or an exit status other than 0."
        )
    with Trials(timeline) as trials:
        search = _Search(timeline, slicer, trials, failure)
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


def _contexts(timeline: Timeline) -> list[int]:
    """Of each system call."""
    recording, driver = timeline.recording, timeline.driver
    replay, words = timeline.copy_at(recording.start), bytearray()
    try:
        replay.ask(R.REDUCE_TRACK_CONTEXTS)
        while replay.clock < recording.end:
            driver.check_interrupt()
            replay.run(min(replay.clock + LEG, recording.end))
            words += replay.ask(R.REDUCE_TAKE_CONTEXTS)
            driver.report_progress(replay.clock - recording.start, recording.end - recording.start)
    finally:
        replay.close()
    return memoryview(words).cast("Q")[1::2].tolist()


def _follow(code: CodeClass, step: Step, depth: int) -> int:
    """The program's own data, but not the state of its allocator or of its buffered reads."""
    if code is CodeClass.SUMMARISED:
        return depth if step < Step.ADDRESS else 0
    if step is Step.CONTROL and code is CodeClass.PROJECT:
        return depth >> 1
    return depth


class _Search:
    def __init__(
        self, timeline: Timeline, slicer: Slicer, trials: Trials, failure: Outcome
    ) -> None:
        self._timeline = timeline
        self._slicer = slicer
        self._trials = trials
        self._failure = failure
        self._history = history_of(timeline.recording)
        self._calls = self._history.calls
        self.log = Log(_contexts(timeline))
        self._inputs = [
            event
            for event, call in enumerate(self._calls)
            if call.name in READS and self.log.repeats(event) > 1 and not self._is_loading(event)
        ]
        self._makers = {
            source: event
            for event, call in reversed(list(enumerate(self._calls)))
            for source in call.created
        }
        self._events = {call: event for event, call in enumerate(self._calls)}
        self._verdicts: dict[tuple[Range, ...], bool] = {}
        self._spent = 0
        self.best: Sequence[int] | None = None
        """The fewest inputs found so far with which the failure holds."""
        self.traced = self.interrupted = False

    @property
    def tried(self) -> int:
        return len(self._verdicts)

    def run(self) -> None:
        try:
            if any(self._holds(guess) for guess in self._guesses()):
                self._shrink()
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
        if not self._is_the_failure(self._trials.run(self._history.loaded)):
            return "The failure does not repeat in the sandbox, so no reduction can be checked."
        return (
            f"This run cannot be fast-forwarded: the failure went away in each of {self.tried} "
            "shorter runs. It seems to need most of its input."
        )

    def plan(self, inputs: Sequence[int]) -> tuple[Time, History]:
        """Where the shorter run parts from the original, and the past that it is to follow."""
        dropped = [
            Range(self._calls[first].entered, self._calls[end].entered)
            for first, end in self._removable(inputs)
        ]
        return Time(dropped[0].start - 1), self._history.without(self._timeline.recording, dropped)

    def _is_loading(self, event: int) -> bool:
        return self._calls[event].entered <= self._history.loaded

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
        yield from _without_parts(inputs, 4)

    def _relevant_inputs(self) -> set[int]:
        """The inputs before each instruction of an approximate slice of the failure."""
        if self._failure.signal is None:
            return set()
        self.traced = True
        rules = Rules(_follow, start=1 << _CONTROL_DEPTH)
        walked = self._slicer.walk(self._slicer.crash(), rules)
        if walked.cancelled:
            raise Cancelled
        return {self._history.calls_by(each.clock) - 1 for each in walked.inputs}

    def _shrink(self) -> None:
        parts = 2
        while self.best is not None and len(self.best) > 1:
            before = self.best
            if any(self._holds(guess) for guess in _without_parts(before, parts)):
                parts = max(parts - 1, 2)
            elif parts >= len(before):
                return
            else:
                parts = min(2 * parts, len(before))

    def _dependences(self, event: int) -> Iterator[int]:
        """A call needs the calls that made its descriptor, and set it up.

        The read that found a connection's end is needed too: it is what ends the loop over it.
        """
        call = self._calls[event]
        if call.source is not None:
            with suppress(KeyError):
                yield self._makers[call.source]
            yield from (self._events[each] for each in call.source.controls[:_SET_UP])
            yield from (self._events[each] for each in call.source.reads[-1:] if not each.result)

    def _removable(self, inputs: Iterable[int]) -> list[Range]:
        marked = meta_slice(inputs, self._dependences)
        return self.log.removable(marked)

    def _holds(self, inputs: Sequence[int]) -> bool:
        removable = tuple(self._removable(inputs))
        if not removable:
            return False
        if removable not in self._verdicts:
            length = self._history.end - self._history.start
            if self.tried >= _MOST_TRIALS or self._spent > _MOST_REPLAYS * max(length, LEG):
                return False
            self._timeline.driver.report_progress(self.tried, 0)
            self._verdicts[removable] = self._try(inputs)
        if self._verdicts[removable]:
            self.best = inputs
        return self._verdicts[removable]

    def _try(self, inputs: Sequence[int]) -> bool:
        try:
            clock, history = self.plan(inputs)
        except RecordingError:  # What was left out made something that the rest needs.
            return False
        outcome = self._trials.run(clock, history=history)
        self._spent += outcome.end - clock
        return self._is_the_failure(outcome)

    def _is_the_failure(self, outcome: Outcome) -> bool:
        return is_same_failure(self._failure, outcome)


def _widen(centres: list[int], reach: int, count: int) -> list[int]:
    near: list[int] = []
    for centre in centres:
        first = max(centre - reach, near[-1] + 1 if near else 0)
        near += range(first, min(centre + reach + 1, count))
    return near


def _without_parts(inputs: Sequence[int], parts: int) -> Iterator[Sequence[int]]:
    """The last input always stays, since the run ends with it."""
    rest = len(inputs) - 1
    for part in range(parts):
        first, end = rest * part // parts, rest * (part + 1) // parts
        if first < end:
            yield [*inputs[:first], *inputs[end:]]
