"""Where in the run each breakpoint is hit, summed up in the bins of a window.

Finding hits takes a replay of the whole run, so it goes in short legs. An editor asks for one leg
at a time, and the user's own commands get their turn in between.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from backslice.model import Time
from backslice.session.conditions import HitCondition
from backslice.session.debugger import Debugger
from backslice.session.overview import Window
from backslice.session.stop_records import AtEvent, Breakpoint
from backslice.session.traps import ForeseenTrap

MAX_HITS = 2_000_000
"""A breakpoint's search ends at about this many, as each hit's clock is kept."""

# Each makes a leg last about a fifth of a second.
_LEG_INSTRUCTIONS = 100_000_000
_LEG_HITS_IN_TOOL = 200_000
_LEG_HITS_IN_PYTHON = 10_000


@dataclass(frozen=True)
class Cluster:
    """The hits of one bin."""

    first: Time
    count: int


@dataclass(frozen=True)
class Survey:
    breakpoint: Breakpoint
    clusters: tuple[Cluster, ...]
    is_pending: bool
    """A further leg may find more."""
    gap: str | None
    """Why some hits will never be shown."""


def survey(debugger: Debugger, window: Window, legs: float = math.inf) -> Iterator[Survey]:
    """Of each breakpoint and watchpoint that is enabled, and not pending. The cursor stays."""
    for trap, tally in debugger.breakpoints.armed():
        if not trap.breakpoint.verified:
            continue
        if isinstance(trap, ForeseenTrap):
            what = (
                "an event"
                if isinstance(trap.breakpoint.where, AtEvent)
                else "a condition on a call"
            )
            yield Survey(trap.breakpoint, (), False, f"{what} is not searched for")
            continue
        if not trap.is_native() and trap.breakpoint.condition:
            yield Survey(trap.breakpoint, (), False, "its condition needs gdb at every hit")
            continue
        clocks, is_whole = tally.survey(0, 0)
        hits = _LEG_HITS_IN_TOOL if trap.plain_probes() else _LEG_HITS_IN_PYTHON
        while legs > 0 and not is_whole and len(clocks) < MAX_HITS:
            clocks, is_whole = tally.survey(_LEG_INSTRUCTIONS, hits)
            legs -= 1
        is_cut = not is_whole and len(clocks) >= MAX_HITS
        gap = f"the search ended at clock {clocks[-1]:,}, after too many hits" if is_cut else None
        clusters = _clusters(clocks, trap.hit_condition or HitCondition(1), window)
        yield Survey(trap.breakpoint, tuple(clusters), not is_whole and not is_cut, gap)


def _clusters(clocks: Sequence[int], wanted: HitCondition, window: Window) -> Iterator[Cluster]:
    for start, end in window.edges():
        first = wanted.after(bisect_left(clocks, start))
        last = wanted.up_to(bisect_left(clocks, end))
        if first is not None and last is not None and first <= last:
            yield Cluster(Time(clocks[first - 1]), (last - first) // wanted.stride + 1)
