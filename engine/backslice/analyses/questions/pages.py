"""Counts items as they come, and keeps only those of one page."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Page:
    limit: int
    skip: int = 0
    from_end: bool = False

    def among(self, count: int) -> range:
        """The positions of its items, from 0, when there are `count` in all."""
        start = count - self.skip - self.limit if self.from_end else self.skip
        return range(max(start, 0), min(start + self.limit, count))


@dataclass(frozen=True)
class Listing(Generic[T]):
    count: int
    """Of all items."""
    skipped: int
    """How many come before those listed."""
    items: list[T]
    notes: tuple[str, ...] = ()


class Pager(Generic[T]):
    def __init__(self, page: Page) -> None:
        self._page = page
        self._count = 0
        self._room = page.limit + page.skip * page.from_end
        self._kept: deque[T] = deque(maxlen=self._room)

    def add(self, size: int, item: Callable[[int], T]) -> None:
        """The next `size` items. `item` makes one from its position among them."""
        page, before = self._page, self._count
        self._count += size
        if page.from_end:
            self._kept += map(item, range(max(size - self._room, 0), size))
        elif before < page.skip + page.limit:
            self._kept += (
                item(each - before) for each in page.among(self._count)[len(self._kept) :]
            )

    def extend(self, items: Iterable[T]) -> None:
        for item in items:
            if self._page.from_end or 0 <= self._count - self._page.skip < self._room:
                self._kept.append(item)
            self._count += 1

    def listing(self) -> Listing[T]:
        wanted = self._page.among(self._count)
        return Listing(self._count, min(wanted.start, self._count), list(self._kept)[: len(wanted)])
