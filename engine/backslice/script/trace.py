"""Traces: values at moments of a run, found only when they are asked for."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any, Generic, NamedTuple, TypeVar

from backslice.script import combinators
from backslice.script.errors import ScriptError
from backslice.script.intervals import Entry
from backslice.script.lazy import Lazy, ready
from backslice.script.nodes import FOREVER, TIMELESS, Listed, Node

T = TypeVar("T")
U = TypeVar("U")
V = TypeVar("V")


class Item(NamedTuple, Generic[T]):
    time: int
    value: T

    def __repr__(self) -> str:
        return f"Item({self.time}, {self.value!r})"


class Trace(Generic[T]):
    """An immutable sequence of items, at most one for each time.

    Making a trace computes nothing. `len`, iteration and the `get_` methods compute what they
    need, and the trace remembers it.
    """

    __slots__ = ("_description", "_node")

    def __init__(self, node: Node, description: str) -> None:
        """Not for scripts: traces come from an execution, another trace or `Trace.of`."""
        self._node = node
        self._description = description

    @staticmethod
    def of(items: Iterable[tuple[int, U]]) -> "Trace[U]":
        """A trace of the given pairs of time and value."""
        entries = [(operator.index(time), ready(value)) for time, value in items]
        entries.sort(key=operator.itemgetter(0))
        if entries and not 0 <= entries[0][0] <= entries[-1][0] < FOREVER:
            raise ScriptError(f"A time must be at least 0, and below {FOREVER}.")
        for (time, _), (following, _) in pairwise(entries):
            if time == following:
                raise ScriptError(f"A trace has one item for each time, and {time} is given twice.")
        return Trace(Listed(TIMELESS, lambda: entries), f"of({len(entries)} items)")

    def __repr__(self) -> str:
        return f"<Trace {self._description}>"

    def __bool__(self) -> bool:
        return self._node.first(0, self._end()) is not None

    def __len__(self) -> int:
        return sum(map(len, self._stretches(forward=True)))

    def __iter__(self) -> Iterator[Item[T]]:
        for entries in self._stretches(forward=True):
            for time, value in entries:
                yield Item(time, value.force())

    def __reversed__(self) -> Iterator[Item[T]]:
        for entries in self._stretches(forward=False):
            for time, value in reversed(entries):
                yield Item(time, value.force())

    def get_at(self, t: float) -> Item[T] | None:
        """The item at exactly that time."""
        self._end()
        return _item(self._node.first(_from(t), _past(t)))

    def get_after(self, t: float) -> Item[T] | None:
        """The first item later than `t`."""
        return _item(self._node.first(_past(t), self._end()))

    def get_before(self, t: float) -> Item[T] | None:
        """The last item earlier than `t`."""
        return _item(self._node.last(0, min(_from(t), self._end())))

    def filter(self, p: Callable[[T], object]) -> "Trace[T]":
        """The items whose values satisfy `p`."""
        return self._then("filter", combinators.Filtered(_function(p), self._node))

    def map(self, f: Callable[[T], U]) -> "Trace[U]":
        """`f(value)` in place of each value."""
        return self._then("map", combinators.Mapped(_function(f), self._node))

    def slice(self, t0: float, t1: float) -> "Trace[T]":
        """The items from `t0` up to, but not including, `t1`."""
        return self._then("slice", combinators.Sliced(self._node, _from(t0), _from(t1)))

    def merge(self, f: Callable[[T, U], V] | None, tr: "Trace[U]") -> "Trace[T | U | V]":
        """The items of both. `f` combines two that have the same time, if that can happen."""
        combine = None if f is None else _function(f)
        return self._then("merge", combinators.Merged(combine, self._node, _node(tr)))

    def trailing_merge(self, f: Callable[[T, Lazy[U | None]], V], tr: "Trace[U]") -> "Trace[V]":
        """`f(value, lazy)` for each item. `lazy` is the last earlier value of `tr` or None."""
        node = combinators.Trailing(_function(f), self._node, _node(tr), later=False)
        return self._then("trailing_merge", node)

    def rev_trailing_merge(self, f: Callable[[T, Lazy[U | None]], V], tr: "Trace[U]") -> "Trace[V]":
        """As `trailing_merge`, with the first later value of `tr`."""
        node = combinators.Trailing(_function(f), self._node, _node(tr), later=True)
        return self._then("rev_trailing_merge", node)

    def scan(self, f: Callable[[Lazy[Any], T], U], acc: object = None) -> "Trace[U]":
        """`f(lazy, value)` for each item. `lazy` is the previous result, or at first `acc`."""
        return self._then("scan", combinators.Scanned(_function(f), self._node, acc, later=False))

    def rev_scan(self, f: Callable[[Lazy[Any], T], U], acc: object = None) -> "Trace[U]":
        """As `scan`, from the last item to the first."""
        node = combinators.Scanned(_function(f), self._node, acc, later=True)
        return self._then("rev_scan", node)

    def tscan(self, f: Callable[[Lazy[T | None], Lazy[T]], T]) -> "Trace[T]":
        """Each item combined with all earlier ones by `f(lazy_left, lazy_right)`.

        `f` must be associative. Where the left is None, it must give the right.
        """
        return self._then("tscan", combinators.TreeScanned(_function(f), self._node, later=False))

    def rev_tscan(self, f: Callable[[Lazy[T], Lazy[T | None]], T]) -> "Trace[T]":
        """As `tscan`, with all later items. Here it is the right that may be None."""
        node = combinators.TreeScanned(_function(f), self._node, later=True)
        return self._then("rev_tscan", node)

    def _end(self) -> int:
        return self._node.extent.refresh()

    def _stretches(self, forward: bool) -> Iterator[list[Entry]]:
        start, end = 0, self._end()
        while entries := self._node.nearest(start, end, forward):
            start, end = (entries[-1][0] + 1, end) if forward else (start, entries[0][0])
            yield entries

    def _then(self, method: str, node: Node) -> "Trace[Any]":
        return Trace(node, f"{self._description}.{method}(...)")


def _item(entry: Entry | None) -> Item[Any] | None:
    return entry and Item(entry[0], entry[1].force())


def _bounded(time: float) -> float:
    if time == "inf":  # type: ignore[comparison-overlap]
        return FOREVER
    if not isinstance(time, int | float) or time != time:
        hint = ": use its `.time`" if hasattr(time, "time") else ""
        raise TypeError(f"A time is an integer or `math.inf`, not {time!r}{hint}.")
    return max(-1, min(time, FOREVER))


def _from(time: float) -> int:
    """The first clock that is not earlier."""
    return max(math.ceil(_bounded(time)), 0)


def _past(time: float) -> int:
    """The first clock that is later."""
    return math.floor(_bounded(time)) + 1


def _function(function: Callable[..., Any]) -> Callable[..., Any]:
    if not callable(function):
        raise TypeError(f"A function is needed here, not {function!r}.")
    return function


def _node(trace: Trace[Any]) -> Node:
    if not isinstance(trace, Trace):
        raise TypeError(f"A trace is needed here, not {trace!r}.")
    return trace._node
