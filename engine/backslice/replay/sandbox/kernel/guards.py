"""The guards of `MADV_GUARD_INSTALL`. To a replay they are memory without access, so only this
model knows that `mprotect` leaves them alone, and what comes back when one is removed."""

from collections.abc import Sequence

from backslice.replay.sandbox.branch_protocol import (
    EXECUTE,
    READ,
    WRITE,
    Segment,
    overlaps,
    page_up,
)
from backslice.replay.sandbox.kernel.world import World
from backslice.replay.sandbox.past.calls import Call

INSTALL, REMOVE = 102, 103
_ACCESS = READ | WRITE | EXECUTE
_END = 1 << 64


class Guards:
    def __init__(self, world: World) -> None:
        self._guards: list[Segment] = []
        """Each with the protection that it hides."""
        if any(call.args[2] == INSTALL for call in world.past("madvise")):
            self._recall(world.past("madvise", "mmap", "munmap", "mprotect"))

    def within(self, start: int, end: int) -> list[Segment]:
        return overlaps(self._guards, start, end)

    def install(self, part: Segment) -> None:
        earlier = self.remove(part.start, part.end)
        self._guards.append(part)
        for each in earlier:  # These are inaccessible already, and `part` says only that.
            self.protect(each.start, each.end, each.protection)

    def protect(self, start: int, end: int, protection: int) -> None:
        parts = self.remove(start, end)
        self._guards += (each._replace(protection=protection) for each in parts)

    def remove(self, start: int, end: int) -> list[Segment]:
        removed = self.within(start, end)
        if removed:
            self._guards = [*self.within(0, start), *self.within(end, _END)]
        return removed

    def _recall(self, calls: Sequence[Call]) -> None:
        protected: list[Segment] = []
        for call in calls:
            start = call.result or 0 if call.name == "mmap" else call.args[0]
            part = Segment(start, start + page_up(call.args[1]), call.args[2] & _ACCESS, False)
            if call.name in ("mmap", "mprotect"):
                protected.append(part)
            if call.name == "mprotect":
                self.protect(part.start, part.end, part.protection)
            elif call.name != "madvise" or call.args[2] == REMOVE:
                self.remove(part.start, part.end)
            elif call.args[2] == INSTALL:
                covering = (each for each in reversed(protected) if each.start <= start < each.end)
                hidden = next((each.protection for each in covering), READ | WRITE)
                self.install(part._replace(protection=hidden))
