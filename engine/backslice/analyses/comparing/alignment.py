"""Walks a thread of each run side by side, and finds where they meet again once they have parted.

A deed's *depth* is its open calls, and then its open loops. Two runs can only meet in a call and a
round of a loop that both are still in, so at a deed that is no deeper than any since they parted.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, count
from operator import ne

from backslice.analyses.comparing.deeds import Deed, Deeds
from backslice.analyses.comparing.sites import COMPARING
from backslice.model import ThreadId

_FIRST_STRIDE, _LONGEST_STRIDE = 16, 1 << 14
_DEEPEST = 1 << 64 - COMPARING.LOOPS_SHIFT


@dataclass(frozen=True)
class Mismatch:
    """The first time that a deed has another value in each run."""

    deeds: tuple[Deed, Deed]


@dataclass(frozen=True)
class Parting:
    """The first time that the runs go different ways after a deed."""

    last: tuple[Deed, Deed] | None
    """None if they have had nothing in common."""
    positions: tuple[int, int]
    """Of each run's next deed."""


class Side:
    """One run's thread, and how far it has been aligned."""

    def __init__(self, deeds: Deeds, thread: ThreadId) -> None:
        self.deeds, self.thread, self.position = deeds, thread, 0

    def at(self, position: int) -> Deed | None:
        return self.deeds.at(self.thread, position)

    def pair(self, other: "Side", offset: int) -> tuple[Deed, Deed]:
        ours, theirs = self.at(self.position + offset), other.at(other.position + offset)
        assert ours and theirs
        return ours, theirs


def align(ours: Side, theirs: Side) -> Iterator[Mismatch | Parting | tuple[Deed, Deed]]:
    """In the order of the runs. A pair of deeds says that all up to them has been yielded."""
    mismatched: set[int] = set()
    parted: set[tuple[int, ...]] = set()
    sides, stride, last = (ours, theirs), _FIRST_STRIDE, None
    while True:
        keys, their_keys = (s.deeds.column(s.thread, "key", s.position, stride) for s in sides)
        same = min(len(keys), len(their_keys))
        if keys[:same] != their_keys[:same]:
            same = next(compress(count(), map(ne, keys, their_keys)))
        if same:
            values = [s.deeds.column(s.thread, "compared", s.position, same) for s in sides]
            if values[0] != values[1] and set(compress(keys, map(ne, *values))) - mismatched:
                for offset in compress(count(), map(ne, *values)):
                    if keys[offset] not in mismatched:
                        one, other = ours.pair(theirs, offset)
                        if not one.value == other.value != 0:  # Or it is an address in only one.
                            mismatched.add(one.key)
                            yield Mismatch((one, other))
            yield (last := ours.pair(theirs, same - 1))
            for side in sides:
                side.position += same
                side.deeds.drop_before(side.thread, side.position)
            stride = min(2 * stride, _LONGEST_STRIDE)
            continue
        if not keys and not their_keys:
            return
        ways = (last[0].key if last else 0, *keys[:1], 0, *their_keys[:1])
        if ways not in parted:
            parted.add(ways)
            yield Parting(last, (ours.position, theirs.position))
        if not _meet(ours, theirs):
            return
        stride = _FIRST_STRIDE


class _Scout:
    """Goes ahead of one side, through the deeds at which it could meet the other."""

    def __init__(self, side: Side) -> None:
        self.side, self.distance, self.depth = side, 0, _DEEPEST
        self.seen: dict[int, int] = {}
        """The first position of each key."""
        self.has_ended = False
        self._stride = 1

    def advance(self) -> int | None:
        """The key of the next such deed, if it lies within one stride."""
        side = self.side
        keys = side.deeds.column(side.thread, "key", side.position + self.distance, self._stride)
        self.has_ended, too_deep = not keys, self.depth + 1 << COMPARING.LOOPS_SHIFT
        offset = next(compress(count(), map(too_deep.__gt__, keys)), None)
        if offset is None:
            self.distance += len(keys)
            self._stride = min(4 * self._stride, _LONGEST_STRIDE)
            return None
        key = keys[offset]
        self.seen.setdefault(key, side.position + self.distance + offset)
        self.distance, self._stride = self.distance + offset + 1, _FIRST_STRIDE
        self.depth = key >> COMPARING.LOOPS_SHIFT
        return key


def _meet(ours: Side, theirs: Side) -> bool:
    """Moves both to the nearest deed that they have in common. False if there is none."""
    scouts = [_Scout(ours), _Scout(theirs)]
    while True:
        one, other = sorted(scouts, key=lambda each: (each.has_ended, -each.depth, each.distance))
        if one.has_ended or (other.has_ended and one.depth < other.depth):
            return False
        if (key := one.advance()) in other.seen:
            for scout in scouts:
                scout.side.position = scout.seen[key]
            return True
