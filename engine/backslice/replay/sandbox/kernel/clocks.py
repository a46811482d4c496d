"""Time. It follows the recorded readings, and between them an instruction takes a nanosecond."""

import errno
import time
from contextlib import suppress

from backslice.replay.sandbox.kernel.pauses import pauses_of
from backslice.replay.sandbox.kernel.timeouts import (
    POLLS,
    SECOND,
    TIMER_ABSTIME,
    clock_of,
    has_expired,
    reading_of,
    timeout_of,
)
from backslice.replay.sandbox.kernel.world import Request, World
from backslice.replay.sandbox.past.tree import fail

_CPU_CLOCKS = (time.CLOCK_PROCESS_CPUTIME_ID, time.CLOCK_THREAD_CPUTIME_ID)

_CALL = 1000
"""What a new call takes that programs spin on. A loop of them would hardly let time pass."""

_TOLERANCE = 100_000


class Clocks:
    def __init__(self, world: World) -> None:
        self._world = world
        self.pauses = pauses_of(world.history)
        self._skipped = self.pauses.by(world.start)
        self._offsets: dict[int, int] = {}
        self._latest: dict[int, int] = {}

    def now(self) -> int:
        """Nanoseconds since some moment."""
        return self._world.machine.clock + self._skipped

    def date(self) -> int:
        """Nanoseconds since 1970."""
        return self.now() + self._offset(time.CLOCK_REALTIME)

    def wait_until(self, moment: int) -> None:
        self._skipped += max(moment - self.now(), 0)

    def is_in_step(self, clock: int) -> bool:
        """Whether the branch has waited as long as the original had when it came to the clock."""
        least, most = self.pauses.by(clock - 1) - _TOLERANCE, self.pauses.by(clock) + _TOLERANCE
        return not self._world.has_strayed or least <= self._skipped <= most

    def catch_up(self, clock: int) -> None:
        self._skipped = max(self._skipped, self.pauses.by(clock))

    def begin_wait(self, request: Request) -> None:
        """Its time runs from here, however much later its thread has a turn."""
        hint = request.hint
        with suppress(OSError):
            if hint and request.inherited:
                request.deadline = self.pauses.deadline_of(hint)
                if request.deadline is not None:
                    return
            timeout = timeout_of(request)
            if timeout:
                origin = self.now() if timeout.clock is None else -self._offset(timeout.clock)
                request.deadline = origin + timeout.nanoseconds
            # When the outside became ready is known from the recording alone.
            needs_hint = hint and request.name in POLLS and not has_expired(hint)
            if hint and not needs_hint and timeout != timeout_of(hint):
                self.disown(request)

    def disown(self, request: Request) -> None:
        """The wait ends by what happens in the branch, not as it was recorded."""
        request.is_quiet = request.hint is not None and has_expired(request.hint)
        request.hint = None
        self._world.stray(request.thread)

    def timed_out(self, request: Request) -> bool:
        if request.deadline is None:
            timeout_of(request)  # It may be invalid.
            return False
        return self.now() >= request.deadline

    def _offset(self, clock: int) -> int:
        if clock not in self._offsets:
            offset = self.pauses.offset(clock, self._world.start)
            if offset is None:  # The date is the run's, or else today's. The others start at 0.
                started = self._world.history.ledger.tree.disk.started
                date = started or time.time_ns() - self.now()
                offset = date if clock == time.CLOCK_REALTIME else 0
            elif clock in _CPU_CLOCKS:
                offset += self.pauses.by(self._world.start)
            self._offsets[clock] = offset
        return self._offsets[clock]

    def _read(self, request: Request) -> int:
        clock, hint = clock_of(request), request.same()
        value = reading_of(hint) if hint and clock_of(hint) == clock else None
        self._skipped += _CALL * (value is None)
        now = self._world.machine.clock if clock in _CPU_CLOCKS else self.now()
        if hint is None or value is None:
            value = max(now + self._offset(clock), self._latest.get(clock, 0))
        elif self._world.has_strayed:
            lag = 0 if clock in _CPU_CLOCKS else self._skipped - self.pauses.by(hint.entered - 1)
            value = max(value + lag, self._latest.get(clock, 0))
        self._offsets[clock], self._latest[clock] = value - now, value
        return value

    def sys_clock_gettime(self, request: Request) -> int:
        if (hint := request.same(0)) and hint.result:
            return hint.result
        request.pack(
            "<2q", request.args[1] or fail(errno.EFAULT), *divmod(self._read(request), SECOND)
        )
        return 0

    def sys_gettimeofday(self, request: Request) -> int:
        request.pack("<2q", request.args[0], *divmod(self._read(request) // 1000, 1_000_000))
        request.pack("<2i", request.args[1], 0, 0)
        return 0

    def sys_time(self, request: Request) -> int:
        seconds = self._read(request) // SECOND
        request.pack("<q", request.args[0], seconds)
        return seconds

    def sys_clock_getres(self, request: Request) -> int:
        if hint := request.same(0):
            return request.repeat(hint, 1)
        request.pack("<2q", request.args[1], 0, 1)
        return 0

    def sys_sched_yield(self, request: Request) -> int:
        self._skipped += _CALL * (request.hint is None)
        return 0

    def sys_nanosleep(self, request: Request) -> int | None:
        return 0 if self.timed_out(request) else None

    sys_clock_nanosleep = sys_nanosleep

    def interrupt_sleep(self, request: Request) -> None:
        """Tells the program how much of it is left."""
        index = {"nanosleep": 1, "clock_nanosleep": 3}.get(request.name)
        if index and request.hint and request.hint.interrupted:
            request.repeat(request.hint, index)
        elif index and request.deadline and not (index == 3 and request.args[1] & TIMER_ABSTIME):
            left = max(request.deadline - self.now(), 0)
            request.pack("<2q", request.args[index], *divmod(left, SECOND))
