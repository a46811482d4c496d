"""Sets of addresses, as sorted tuples of disjoint ranges."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from backslice.model import Range
from backslice.program.ranges import merged

EVERYWHERE = (Range(0, 2**64 - 1),)


def without(ranges: Iterable[Range], holes: Sequence[Range]) -> tuple[Range, ...]:
    pieces = []
    for start, end in ranges:
        for hole in holes:
            if hole.start < end and start < hole.end:
                pieces.append(Range(start, hole.start))
                start = hole.end
        pieces.append(Range(start, end))
    return merged(piece for piece in pieces if piece.start < piece.end)


def covers(ranges: Sequence[Range], address: int) -> bool:
    index = bisect_right(ranges, address, key=lambda span: span.start) - 1
    return index >= 0 and address < ranges[index].end
