"""Sets of address ranges."""

from collections.abc import Iterable, Sequence

from backslice.model import Range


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
