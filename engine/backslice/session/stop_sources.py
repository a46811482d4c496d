"""Stops that a feature contributes. They act as breakpoints in both directions."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import Protocol

from backslice.model import ThreadId, Time
from backslice.session.stop_records import Direction


@dataclass(frozen=True)
class Mark:
    clock: Time
    thread: ThreadId
    description: str


class StopSource(Protocol):
    def nearest(self, clock: Time, direction: Direction) -> Mark | None:
        """The first mark strictly beyond `clock`. It may take long, but leaves the cursor."""


class ClockStops:
    """A stop source whose marks are all known."""

    def __init__(self, marks: Iterable[Mark]) -> None:
        self._marks = sorted(marks, key=attrgetter("clock"))
        self._clocks = [mark.clock for mark in self._marks]

    def nearest(self, clock: Time, direction: Direction) -> Mark | None:
        if direction is Direction.FORWARD:
            index = bisect_right(self._clocks, clock)
        else:
            index = bisect_left(self._clocks, clock) - 1
        return self._marks[index] if 0 <= index < len(self._marks) else None
