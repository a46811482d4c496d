"""The table of intervals: how often each edge was taken in each, and which memory it wrote."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Self

import msgspec

from backslice.errors import BacksliceError
from backslice.index.counting import Edge, count_edges, decode_edges
from backslice.index.passes import INDEX
from backslice.index.store import IndexFile, Part
from backslice.model import Closing, Range
from backslice.program.ranges import merged
from backslice.replay.timeline.timeline import Timeline

_KIND = "intervals"


class _Interval(msgspec.Struct, frozen=True, array_like=True):
    end: int
    counts: Part
    written: Part


class _Contents(msgspec.Struct, frozen=True):
    start: int
    edges: bytes
    intervals: list[_Interval]


class Table(Closing):
    """Its methods raise `DamagedIndex` if the file has changed since it was opened."""

    def __init__(self, file: IndexFile, contents: _Contents) -> None:
        self._file = file
        self._contents = contents
        self.end = contents.intervals[-1].end if contents.intervals else contents.start

    @classmethod
    def load(cls, timeline: Timeline) -> Self | None:
        stored = IndexFile.load(timeline.recording, _KIND, _Contents)
        return cls(*stored) if stored else None

    @classmethod
    def build(cls, timeline: Timeline) -> Self:
        recording, intervals, is_final = timeline.recording, [], not timeline.live

        def keep(end: int, counts: bytes, written: bytes) -> None:
            intervals.append(_Interval(end, file.add(counts), file.add(written)))

        try:
            with ExitStack() as unwanted:
                file = unwanted.enter_context(IndexFile())
                edges = count_edges(timeline, Range(recording.start, recording.end), None, keep)
                unwanted.pop_all()
        except OSError as error:
            raise BacksliceError(
                f"Cannot write the index ({error.strerror}): free some space in $TMPDIR."
            ) from error
        contents = _Contents(recording.start, edges, intervals)
        if is_final:
            file.save(recording, _KIND, contents)
        return cls(file, contents)

    def close(self) -> None:
        self._file.close()

    @cached_property
    def edges(self) -> list[Edge]:
        return decode_edges(self._contents.edges)

    def executions(self, addresses: Sequence[int], clocks: Range) -> Iterator[tuple[Range, int]]:
        """The intervals that meet `clocks` and ran those instructions, and how many times."""
        words, stride = memoryview(self._contents.edges).cast("Q"), len(Edge._fields)
        ordered = sorted({*addresses})
        low, high = (ordered[0], ordered[-1]) if ordered else (0, 0)
        weights = {
            number: held
            for number, (start, end) in enumerate(
                zip(words[0::stride], words[2::stride], strict=True)
            )
            if start <= high
            and low < end
            and (held := bisect_left(ordered, end) - bisect_left(ordered, start))
        }
        left = sum(words[(number + 1) * stride - 1] * held for number, held in weights.items())
        for span, interval in self._intervals(clocks):
            if not left:
                return
            row = memoryview(self._file.read(interval.counts)).cast("I")
            size = len(row) // 2
            times = sum(
                held * row[size + at]
                for number, held in weights.items()
                if (at := bisect_left(row, number, 0, size)) < size and row[at] == number
            )
            left -= times
            if times:
                yield span, times

    def writing(self, memory: Sequence[Range], clocks: Range) -> Iterator[Range]:
        """The intervals that meet `clocks` and may have written some of that memory."""
        cells = merged(cells for span in memory for cells in _cells_near(span))
        for span, interval in self._intervals(clocks):
            bits = self._file.read(interval.written)
            if any(
                int.from_bytes(bits[first // 8 : end // 8 + 1], "little") >> first % 8
                & ((1 << end - first) - 1)
                for first, end in cells
            ):
                yield span

    def _intervals(self, clocks: Range) -> Iterator[tuple[Range, _Interval]]:
        start = self._contents.start
        for interval in self._contents.intervals:
            if start < clocks.end and clocks.start < interval.end:
                yield Range(start, interval.end), interval
            start = interval.end


def _cells_near(span: Range) -> list[Range]:
    first = (span.start - INDEX.WRITE_REACH) // INDEX.CELL_SIZE
    count = (span.end + INDEX.WRITE_REACH) // INDEX.CELL_SIZE + 1 - first
    first %= INDEX.CELL_COUNT
    end = first + min(count, INDEX.CELL_COUNT)
    return [Range(first, min(end, INDEX.CELL_COUNT)), Range(0, end - INDEX.CELL_COUNT)]
