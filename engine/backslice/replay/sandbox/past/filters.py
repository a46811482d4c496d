"""Which seccomp filters each thread had, at each clock."""

from bisect import bisect_right

from backslice.format.layout import C
from backslice.model import ThreadId, Time

Chain = tuple[bytes, ...]
"""The code of a thread's filters, the newest first."""

STRICT: Chain = (b"",)


class FilterHistory:
    def __init__(self) -> None:
        self._changes: dict[ThreadId, list[tuple[Time, Chain]]] = {}

    def __bool__(self) -> bool:
        return bool(self._changes)

    def copy_until(self, clock: Time) -> "FilterHistory":
        copy = FilterHistory()
        for thread in self._changes:
            if chain := self.at(thread, clock):
                copy._changes[thread] = [(clock, chain)]
        return copy

    def at(self, thread: ThreadId, clock: Time) -> Chain:
        changes = self._changes.get(thread, [])
        count = bisect_right(changes, clock, key=lambda change: change[0])
        return changes[count - 1][1] if count else ()

    def add(self, clock: Time, thread: ThreadId, payload: bytes, threads: list[ThreadId]) -> None:
        """`payload` is that of a `FILTER` event, and `threads` are all those of the process."""
        layout = C["FilterAdded"]
        chain = (payload[layout.size :], *self.at(thread, clock))
        for each in threads if layout.words(payload)[0] & C.FILTER_FOR_ALL_THREADS else [thread]:
            self._changes.setdefault(each, []).append((clock, chain))

    def inherit(self, clock: Time, child: ThreadId, parent: ThreadId) -> None:
        if chain := self.at(parent, clock):
            self._changes[child] = [(clock, chain)]
