"""Meta slicing and log reduction, after Zhang, Tallam and Gupta.

Events are system calls, numbered in clock order. Two are compatible, so that the later can take
the earlier's place, if they were made from the same calling context.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from backslice.model import Range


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
            peers = self._compatible[self._contexts[event]]
            earliest = peers[bisect_right(peers, previous)]
            if earliest < event:
                runs.append(Range(earliest, event))
            previous = event
        return runs
