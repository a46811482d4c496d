"""A set of clocks that may have 10^9 members: compressed bitmaps, one for each interval."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import zstandard

from backslice.model import Time


@dataclass(frozen=True)
class Bitmap:
    """Bit N stands for the clock `start + N`."""

    start: int
    end: int
    packed: bytes


@lru_cache(maxsize=4)
def _bits(bitmap: Bitmap) -> int:
    return int.from_bytes(zstandard.decompress(bitmap.packed), "little")


@dataclass
class ClockSet:
    bitmaps: list[Bitmap] = field(default_factory=list)
    """Disjoint, latest first."""
    singles: set[int] = field(default_factory=set)

    def add_bitmap(self, start: int, end: int, bits: bytes) -> None:
        if bits != bytes(len(bits)):
            self.bitmaps.append(Bitmap(start, end, zstandard.compress(bits, 1)))

    def discard(self, clock: int) -> None:
        self.singles.discard(clock)
        for index, bitmap in enumerate(self.bitmaps):
            if bitmap.start <= clock < bitmap.end:
                rest = _bits(bitmap) & ~(1 << (clock - bitmap.start))
                bits = rest.to_bytes((bitmap.end - bitmap.start) // 8 + 1, "little")
                self.bitmaps[index] = Bitmap(bitmap.start, bitmap.end, zstandard.compress(bits, 1))

    def after(self, clock: int) -> Time | None:
        found = [single for single in self.singles if single > clock]
        for bitmap in reversed(self.bitmaps):
            first = max(clock + 1, bitmap.start)
            if first < bitmap.end and (bits := _bits(bitmap) >> (first - bitmap.start)):
                found.append(first + (bits & -bits).bit_length() - 1)
                break
        return Time(min(found)) if found else None

    def before(self, clock: int) -> Time | None:
        found = [single for single in self.singles if single < clock]
        for bitmap in self.bitmaps:
            width = min(clock, bitmap.end) - bitmap.start
            if width > 0 and (bits := _bits(bitmap) & ((1 << width) - 1)):
                found.append(bitmap.start + bits.bit_length() - 1)
                break
        return Time(max(found)) if found else None

    def descending(self, before: int) -> Iterator[Time]:
        while (found := self.before(before)) is not None:
            yield found
            before = found
