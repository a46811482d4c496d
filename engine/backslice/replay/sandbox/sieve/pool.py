"""Spreads trials over the sieve's processes, which start from a few clocks of the run."""

import os
import threading
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import islice, zip_longest

from backslice.errors import Cancelled
from backslice.model import Closing, Time
from backslice.record.channel import ToolGone
from backslice.replay.sandbox.alterations import Alteration
from backslice.replay.sandbox.machine import Machine
from backslice.replay.sandbox.outcome import Outcome, outcome_of
from backslice.replay.sandbox.past.history import history_of
from backslice.replay.sandbox.sieve.answers import earliest_start, latest_start, mapped_files
from backslice.replay.sandbox.sieve.image import Image, memory_of
from backslice.replay.sandbox.sieve.inputs import OtherInputs
from backslice.replay.sandbox.sieve.protocol import Cost, S
from backslice.replay.sandbox.sieve.start import Start
from backslice.replay.timeline.timeline import Timeline

_MOST_WORKERS = 8
_MOST_IMAGE_BYTES = 512 << 20
"""Of all images together."""
_MOST_KEPT_PAGES = 1 << 17
"""Of all processes together. A worker has one for each start, which keeps what the run writes."""
_SHORTEST_REST = 200_000
"""A later start is not worth its image when so few instructions remain."""
_MOST_STARTS = 6
_SLOWEST_TICK = 10_000
"""Instructions. It only bounds the unaltered run."""
_BATCH_TICKS, _BATCH_BYTES = 400, 16 << 20
_BATCHES_AHEAD = 4
"""For each worker. Their output waits in memory until it has been judged."""
_GROWTH = 3
_ALLOWANCE, _AFTER_A_FAILURE = Cost(8, 256), Cost(24, 1024)
"""For a trial, beyond a few times the unaltered run's. What follows a failure is not known."""


class Sieve(Closing):
    """It starts only from clocks at which its unaltered run ends as the recording does."""

    def __init__(
        self, timeline: Timeline, earliest: Time, most_output: int, witness: int | None = None
    ) -> None:
        """No trial will start before `earliest`. An outcome's `fired` tells whether it came to the
        instruction `witness`, which no trial may alter."""
        self._witness = witness
        self._timeline, self._history = timeline, history_of(timeline.recording)
        self._original = outcome_of(timeline.recording)
        self._most_output, self._room = most_output, _MOST_IMAGE_BYTES
        self._starts: dict[Time, Start | None] = {}
        self._pages_per_worker = 1
        self._files = mapped_files(self._history)
        self._mapped = max((clock for clock, _ in self._files), default=Time(0))
        self._clocks = self._start_clocks(earliest) if self._original.finished else []
        self.unaltered = self._original
        """As the sieve ends it. It calls no handler of the program's for a fault."""

    def close(self) -> None:
        for start in filter(None, self._starts.values()):
            start.close()
        self._starts.clear()

    def map(
        self, plans: Iterable[tuple[Time, Sequence[Alteration]]]
    ) -> Generator[tuple[int, Outcome | None]]:
        """Each plan's number, in any order, with no outcome if it cannot be sieved.

        Its alterations are made at its clock or earlier, so its code must not have run before.
        """
        batches: list[tuple[Start, dict[int, bytes]]] = []
        filling: dict[Start, dict[int, bytes]] = {}
        for number, (clock, alterations) in enumerate(plans):
            start = self._start_for(clock)
            if start is None or not (trial := start.encoder.encode(alterations, start.most)):
                yield number, None
                continue
            if start not in filling or len(filling[start]) == start.batch:
                filling[start] = {}
                batches.append((start, filling[start]))
            filling[start][number] = trial
        abandoned = threading.Event()

        def check() -> None:
            self._timeline.driver.check_interrupt()
            if abandoned.is_set():
                raise Cancelled

        affordable = _MOST_KEPT_PAGES // self._pages_per_worker
        workers = min(len(os.sched_getaffinity(0)), _MOST_WORKERS, affordable)
        with ThreadPoolExecutor(workers) as pool:
            try:
                submitted = ((t, pool.submit(s.run, t.values(), check)) for s, t in batches)
                running = deque(islice(submitted, _BATCHES_AHEAD * workers))
                while running:
                    trials, results = running.popleft()
                    running.extend(islice(submitted, 1))
                    yield from zip_longest(trials, (each.outcome for each in results.result()))
            finally:
                abandoned.set()

    def with_inputs(
        self, clock: Time, descriptor: int, inputs: Iterable[bytes]
    ) -> OtherInputs | None:
        """The run first reads the descriptor at that clock. They start as early as they can."""
        starts = (self._start_for(each) for each in reversed(self._clocks) if each <= clock)
        start, check = next(filter(None, starts), None), self._timeline.driver.check_interrupt
        return OtherInputs(start, descriptor, inputs, check) if start else None

    def _start_clocks(self, earliest: Time) -> list[Time]:
        """Latest first. Each halves what remains of the run."""
        history = self._history
        first, last = max(earliest, earliest_start(history)), latest_start(history)
        rests = (history.end - first >> number for number in range(1, _MOST_STARTS))
        later = {self._mapped, *(Time(history.end - r) for r in rests if r > _SHORTEST_REST)}
        clocks = [*sorted((each for each in later if first < each <= last), reverse=True), first]
        return clocks if first < history.end and not history.is_excerpt else []

    def _start_for(self, clock: Time) -> Start | None:
        for each in self._clocks:
            if each <= clock:
                if each not in self._starts:
                    self._starts[each] = None
                    with suppress(ToolGone):
                        self._prepare(each)
                if start := self._starts[each]:
                    return start
        return None

    def _prepare(self, clock: Time) -> None:
        with ExitStack() as replays:

            def machine_at(when: Time) -> Machine:
                return Machine(replays.enter_context(closing(self._timeline.copy_at(when))), None)

            machine = machine_at(clock)
            files = [span for when, span in self._files if when > clock]
            memory = memory_of(machine, machine_at(self._mapped) if files else machine, files)
            size = sum(each.end - each.start for each in memory)
            if size > self._room:
                return
            image = Image(machine, memory, self._history, self._most_output)
        parts = [each for each in self._history.output if each.clock <= clock]
        out, err = (b"".join(each.data for each in parts if each.stream == n) for n in (1, 2))
        start = self._starts[clock] = Start(image, (out, err), self._witness)
        if self._calibrate(start):
            self._room -= size
        else:
            self._starts[clock] = None
            start.close()

    def _calibrate(self, start: Start) -> bool:
        """The first run has to fetch its pages, so the second is the one that is timed."""
        rest = self._timeline.recording.end - start.image.clock
        most = Cost(1000 + rest // _SLOWEST_TICK, S.MOST_DIRTY_PAGES)
        results = start.run(
            [start.encoder.encode((), most) or b""] * 2, self._timeline.driver.check_interrupt
        )
        if not results or not self._is_faithful(results[1].outcome):
            return False
        (self.unaltered, cold, _), (_, warm, _) = results
        extra = _ALLOWANCE if self._original.exit_code == 0 else _AFTER_A_FAILURE
        start.most = Cost(_GROWTH * warm.ticks + extra.ticks, _GROWTH * cold.pages + extra.pages)
        self._pages_per_worker += cold.pages
        by_output = _BATCH_BYTES // (2 * self._most_output)
        start.batch = max(min(S.MOST_BATCH, _BATCH_TICKS // (warm.ticks + 2), by_output), 1)
        return True

    def _is_faithful(self, outcome: Outcome) -> bool:
        original = self._original
        if original.signal:
            with closing(self._timeline.copy_at(original.end)) as replay:
                place = original.signal.number, replay.registers(original.signal.thread).pc
            is_there = outcome.signal and (outcome.signal.number, outcome.pc) == place
            return bool(is_there) and outcome.stdout == original.stdout
        if outcome.signal:  # The run's own handler took it.
            is_known = any(
                each.number == outcome.signal.number for each in self._history.deliveries
            )
            return is_known and original.stdout.startswith(outcome.stdout)
        ending = outcome.ending, outcome.exit_code, outcome.stdout
        return ending == (original.ending, original.exit_code, original.stdout)
