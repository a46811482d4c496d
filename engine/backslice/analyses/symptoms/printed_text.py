"""What a run wrote to stdout and stderr, as two texts to search, and the write behind each byte."""

import heapq
import mmap
import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from backslice.errors import BacksliceError
from backslice.format.layout import C
from backslice.format.recording import Recording
from backslice.format.spool import Spool
from backslice.model import Closing, Range, ThreadId, Time
from backslice.terminal import printable_line

STREAM_NAMES = {1: "stdout", 2: "stderr"}
LINE = re.compile(rb"[^\n]*\n|[^\n]+")
_BATCH = 1 << 20
_LONGEST_QUOTE = 60


def quoted(data: bytes) -> str:
    text = data[:_LONGEST_QUOTE].decode(errors="backslashreplace").replace("\n", "\\n")
    return f'"{printable_line(text)}{"..." * (len(data) > _LONGEST_QUOTE)}"'


class Write(NamedTuple):
    """One system call's bytes."""

    clock: Time
    """When it had returned."""
    thread: ThreadId
    """0 if that was not kept."""
    span: Range
    """Within its stream."""


class Match(NamedTuple):
    clock: Time
    """That of the write of its first byte."""
    stream: int
    span: Range


class Stream(Closing):
    """The text is in a file, so that any amount of it can be searched."""

    def __init__(self) -> None:
        self._spool = Spool()
        self._waiting = bytearray()
        self._clocks, self._threads, self._starts = array("Q"), array("I"), array("Q")
        self.size = 0
        self.text: bytes | mmap.mmap = b""

    def close(self) -> None:
        self.text = b""
        self._spool.close()

    def add(self, clock: Time, thread: ThreadId, data: bytes) -> None:
        if not self._clocks or (self._clocks[-1], self._threads[-1]) != (clock, thread):
            self._clocks.append(clock)
            self._threads.append(thread)
            self._starts.append(self.size)
        self._waiting += data
        self.size += len(data)
        if len(self._waiting) > _BATCH:
            self._store()

    def settle(self) -> None:
        """Brings `text` up to date."""
        if self.size > len(self.text):
            self._store()
            self.text = mmap.mmap(self._spool.fileno(), self.size, access=mmap.ACCESS_READ)

    def write_at(self, offset: int) -> Write:
        index = bisect_right(self._starts, offset) - 1
        end = self._starts[index + 1] if index + 1 < len(self._starts) else self.size
        clock, thread = Time(self._clocks[index]), ThreadId(self._threads[index])
        return Write(clock, thread, Range(self._starts[index], end))

    def size_at(self, clock: int) -> int:
        index = bisect_right(self._clocks, clock)
        return self._starts[index] if index < len(self._starts) else self.size

    def _store(self) -> None:
        self._spool.append(bytes(self._waiting))
        self._waiting.clear()


class PrintedText(Closing):
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._streams = {number: Stream() for number in STREAM_NAMES}
        self._read = 0

    def close(self) -> None:
        for stream in self._streams.values():
            stream.close()

    def stream(self, number: int) -> Stream:
        """With all that a live program has written so far."""
        recording, head = self._recording, C["Output"].size
        end = recording.frontier.sizes[C.STREAM_OUTPUT]
        for offset, event in recording.spool(C.STREAM_OUTPUT).events(self._read, end):
            if event.clock > recording.start:  # What came before a fork or a cut has no code here.
                target = self._streams[int.from_bytes(event.payload[:head], "little")]
                target.add(event.clock, event.thread, event.payload[head:])
            self._read = offset
        self._streams[number].settle()
        return self._streams[number]

    def count(self, pattern: re.Pattern[bytes]) -> int:
        return sum(1 for number in STREAM_NAMES for _ in self._found(number, pattern))

    def matches(self, pattern: re.Pattern[bytes]) -> Iterator[Match]:
        """In the order in which they were written."""
        return heapq.merge(*(self._matches(number, pattern) for number in STREAM_NAMES))

    def lines(self, skip: int, limit: int) -> Iterator[Match]:
        return islice(self.matches(LINE), skip, skip + limit)

    def line(self, number: int) -> Match:
        """Counted from 1, over both streams."""
        if (found := next(self.lines(number - 1, 1), None)) is None:
            raise BacksliceError(f"There is no line {number} of output. `info output` lists them.")
        return found

    def _matches(self, number: int, pattern: re.Pattern[bytes]) -> Iterator[Match]:
        stream = self.stream(number)
        for span in self._found(number, pattern):
            yield Match(stream.write_at(span[0]).clock, number, Range(*span))

    def _found(self, number: int, pattern: re.Pattern[bytes]) -> Iterator[tuple[int, int]]:
        spans = map(re.Match.span, pattern.finditer(self.stream(number).text))
        return (span for span in spans if span[0] < span[1])
