"""One call's work, as the protocol's thread sees it: how far it is, and a way to stop it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from backslice.errors import Cancelled


class Job:
    def __init__(self) -> None:
        self.activity = "Waiting for an earlier call"
        self.amount = (0, 0)
        self.messages: list[str] = []
        """What the command said beside its result."""
        self._lock = threading.Lock()
        self._cancelled = False
        self._interrupt: Callable[[], None] | None = None

    @property
    def news(self) -> str:
        done, total = self.amount
        return f"{self.activity}: {min(100, 100 * done // total)}%" if total else self.activity

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            if self._interrupt:
                self._interrupt()

    def check_cancelled(self) -> None:
        if self._cancelled:
            raise Cancelled

    @contextmanager
    def interrupted_by(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """After the block, a late `cancel` cannot reach the work of the next call."""
        with self._lock:
            self.check_cancelled()
            self._interrupt = interrupt
        try:
            yield
        finally:
            with self._lock:
                self._interrupt = None
