"""The interval tree under each trace: which stretches of time are known, and their items.

The tree is wide and shallow. Its root lists the known intervals in order, each a leaf with a
bounded number of items. The gaps between them are what has not been computed yet.
"""

from bisect import bisect_left, bisect_right
from operator import attrgetter, itemgetter
from typing import Any

from backslice.script.lazy import Lazy

Entry = tuple[int, Lazy[Any]]
"""An item's time, and its value."""

_LEAF_SIZE = 256


class _Leaf:
    __slots__ = ("end", "entries", "start")

    def __init__(self, start: int, end: int, entries: list[Entry]) -> None:
        self.start = start
        self.end = end
        self.entries = entries


_start = attrgetter("start")
_time = itemgetter(0)


class Intervals:
    """Every interval includes its start and leaves out its end."""

    def __init__(self) -> None:
        self._leaves: list[_Leaf] = []

    def first(self, start: int, end: int) -> Entry | tuple[int, None]:
        """The first entry; or, with None, how far it is known that there is none."""
        leaves = self._leaves
        index = bisect_right(leaves, start, key=_start) - 1
        while 0 <= index < len(leaves) and start < end:
            leaf = leaves[index]
            if not leaf.start <= start < leaf.end:
                break
            entries = leaf.entries
            if entries and entries[-1][0] >= start:
                entry = entries[bisect_left(entries, start, key=_time)]
                return entry if entry[0] < end else (end, None)
            start, index = leaf.end, index + 1
        return start, None

    def last(self, start: int, end: int) -> Entry | tuple[int, None]:
        """The last entry; or, with None, from when on it is known that there is none."""
        leaves = self._leaves
        index = bisect_left(leaves, end, key=_start) - 1
        while index >= 0 and start < end:
            leaf = leaves[index]
            if leaf.end < end:
                break
            entries = leaf.entries
            if entries and entries[0][0] < end:
                entry = entries[bisect_left(entries, end, key=_time) - 1]
                return entry if entry[0] >= start else (start, None)
            end, index = leaf.start, index - 1
        return end, None

    def neighbours(self, time: int, start: int, end: int) -> list[Entry]:
        """A known entry, and some of those in the interval that adjoin it. In order of time."""
        entries = self._leaves[bisect_right(self._leaves, time, key=_start) - 1].entries
        index = bisect_left(entries, time, key=_time)
        low, high = max(index - _LEAF_SIZE, 0), min(index + _LEAF_SIZE, len(entries))
        first = bisect_left(entries, start, low, index, key=_time)
        return entries[first : bisect_left(entries, end, index, high, key=_time)]

    def gap(self, time: int, start: int, end: int) -> tuple[int, int]:
        """The unknown interval around an unknown time, cut to `start` and `end`."""
        leaves = self._leaves
        index = bisect_right(leaves, time, key=_start)
        return (
            max(start, leaves[index - 1].end) if index else start,
            min(end, leaves[index].start) if index < len(leaves) else end,
        )

    def add(self, start: int, end: int, entries: list[Entry]) -> None:
        """Notes all the entries of an interval. What is known of it already stays as it is."""
        leaves = self._leaves
        while start < end:
            index = bisect_right(leaves, start, key=_start)
            if index and leaves[index - 1].end > start:
                start = leaves[index - 1].end
                entries = entries[bisect_left(entries, start, key=_time) :]
            elif index < len(leaves) and leaves[index].start < end:
                stop = leaves[index].start
                self._fill(index, start, stop, entries[: bisect_left(entries, stop, key=_time)])
                start = stop
            else:
                self._fill(index, start, end, entries)
                return

    def _fill(self, index: int, start: int, end: int, entries: list[Entry]) -> None:
        """No call comes between the two changes to a leaf, so Ctrl-C cannot either."""
        leaves, room = self._leaves, _LEAF_SIZE - len(entries)
        if index and (leaf := leaves[index - 1]).end == start and len(leaf.entries) <= room:
            leaf.entries += entries
            leaf.end = end
        elif (
            index < len(leaves)
            and (leaf := leaves[index]).start == end
            and len(leaf.entries) <= room
        ):
            leaf.entries[:0] = entries
            leaf.start = start
        else:
            leaves.insert(index, _Leaf(start, end, entries))
