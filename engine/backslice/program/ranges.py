"""Sets of addresses, as sorted tuples of disjoint ranges."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from backslice.model import Range

EVERYWHERE = (Range(0, 2**64 - 1),)


def merged(ranges: Iterable[Sequence[int]]) -> tuple[Range, ...]:
    """The same addresses as the fewest ranges, in order."""
    result: list[Range] = []
    for start, end in sorted(map(tuple, ranges)):
        if result and start <= result[-1].end:
            result[-1] = Range(result[-1].start, max(end, result[-1].end))
        elif start < end:
            result.append(Range(start, end))
    return tuple(result)


def holds(span: Range, address: int) -> bool:
    return span.start <= address < span.end


def overlap(one: Range, other: Range) -> bool:
    return one.start < other.end and other.start < one.end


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
