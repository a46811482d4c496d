"""Which stopped replays to keep: many near the cursor, few far from it, within a memory budget."""

import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable

import psutil

from backslice.model import Time
from backslice.replay.timeline.replay import Replay

DEFAULT_BUDGET = 2 << 30

_SECTIONS = 16
"""However far from the cursor, no gap is widened beyond this fraction of the run."""

_WORKING_PROCESSES = 4
"""The budget leaves room for the cursor, a replay on the move, its newest copy and a dying one."""

_MEASURING_SHARE = 0.05
"""Measuring memory walks page tables, so it gets only this share of our time."""


class Checkpoints:
    def __init__(self, budget: int) -> None:
        self.budget = budget
        self._replays: dict[Time, Replay] = {}
        self._shares: dict[Time, int] = {}
        self._resident: dict[Time, int] = {}
        self._next_measurement = 0.0
        self.pins: Counter[Time] = Counter()
        self._deferred: tuple[int, Callable[[], None]] | None = None

    def defer(self, clock: int, add_earlier: Callable[[], None]) -> None:
        """`add_earlier` is called when one before `clock` is first looked for."""
        self._deferred = clock, add_earlier

    def _need(self, clock: int) -> None:
        if self._deferred and clock < self._deferred[0]:
            (_, add_earlier), self._deferred = self._deferred, None
            add_earlier()

    def clocks(self) -> list[Time]:
        self._replays = {c: replay for c, replay in self._replays.items() if not replay.closed}
        return sorted(self._replays)

    def at_or_before(self, clock: int) -> Replay | None:
        self._need(clock)
        clocks = self.clocks()
        index = bisect_right(clocks, clock)
        return self._replays[clocks[index - 1]] if index else None

    def within(self, first: int, last: int) -> list[Replay]:
        self._need(first)
        return [self._replays[clock] for clock in self.clocks() if first <= clock <= last]

    def add(self, replay: Replay) -> None:
        """Takes the process over."""
        if replaced := self._replays.get(replay.clock):
            replaced.close()
        self._replays[replay.clock] = replay
        self._resident.pop(replay.clock, None)

    def thin(self, focus: int) -> None:
        """Leaves gaps about as wide as their distance from `focus`."""
        while (found := self._least_useful(focus)) and found[0] <= 1:
            self._replays.pop(found[1]).close()
        self._keep_to_budget(focus)

    def _least_useful(self, focus: int) -> tuple[float, Time] | None:
        """The one whose loss leaves the smallest gap, relative to what is allowed there."""
        clocks = self.clocks()
        widest = (clocks[-1] - clocks[0]) / _SECTIONS if clocks else 0
        scores = [
            ((after - before) / max(min(max(before - focus, focus - after), widest), 1), clock)
            for before, clock, after in zip(clocks, clocks[1:], clocks[2:], strict=False)
            if not self.pins[clock]
        ]
        return min(scores, default=None)

    def _keep_to_budget(self, focus: int) -> None:
        resident = self._resident = {  # It does not grow while a process is stopped.
            clock: self._resident.get(clock) or _resident_size(self._replays[clock].pid)
            for clock in self.clocks()
        }
        reserve = _WORKING_PROCESSES * max(resident.values(), default=0)
        allowed = max(self.budget - reserve, self.budget // 2)
        if sum(resident.values()) <= allowed:
            return
        # They share most of it, so look closer. A new one may share nothing.
        estimate = sum(self._shares.get(clock, size) for clock, size in resident.items())
        if estimate <= allowed and time.monotonic() < self._next_measurement:
            return
        started = time.process_time()
        self._shares = {clock: _share_of_memory(self._replays[clock].pid) for clock in resident}
        spent = time.process_time() - started
        self._next_measurement = time.monotonic() + spent / _MEASURING_SHARE
        while sum(self._shares.values()) > allowed:
            # Pinned ones and the outermost go last. A named checkpoint stays valid without one.
            found = self._least_useful(focus)
            victim = found[1] if found else max(self._shares, key=lambda clock: abs(clock - focus))
            self._replays.pop(victim).close()
            del self._shares[victim]
            self._next_measurement = 0.0  # The survivors now own more.


def _resident_size(pid: int) -> int:
    try:
        return psutil.Process(pid).memory_info().rss
    except psutil.Error:
        return 0


def _share_of_memory(pid: int) -> int:
    try:
        return psutil.Process(pid).memory_full_info().pss
    except psutil.Error:
        return _resident_size(pid)
