"""Python's end of the files in native/chaos/wire.h."""

import os
from array import array
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from backslice.format.layout import Headers

W = Headers("chaos/wire.h")

_RUNTIMES = (
    "libc.so",
    "libc-2.",
    "libpthread",
    "libm.so",
    "libgcc_s.",
    "libstdc++",
    "libc++",
    "linux-vdso.",
)
"""How the names of the libraries start whose accesses are named by the program's call to them."""
_LOADERS = ("ld-linux", "ld-2.")
"""No thread is held in these."""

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
    """How one run is scheduled. A rarity of N means once in N times. Lengths are instructions."""

    perturb: bool = False
    """Without it, the tool only watches for deadlocks."""
    seed: int = 0
    rarity: int = 1
    """Of a hold at a site that is likely to share memory."""
    unshared_rarity: int = 4
    """Of a hold at any other site."""
    start_rarity: int = 3
    threads_per_rarity: int = 8
    """Whether a new thread or its creator goes first matters often, but less with each thread."""
    exit_rarity: int = 4
    """Of an exit that does not first let the other threads run for `exit_length`."""
    exit_length: int = 1 << 20
    turn: int = 1
    """The longest turn, in blocks, early in the run."""
    clock_per_block_of_turn: int = 1000
    """Short turns are much like running at once, but dear. So they lengthen as the run goes on."""
    horizon: int = 0
    """The longest hold."""
    shortest_magnitude: int = 14
    """The shortest hold is 2 to this power."""
    turn_cost: int = 10000
    """What a turn counts for. A thread that spins on `sched_yield` runs few instructions."""
    free_holds: int = 2000
    instructions_per_hold: int = 200000
    """Each hold costs a replay two translations, so their number may grow only with the run."""
    patience: int = 0
    """Nanoseconds for which holds may wait on sleeping threads, in all."""
    grace: int = 10_000_000
    """Nanoseconds for a woken thread, or one in a quick system call, to come back under load."""
    nap: int = 50_000
    """Nanoseconds between two looks at the sleeping threads."""
    orders: tuple[Order, ...] = ()

    def save(self, folder: Path) -> None:
        fields = {**vars(self), "orders": len(self.orders)}
        head = W["Plan"].pack(**fields, runtimes=_as_words(_RUNTIMES), loaders=_as_words(_LOADERS))
        orders = (W["Order"].pack(**asdict(order)) for order in self.orders)
        (folder / "plan").write_bytes(head + b"".join(orders))


def _as_words(names: tuple[str, ...]) -> list[int]:
    text = "\0".join(names).encode()
    return array("Q", text + bytes(-len(text) % 8)).tolist()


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
