"""Finds the user's own call that printed a byte of output, however long it then lay in a buffer."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import groupby

from backslice.analyses.slicing.answers import Criterion, Storage
from backslice.analyses.symptoms.printed_text import PrintedText, Stream, Write
from backslice.analyses.symptoms.stream_buffers import (
    Buffer,
    Source,
    WriteSources,
    unflushed_stdout,
)
from backslice.format.elf import open_elf, symbols
from backslice.model import Range, ThreadId, Time
from backslice.program.ranges import merged
from backslice.record.channel import ToolGone
from backslice.replay.timeline.probes import Hit, Reason, WatchProbe
from backslice.session import Debugger
from backslice.session.branch_state import Feature
from backslice.session.cursor import excursion, seek
from backslice.session.library_calls import OwnMoment, go_back, go_to_own_line

_STDOUT = "_IO_2_1_stdout_"
_USUAL_CALL = 4096
"""Most stores are this near to their call, so one checkpoint is enough to go back to it."""


@dataclass(frozen=True)
class Handover:
    """The moment at which the call that printed a byte put it in a buffer, or wrote it."""

    clock: Time
    thread: ThreadId
    address: int | None
    """Where the byte is, from `ready` on."""
    ready: Time
    is_known: bool = True
    """False if it was in the buffer when the recording began, as in a forked child."""


class PrintCalls(Feature):
    """For `Debugger.state`. Its methods move the cursor."""

    def __init__(self, debugger: Debugger) -> None:
        self._timeline, self._symbols = debugger.timeline, debugger.symbols
        self._text = PrintedText(debugger.recording)
        self._unflushed: tuple[Write, Buffer] | None = None
        self._has_looked_at_end = False
        self._writes: dict[Write, WriteSources] = {}
        self._moments: dict[tuple[int, int], OwnMoment] = {}

    def close(self) -> None:
        self._text.close()

    @property
    def text(self) -> PrintedText:
        """With what a signal kept from being flushed, which a terminal would have shown."""
        recording = self._timeline.recording
        if not self._has_looked_at_end and (fatal := recording.fatal_signal):
            with excursion(self._timeline):
                self._add_unflushed(fatal.thread)
            self._has_looked_at_end = True
        return self._text

    def is_unflushed(self, stream: int, offset: int) -> bool:
        return stream == 1 and bool(self._unflushed and offset >= self._unflushed[0].span.start)

    def callers(self, stream: int, offsets: Iterable[int]) -> Iterator[tuple[int, OwnMoment]]:
        """Each offset, with the user's line that printed the byte there."""
        wanted = sorted(offsets)
        new = [each for each in wanted if (stream, each) not in self._moments]
        for offset, handover in self.handovers(stream, new):
            self._moments[stream, offset] = self.caller(handover)
        return ((each, self._moments[stream, each]) for each in wanted)

    def caller(self, handover: Handover) -> OwnMoment:
        if not handover.is_known:
            return OwnMoment(handover.clock, handover.thread, None, "")
        if not 0 <= handover.clock - self._timeline.clock <= _USUAL_CALL:
            self._timeline.anchor(max(handover.clock - _USUAL_CALL, self._timeline.recording.start))
        seek(self._timeline, handover.clock)
        return go_to_own_line(self._timeline, self._symbols, handover.thread)

    def handovers(self, number: int, offsets: Iterable[int]) -> Iterator[tuple[int, Handover]]:
        """For offsets in order."""
        stream = self.text.stream(number)
        for write, group in groupby(offsets, stream.write_at):
            clock, thread, sources = self._sources(number, stream, write, list(group))
            since = stream.write_at(write.span.start - 1).clock if write.span.start else Time(0)
            filled = self._fillings(sources.values(), since, clock)
            for offset, source in sources.items():
                address = source.address if source else None
                yield offset, filled.get(source) or Handover(clock, thread, address, clock)

    def last_write(self, most: int) -> Criterion | None:
        """The last bytes that one system call wrote to stdout, as they lay in memory."""
        stream = self._text.stream(1)
        if not stream.size:
            return None
        write = stream.write_at(stream.size - 1)
        clock, thread, sources = self._sources(1, stream, write, list(range(*write.span)[-most:]))
        spans = merged((each.address, each.address + 1) for each in sources.values() if each)
        return Criterion(clock, thread, tuple(Storage.memory(a, b - a) for a, b in spans))

    def _sources(
        self, number: int, stream: Stream, write: Write, offsets: list[int]
    ) -> tuple[Time, ThreadId, dict[int, Source | None]]:
        if self._unflushed and self.is_unflushed(number, write.span.start):
            clock, buffer = self._timeline.recording.end, self._unflushed[1]
            shift = buffer.start - write.span.start
            return clock, write.thread, {each: Source(each + shift, buffer) for each in offsets}
        clock, timeline = Time(write.clock - 1), self._timeline
        if (found := self._writes.get(write)) is None:
            with closing(timeline.copy_at(clock)) as state:
                found = self._writes[write] = WriteSources(state, timeline.recording, stream, write)
        return clock, found.thread, {each: found.source(each) for each in offsets}

    def _fillings(
        self, sources: Iterable[Source | None], since: Time, written: Time
    ) -> dict[Source | None, Handover]:
        """The last store to each buffered byte. A buffer fills upwards, so one scan finds all."""
        timeline, found = self._timeline, dict[Source | None, Handover]()
        waiting = [each for each in sources if each and each.buffer]
        while waiting:
            first, *waiting = waiting
            if (store := self._store_of(first, since, written)) is None:
                found[first] = Handover(written, ThreadId(1), None, written, is_known=False)
                continue
            found[first] = _handover(first, store)
            if not waiting:
                break
            probes = {_watch(each): each for each in waiting}
            # One copy may store its last bytes first.
            start = self.caller(found[first]).clock
            end = self._around(waiting[-1], max(since, store.clock), written)[1]
            for hit in timeline.scan(list(probes), start, end):
                assert isinstance(hit.probe, WatchProbe)
                found[probes[hit.probe]] = _handover(probes[hit.probe], hit)
            waiting = [each for each in waiting if each not in found]
        return found

    def _store_of(self, source: Source, since: Time, written: Time) -> Hit | None:
        timeline, probes = self._timeline, [_watch(source)]
        before, after = self._around(source, since, written)
        if before is not None and (hit := next(timeline.scan(probes, before, after), None)):
            return hit
        # The memory may have had other uses before it became the buffer, so the last store counts.
        if before is None and after < written:
            for hit in deque(timeline.scan(probes, since, after), 1):
                return hit
        seek(timeline, after)
        stop = go_back(timeline, probes)
        if stop.clock < since and after < written:  # That was the text of the write before.
            seek(timeline, written)
            stop = go_back(timeline, probes)
        return stop.hits[0] if stop.reason is Reason.HIT else None

    def _around(self, source: Source, since: Time, written: Time) -> tuple[Time | None, Time]:
        """A clock at which the buffer lacks the byte, if one is known, and one when it has it.

        Nothing was written between `since` and `written`, so checkpoints tell that with no replay.
        """
        assert source.buffer
        before = None
        for replay in self._timeline.driver.checkpoints.within(since + 1, written):
            with suppress(ToolGone):
                start, end = source.buffer.unwritten(replay)
                if start <= source.address < end:
                    return before, replay.clock
                before = replay.clock if start == source.buffer.start else None
        return before, written

    def _add_unflushed(self, thread: ThreadId) -> None:
        timeline, end = self._timeline, self._timeline.recording.end
        seek(timeline, end)
        for module in timeline.modules():
            with open_elf(module.copy) as elf:
                table = symbols(elf, ".dynsym") or symbols(elf, ".symtab")
            for file in (each for each in table if each.name == _STDOUT and each.is_defined):
                buffer, data = unflushed_stdout(timeline, file.value + module.bias)
                stream = self._text.stream(1)
                if data and stream.text[-len(data) :] != data:
                    stream.add(Time(end + 1), thread, data)
                    self._unflushed = stream.write_at(stream.size - 1), buffer
                    return


def _handover(source: Source, store: Hit) -> Handover:
    return Handover(store.clock, store.thread, source.address, Time(store.clock + 1))


def _watch(source: Source) -> WatchProbe:
    return WatchProbe(Range(source.address, source.address + 1))
