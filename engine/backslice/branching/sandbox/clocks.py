"""Time. It follows the recorded readings, and between them an instruction takes a nanosecond."""

import errno
import struct
import time

from backslice.branching.past.calls import Arguments, Call, as_int
from backslice.branching.sandbox.world import Request, World, fail

SECOND = 1_000_000_000
_READINGS = ("clock_gettime", "gettimeofday", "time")
_SAME_AS = {5: time.CLOCK_REALTIME, 4: time.CLOCK_MONOTONIC, 6: time.CLOCK_MONOTONIC}
_CPU_CLOCKS = (time.CLOCK_PROCESS_CPUTIME_ID, time.CLOCK_THREAD_CPUTIME_ID)
_ABSOLUTE = 1


def duration(call: Arguments, address: int, unit: int = 1) -> int:
    """A `timespec`, or with a unit of 1000 a `timeval`."""
    seconds, fraction = call.unpack("<2q", address)
    if seconds < 0 or not 0 <= fraction * unit < SECOND:
        fail(errno.EINVAL)
    return seconds * SECOND + fraction * unit


def _clock_of(call: Arguments) -> int:
    return as_int(call.args[0]) if call.name.startswith("clock_") else time.CLOCK_REALTIME


def _reading(call: Call) -> int | None:
    data = call.contents(call.writes)
    if call.name == "time":
        return (call.result or 0) * SECOND
    if call.result != 0 or len(data) < 16:
        return None
    seconds, fraction = struct.unpack_from("<2q", data)
    return int(seconds * SECOND + fraction * (1000 if call.name == "gettimeofday" else 1))


class Clocks:
    def __init__(self, world: World) -> None:
        self._world = world
        self._skipped = 0
        self._lag = 0
        """Waited beyond what the recording did."""
        self._offsets: dict[int, int] = {}
        self._invented: dict[int, int] = {}

    def now(self) -> int:
        """Nanoseconds since some moment."""
        return self._world.machine.clock + self._skipped

    def wait_until(self, moment: int) -> None:
        waited = max(moment - self.now(), 0)
        self._skipped += waited
        self._lag += waited

    def moment_of(self, clock: int, reading: int) -> int:
        return reading - self._offset(clock)

    def timed_out(self, request: Request, timeout: int | None) -> bool:
        """Starts the request's wait if this is its first attempt. None waits for ever."""
        if request.deadline is None and timeout is not None:
            request.deadline = self.now() + timeout
        return request.deadline is not None and self.now() >= request.deadline

    def _offset(self, clock: int) -> int:
        if clock not in self._offsets:
            start, family = self._world.start, _SAME_AS.get(clock, clock)
            readings = [
                (call.entered > start, abs(call.entered - start), reading - call.entered)
                for name in _READINGS
                for call in self._world.history.calls_named.get(name, ())
                if _SAME_AS.get(_clock_of(call), _clock_of(call)) == family
                and (reading := _reading(call)) is not None
            ]
            # With no reading to go on from, the date is today's and the others start at 0.
            unknown = time.time_ns() - self.now() if family == time.CLOCK_REALTIME else 0
            self._offsets[clock] = min(readings)[2] if readings else unknown
        return self._offsets[clock]

    def _read(self, request: Request) -> int:
        clock, hint = _clock_of(request), request.same()
        recorded = _reading(hint) if hint and _clock_of(hint) == clock else None
        if recorded is None:
            value = self._invented[clock] = self.now() + self._offset(clock)
            return value
        lag = 0 if clock in _CPU_CLOCKS else self._lag
        value = max(recorded + lag, self._invented.get(clock, 0))
        self._offsets[clock] = value - self.now()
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

    def sys_nanosleep(self, request: Request) -> int | None:
        return self._sleep(request, 0, False)

    def sys_clock_nanosleep(self, request: Request) -> int | None:
        return self._sleep(request, 2, bool(request.args[1] & _ABSOLUTE))

    def _sleep(self, request: Request, index: int, is_absolute: bool) -> int | None:
        length = wanted = duration(request, request.args[index])
        if is_absolute:
            length = self.moment_of(_clock_of(request), wanted) - self.now()
        hint = request.same()
        if hint and hint.result == 0 and duration(hint, hint.args[index]) == wanted:
            self._skipped += max(length, 0)
            return 0
        return 0 if self.timed_out(request, length) else None

    def interrupt_sleep(self, request: Request) -> None:
        """Tells the program how much of it is left."""
        index = {"nanosleep": 1, "clock_nanosleep": 3}.get(request.name)
        if index and request.hint and request.hint.interrupted:
            request.repeat(request.hint, index)
        elif index and request.deadline and not (index == 3 and request.args[1] & _ABSOLUTE):
            left = max(request.deadline - self.now(), 0)
            request.pack("<2q", request.args[index], *divmod(left, SECOND))
