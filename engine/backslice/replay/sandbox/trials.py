"""Throw-away branches, many and quick, for searches."""

import os
import threading
from array import array
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from backslice.errors import Cancelled
from backslice.model import Closing, Registers, ThreadId, Time
from backslice.record.channel import ToolGone
from backslice.replay.sandbox.alterations import Alteration, Substitute
from backslice.replay.sandbox.branch import Recall, died
from backslice.replay.sandbox.branch_protocol import B
from backslice.replay.sandbox.kernel.sandbox import Sandbox
from backslice.replay.sandbox.machine import Machine
from backslice.replay.sandbox.outcome import Limits, Outcome
from backslice.replay.sandbox.past.history import History, history_of
from backslice.replay.timeline.driver import LEG
from backslice.replay.timeline.replay import Replay
from backslice.replay.timeline.timeline import Timeline

_ALLOWANCE = 10_000_000

_NEAR = 1 << 20
"""A trial replays at most this far from its base: about as long as a fork takes."""

_MOST_BASES = 8


class _Base:
    """A replay that trials are copied from. It translates in advance what they will run."""

    def __init__(self, replay: Replay, known: int = 0) -> None:
        self.replay = replay
        self.known = known
        """How many of the blocks that trials have needed it has translated."""


class Trials(Closing):
    """Runs trials on copies of a timeline's replays. Its `interrupt` cancels them."""

    def __init__(
        self,
        timeline: Timeline,
        *,
        limits: Limits = Limits(),  # noqa: B008 (it is frozen)
        workers: int | None = None,
        history: History | None = None,
    ) -> None:
        """`history` spares reading the recording's, if each trial brings its own."""
        self._timeline = timeline
        self._limits = limits
        self._workers = workers or len(os.sched_getaffinity(0))
        self._history = history or history_of(timeline.recording)
        self._lock = threading.RLock()
        self._bases: list[_Base] = []  # the latest used is last
        self._blocks = array("Q")
        self._seen: set[int] = set()

    def close(self) -> None:
        with self._lock:
            while self._bases:
                self._bases.pop().replay.close()

    def run(
        self,
        clock: Time | None,
        alterations: Sequence[Alteration] = (),
        *,
        history: History | None = None,
        at_end: Callable[[Outcome, Replay], None] | None = None,
    ) -> Outcome:
        """Without a clock, starts just before the program first looks at a substituted input.

        With `history`, it gets that past's input in place of the recording's. `at_end` may look
        at the trial's last state.
        """
        return self._run(clock, alterations, threading.Event(), history, at_end)

    def map(
        self, plans: Iterable[tuple[Time | None, Sequence[Alteration]]]
    ) -> Generator[Outcome, None, None]:
        """In order, on all cores. Only a few trials run ahead of the outcomes that are taken.

        The caller may move the timeline while it handles an outcome, since the trials that need
        the timeline then wait. So it must not start another `map` there.
        """
        abandoned = threading.Event()
        running: deque[Future[Outcome]] = deque()
        with ThreadPoolExecutor(self._workers) as pool:
            try:
                for clock, alterations in plans:
                    running.append(pool.submit(self._run, clock, alterations, abandoned))
                    if len(running) >= 4 * self._workers:
                        yield from self._hand_over(running.popleft().result())
                while running:
                    yield from self._hand_over(running.popleft().result())
            finally:
                abandoned.set()

    def _hand_over(self, outcome: Outcome) -> Generator[Outcome, None, None]:
        with self._lock:
            yield outcome

    def _run(
        self,
        clock: Time | None,
        alterations: Sequence[Alteration],
        abandoned: threading.Event,
        history: History | None = None,
        at_end: Callable[[Outcome, Replay], None] | None = None,
    ) -> Outcome:
        def between_legs(_done: int = 0, _total: int = 0) -> None:
            self._timeline.driver.check_interrupt()
            if abandoned.is_set():
                raise Cancelled

        between_legs()
        if clock is None:
            paths = [each.path for each in alterations if isinstance(each, Substitute)]
            clock = min(map(self._history.before_use, paths), default=self._history.start)
        replay = self._copy_near(clock)
        try:
            try:
                replay.run(clock)
                machine = Machine(replay, None)
                sandbox = Sandbox(
                    machine, history or self._history, self._limits, _ALLOWANCE, self._recall
                )
            except ToolGone:
                raise died() from None
            outcome = sandbox.finish(alterations, between_legs)
            with suppress(ToolGone):
                if at_end:
                    at_end(outcome, replay)
                self._learn(replay.ask(B.BRANCH_TRANSLATED))
            return outcome
        finally:
            with self._lock:
                replay.close()

    def _recall(self, clock: Time, thread: ThreadId) -> Registers:
        with self._lock:
            return Recall(self._timeline.driver)(clock, thread)

    def _learn(self, translated: bytes) -> None:
        with self._lock:
            new = set(memoryview(translated).cast("Q")) - self._seen
            self._seen |= new
            self._blocks.extend(sorted(new))

    def _copy_near(self, clock: Time) -> Replay:
        self._timeline.check_clock(clock)
        with self._lock:
            for _ in range(2):
                try:
                    base = self._base_for(clock)
                    if base.known < len(self._blocks):
                        base.replay.ask(B.BRANCH_TRANSLATE, self._blocks[base.known :].tobytes())
                        base.known = len(self._blocks)
                    return base.replay.fork()
                except ToolGone:
                    self.close()
        raise died()

    def _base_for(self, clock: Time) -> _Base:
        earlier = [base for base in self._bases if base.replay.clock <= clock]
        base = max(earlier, key=lambda each: each.replay.clock, default=None)
        if base and clock - base.replay.clock <= _NEAR:
            self._bases.remove(base)
        elif base and clock - base.replay.clock <= LEG:
            base = self._advance(base, clock)
        else:
            # Searches go latest first, so leave one well before, to copy the next ones from.
            first = max(clock - (LEG // 2 if self._bases else _NEAR), min(self._settled(), clock))
            base = _Base(self._timeline.copy_at(Time(first)))
            base.replay.ask(B.BRANCH_CONFINE)
            if clock - first > _NEAR:
                self._bases.append(base)
                base = self._advance(base, clock)
        self._bases.append(base)
        while len(self._bases) > _MOST_BASES:
            self._bases.pop(0).replay.close()
        return base

    def _advance(self, base: _Base, clock: Time) -> _Base:
        self._bases.remove(base)
        self._bases.append(base)
        base.replay.ask(B.BRANCH_TRANSLATE, self._blocks[base.known :].tobytes())
        base.known = len(self._blocks)
        copy = _Base(base.replay.fork())  # More code may be mapped by then.
        copy.replay.run(clock - _NEAR // 2)
        return copy

    def _settled(self) -> Time:
        """When the loader has done its work. Code cannot be translated before it is mapped."""
        return self._history.loaded
