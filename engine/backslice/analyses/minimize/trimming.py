"""Shrinks a text along its outline, and tries the largest cuts first."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from backslice.analyses.minimize.kept import Kept
from backslice.analyses.minimize.outline import Item
from backslice.analyses.minimize.tester import Tester
from backslice.model import Range
from backslice.program.ranges import holds

_BLANKS = (rb"(?<![\w ])[ \t]+|[ \t]+(?!\w)|(?<=[ \t])[ \t]+", rb"\r?\n")
"""Those that part no words, and then the ends of lines. Each kind goes at once, or stays."""


@dataclass(frozen=True)
class _Cut:
    spans: Sequence[Range]
    otherwise: Callable[[], Iterable["_Cut"]] = tuple
    """What to try if the failure needs some of those bytes."""
    then: Callable[[], Iterable["_Cut"]] = tuple
    within: Range | None = None
    """Bytes that cannot all go, so that a cut which leaves only blanks of them needs no trial."""


class Trimmer:
    def __init__(self, kept: Kept, tester: Tester, fails_at: int | None = None) -> None:
        """`fails_at` is the byte at which the program failed, if it was still reading then."""
        self._kept, self._tester, self._fails_at = kept, tester, fails_at

    def trim(self, root: Item) -> None:
        self._try(self._into(root))
        for pattern in _BLANKS:
            places = self._kept.places(root.span)
            found = (each.span() for each in re.finditer(pattern, self._kept.without(())))
            self._try([_Cut([Range(places[start], places[end - 1] + 1) for start, end in found])])

    def _try(self, cuts: Iterable[_Cut]) -> None:
        """The result does not depend on the number of jobs: only the first verdict is used."""
        kept, waiting = self._kept, self._worthwhile(cuts)
        while waiting:
            waiting.sort(key=lambda cut: -kept.count(cut.spans))
            batch = (kept.without(cut.spans) for cut in waiting[: self._tester.jobs])
            cut, can_go = waiting[0], self._tester.first_failing(batch) == 0
            if can_go:
                kept.remove(cut.spans)
            waiting = self._worthwhile([*waiting[1:], *(cut.then if can_go else cut.otherwise)()])

    def _worthwhile(self, cuts: Iterable[_Cut]) -> list[_Cut]:
        found, pending = [], list(cuts)
        while pending:
            cut = pending.pop()
            if not self._kept.count(cut.spans):
                pending += cut.then()
            elif self._is_hopeless(cut):
                pending += cut.otherwise()
            else:
                found.append(cut)
        return found[::-1]

    def _is_hopeless(self, cut: _Cut) -> bool:
        if cut.within is None:
            return False
        if self._fails_at is not None and any(holds(s, self._fails_at) for s in cut.spans):
            return True
        return not self._kept.within(cut.within, without=cut.spans).strip()

    def _into(self, item: Item) -> Iterator[_Cut]:
        """The cuts within an item that has to stay."""
        if item.is_word:
            yield from self._shorten(item.span)
        if inside := item.inside:
            yield _Cut([inside.span], lambda: self._into(inside), within=item.span)
        yield from (_Cut(each, within=item.span) for each in item.pairs)
        # The last is most often what fails, so the others go first.
        parts = [each for each in item.parts if self._kept.count([each.span])]
        if len(parts) > 1:
            yield self._among(parts[:-1], item.span)
        if parts:
            comma = parts[-2].ending if len(parts) > 1 and not parts[-1].ending else 0
            yield self._among(parts[-1:], item.span, comma)

    def _among(self, run: list[Item], needed: Range, comma: int = 0) -> _Cut:
        """The last of a list takes along the `comma` bytes before it."""
        span, half = Range(run[0].span.start, run[-1].span.end), len(run) // 2

        def otherwise() -> Iterable[_Cut]:
            if not half:
                return self._into(run[0])
            return self._among(run[:half], span), self._among(run[half:], span)

        return _Cut([Range(span.start - comma, span.end)], otherwise, within=needed)

    def _shorten(self, word: Range) -> Iterator[_Cut]:
        """A word that can lose neither its rest nor its last letter is taken to be a keyword."""
        places = self._kept.places(word)

        def halve(low: int, high: int) -> Iterator[_Cut]:
            """`low` letters are too few, and `high` are enough."""
            if (middle := (low + high) // 2) > low:
                rest = Range(places[middle], word.end)
                yield _Cut([rest], lambda: halve(middle, high), lambda: halve(low, middle))

        if len(places) > 1:
            last = _Cut([Range(places[-1], word.end)], then=lambda: halve(1, len(places) - 1))
            yield _Cut([Range(places[1], word.end)], lambda: [last] * (len(places) > 2))
