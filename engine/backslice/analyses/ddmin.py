"""Zeller and Hildebrandt's delta debugging, over any sequence: bytes, or a run's inputs."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, Protocol, TypeVar

Items = TypeVar("Items", bytes, list[int])


class Tester(Protocol):
    def first_failing(self, candidates: Iterable[Any]) -> int | None:
        """The index of the first candidate that still has the failure."""


def chunks(size: int, count: int) -> list[tuple[int, int]]:
    return list(pairwise(size * index // count for index in range(count + 1)))


def complements(items: Items, count: int) -> Iterator[Items]:
    """The items without each of `count` parts in turn."""
    return (items[:start] + items[end:] for start, end in chunks(len(items), count))


def ddmin(items: Items, tester: Tester, *, try_parts: bool = True) -> Items:
    """No one item can be taken from the result. `try_parts` also tries each part on its own."""
    count = 2
    while len(items) >= 2:
        count = min(count, len(items))
        parts = chunks(len(items), count)
        found = tester.first_failing(items[start:end] for start, end in parts if try_parts)
        if found is not None:
            items, count = items[slice(*parts[found])], 2
            continue
        found = tester.first_failing(complements(items, count))
        if found is not None:
            items, count = items[: parts[found][0]] + items[parts[found][1] :], max(count - 1, 2)
        elif count == len(items):
            return items
        else:
            count *= 2
    return items[:0] if items and tester.first_failing([items[:0]]) == 0 else items
