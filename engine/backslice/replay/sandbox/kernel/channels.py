"""What descriptors refer to, apart from files: the outside, pipes, and event counters."""

import errno
import random
import select
import stat
from collections import deque
from itertools import accumulate
from typing import Protocol

from backslice.replay.sandbox.kernel.filesystem import DEVICES
from backslice.replay.sandbox.kernel.world import World, fail
from backslice.replay.sandbox.outcome import Ended, Ending
from backslice.replay.sandbox.past.calls import Call
from backslice.replay.sandbox.past.open_files import Kind, Source

_SEMAPHORE = 1
_OTHER_PROCESS = "A pipe from another process gave what was recorded, whatever the branch did."


class Channel(Protocol):
    arrivals: int
    """How often the branch has written to it."""

    def read(self, size: int, peek: bool) -> bytes | None:
        """None if it would have to wait."""

    def write(self, data: bytes) -> None: ...

    def events(self) -> int:
        """As `poll` reports them."""


def _data(call: Call) -> bytes:
    return call.contents(call.received())


def _moved_by(calls: list[Call], world: World) -> int:
    return sum(call.result or 0 for call in calls if call.done_by(world.start))


class Outside:
    """Gives what the recording got, in the same pieces, and keeps what it is given to itself."""

    arrivals = 0

    def __init__(self, world: World, source: Source) -> None:
        self._world = world
        self._source = source
        self._position = _moved_by(source.reads, world)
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
            self._piece = _data(self._pieces[self._next])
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

    def write(self, data: bytes) -> None:
        self._was_sent_to = True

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
        inputs = (each.ledger.stdin for each in self._world.history.lineage(None))
        longest = max(
            (source.reads for source in inputs if source),
            key=lambda reads: sum(call.result or 0.5 for call in reads),
        )
        if longest is not self._pieces:
            self._pieces, self._next, passed = longest, 0, 0
            while passed < self._position:
                self._piece = _data(longest[self._next])[self._position - passed :]
                passed += longest[self._next].result or 0
                self._next += 1


class PipeEnd:
    """One end of a pipe or socket pair whose other end the program has too. It never fills up."""

    def __init__(self, world: World, source: Source) -> None:
        assert source.peer
        self.peer = self
        self.is_open = True
        self.is_shut = any(call.done_by(world.start) and call.args[1] for call in source.controls)
        read, written = _moved_by(source.reads, world), _moved_by(source.peer.writes, world)
        self.arrivals = 0
        self._position = read
        writes = [call for call in source.peer.writes if call.done_by(world.start)]
        ends = list(accumulate(call.result or 0 for call in writes))
        self._message_ends = deque(e for e in ends if e > read) if source.keeps_messages else None
        self._given = written
        # Of long writes the log has only what was read later.
        self._incoming = bytearray()
        for call in source.reads:
            if not call.done_by(world.start) and len(self._incoming) < written - read:
                self._incoming += _data(call)
        for call, end in zip(writes, ends, strict=True):
            if (missing := end - read - len(self._incoming)) > 0:
                sent = b"".join(call.logged(at) for at, _ in call.buffers())[: call.result]
                if len(sent) != call.result:
                    break
                self._incoming += sent[-missing:]
        self._unknown = range(read + len(self._incoming), written)
        self._incoming = self._incoming[: max(written - read, 0)].ljust(written - read, b"\0")
        self._taken_early = max(read - written, 0)
        """Read from a write that had not yet returned, and which the branch makes again."""

    @property
    def unread(self) -> int:
        return len(self._incoming)

    def read(self, size: int, peek: bool) -> bytes | None:
        if not self._incoming:
            return None if self.peer.is_open and not self.peer.is_shut else b""
        ends = self._message_ends
        taken = ends[0] - self._position if ends else min(size, len(self._incoming))
        data = bytes(self._incoming[: min(size, taken)])
        if max(self._position, self._unknown.start) < min(
            self._position + len(data), self._unknown.stop
        ):
            raise Ended(
                Ending.UNSUPPORTED,
                "The branch stopped at a read of bytes that the program had put in a pipe before "
                "the branch began, which the recording does not have. Start it before that write.",
            )
        if not peek:
            del self._incoming[:taken]
            self._position += taken
            if ends:
                ends.popleft()
        return data

    def write(self, data: bytes) -> None:
        peer = self.peer
        if not peer.is_open or self.is_shut:
            fail(errno.EPIPE)
        peer._incoming += data[peer._taken_early :]
        peer.arrivals += 1
        peer._given += len(data)
        if peer._message_ends is not None and peer._given > peer._position:
            peer._message_ends.append(peer._given)
        peer._taken_early = max(peer._taken_early - len(data), 0)

    def events(self) -> int:
        readable = self._incoming or self.peer.is_shut
        return (select.POLLIN if readable else 0) | (
            select.POLLOUT if self.peer.is_open else select.POLLHUP
        )


class EventCounter:
    def __init__(self, world: World, source: Source) -> None:
        self._count, self._one_by_one, self.arrivals = 0, False, 0
        if source.controls and source.controls[0].done_by(world.start):
            self.start(*source.controls[0].args[:2])
        for call in source.writes:
            if call.done_by(world.start):
                self._count += int.from_bytes(call.read(call.args[1], 8), "little")
        for call in source.reads:
            if call.done_by(world.start):
                self._count -= int.from_bytes(_data(call), "little")

    def start(self, count: int, flags: int) -> None:
        self._count, self._one_by_one = count & 0xFFFFFFFF, bool(flags & _SEMAPHORE)

    def read(self, size: int, peek: bool) -> bytes | None:
        if size < 8:
            fail(errno.EINVAL)
        if self._count <= 0:
            return None
        taken = 1 if self._one_by_one else min(self._count, (1 << 64) - 2)
        self._count -= taken
        return taken.to_bytes(8, "little")

    def write(self, data: bytes) -> None:
        self._count += int.from_bytes(data[:8], "little")
        self.arrivals += 1

    def events(self) -> int:
        return select.POLLOUT | (select.POLLIN if self._count > 0 else 0)
