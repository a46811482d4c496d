"""Meta slicing and log reduction, after Zhang, Tallam and Gupta.

Events are system calls, numbered in clock order. Two are compatible, so that the later can take
the earlier's place, if they were made from the same calling context.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import pairwise

from backslice.model import Range

_LONGEST_APPROACH = 64


def meta_slice(events: Iterable[int], dependences: Callable[[int], Iterable[int]]) -> set[int]:
    """The events, and all that they depend on. The graph is explored only as far as that."""
    found = set(events)
    unexplored = list(found)
    while unexplored:
        new = set(dependences(unexplored.pop())) - found
        found |= new
        unexplored += new
    return found


class Log:
    def __init__(self, contexts: Sequence[Hashable]) -> None:
        self._contexts = contexts
        self._compatible: defaultdict[Hashable, list[int]] = defaultdict(list)
        for event, context in enumerate(contexts):
            self._compatible[context].append(event)

    def __len__(self) -> int:
        return len(self._contexts)

    def repeats(self, event: int) -> int:
        """How many events are compatible with it, itself included."""
        return len(self._compatible[self._contexts[event]])

    def removable(self, marked: Iterable[int]) -> list[Range]:
        """The runs of events that can go, if each marked one moves up as far as it can."""
        runs, previous = [], -1
        for event in sorted(marked):
            earliest = self._earliest(event, previous)
            if earliest < event:
                runs.append(Range(earliest, event))
            previous = event
        return runs

    def approaches(self, marked: Iterable[int], inputs: Sequence[int]) -> Iterator[int]:
        """Events to mark too, where unmarked inputs would stay on the way to a marked event.

        A rare event has few peers to move up to, but the round of the loop that led to it has many.
        """
        for previous, event in pairwise([-1, *sorted(marked)]):
            index = bisect_right(inputs, previous)
            if index == len(inputs) or inputs[index] >= self._earliest(event, previous):
                continue
            leads = range(event, max(inputs[index], event - _LONGEST_APPROACH), -1)
            gains = [lead - self._earliest(lead, previous) for lead in leads]
            if (best := leads[gains.index(max(gains))]) != event:
                yield best

    def _earliest(self, event: int, previous: int) -> int:
        peers = self._compatible[self._contexts[event]]
        return peers[bisect_right(peers, previous)]
