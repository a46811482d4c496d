"""The known parts of a file's contents."""

import mmap
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple


class Extent(NamedTuple):
    start: int
    end: int
    data: bytes | mmap.mmap | None
    """Empty for zeros, and None where the contents are known to be unknown."""
    offset: int = 0

    def cut(self, start: int, end: int) -> "Extent":
        start, end = max(start, self.start), min(end, self.end)
        return Extent(start, end, self.data, self.offset + start - self.start)

    def contents(self) -> bytes:
        size = self.end - self.start
        return self.data[self.offset : self.offset + size] if self.data else bytes(size)


class Extents:
    """Sorted and disjoint."""

    def __init__(self, extents: list[Extent] | None = None) -> None:
        self._extents = extents or []

    def copy(self) -> "Extents":
        return Extents(self._extents.copy())

    def paint(self, extent: Extent) -> None:
        self._replace(extent.start, extent.end, [extent])

    def erase(self, start: int, end: int) -> None:
        self._replace(start, end, [])

    def fill(self, extent: Extent) -> None:
        """Paints only where there is nothing yet."""
        for start, end, found in list(self.walk(extent.start, extent.end)):
            if found is None:
                self.paint(extent.cut(start, end))

    def walk(self, start: int, end: int) -> Iterator[tuple[int, int, Extent | None]]:
        """The whole range, in pieces, with None for each gap."""
        first, last = self._touching(start, end)
        for extent in self._extents[first:last]:
            part = extent.cut(start, end)
            if start < part.start:
                yield start, part.start, None
            yield part.start, part.end, part
            start = part.end
        if start < end:
            yield start, end, None

    def _touching(self, start: int, end: int) -> tuple[int, int]:
        first = bisect_right(self._extents, start, key=lambda extent: extent.end)
        return first, bisect_left(self._extents, end, first, key=lambda extent: extent.start)

    def _replace(self, start: int, end: int, new: list[Extent]) -> None:
        if start >= end:
            return
        first, last = self._touching(start, end)
        if first < last:
            left, right = self._extents[first], self._extents[last - 1]
            new = [left.cut(left.start, start), *new, right.cut(end, right.end)]
        self._extents[first:last] = [each for each in new if each.start < each.end]
