"""The nodes of traces that are made from other traces."""

from bisect import bisect_left
from collections.abc import Callable
from operator import itemgetter
from typing import Any

from backslice.script.errors import ScriptError
from backslice.script.intervals import Entry
from backslice.script.lazy import Lazy, ready
from backslice.script.nodes import Node, Remembering, lineage

Function = Callable[..., Any]

_FIRST_REACH = 1 << 16
"""A merge looks this far in both traces, and then ever further, so that a trace with few items is
not searched to its end when the other has an item nearby."""


class Sliced(Node):
    def __init__(self, parent: Node, start: int, end: int) -> None:
        super().__init__(*lineage(parent))
        self._parent, self._start, self._end = parent, start, end

    def first(self, start: int, end: int) -> Entry | None:
        return self._parent.first(max(start, self._start), min(end, self._end))

    def last(self, start: int, end: int) -> Entry | None:
        return self._parent.last(max(start, self._start), min(end, self._end))

    def nearest(self, start: int, end: int, forward: bool) -> list[Entry]:
        return self._parent.nearest(max(start, self._start), min(end, self._end), forward)


def _reach(start: int, end: int, forward: bool, found: list[Entry]) -> tuple[int, int]:
    """The part of an interval that `nearest` has told all about."""
    if not found:
        return start, end
    return (start, found[-1][0] + 1) if forward else (found[0][0], end)


class _Derived(Remembering):
    def __init__(self, function: Function, *parents: Node) -> None:
        super().__init__(*lineage(*parents))
        self._function = function
        self._parent = parents[0]

    def explore(self, start: int, end: int, forward: bool) -> None:
        start, end = self.known.gap(start if forward else end - 1, start, end)
        found = self._parent.nearest(start, end, forward)
        self.known.add(*_reach(start, end, forward, found), self._derive(found))

    def _derive(self, entries: list[Entry]) -> list[Entry]:
        """What becomes of consecutive items of the parent. It calls no function of the script's."""
        return entries


class Filtered(_Derived):
    def explore(self, start: int, end: int, forward: bool) -> None:
        """Tests no item beyond the first that passes, and none twice, even after an exception."""
        start, end = self.known.gap(start if forward else end - 1, start, end)
        found = self._parent.nearest(start, end, forward)
        if not found:
            self.known.add(start, end, [])
        latest = None
        try:
            for entry in found if forward else reversed(found):
                latest = entry, bool(self._function(entry[1].force()))
                if latest[1]:
                    break
        finally:
            if latest:
                entry, passed = latest
                self.known.add(*_reach(start, end, forward, [entry]), [entry] if passed else [])


def _apply(function: Function, value: Lazy[Any]) -> Any:
    return function(value.force())


class Mapped(_Derived):
    def _derive(self, entries: list[Entry]) -> list[Entry]:
        function = self._function
        return [(time, Lazy(_apply, function, value)) for time, value in entries]


class Merged(_Derived):
    def __init__(self, function: Function | None, left: Node, right: Node) -> None:
        super().__init__(function or _refuse, left, right)
        self._right = right

    def explore(self, start: int, end: int, forward: bool) -> None:
        start, end = self.known.gap(start if forward else end - 1, start, end)
        reach = _FIRST_REACH
        while True:
            span = (start, min(end, start + reach)) if forward else (max(start, end - reach), end)
            left = self._parent.nearest(*span, forward)
            near = _reach(*span, forward, left[:1] if forward else left[-1:])
            right = self._right.nearest(*near, forward)
            if right:  # Looking further now costs nothing.
                near = _reach(*span, forward, left)
                right = self._right.nearest(*near, forward)
            if left or right or reach >= end - start:
                near = _reach(*near, forward, right)
                self.known.add(*near, self._interleave(left, right, *near))
                return
            reach *= 4

    def _interleave(
        self, left: list[Entry], right: list[Entry], start: int, end: int
    ) -> list[Entry]:
        first, last = (bisect_left(left, edge, key=itemgetter(0)) for edge in (start, end))
        values = dict(left[first:last])
        for time, value in right:
            mine = values.get(time)
            values[time] = Lazy(self._combine, time, mine, value) if mine else value
        return sorted(values.items())

    def _combine(self, time: int, left: Lazy[Any], right: Lazy[Any]) -> Any:
        if self._function is _refuse:
            _refuse(time)
        return self._function(left.force(), right.force())


def _refuse(time: int) -> None:
    raise ScriptError(
        f"Both traces have an item at time {time}: give `merge` a function that combines the two."
    )


def _value_beside(node: Node, time: int, later: bool, otherwise: object) -> Any:
    found = node.beside(time, later)
    return otherwise if found is None else found[1].force()


class Trailing(_Derived):
    def __init__(self, function: Function, parent: Node, other: Node, later: bool) -> None:
        super().__init__(function, parent, other)
        self._other, self._later = other, later

    def _derive(self, entries: list[Entry]) -> list[Entry]:
        combine = self._combine
        return [(time, Lazy(combine, time, value)) for time, value in entries]

    def _combine(self, time: int, value: Lazy[Any]) -> Any:
        other = Lazy(_value_beside, self._other, time, self._later, None)
        return self._function(value.force(), other)


def _step(function: Function, accumulator: Lazy[Any], value: Lazy[Any]) -> Any:
    return function(accumulator, value.force())


class Scanned(_Derived):
    def __init__(self, function: Function, parent: Node, initial: object, later: bool) -> None:
        super().__init__(function, parent)
        self._initial, self._later = initial, later

    def _derive(self, entries: list[Entry]) -> list[Entry]:
        order = -1 if self._later else 1
        derived: list[Entry] = []
        for time, value in entries[::order]:
            if derived:
                derived.append((time, Lazy(_step, self._function, derived[-1][1], value)))
            else:
                derived.append((time, Lazy(self._first_step, time, value)))
        return derived[::order]

    def _first_step(self, time: int, value: Lazy[Any]) -> Any:
        return _step(self._function, self._accumulator(time), value)

    def _accumulator(self, time: int) -> Lazy[Any]:
        """The neighbour's own lazy value, if finding it costs nothing."""
        end = self.extent.end
        reached, value = (
            self.known.first(time + 1, end) if self._later else self.known.last(0, time)
        )
        if value is not None:
            return value
        if reached >= end if self._later else reached <= 0:
            return ready(self._initial)
        return Lazy(_value_beside, self, time, self._later, self._initial)


class TreeScanned(_Derived):
    """Combines the items along a binary tree of time, whose inner results all queries share.

    Positions count from the side on which the scan begins, so one tree serves both directions.
    """

    def __init__(self, function: Function, parent: Node, later: bool) -> None:
        super().__init__(function, parent)
        self._later = later
        self._blocks: dict[tuple[int, int], Lazy[Any]] = {}
        self._runs: dict[tuple[int, int], Lazy[Any]] = {}

    def run_grew(self) -> None:
        super().run_grew()
        self._blocks, self._runs = {}, {}

    def _derive(self, entries: list[Entry]) -> list[Entry]:
        join, all_before = self._join, self._all_before
        return [(time, Lazy(join, Lazy(all_before, time), value)) for time, value in entries]

    def _join(self, earlier: Lazy[Any], nearer: Lazy[Any]) -> Any:
        return self._function(nearer, earlier) if self._later else self._function(earlier, nearer)

    def _mirror(self, time: int) -> int:
        """A time's position, and a position's time."""
        return self.extent.end - 1 - time if self._later else time

    def _all_before(self, time: int) -> Any:
        neighbour = self.beside(time, self._later)
        if neighbour is None:
            return None
        if neighbour[1].is_forced():
            return neighbour[1].force()
        return self._fold(0, self._mirror(time))

    def _fold(self, start: int, end: int) -> Any:
        """All the items between two positions, combined."""
        if self._later:
            found = self._parent.first(self._mirror(end - 1), self._mirror(start) + 1)
        else:
            found = self._parent.last(start, end)
        return found and self._run(start, self._mirror(found[0]), found[1]).force()

    def _run(self, start: int, position: int, value: Lazy[Any]) -> Lazy[Any]:
        """The items from `start` up to and including the one at `position`."""
        if start == position:
            return value
        if (start, position) not in self._runs:
            self._runs[start, position] = Lazy(self._split, start, position, value)
        return self._runs[start, position]

    def _split(self, start: int, position: int, value: Lazy[Any]) -> Any:
        middle = start + (1 << (position - start).bit_length() - 1)
        if (start, middle) not in self._blocks:
            self._blocks[start, middle] = Lazy(self._fold, start, middle)
        return self._join(self._blocks[start, middle], self._run(middle, position, value))
