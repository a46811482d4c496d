"""Where the lines of a recorded file are in today's text.

The two texts are compared afresh each time, so typing, undo, a reload and a `git checkout` made
while the editor was closed are all the same case.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from backslice.findings.text import SourceText

BLANKS = " \t\f\v\ufeff"

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
# difflib is quadratic, so it gets only the small gaps that have no unique line to hold on to.
_LARGEST_GAP = 250_000
_DEEPEST = 20
# Where to look for the new version of a changed line, in order of preference.
_NEARBY = sorted(range(-4, 5), key=abs)


def comparable(line: str, encoding: str) -> str:
    """What must stay the same for a line to count as unchanged. Indentation may differ."""
    if encoding != "utf-8":  # Editors decode such a file in different ways.
        line = _NOT_ASCII.sub("?", line)
    return line.strip(BLANKS)


class Alignment:
    """Lines are counted from 0."""

    def __init__(self, recorded: SourceText, current: Sequence[str]) -> None:
        old = [comparable(line, recorded.encoding) for line in recorded.lines]
        new = [comparable(line, recorded.encoding) for line in current]
        self._old, self._new = old, new
        self._pairs = list(_matches(old, new, 0, 0, _DEEPEST))

    def current_line(self, recorded: int) -> tuple[int, bool]:
        """Where a recorded line, or whatever replaced it, is now; and whether it is unchanged."""
        index = bisect_left(self._pairs, (recorded, 0))
        old_after, new_after = (
            self._pairs[index] if index < len(self._pairs) else (-1, len(self._new))
        )
        if old_after == recorded:
            return new_after, True
        old_before, new_before = self._pairs[index - 1] if index else (-1, -1)
        gap = range(new_before + 1, new_after)
        if not gap:
            return min(new_after, len(self._new) - 1), False
        guess = min(new_before + recorded - old_before, gap[-1])
        words = set(self._old[recorded].split()) if recorded < len(self._old) else set()
        nearby = [line for step in _NEARBY if (line := guess + step) in gap]
        return max(nearby, key=lambda line: len(words.intersection(self._new[line].split()))), False

    def recorded_line(self, current: int) -> int | None:
        """The recorded line that a current one is, unless it is new or changed."""
        return next((old for old, new in self._pairs if new == current), None)


def _matches(
    old: list[str], new: list[str], old_at: int, new_at: int, depth: int
) -> Iterator[tuple[int, int]]:
    """Pairs of equal lines in order, by patience diff, for texts that start at the given lines."""
    shortest = min(len(old), len(new))
    head = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    tail = next((i for i in range(shortest - head) if old[~i] != new[~i]), shortest - head)
    old_end, new_end = len(old) - tail, len(new) - tail
    yield from ((old_at + i, new_at + i) for i in range(head))
    if head < old_end and head < new_end:
        yield from _middle(
            old[head:old_end], new[head:new_end], old_at + head, new_at + head, depth
        )
    yield from ((old_at + old_end + i, new_at + new_end + i) for i in range(tail))


def _middle(
    old: list[str], new: list[str], old_at: int, new_at: int, depth: int
) -> Iterator[tuple[int, int]]:
    anchors = _anchors(old, new) if depth else []
    if not anchors:
        if len(old) * len(new) <= _LARGEST_GAP:
            for a, b, size in SequenceMatcher(None, old, new).get_matching_blocks():
                yield from ((old_at + a + i, new_at + b + i) for i in range(size))
        return
    i = j = 0
    for a, b in (*anchors, (len(old), len(new))):
        if a > i and b > j:
            yield from _matches(old[i:a], new[j:b], old_at + i, new_at + j, depth - 1)
        if a < len(old):
            yield old_at + a, new_at + b
        i, j = a + 1, b + 1


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The longest run, in order, of lines that occur exactly once in each text."""
    in_old, in_new = Counter(old), Counter(new)
    position = {line: j for j, line in enumerate(new) if in_new[line] == 1 == in_old[line]}
    pairs = [(i, position[line]) for i, line in enumerate(old) if line in position]
    tops: list[int] = []  # For each length of run, the pair that ends the best such run.
    previous = []
    for index, (_, j) in enumerate(pairs):
        length = bisect_left(tops, j, key=lambda top: pairs[top][1])
        previous.append(tops[length - 1] if length else -1)
        tops[length : length + 1] = [index]
    run = []
    index = tops[-1] if tops else -1
    while index >= 0:
        run.append(pairs[index])
        index = previous[index]
    return run[::-1]
