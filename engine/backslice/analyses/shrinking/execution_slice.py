"""The stretches of a run that a slice needs, for a recording that skips all else.

That recording renumbers the clock over the skipped code instead of jumping it, so that every clock
is a state and all motion works unchanged.
"""

import re
from collections.abc import Iterator

import zstandard

from backslice.analyses.slicing.answers import Slice
from backslice.analyses.slicing.clocks import ClockSet
from backslice.analyses.slicing.rules import Rules, following
from backslice.analyses.slicing.slicer import Slicer
from backslice.errors import BacksliceError, Cancelled
from backslice.model import Range

_SHORTEST_GAP = 128
"""Skipping fewer instructions than this takes longer than running them."""

_MOST_STRETCHES = 100_000

_MEMBERS = re.compile(rb"[^\0]+(?:\0{1,%d}[^\0]+)*" % (_SHORTEST_GAP // 8 - 1))


def stretches_of(found: Slice, slicer: Slicer, start: int) -> list[Range]:
    """The ranges of clocks to keep, from the recording's `start` up to the slice's criterion."""
    if found.partial:
        raise BacksliceError("This slice is partial: compute it again, to its end.")
    rules = Rules(
        following(found.kind), inputs=False, members=True, pruned=found.cut, regions=found.regions
    )
    walked = slicer.walk(found.criterion, rules)
    if walked.cancelled:
        raise Cancelled
    end = found.criterion.clock
    runs = [*_runs(walked.members), *_runs(found.marks), Range(end - 1, end)]
    runs = sorted(Range(max(first, start), min(last, end)) for first, last in runs if first < end)
    gap = _SHORTEST_GAP
    while len(runs := _joined(runs, gap)) > _MOST_STRETCHES:
        gap *= 4
    return runs


def _runs(clocks: ClockSet) -> Iterator[Range]:
    for bitmap in clocks.bitmaps:
        for run in _MEMBERS.finditer(zstandard.decompress(bitmap.packed)):
            yield Range(bitmap.start + 8 * run.start(), bitmap.start + 8 * run.end())
    yield from (Range(clock, clock + 1) for clock in clocks.singles)


def _joined(runs: list[Range], gap: int) -> list[Range]:
    joined = runs[:1]
    for start, end in runs[1:]:
        if start - joined[-1].end < gap:
            joined[-1] = Range(joined[-1].start, max(end, joined[-1].end))
        else:
            joined.append(Range(start, end))
    return joined
