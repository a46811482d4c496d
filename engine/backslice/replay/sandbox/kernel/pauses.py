"""How long the original waited. The log has no times, but a wait that expired took its length."""

import signal
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from weakref import WeakKeyDictionary

from backslice.replay.sandbox.kernel.timeouts import (
    EXPIRY,
    READINGS,
    clock_of,
    has_expired,
    reading_of,
    timeout_of,
    timer_setting,
)
from backslice.replay.sandbox.past.calls import Call, Delivery
from backslice.replay.sandbox.past.history import History

_known: "WeakKeyDictionary[History, Pauses]" = WeakKeyDictionary()


class Pauses:
    """A moment is in nanoseconds: one for each instruction, and all the pauses so far."""

    def __init__(self, history: History) -> None:
        named = history.calls_named
        self._readings = [named.get(name, []) for name in READINGS]
        self._nowhere: set[int] = set()
        self._clocks, self._totals = [0], [0]
        self._alarms: list[tuple[int, int | None]] = [(0, None)]
        self._interval = 0
        steps: list[tuple[int, Call | Delivery]] = [
            (call.done or 0, call)
            for name in EXPIRY
            for call in named.get(name, ())
            if has_expired(call)
        ]
        steps += ((c.entered, c) for name in ("alarm", "setitimer") for c in named.get(name, ()))
        steps += (
            (each.clock, each)
            for each in history.deliveries
            if each.number == signal.SIGALRM and each.code > 0
        )
        for clock, step in sorted(steps, key=lambda step: step[0]):
            with suppress(OSError):
                self._take(clock, step)

    def by(self, clock: int) -> int:
        """Their sum."""
        return self._totals[max(bisect_right(self._clocks, clock) - 1, 0)]

    def alarm_at(self, clock: int) -> int | None:
        """The moment for which the real-time timer was then set."""
        return self._alarms[bisect_right(self._alarms, clock, key=lambda each: each[0]) - 1][1]

    def deadline_of(self, call: Call) -> int | None:
        timeout = timeout_of(call)
        if timeout is None:
            return None
        if timeout.clock is None:
            return self._moment_of(call) + timeout.nanoseconds
        offset = self.offset(timeout.clock, call.entered)
        return None if offset is None else timeout.nanoseconds - offset

    def offset(self, clock: int, at: int) -> int | None:
        """What the clock shows beyond the moment, by its last reading, or else by its next."""
        for step in (-1, 1) if clock not in self._nowhere else ():
            nearest = [next(_readings(calls, clock, at, step), None) for calls in self._readings]
            if found := min(filter(None, nearest), key=lambda c: abs(c.entered - at), default=None):
                return (reading_of(found) or 0) - self._moment_of(found)
        self._nowhere.add(clock)
        return None

    def _moment_of(self, call: Call) -> int:
        return call.entered + self.by(call.entered - 1)

    def _take(self, clock: int, step: Call | Delivery) -> None:
        if isinstance(step, Delivery):
            deadline = self._alarms[-1][1]
            self._pause(clock, deadline)
            again = deadline + self._interval if deadline and self._interval else None
            self._alarms.append((clock, again))
        elif step.name in EXPIRY:
            self._pause(clock, self.deadline_of(step))
        else:
            number, first, interval = timer_setting(step)
            if number == signal.SIGALRM:
                self._interval = interval
                self._alarms.append((clock, self._moment_of(step) + first if first else None))

    def _pause(self, clock: int, deadline: int | None) -> None:
        if deadline is not None and deadline - clock > self._totals[-1]:
            self._clocks.append(clock)
            self._totals.append(deadline - clock)


def _readings(calls: list[Call], clock: int, at: int, step: int) -> Iterator[Call]:
    edge = bisect_right(calls, at, key=lambda call: call.entered)
    for index in range(edge - 1, -1, -1) if step < 0 else range(edge, len(calls)):
        if clock_of(calls[index]) == clock and reading_of(calls[index]) is not None:
            yield calls[index]


def pauses_of(history: History) -> Pauses:
    if history not in _known:
        _known[history] = Pauses(history)
    return _known[history]
