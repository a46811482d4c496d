"""Progress events for the worker's long jobs."""

import itertools
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from backslice_dap.protocol.connection import Connection

# Work that ends sooner shows no progress at all, and longer work is updated at this pace.
_INTERVAL_SECONDS = 0.25
_SILENT_SECONDS = 2 * _INTERVAL_SECONDS


class ProgressReporter:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lock = threading.Lock()
        self._numbers = itertools.count(1)
        self._title: str | None = None
        self._due = 0.0
        self.enabled = False
        self.shown: str | None = None
        """The id of the progress that the client is showing."""

    @property
    def has_task(self) -> bool:
        return self._title is not None

    @contextmanager
    def task(self, title: str, *, at_once: bool = False, by_itself: bool = True) -> Iterator[None]:
        """With `by_itself`, long work shows, and can be cancelled, even if it tells no amounts."""
        self._title = title
        self._due = time.monotonic() + (0 if at_once else _INTERVAL_SECONDS)
        timer = threading.Timer(_SILENT_SECONDS, self.update, (0, 0))
        try:
            if at_once:
                self.update(0, 0)
            elif by_itself and self.enabled:
                timer.start()
            yield
        finally:
            timer.cancel()
            with self._lock:
                self._title = None
                if self.shown:
                    self._connection.event("progressEnd", {"progressId": self.shown})
                    self.shown = None

    def update(self, done: int, total: int) -> None:
        with self._lock:
            now = time.monotonic()
            if not self.enabled or self._title is None or now < self._due:
                return
            self._due = now + _INTERVAL_SECONDS
            amount = {"percentage": min(100, max(0, 100 * done // total))} if total else {}
            if not self.shown:
                self.shown = str(next(self._numbers))
                start = {"progressId": self.shown, "title": self._title, "cancellable": True}
                self._connection.event("progressStart", start | amount)
            elif amount:
                self._connection.event("progressUpdate", {"progressId": self.shown, **amount})
