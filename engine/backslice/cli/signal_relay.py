"""Hands our signals to the program, so that it decides whether to end, and we see it end."""

import os
import signal
from collections.abc import Callable
from pathlib import Path

_KEYBOARD_SIGNALS = (signal.SIGINT, signal.SIGQUIT)
_ENDING_SIGNALS = (*_KEYBOARD_SIGNALS, signal.SIGTERM, signal.SIGHUP, signal.SIGABRT)
_RELAYED_SIGNALS = (*_ENDING_SIGNALS, signal.SIGUSR1, signal.SIGUSR2, signal.SIGTRAP)


class SignalRelay:
    def __init__(self) -> None:
        self.interruption: int | None = None
        """The last signal that asked us to end."""
        self._send: Callable[[int, bool], None] | None = None
        self._early: list[int] = []
        # The program inherits an ignored signal (as from `nohup`), but not a handler.
        self._replaced = {
            number: signal.signal(number, self._receive)
            for number in _RELAYED_SIGNALS
            if signal.getsignal(number) is not signal.SIG_IGN
        }

    def connect(self, send: Callable[[int, bool], None]) -> None:
        self._send = send
        while self._early:
            send(self._early.pop(0), False)

    def disconnect(self) -> None:
        """Signals are kept for the next program."""
        self._send = None

    def close(self) -> None:
        for number, handler in self._replaced.items():
            signal.signal(number, handler)

    def _receive(self, number: int, _frame: object) -> None:
        if number in _ENDING_SIGNALS:
            self.interruption = number
        if self._send is None:
            self._early.append(number)
        else:
            self._send(number, number in _KEYBOARD_SIGNALS and _in_foreground())


def _in_foreground() -> bool:
    """Whether the terminal sends Ctrl-C to our process group, and so to the program as well."""
    try:
        with Path("/dev/tty").open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
