"""The numbers by which the client refers to frames and variables."""

import itertools
from typing import Generic, TypeVar

from backslice.errors import BacksliceError

T = TypeVar("T")


class References(Generic[T]):
    """A number is never given out twice, so one from an earlier stop cannot find a wrong value."""

    def __init__(self, noun: str) -> None:
        self._noun = noun
        self._numbers = itertools.count(1)
        self._items: dict[int, T] = {}

    def add(self, item: T) -> int:
        number = next(self._numbers)
        self._items[number] = item
        return number

    def __getitem__(self, number: int) -> T:
        if number not in self._items:
            raise BacksliceError(
                f"There is no {self._noun} {number} at this stop: ask for the stack again."
            )
        return self._items[number]

    def clear(self) -> None:
        self._items.clear()
