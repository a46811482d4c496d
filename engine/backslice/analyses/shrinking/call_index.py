"""A run's system calls as columns, and what each needs of the others.

A replay lists them natively. A `History` of a long run would take minutes and gigabytes to read,
so only the short runs that are tried get one.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from backslice.analyses.shrinking.state import R
from backslice.format.recording import Recording
from backslice.model import Range, Time
from backslice.replay.sandbox.past.history import Gap, History, calls_of_loader
from backslice.replay.sandbox.past.ledger import READS
from backslice.replay.sandbox.past.open_files import Source
from backslice.replay.timeline.driver import LEG
from backslice.replay.timeline.syscall_names import syscall_name, syscall_numbers
from backslice.replay.timeline.timeline import Timeline

_CONTROLS = ("bind", "connect", "listen", "shutdown", "epoll_ctl")
_DERIVING = ("accept", "accept4", "dup", "dup2", "dup3", "fcntl")

_SET_UP = 8
"""The first so many calls that control a descriptor, such as `listen`, count as making it."""

_Events = defaultdict[int, list[int]]
"""By descriptor, in order."""


def _numbers(*names: str) -> frozenset[int]:
    return frozenset(syscall_numbers()[name] for name in names)


class CallIndex:
    """An event is a call's place in clock order."""

    def __init__(self, timeline: Timeline) -> None:
        layout, words = R["IndexedCall"], memoryview(_list_calls(timeline)).cast("Q")

        def column(field: str, element: int = 0) -> Sequence[int]:
            return words[layout.offset(field) // 8 + element :: layout.size // 8]

        self._recording: Recording = timeline.recording
        self.clocks, self.contexts = column("clock"), column("context")
        self._offsets, self._results = column("offset"), column("result")
        self._numbers, self._descriptors = column("number"), column("descriptor")
        self._on_descriptors = _numbers(*READS, *_CONTROLS, *_DERIVING)
        loading = calls_of_loader(map(syscall_name, self._numbers))
        self.loaded = Time(self.clocks[loading - 1]) if loading else self._recording.start
        self.reads = self._events_of(_numbers(*READS), loading)
        """Those of the program, which leaves out the loader's."""
        self._reads = self._by_descriptor(self.reads)
        self._controls = self._by_descriptor(self._events_of(_numbers(*_CONTROLS), loading))
        self._makers: _Events = defaultdict(list)
        for event, made in enumerate(zip(column("made"), column("made", 1), strict=True)):
            if made[0]:
                for descriptor in filter(None, made):
                    self._makers[descriptor - 1].append(event)

    def latest_by(self, clock: int) -> int:
        return bisect_right(self.clocks, clock) - 1

    def dependences(self, event: int) -> Iterator[int]:
        """A call needs the calls that made its descriptor, and set it up.

        The read that found a connection's end is needed too: it is what ends the loop over it.
        The poll that announced it is not: the sandbox answers that from the reads which are kept.
        """
        if self._numbers[event] not in self._on_descriptors:
            return
        descriptor, life = self._descriptors[event], self._life(event)
        if life.start >= 0:
            yield life.start
        controls, reads = self._controls[descriptor], self._reads[descriptor]
        yield from (controls[index] for index in _within(controls, life)[:_SET_UP])
        last = (reads[index] for index in _within(reads, life)[-1:])
        yield from (each for each in last if not self._results[each])

    def without(self, runs: Sequence[Range]) -> History:
        """As if the program had gone from the first event of each run straight to its end."""
        gaps = [
            Gap(*(Range(column[first], column[end]) for column in (self.clocks, self._offsets)))
            for first, end in runs
        ]
        shorter = History(self._recording, None, gaps)
        kept: defaultdict[Source, list[int]] = defaultdict(list)
        for call in (call for name in READS for call in shorter.calls_named.get(name, ())):
            if call.source and call.entered > self.loaded:
                kept[call.source].append(self.latest_by(call.entered))
        for source, events in kept.items():
            if len(events) < self._reads_beside(events):
                source.end_with_its_reads()
        return shorter

    def _reads_beside(self, events: Iterable[int]) -> int:
        """How many reads the whole run makes through the descriptors that these use."""
        lives = {(self._descriptors[event], self._life(event)) for event in events}
        return sum(len(_within(self._reads[descriptor], life)) for descriptor, life in lives)

    def _life(self, event: int) -> Range:
        """From the making of its descriptor, or -1 if it was inherited, to the number's reuse."""
        makers = self._makers[self._descriptors[event]]
        index = bisect_left(makers, event)
        start = makers[index - 1] if index else -1
        return Range(start, makers[index] if index < len(makers) else len(self.clocks))

    def _events_of(self, numbers: Collection[int], first: int) -> list[int]:
        return [n for n, number in enumerate(self._numbers[first:], first) if number in numbers]

    def _by_descriptor(self, events: Iterable[int]) -> _Events:
        found: _Events = defaultdict(list)
        for event in events:
            found[self._descriptors[event]].append(event)
        return found


def _within(events: list[int], life: Range) -> range:
    return range(bisect_right(events, life.start), bisect_left(events, life.end))


def _list_calls(timeline: Timeline) -> bytes:
    recording, driver = timeline.recording, timeline.driver
    replay = timeline.copy_at(recording.start)
    try:
        replay.ask(R.REDUCE_TRACK_CALLS)
        while replay.clock < recording.end:
            driver.check_interrupt()
            replay.run(min(replay.clock + LEG, recording.end))
            driver.report_progress(replay.clock - recording.start, recording.end - recording.start)
        return replay.ask(R.REDUCE_TAKE_CALLS)
    finally:
        replay.close()
