"""Traces a run an interval at a time, latest first.

Switching tracing on discards a process's translations. So one traced process runs through a whole
stretch and leaves copies of itself, which then trace their intervals with warm code.
"""

import os
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass

import psutil

from backslice.analyses.slicing.walker_protocol import W
from backslice.errors import BacksliceError
from backslice.linux import memory_file
from backslice.model import Range, ThreadId, Time
from backslice.replay.timeline.driver import LEG, Driver
from backslice.replay.timeline.replay import Replay

INTERVAL = 1 << 23
"""Its trace takes about 40 MB, and forking for it a twentieth of the time to walk it."""

FIRST_STRETCH, FIRST_STRETCH_OF_CHAIN = 1 << 18, 1 << 12
_GROWTH = 8
"""Stretches grow, so that a near origin is cheap and a far one needs few cold starts."""

_AHEAD_FROM = 4 * INTERVAL
_ROOM_FOR_EVENTS = 64 << 20
_MEMORY_FOR_COPIES = 400 << 20
"""For each level of copies. Three levels are enough for 10^11 instructions."""
_SHARED_BY_COPIES = 32 << 20


@dataclass(frozen=True)
class Trace:
    first_clock: Time
    last_clock: Time
    thread: ThreadId
    start: int
    end: int


class TraceArea:
    """The memory that tracers and the walker share. Only what they touch is ever allocated."""

    def __init__(self, span: int) -> None:
        self._buffer = min(span, INTERVAL) * W.MAX_TRACE_PER_TICK + _ROOM_FOR_EVENTS
        self._size = -(-self.offset(2) // 4096) * 4096
        self._descriptor = memory_file("backslice-trace")

    def close(self) -> None:
        os.close(self._descriptor)

    def offset(self, buffer: int) -> int:
        return W.CATALOG_SIZE + W.SCRATCH_SIZE + buffer * self._buffer

    def share_with(self, replay: Replay) -> None:
        try:
            os.ftruncate(self._descriptor, self._size)
            request = W["TraceArea"].pack(size=self._size)
            mapped = any(replay.ask(W.REQUEST_SHARE_TRACE, request, [self._descriptor]))
        except OSError:
            mapped = False
        if not mapped:
            raise BacksliceError(
                f"Slicing reserves {self._size >> 20} MB of address space, and uses little of it, "
                "but the system refused: raise `ulimit -v` and `ulimit -f`."
            )


def trace_backward(
    driver: Driver, area: TraceArea, span: Range, cuts: Sequence[int], first_stretch: int
) -> Generator[Trace]:
    """No interval spans one of the `cuts`. A trace is valid until the next is asked for."""
    first, last = span
    with (
        closing(_intervals(driver, area, first, last, cuts, first_stretch)) as intervals,
        ThreadPoolExecutor(1) as worker,
    ):
        waiting: Trace | None = None
        for number, (tracer, end) in enumerate(intervals):
            job = worker.submit(_trace, tracer, end, area, number % 2)
            if waiting:
                yield waiting
            waiting = job.result()
            tracer.close()
            # A walk that has come this far is likely to go on, so the other core traces ahead.
            if last - waiting.first_clock < _AHEAD_FROM:
                yield waiting
                waiting = None
        if waiting:
            yield waiting


def _trace(tracer: Replay, end: int, area: TraceArea, buffer: int) -> Trace:
    first, start = tracer.clock, area.offset(buffer)
    _trace_to(tracer, start, area.offset(buffer + 1))
    tracer.run(end)
    return Trace(first, tracer.clock, tracer.thread, start, _trace_to(tracer, 0, 0))


def _trace_to(tracer: Replay, offset: int, limit: int) -> int:
    target = W["TraceTarget"].pack(offset=offset, limit=limit)
    return int.from_bytes(tracer.ask(W.REQUEST_TRACE, target), "little")


def _intervals(
    driver: Driver, area: TraceArea, first: int, end: int, cuts: Sequence[int], length: int
) -> Generator[tuple[Replay, int]]:
    while end > first:
        floor = max([first, *(cut for cut in cuts if cut < end)])
        start = max(end - length, floor)
        checkpoint = driver.checkpoints.at_or_before(start)
        nearest = max(checkpoint.clock if checkpoint else 0, floor)
        if start - nearest <= length:
            start = nearest
        with closing(driver.reach(start, ladder=False)) as tracer:
            area.share_with(tracer)
            _trace_to(tracer, 0, 0)
            yield from _divide(driver, tracer, end)
        end, length = start, length * _GROWTH


def _divide(driver: Driver, tracer: Replay, end: int) -> Iterator[tuple[Replay, int]]:
    start = tracer.clock
    needed = -(-(end - start) // INTERVAL)
    if needed == 1:
        yield tracer, end
        return
    with ExitStack() as copies:
        parts: list[tuple[Replay, int]] = []
        while needed:
            share = -(-needed // max(_affordable_copies(tracer) - len(parts), 2 - len(parts), 1))
            needed -= share
            until = end - needed * INTERVAL
            if not needed:
                parts.append((tracer, until))
                break
            parts.append((copies.enter_context(closing(tracer.fork())), until))
            while tracer.clock < until:
                driver.check_interrupt()
                tracer.run(min(until, tracer.clock + LEG))
        for copy, until in reversed(parts):
            yield from _divide(driver, copy, until)


def _affordable_copies(tracer: Replay) -> int:
    """As though each copy came to own all of the program's memory."""
    try:
        memory = psutil.Process(tracer.pid).memory_info()
    except psutil.Error:
        return 2
    own = memory.rss - memory.shared - _SHARED_BY_COPIES
    return max(_MEMORY_FOR_COPIES // max(own, 4 << 20), 4)
