"""What descriptors refer to, apart from files and pipes: the outside, and event counters."""

import errno
import random
import select
import stat
from collections import Counter
from typing import Protocol

from backslice.replay.sandbox.kernel.world import World
from backslice.replay.sandbox.past.calls import Call
from backslice.replay.sandbox.past.disk import DEVICES
from backslice.replay.sandbox.past.open_files import Kind, Source
from backslice.replay.sandbox.past.tree import Unknown, fail

_SEMAPHORE = 1
_LARGEST_COUNT = (1 << 64) - 2
_OTHER_PROCESS = "A pipe from another process gave what was recorded, whatever the branch did."


class Channel(Protocol):
    wakeups: Counter[int]
    """How often the branch has woken those who wait for each event of `poll` on it."""

    def read(self, size: int, peek: bool) -> bytes | None:
        """None if it would have to wait."""

    def write(self, data: bytes, may_fill: bool) -> int | None:
        """How much it took, or None if it is full. A write that is as recorded always fits."""

    def events(self) -> int:
        """As `poll` reports them."""


def moved_by(calls: list[Call], world: World) -> int:
    return sum(call.result or 0 for call in calls if call.done_by(world.start))


class Outside:
    """Gives what the recording got, in the same pieces, and keeps what it is given to itself."""

    def __init__(self, world: World, source: Source) -> None:
        self._world = world
        self._source = source
        self.wakeups = Counter[int]()
        self._position = moved_by(source.reads, world)
        self._next = sum(call.done_by(world.start) for call in source.reads)
        self._pieces = source.reads
        self._piece = b""
        self._ends_here = self._was_sent_to = False
        self.accepted = sum(call.done_by(world.start) for call in source.accepts)
        self._random = random.Random(self._position)
        if world.history.parent and source is world.history.ledger.stdin:
            self._use_the_longest_stdin()

    def substitute(self, data: bytes) -> None:
        self._pieces, self._piece, self._ends_here = [], data[self._position :], True

    def is_at(self, call: Call) -> bool:
        """Whether the recorded call got what comes next."""
        return not self._piece and self._pieces[self._next : self._next + 1] == [call]

    def read(self, size: int, peek: bool) -> bytes | None:
        if not self._piece:
            if self._next >= len(self._pieces):
                return self._beyond_the_recording(size)
            self._piece = self._pieces[self._next].data
            self._next += bool(self._piece) or not peek
        data = self._piece[:size]
        if data and self._source.kind is Kind.PIPE:
            self._world.remark(_OTHER_PROCESS)
        elif data and self._was_sent_to and stat.S_ISSOCK(self._source.mode):
            self._world.remark("A socket gave the recorded replies, whatever the branch sent.")
        if not peek:
            self._piece = self._piece[size:]
            self._position += len(data)
        return data

    def write(self, data: bytes, may_fill: bool) -> int:
        self._was_sent_to = True
        return len(data)

    def events(self) -> int:
        source = self._source
        has_more = self._piece or self._next < len(self._pieces) or self._has_ended()
        readable = has_more or self.accepted < len(source.accepts) or source.path in DEVICES
        return select.POLLOUT | (select.POLLIN if readable else 0)

    def _has_ended(self) -> bool:
        return self._ends_here or (bool(self._pieces) and not self._pieces[-1].result)

    def _beyond_the_recording(self, size: int) -> bytes | None:
        path = self._source.path
        if self._has_ended() or path == "/dev/null":
            return b""
        if path == "/dev/zero":
            return bytes(size)
        if path in ("/dev/random", "/dev/urandom"):
            return self._random.randbytes(size)
        if self._source.starved:
            return None
        name = "stdin" if self._source is self._world.history.ledger.stdin else path
        self._world.remark(
            f"The branch read more from {name} than was recorded, and got the end of the input."
        )
        return b""

    def _use_the_longest_stdin(self) -> None:
        inputs = (each.ledger.stdin for each in self._world.history.lineage(for_stdin=True))
        longest = max(
            (source.reads for source in inputs if source),
            key=lambda reads: sum(call.result or 0.5 for call in reads),
        )
        if longest is not self._pieces:
            self._pieces, self._next, passed = longest, 0, 0
            while passed < self._position:
                self._piece = longest[self._next].data[self._position - passed :]
                passed += longest[self._next].result or 0
                self._next += 1


class EventCounter:
    def __init__(self, world: World, source: Source) -> None:
        self._count, self._one_by_one, self.wakeups = 0, False, Counter[int]()
        if source.controls and source.controls[0].done_by(world.start):
            self.start(*source.controls[0].args[:2])
        for call in source.writes:
            if call.done_by(world.start):
                self._count += int.from_bytes(call.read(call.args[1], 8), "little")
        for call in source.reads:
            if call.done_by(world.start):
                self._count -= int.from_bytes(call.data, "little")

    def start(self, count: int, flags: int) -> None:
        self._count, self._one_by_one = count & 0xFFFFFFFF, bool(flags & _SEMAPHORE)

    def read(self, size: int, peek: bool) -> bytes | None:
        if size < 8:
            fail(errno.EINVAL)
        if self._count <= 0:
            return None
        taken = 1 if self._one_by_one else min(self._count, _LARGEST_COUNT)
        self._count -= taken
        self.wakeups[select.POLLOUT] += 1
        return taken.to_bytes(8, "little")

    def write(self, data: bytes, may_fill: bool) -> int | None:
        if len(data) > 8 and may_fill:
            raise Unknown("to write over 8 bytes to an eventfd, on which kernels differ")
        if len(data) < 8 or (added := int.from_bytes(data[:8], "little")) > _LARGEST_COUNT:
            fail(errno.EINVAL)
        if may_fill and self._count + added > _LARGEST_COUNT:
            return None
        self._count += added
        self.wakeups[select.POLLIN] += 1
        return 8

    def events(self) -> int:
        return select.POLLOUT * (self._count < _LARGEST_COUNT) | select.POLLIN * (self._count > 0)
