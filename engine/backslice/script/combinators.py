"""The nodes of traces that are made from other traces."""

from collections.abc import Callable
from typing import Any

from backslice.script.errors import ScriptError
from backslice.script.intervals import Entry
from backslice.script.lazy import Lazy, ready
from backslice.script.nodes import Node, Remembering, lineage

Function = Callable[..., Any]

_FIRST_REACH = 1 << 16
"""A merge looks this far in both traces, and then ever further, so that a trace with few items is
not searched to its end when the other has an item nearby."""


def _nearest(node: Node, forward: bool) -> Callable[[int, int], Entry | None]:
    return node.first if forward else node.last


class Sliced(Node):
    def __init__(self, parent: Node, start: int, end: int) -> None:
        super().__init__(*lineage(parent))
        self._parent, self._start, self._end = parent, start, end

    def first(self, start: int, end: int) -> Entry | None:
        return self._parent.first(max(start, self._start), min(end, self._end))

    def last(self, start: int, end: int) -> Entry | None:
        return self._parent.last(max(start, self._start), min(end, self._end))


class _Derived(Remembering):
    def __init__(self, function: Function, *parents: Node) -> None:
        super().__init__(*lineage(*parents))
        self._function = function
        self._parent = parents[0]

    def explore(self, start: int, end: int, forward: bool) -> None:
        start, end = self.known.gap(start if forward else end - 1, start, end)
        found = _nearest(self._parent, forward)(start, end)
        if found is None:
            self.known.add(start, end, [])
        else:
            self._note(start, end, forward, found[0], self._derive(*found))

    def _derive(self, time: int, value: Lazy[Any]) -> Lazy[Any] | None:
        """What becomes of the parent's item."""
        return value

    def _note(
        self, start: int, end: int, forward: bool, time: int, value: Lazy[Any] | None
    ) -> None:
        entries = [] if value is None else [(time, value)]
        self.known.add(start if forward else time, time + 1 if forward else end, entries)


class Filtered(_Derived):
    def _derive(self, time: int, value: Lazy[Any]) -> Lazy[Any] | None:
        return value if self._function(value.force()) else None


def _apply(function: Function, value: Lazy[Any]) -> Any:
    return function(value.force())


class Mapped(_Derived):
    def _derive(self, time: int, value: Lazy[Any]) -> Lazy[Any]:
        return Lazy(_apply, self._function, value)


class Merged(_Derived):
    def __init__(self, function: Function | None, left: Node, right: Node) -> None:
        super().__init__(function or _refuse, left, right)
        self._right = right

    def explore(self, start: int, end: int, forward: bool) -> None:
        start, end = self.known.gap(start if forward else end - 1, start, end)
        reach = _FIRST_REACH
        while True:
            low, high = (
                (start, min(end, start + reach)) if forward else (max(start, end - reach), end)
            )
            left = _nearest(self._parent, forward)(low, high)
            if left:
                low, high = (low, left[0] + 1) if forward else (left[0], high)
            right = _nearest(self._right, forward)(low, high)
            if found := right or left:
                time, value = found
                if left and right and left[0] == right[0]:
                    value = Lazy(self._combine, time, left[1], right[1])
                self._note(start, end, forward, time, value)
                return
            if reach >= end - start:
                self.known.add(start, end, [])
                return
            reach *= 4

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

    def _derive(self, time: int, value: Lazy[Any]) -> Lazy[Any]:
        return Lazy(self._combine, time, value)

    def _combine(self, time: int, value: Lazy[Any]) -> Any:
        other = Lazy(_value_beside, self._other, time, self._later, None)
        return self._function(value.force(), other)


class Scanned(_Derived):
    def __init__(self, function: Function, parent: Node, initial: object, later: bool) -> None:
        super().__init__(function, parent)
        self._initial, self._later = initial, later

    def _derive(self, time: int, value: Lazy[Any]) -> Lazy[Any]:
        return Lazy(self._step, time, value)

    def _step(self, time: int, value: Lazy[Any]) -> Any:
        return self._function(self._accumulator(time), value.force())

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

    def _derive(self, time: int, value: Lazy[Any]) -> Lazy[Any]:
        return Lazy(self._join, Lazy(self._all_before, time), value)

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
