"""Finds a program's source files after their tree has moved."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

_SAMPLES = 8


@dataclass(frozen=True)
class Move:
    old: Path
    new: Path

    def follow(self, path: Path) -> Path | None:
        """Where the file is now, if it went along."""
        if not path.is_relative_to(self.old):
            return None
        moved = self.new / path.relative_to(self.old)
        return moved if is_readable(moved) else None


def is_readable(file: Path) -> bool:
    return os.access(file, os.R_OK) and file.is_file()


def find_move(missing: Sequence[Path], total: int, hints: Iterable[Path]) -> Move | None:
    """The move, to one of `hints` or above, that accounts for most of a module's `total` files.

    It takes a majority, so that a namesake does not stand in for a file that was only deleted.
    """
    if 2 * len(missing) <= total:
        return None
    homes = list(dict.fromkeys(home for hint in hints for home in (hint, *hint.parents)))
    samples = missing[:: max(len(missing) // _SAMPLES, 1)]
    moves = dict.fromkeys(move for path in samples for move in _moves_of(path, homes))
    found = {move: sum(move.follow(path) is not None for path in missing) for move in moves}
    best = max(found, key=found.__getitem__, default=None)
    return best if best is not None and 2 * found[best] > total else None


def _moves_of(path: Path, homes: Sequence[Path]) -> Iterator[Move]:
    moves = (Move(old, new) for new in homes for old in path.parents)
    return (move for move in moves if move.follow(path))
