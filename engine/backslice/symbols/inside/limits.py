"""A bound on the work for one value. A pretty-printer can loop for ever on garbage."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from contextlib import contextmanager

_TICK_SECONDS = 0.01


class TooSlow(Exception):
    def __init__(self) -> None:
        super().__init__("it takes too long to read, and may be corrupt or not yet constructed")


@contextmanager
def python_time(seconds: float) -> Iterator[None]:
    """Raises `TooSlow` in the block once Python code has run that long.

    However long gdb takes over one call, as when it reads in a large unit, that is one tick.
    """
    left = seconds

    def tick(*_: object) -> None:
        nonlocal left
        left -= _TICK_SECONDS
        if left < 0:
            # It is raised again and again, because gdb swallows what a printer raises.
            raise TooSlow

    signal.signal(signal.SIGVTALRM, tick)
    signal.siginterrupt(signal.SIGVTALRM, False)
    signal.setitimer(signal.ITIMER_VIRTUAL, _TICK_SECONDS, _TICK_SECONDS)
    try:
        yield
    finally:
        left = float("inf")
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
