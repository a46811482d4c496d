"""The table of intervals: how often each edge was taken in each, and which memory it wrote."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Self

import msgspec

from backslice.errors import BacksliceError
from backslice.format.layout import Headers
from backslice.index.counting import Edge, count_edges, decode_edges
from backslice.index.passes import INDEX
from backslice.index.store import IndexFile, Part
from backslice.model import Closing, Range
from backslice.program.ranges import merged
from backslice.replay.timeline.timeline import Timeline

_KIND = "intervals"
_LONGEST_EDGE = Headers("blocks.h").MOST_BLOCK_BYTES


class _Interval(msgspec.Struct, frozen=True, array_like=True):
    end: int
    counts: Part
    written: Part


class _Contents(msgspec.Struct, frozen=True):
    start: int
    edges: bytes
    by_start: bytes
    """The edges' numbers, of 32 bits each."""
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
        starts = _column(edges, "start")
        by_start = array("I", sorted(range(len(starts)), key=starts.__getitem__)).tobytes()
        contents = _Contents(recording.start, edges, by_start, intervals)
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
        weights = Counter(number for address in {*addresses} for number in self._holding(address))
        left = sum(self._column("count")[number] * held for number, held in weights.items())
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

    def _holding(self, address: int) -> list[int]:
        """The numbers of the edges that have the instruction."""
        order = memoryview(self._contents.by_start).cast("I")
        starts, ends = self._column("start"), self._column("end")
        first = bisect_left(order, address - _LONGEST_EDGE, key=starts.__getitem__)
        end = bisect_right(order, address, key=starts.__getitem__)
        return [number for number in order[first:end] if address < ends[number]]

    def _column(self, field: str) -> Sequence[int]:
        return _column(self._contents.edges, field)

    def _intervals(self, clocks: Range) -> Iterator[tuple[Range, _Interval]]:
        start = self._contents.start
        for interval in self._contents.intervals:
            if start < clocks.end and clocks.start < interval.end:
                yield Range(start, interval.end), interval
            start = interval.end


def _column(edges: bytes, field: str) -> Sequence[int]:
    layout = INDEX["CountedEdge"]
    return memoryview(edges).cast("Q")[layout.offset(field) // 8 :: layout.size // 8]


def _cells_near(span: Range) -> list[Range]:
    first = (span.start - INDEX.WRITE_REACH) // INDEX.CELL_SIZE
    count = (span.end + INDEX.WRITE_REACH) // INDEX.CELL_SIZE + 1 - first
    first %= INDEX.CELL_COUNT
    end = first + min(count, INDEX.CELL_COUNT)
    return [Range(first, min(end, INDEX.CELL_COUNT)), Range(0, end - INDEX.CELL_COUNT)]
