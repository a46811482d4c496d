"""A bound on the work for one value. A pretty-printer can loop for ever on garbage."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from contextlib import contextmanager


class TooSlow(Exception):
    def __init__(self) -> None:
        super().__init__("it takes too long to read, and may be corrupt or not yet constructed")


def _expire(*_: object) -> None:
    raise TooSlow


@contextmanager
def processor_time(seconds: float) -> Iterator[None]:
    # The timer repeats, because gdb swallows what a printer raises while gdb is formatting.
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.05)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


signal.signal(signal.SIGVTALRM, _expire)
signal.siginterrupt(signal.SIGVTALRM, False)
