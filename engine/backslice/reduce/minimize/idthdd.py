"""Steps 1 and 3 of IDTHDD: keep what is relevant, then delta-debug the tree level by level."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from operator import or_

from backslice.model import Range
from backslice.reduce.inputs.labels import Role, label
from backslice.reduce.inputs.records import Stretch
from backslice.reduce.minimize.ddmin import chunks
from backslice.reduce.minimize.tester import Tester
from backslice.reduce.minimize.tree import Part
from backslice.symbols.ranges import merged

_SELECTIONS = tuple(
    accumulate((label(role, exact) for exact in (True, False) for role in Role), or_)
)
"""The thesis's six: the exact bytes of more and more roles, and then the other bytes too."""

_WIDEST = 64
"""How many parts a long stretch that the tree does not divide is cut into at a time."""


def _select(data: bytes, spans: Iterable[Range]) -> bytes:
    return b"".join([data[start:end] for start, end in sorted(spans)])


def drop_irrelevant(
    data: bytes, whole: Range, relevant: Sequence[Stretch], tester: Tester
) -> Sequence[Range]:
    """Step 1. Where each selection is malformed, at least the unused end may go."""
    selections = [
        merged(Range(each.start, each.end) for each in relevant if each.labels & wanted)
        for wanted in _SELECTIONS
    ]
    selections = [*filter(None, selections), (Range(whole.start, relevant[-1].end),)]
    found = tester.first_failing(_select(data, each) for each in selections)
    return [whole] if found is None else selections[found]


def search(data: bytes, root: Part, tester: Tester, *, star: bool) -> bytes:
    """Step 3. With `star`, a leaf is considered again at each level below its own."""
    settled: list[Range] = []
    level = [root]
    while True:
        deeper, is_last = [], True
        for part in level:
            if children := part.children or list(_pieces(data, part)):
                deeper += children
                is_last = False
            elif star:
                deeper.append(part)
            else:
                settled += part.spans
        if is_last:
            return _select(data, [*settled, *(span for part in deeper for span in part.spans)])
        level = _prune(data, settled, deeper, tester)


def _pieces(data: bytes, leaf: Part) -> Iterator[Part]:
    """Of a leaf of several bytes: its lines, or else equal parts."""
    ((start, end),) = leaf.spans
    if end - start > 1:
        edges = [start + each.end() for each in re.finditer(rb"\n", data[start : end - 1])]
        edges = edges or [
            start + high for _, high in chunks(end - start, min(end - start, _WIDEST))
        ]
        for low, high in pairwise(sorted({start, *edges, end})):
            yield Part([Range(low, high)])


def _prune(data: bytes, settled: list[Range], parts: list[Part], tester: Tester) -> list[Part]:
    """ddmin over one level's parts, with complements only."""

    def without(start: int, end: int) -> bytes:
        rest = (*parts[:start], *parts[end:])
        return _select(data, [*settled, *(span for part in rest for span in part.spans)])

    count = 2
    while parts:
        count = min(count, len(parts))
        cuts = chunks(len(parts), count)
        found = tester.first_failing(without(*each) for each in cuts)
        if found is not None:
            del parts[slice(*cuts[found])]
            count = max(count - 1, 2)
        elif count == len(parts):
            break
        else:
            count *= 2
    return parts
