"""A function's code, cut into stretches within which the line and the inlined calls are fixed."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import pairwise

from backslice.model import Range
from backslice.program.ranges import merged
from backslice.symbols.descriptions import Function, InlinedCall, Row

InlinePath = tuple[InlinedCall, ...]
"""Nested inlined calls, outermost first."""


@dataclass(frozen=True)
class Stretch:
    span: Range
    row: Row
    path: InlinePath
    entering: int
    """How many of the innermost calls of `path` have a piece of code that begins here."""


class Outline:
    def __init__(self, function: Function) -> None:
        self.function = function
        pieces = [(call, span) for call in function.inlined for span in merged(call.ranges)]
        spans = [row.span for row in function.rows] + [span for _, span in pieces]
        edges = sorted({edge for span in spans for edge in span})
        paths: list[InlinePath] = [()] * len(edges)
        entering = [0] * len(edges)
        for call, span in pieces:
            first = bisect_left(edges, span.start)
            for index in range(first, bisect_left(edges, span.end)):
                paths[index] += (call,)
                entering[index] = entering[index] + 1 if index == first else 0
        self.stretches = [
            Stretch(Range(start, end), row, paths[index], entering[index])
            for index, (start, end) in enumerate(pairwise(edges))
            if (row := function.row_at(start)) is not None
        ]
        self._starts = [stretch.span.start for stretch in self.stretches]

    def stretch_at(self, address: int) -> Stretch | None:
        index = bisect_right(self._starts, address) - 1
        if index >= 0 and address < self.stretches[index].span.end:
            return self.stretches[index]
        return None
