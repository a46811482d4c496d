"""What system calls say about time: how long they may wait, and what a clock showed."""

import errno
import signal
import struct
import time
from typing import NamedTuple

from backslice.replay.sandbox.past.calls import Arguments, Call, as_int
from backslice.replay.sandbox.past.tree import fail

SECOND = 1_000_000_000
TIMER_ABSTIME = 1
FUTEX_OPERATION = 0x7F
READINGS = ("clock_gettime", "gettimeofday", "time")
TIMER_SIGNALS = (signal.SIGALRM, signal.SIGVTALRM, signal.SIGPROF)
POLLS = ("poll", "ppoll", "select", "pselect6", "epoll_wait", "epoll_pwait")
EXPIRY = {
    **dict.fromkeys(("nanosleep", "clock_nanosleep", *POLLS), 0),
    "futex": -errno.ETIMEDOUT,
    "rt_sigtimedwait": -errno.EAGAIN,
}
"""The calls that can time out, and what they then return."""

_IN_MILLISECONDS = {"poll": 2, "epoll_wait": 3, "epoll_pwait": 3}
_POINTER = {"nanosleep": 0, "futex": 3, "select": 4, "pselect6": 4}
_SAME_AS = {5: time.CLOCK_REALTIME, 4: time.CLOCK_MONOTONIC, 6: time.CLOCK_MONOTONIC}
_WAIT, _WAIT_BITSET, _REAL_TIME = 0, 9, 0x100


class Timeout(NamedTuple):
    nanoseconds: int
    clock: int | None = None
    """With a clock, the wait lasts until that shows so many."""


def duration(call: Arguments, address: int, unit: int = 1) -> int:
    """A `timespec`, or with a unit of 1000 a `timeval`."""
    seconds, fraction = call.unpack("<2q", address)
    if seconds < 0 or not 0 <= fraction * unit < SECOND:
        fail(errno.EINVAL)
    return seconds * SECOND + fraction * unit


def is_futex_wait(name: str, args: tuple[int, ...]) -> bool:
    return name == "futex" and args[1] & FUTEX_OPERATION in (_WAIT, _WAIT_BITSET)


def timeout_of(call: Arguments) -> Timeout | None:
    """Of one of the calls in `EXPIRY`. None if it may wait for ever."""
    name, args = call.name, call.args
    if name in _IN_MILLISECONDS:
        count = as_int(args[_IN_MILLISECONDS[name]])
        return Timeout(count * SECOND // 1000) if count >= 0 else None
    address, clock = args[_POINTER.get(name, 2)], None
    if name == "futex" and not is_futex_wait(name, args):
        return None
    if not address and not name.endswith("sleep"):
        return None
    if name == "futex" and args[1] & FUTEX_OPERATION == _WAIT_BITSET:
        clock = time.CLOCK_REALTIME if args[1] & _REAL_TIME else time.CLOCK_MONOTONIC
    elif name == "clock_nanosleep" and args[1] & TIMER_ABSTIME:
        clock = clock_of(call)
    return Timeout(duration(call, address, 1000 if name == "select" else 1), clock)


def has_expired(call: Call) -> bool:
    return call.name in EXPIRY and call.result == EXPIRY[call.name]


def timer_setting(call: Arguments) -> tuple[int, int, int]:
    """The signal, the time until it comes, and the interval after that."""
    if call.name == "alarm":
        return signal.SIGALRM, (call.args[0] & 0xFFFFFFFF) * SECOND, 0
    which, address = call.args[0] & 0xFFFFFFFF, call.args[1]
    if which >= len(TIMER_SIGNALS):
        fail(errno.EINVAL)
    if not address:
        return TIMER_SIGNALS[which], 0, 0
    return TIMER_SIGNALS[which], duration(call, address + 16, 1000), duration(call, address, 1000)


def clock_of(call: Arguments) -> int:
    """Clocks that differ only in their precision count as one."""
    clock = as_int(call.args[0]) if call.name.startswith("clock_") else time.CLOCK_REALTIME
    return _SAME_AS.get(clock, clock)


def reading_of(call: Call) -> int | None:
    if call.name == "time":
        return (call.result or 0) * SECOND
    data = call.contents(call.writes)
    if call.result != 0 or len(data) < 16:
        return None
    seconds, fraction = struct.unpack_from("<2q", data)
    return int(seconds * SECOND + fraction * (1000 if call.name == "gettimeofday" else 1))
