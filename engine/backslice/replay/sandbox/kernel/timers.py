"""Interval timers. One that is set as it was recorded ticks where the recording has it tick."""

import errno
import signal
from dataclasses import dataclass

from backslice.replay.sandbox.kernel.clocks import Clocks
from backslice.replay.sandbox.kernel.timeouts import SECOND, TIMER_SIGNALS, timer_setting
from backslice.replay.sandbox.kernel.world import Request, World
from backslice.replay.sandbox.past.calls import Arguments
from backslice.replay.sandbox.past.tree import fail

_OVERTIME = 1_000_000
"""This many instructions after the recording's end, its ticks are known to have run out."""

_SHORTEST_INTERVAL = 200_000
"""Any shorter, and a handler might take longer than the interval."""


@dataclass
class _Timer:
    deadline: int | None
    interval: int
    as_recorded: bool


class Timers:
    def __init__(self, world: World, clocks: Clocks) -> None:
        self._world = world
        self._clocks = clocks
        self._timers: dict[int, _Timer] = {}
        born = max(
            (since for since, _, _ in world.history.forks if since <= world.start), default=0
        )
        for call in (each for each in world.past("alarm", "setitimer") if each.entered > born):
            number = self._set(call, as_recorded=True)
            since = (each for each in world.history.deliveries if each.clock >= call.entered)
            if any(each.number == number and each.clock <= world.start for each in since):
                self.ticked(number)
        if alarm := self._timers.get(signal.SIGALRM):
            alarm.deadline = clocks.pauses.alarm_at(world.start)

    def clear(self) -> None:
        self._timers.clear()

    def ticks_as_recorded(self, number: int) -> bool:
        return number in self._timers and self._timers[number].as_recorded

    def take_over(self, number: int) -> None:
        """From now on it ticks by the branch's own time."""
        self._timers[number].as_recorded = False

    def ticked(self, number: int) -> None:
        timer = self._timers[number]
        interval = max(timer.interval, _SHORTEST_INTERVAL)
        timer.deadline = (
            self._clocks.now() + interval if timer.interval and timer.deadline else None
        )

    def deadlines(self, idle: bool = False) -> dict[int, int]:
        """Those that the sandbox must keep itself. Only real time passes while all threads wait."""
        past_the_end = self._world.machine.clock > self._world.history.end + _OVERTIME
        return {
            number: timer.deadline
            for number, timer in self._timers.items()
            if timer.deadline is not None
            and (number == signal.SIGALRM if idle else past_the_end or not timer.as_recorded)
        }

    def _set(self, call: Arguments, as_recorded: bool) -> int:
        number, first, interval = timer_setting(call)
        deadline = self._clocks.now() + first if first else None
        self._timers[number] = _Timer(deadline, interval, as_recorded)
        return number

    def _left(self, number: int) -> tuple[int, int]:
        timer = self._timers.get(number)
        if timer is None or timer.deadline is None:
            return 0, 0
        return timer.interval, max(timer.deadline - self._clocks.now(), 1000)

    def _report(self, request: Request, number: int, address: int) -> None:
        interval, left = (divmod(each // 1000, 1_000_000) for each in self._left(number))
        request.pack("<4q", address, *interval, *left)

    def sys_alarm(self, request: Request) -> int:
        hint, (_, left) = request.same(0), self._left(signal.SIGALRM)
        self._set(request, as_recorded=hint is not None)
        return request.repeat(hint) if hint else -(-left // SECOND)

    def sys_setitimer(self, request: Request) -> int:
        hint, setting = request.same(0), timer_setting(request)
        if hint and hint.result == 0 and timer_setting(hint) == setting:
            request.repeat(hint, 2)
        else:
            hint = None
            self._report(request, setting[0], request.args[2])
        self._set(request, as_recorded=hint is not None)
        return 0

    def sys_getitimer(self, request: Request) -> int:
        if hint := request.same(0):
            return request.repeat(hint, 1)
        if request.args[0] >= len(TIMER_SIGNALS):
            fail(errno.EINVAL)
        self._report(request, TIMER_SIGNALS[request.args[0]], request.args[1])
        return 0
