"""The whole run at a glance: which thread ran when, and when there was output.

It is asked for at every stop, so the log is read once, and a window of it is summed up by
bisection. The answer's size depends on the number of bins, never on the length of the run.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from backslice.format.layout import C
from backslice.model import Output, ThreadId, Time
from backslice.session.branch_state import Feature
from backslice.session.debugger import Debugger

MAX_THREADS = 32
MAX_LOG_BYTES = 64 << 20
"""Thread switches are found by reading the log. Beyond this, a thread is shown as its lifetime."""
_FIRST_LEG = 1 << 20
_LATEST_MAIN = 1 << 27


@dataclass(frozen=True)
class Window:
    """The clocks from `start` to `end`, both included, in bins of equal width."""

    start: Time
    end: Time
    bins: int

    def edges(self) -> list[tuple[int, int]]:
        """Each bin's first clock, and the first after it."""
        length = self.end - self.start + 1
        bounds = sorted({self.start + length * n // self.bins for n in range(self.bins + 1)})
        return list(pairwise(bounds))


@dataclass(frozen=True)
class Lane:
    thread: ThreadId
    name: str
    start: Time
    end: Time
    running: tuple[tuple[int, int], ...] | None
    """The stretches of bins in which it ran; None if the log is too large to tell."""


@dataclass(frozen=True)
class Burst:
    """The writes to one stream in one bin."""

    first: Output
    count: int


class Overview(Feature):
    """Use it as `debugger.state(Overview)`."""

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._recording = recording = debugger.recording
        self._main: Time | None = None
        self._searched_to = recording.start
        self._log_offset = 0
        self._turns: dict[ThreadId, array[int]] = defaultdict(lambda: array("Q"))
        """For each thread, the clocks at which it began and ceased to run, in turn."""
        self._running: ThreadId | None = None
        self._output_offset = 0
        self._writes: dict[int, array[int]] = defaultdict(lambda: array("Q"))

    def main(self) -> Time | None:
        """When `main` began. In a short run, nearly all instructions are the loader's."""
        start = self._recording.start
        limit = min(self._recording.end + 1, start + _LATEST_MAIN)
        while self._main is None and self._searched_to < limit:
            # In growing legs, as a scan gives its first hit only at its end.
            until = Time(min(limit, self._searched_to * 2 - start + _FIRST_LEG))
            if probes := self._debugger.main_probes():
                hits = list(self._debugger.timeline.scan(probes, self._searched_to, until))
                self._main = hits[0].clock if hits else None
            self._searched_to = until
        return self._main

    def lanes(self, window: Window) -> list[Lane]:
        """The first threads that live in the window."""
        recording = self._recording
        lanes: list[Lane] = []
        is_known = self._read_switches()
        for thread, start, last in recording.notes.thread_lives():
            end = recording.end if last is None else last
            if start <= window.end and end >= window.start and len(lanes) < MAX_THREADS:
                turns = self._turns[thread.id] if recording.thread_count > 1 else [start]
                running = tuple(_stretches(turns, window, end)) if is_known else None
                lanes.append(Lane(thread.id, thread.name, start, end, running))
        return lanes

    def bursts(self, window: Window) -> Iterator[Burst]:
        self._read_output()
        for stream, clocks in sorted(self._writes.items()):
            for start, end in window.edges():
                first, after = bisect_left(clocks, start), bisect_left(clocks, end)
                if first < after:
                    writes = self._recording.output(clocks[first] - 1, clocks[first])
                    yield Burst(next(w for w in writes if w.stream == stream), after - first)

    def _read_switches(self) -> bool:
        recording = self._recording
        size = recording.frontier.events
        if recording.thread_count == 1:
            return True
        if size > MAX_LOG_BYTES:
            return False
        for offset, event in recording.spool(C.STREAM_EVENTS).events(self._log_offset, size):
            if self._running is None or event.kind == C.EVENT_SWITCH:
                self._switch(event.thread, event.clock)
            self._log_offset = offset
        return True

    def _switch(self, thread: ThreadId, clock: Time) -> None:
        if thread != self._running:
            if self._running is not None:
                self._turns[self._running].append(clock)
            self._turns[thread].append(clock)
            self._running = thread

    def _read_output(self) -> None:
        recording = self._recording
        size = recording.frontier.sizes[C.STREAM_OUTPUT]
        for offset, event in recording.spool(C.STREAM_OUTPUT).events(self._output_offset, size):
            stream = int.from_bytes(event.payload[: C["Output"].size], "little")
            self._writes[stream].append(event.clock)
            self._output_offset = offset


def _stretches(turns: Sequence[int], window: Window, last: Time) -> Iterator[tuple[int, int]]:
    since = None
    for start, end in [*window.edges(), (window.end + 1, window.end + 1)]:
        before = bisect_right(turns, start)
        ran = start <= min(last, window.end) and (before % 2 or before < bisect_left(turns, end))
        if ran and since is None:
            since = start
        elif not ran and since is not None:
            yield since, min(start, window.end, last)
            since = None
