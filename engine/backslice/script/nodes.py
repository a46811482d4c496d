"""What stands behind a trace: something that finds the first or last item of an interval."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from backslice.script.errors import ScriptError
from backslice.script.intervals import Entry, Intervals

FOREVER = 1 << 62

MAX_NESTING = 150
"""A query descends through every trace that its own was made from, on Python's stack."""


class Extent:
    """The time past a run's last item. It grows while a live program runs."""

    def __init__(self, measure: Callable[[], int]) -> None:
        self._measure = measure
        self.end = measure()

    def refresh(self) -> int:
        self.end = self._measure()
        return self.end


TIMELESS = Extent(lambda: FOREVER)
"""For items that come from no execution."""


class Node(ABC):
    """Intervals include their start and leave out their end."""

    def __init__(self, extent: Extent, depth: int = 0) -> None:
        self.extent = extent
        self.depth = depth

    @abstractmethod
    def first(self, start: int, end: int) -> Entry | None: ...

    @abstractmethod
    def last(self, start: int, end: int) -> Entry | None: ...

    @abstractmethod
    def nearest(self, start: int, end: int, forward: bool) -> list[Entry]:
        """The first or last item, with some of its neighbours if they cost nothing to find."""

    def beside(self, time: int, later: bool) -> Entry | None:
        return self.first(time + 1, self.extent.end) if later else self.last(0, time)


def lineage(*parents: Node) -> tuple[Extent, int]:
    """The extent and depth of a node that is made from these."""
    extents = {parent.extent for parent in parents} - {TIMELESS}
    if len(extents) > 1:
        raise ScriptError(
            "These traces are of different executions, so their times do not compare."
        )
    depth = 1 + max(parent.depth for parent in parents)
    if depth > MAX_NESTING:
        raise ScriptError(
            f"A trace can be at most {MAX_NESTING} operations away from its source: "
            "merge many traces in pairs, and then the pairs."
        )
    return (extents.pop() if extents else TIMELESS), depth


class Remembering(Node):
    """Finds out about each stretch of time only once."""

    def __init__(self, extent: Extent, depth: int = 0) -> None:
        super().__init__(extent, depth)
        self.known = Intervals()
        self._known_end = extent.end

    @abstractmethod
    def explore(self, start: int, end: int, forward: bool) -> None:
        """Adds to `known` at least the first time of the interval, or going backward the last."""

    def run_grew(self) -> None:
        """The live program has run further, and a value may depend on later items."""
        self.known = Intervals()

    def first(self, start: int, end: int) -> Entry | None:
        end = min(end, self._current_end())
        while True:
            found = self.known.first(start, end)
            if found[1] is not None:
                return found
            start = found[0]
            if start >= end:
                return None
            self.explore(start, end, True)

    def last(self, start: int, end: int) -> Entry | None:
        end = min(end, self._current_end())
        while True:
            found = self.known.last(start, end)
            if found[1] is not None:
                return found
            end = found[0]
            if start >= end:
                return None
            self.explore(start, end, False)

    def nearest(self, start: int, end: int, forward: bool) -> list[Entry]:
        found = self.first(start, end) if forward else self.last(start, end)
        return self.known.neighbours(found[0], start, end) if found else []

    def _current_end(self) -> int:
        if self._known_end != self.extent.end:
            self.run_grew()
            self._known_end = self.extent.end
        return self._known_end


class Listed(Remembering):
    """Items that are all found at once, when the first is wanted."""

    def __init__(self, extent: Extent, find: Callable[[], list[Entry]]) -> None:
        super().__init__(extent)
        self._find = find

    def explore(self, start: int, end: int, forward: bool) -> None:
        self.known.add(0, self.extent.end, self._find())
