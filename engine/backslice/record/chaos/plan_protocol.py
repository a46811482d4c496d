"""Python's end of the files in native/chaos/wire.h."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from backslice.format.layout import Headers

W = Headers("chaos/wire.h")

_TABLES = (
    ("ReportHeader", 1),
    ("Forced", W.MAX_ORDERS),
    ("Waiter", W.MAX_WAITERS),
    ("Site", W.MAX_SITES),
    ("Pair", W.MAX_PAIRS),
)
_OFFSETS = {
    name: sum(W[each].size * count for each, count in _TABLES[:index])
    for index, (name, _) in enumerate(_TABLES)
}


@dataclass(frozen=True)
class Order:
    first: int
    second: int
    skip: int
    attempts: int


@dataclass(frozen=True)
class Plan:
    perturb: bool = False
    seed: int = 0
    rarity: int = 1
    turn: int = 1
    horizon: int = 0
    patience: int = 0
    orders: tuple[Order, ...] = ()

    def save(self, folder: Path) -> None:
        head = W["Plan"].pack(**{**vars(self), "orders": len(self.orders)})
        orders = (W["Order"].pack(**asdict(order)) for order in self.orders)
        (folder / "plan").write_bytes(head + b"".join(orders))


class Waiter(NamedTuple):
    system_id: int
    serial: int
    address: int
    operation: int
    value: int


class Forced(NamedTuple):
    held_thread: int
    other_thread: int
    clock: int
    held_path: tuple[int, ...]
    other_path: tuple[int, ...]

    @classmethod
    def of(cls, words: tuple[int, ...]) -> "Forced":
        held, other = (W["Forced"].offset(f"{side}_path") // 8 for side in ("held", "other"))
        paths = (tuple(filter(None, path)) for path in (words[held:other], words[other:]))
        return cls(words[0], words[1], words[2], next(paths), next(paths))


class Site(NamedTuple):
    key: int
    address: int
    flags: int
    runs: int


class Pair(NamedTuple):
    earlier: int
    later: int
    adjacent: int


@dataclass(frozen=True)
class Report:
    """What one process has told so far. A table that is not yet there reads as empty."""

    path: Path

    @property
    def pid(self) -> int:
        return int(self.path.stem)

    def handled_signals(self) -> set[int]:
        mask = self._header("handled_signals")
        return {bit + 1 for bit in range(64) if mask >> bit & 1}

    def waiters(self) -> list[Waiter]:
        """Every living thread, whether or not it waits."""
        rows = map(Waiter._make, self._rows("Waiter", self._header("waiters")))
        return [each for each in rows if each.system_id]

    def forced(self) -> dict[int, Forced]:
        """By the order's place in the plan."""
        rows = map(Forced.of, self._rows("Forced", W.MAX_ORDERS))
        return {index: each for index, each in enumerate(rows) if each.held_thread}

    def sites(self) -> list[Site]:
        return [Site(*row[:4]) for row in self._rows("Site", self._header("sites"))]

    def pairs(self) -> list[Pair]:
        return list(map(Pair._make, self._rows("Pair", self._header("pairs"))))

    def _header(self, field: str) -> int:
        index = W["ReportHeader"].offset(field) // 8
        return next((row[index] for row in self._rows("ReportHeader", 1)), 0)

    def _rows(self, table: str, count: int) -> Iterator[tuple[int, ...]]:
        layout = W[table]
        with self.path.open("rb", buffering=0) as file:
            data = os.pread(file.fileno(), count * layout.size, _OFFSETS[table])
        return (layout.words(data, offset) for offset in range(0, len(data), layout.size))


def reports_in(folder: Path) -> list[Report]:
    return [Report(path) for path in sorted(folder.glob("*.*"))]
