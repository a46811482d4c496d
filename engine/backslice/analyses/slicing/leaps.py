"""Lets a chain pass over the stretches in which its value only lies in memory."""

from struct import iter_unpack

from backslice.analyses.slicing.walker_protocol import W
from backslice.index import Index
from backslice.model import Range
from backslice.replay.timeline.probes import WatchProbe
from backslice.replay.timeline.replay import Replay

_MOST_SPANS = 16
_SHORTEST, _ALWAYS_WORTH_IT = 1 << 14, 1 << 21
"""A leap starts a new tracer, whose code is cold. So the more there have been, the longer the next
must be, lest a value that is copied all the time cost more than walking."""

_BEFORE_AN_EVENT = 1 << 12
"""What a system call's write means depends on who made the call, which its return shows."""


class Leaps:
    def __init__(self, index: Index, first: int) -> None:
        self._index, self._first = index, first
        self._shortest = _SHORTEST

    def landing(self, walker: Replay, clock: int) -> int | None:
        """Where a walk that has come to `clock` can go on, if that is far enough to be worth it."""
        if clock - self._first < self._shortest:
            return None
        spans = list(iter_unpack("<2Q", walker.ask(W.REQUEST_WALK_RESTING)))
        if not spans:
            return None
        if len(spans) > _MOST_SPANS:
            spans = [(spans[0][0], spans[-1][1])]
        probes = [WatchProbe(Range(*span), alterations=True, mappings=True) for span in spans]
        hit = self._index.last_hit(probes, Range(self._first, clock))
        landing = hit.clock + 1 + hit.by_syscall * _BEFORE_AN_EVENT if hit else self._first
        if clock - landing < self._shortest:
            return None
        self._shortest = min(2 * self._shortest, _ALWAYS_WORTH_IT)
        return landing
