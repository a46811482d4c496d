"""Steps 1 and 3 of IDTHDD: keep what is relevant, then delta-debug the tree level by level."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from operator import or_

from backslice.analyses.ddmin import chunks
from backslice.analyses.inputs.labels import Role, label
from backslice.analyses.inputs.relevance import Stretch
from backslice.analyses.minimize.kept import Kept
from backslice.analyses.minimize.outline import has_outline, outline
from backslice.analyses.minimize.tester import Tester
from backslice.analyses.minimize.tree import Part
from backslice.analyses.minimize.trimming import Trimmer
from backslice.model import Range
from backslice.program.ranges import merged

_SELECTIONS = tuple(
    accumulate((label(role, exact) for exact in (True, False) for role in Role), or_)
)
"""The thesis's six: the exact bytes of more and more roles, and then the other bytes too."""

_FEWEST_FOR_OUTLINE = 128
"""A shorter input can afford a trial for each byte."""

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
    """Step 3. With `star`, the leaves that are left are considered again, as one last level."""
    kept = Kept(data, root.spans)
    level, leaves = [root], []
    if len(data) >= _FEWEST_FOR_OUTLINE and has_outline(data):
        whole = Range(0, len(data))
        # If the rest of the input could go unread, the failure came at the last byte that is left.
        last = len(data[: root.spans[-1].end].rstrip()) - 1
        Trimmer(kept, tester, last if data[last + 1 :].strip() else None).trim(outline(data, whole))
        if _is_flat(root):
            level, leaves = [], [Part([Range(each, each + 1)]) for each in kept.places(whole)]
    while level:
        families = [part.children or list(_pieces(data, part)) for part in level]
        leaves += [part for part, family in zip(level, families, strict=True) if not family]
        level = _prune(kept, list(filter(None, families)), tester)
    while star and len(left := _prune(kept, [[leaf] for leaf in leaves], tester)) < len(leaves):
        leaves = left
    return kept.without(())


def _is_flat(root: Part) -> bool:
    """Whether one part has so many children that the tree tells little of the input's form."""
    parts = [root]
    for part in parts:
        parts += part.children
    leaves = sum(not each.children for each in parts)
    return leaves == 1 or max(len(each.children) for each in parts) ** 2 > 4 * leaves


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


def _prune(kept: Kept, families: list[list[Part]], tester: Tester) -> list[Part]:
    """Delta debugging with complements only, over runs of siblings. Returns what has to stay.

    The last of a family is most often what ends it, or what fails, so the others go first.
    """
    runs = deque(run for each in families for run in (each[:-1], each[-1:]) if run)
    needed = []
    while runs:
        found = tester.first_failing(kept.without(_spans(run)) for run in runs)
        for _ in range(len(runs) if found is None else found):
            run = runs.popleft()
            if len(run) == 1:
                needed += run
            else:
                runs += run[: len(run) // 2], run[len(run) // 2 :]
        if found is not None:
            kept.remove(_spans(runs.popleft()))
    return sorted(needed, key=lambda part: part.spans[0])


def _spans(parts: Iterable[Part]) -> Iterator[Range]:
    return (span for part in parts for span in part.spans)
