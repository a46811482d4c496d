"""Pipes and socket pairs of which the program has both ends."""

import errno
import fcntl
import select
import socket
import stat
from abc import ABC, abstractmethod
from collections import Counter, deque
from itertools import accumulate

from backslice.replay.sandbox.kernel.channels import moved_by
from backslice.replay.sandbox.kernel.world import World
from backslice.replay.sandbox.past.calls import Call, as_int
from backslice.replay.sandbox.past.ledger import READS
from backslice.replay.sandbox.past.open_files import Source
from backslice.replay.sandbox.past.tree import Unknown, fail

_PAGE, _PIPE_SIZE = 4096, 1 << 16
_SURELY_FITS = 1 << 17
"""In a socket. Beyond it that depends on the kernel's settings."""

_LOST = (
    "bytes that the program had put in a pipe before the branch began. The recording does not "
    "have them: start the branch before that write"
)


def _sent(call: Call) -> bytes | None:
    """The log has only short writes."""
    sent = b"".join(call.logged(at) for at, _ in call.buffers())[: call.result]
    return sent if len(sent) == call.result else None


class _Bytes:
    """What waits to be read from a pipe or a stream socket."""

    def __init__(self, world: World, reads: list[Call], writes: list[Call]) -> None:
        self._position = read = moved_by(reads, world)
        written = sum(call.result or 0 for call in writes)
        self._waiting = bytearray()
        for call in reads:
            if not call.done_by(world.start) and len(self._waiting) < written - read:
                self._waiting += call.data
        for call, end in zip(writes, accumulate(c.result or 0 for c in writes), strict=True):
            if (missing := end - read - len(self._waiting)) > 0:
                if (sent := _sent(call)) is None:
                    break
                self._waiting += sent[-missing:]
        self._unknown = range(read + len(self._waiting), written)
        self._waiting = self._waiting[: max(written - read, 0)].ljust(written - read, b"\0")
        self._taken_early = max(read - written, 0)
        """Read from a write that had not yet returned, and which the branch makes again."""

    def __len__(self) -> int:
        return len(self._waiting)

    def take(self, size: int, peek: bool) -> bytes:
        data, unknown = bytes(self._waiting[:size]), self._unknown
        if max(self._position, unknown.start) < min(self._position + len(data), unknown.stop):
            raise Unknown(_LOST)
        if not peek:
            del self._waiting[:size]
            self._position += len(data)
        return data

    def put(self, data: bytes) -> None:
        self._waiting += data[self._taken_early :]
        self._taken_early = max(self._taken_early - len(data), 0)


class _Messages:
    """The same, for a socket of which a read gives what one write gave."""

    def __init__(self, world: World, reads: list[Call], writes: list[Call]) -> None:
        read = sum(call.done_by(world.start) for call in reads)
        later = {index: call.data for index, call in enumerate(reads[read : len(writes)], read)}
        self._waiting = deque(
            (max(later.get(index, b""), _sent(call) or b"", key=len), call.result or 0)
            for index, call in enumerate(writes[read:], read)
        )
        """Of each message, the first bytes as far as they are known, and its length."""
        self._taken_early = max(read - len(writes), 0)

    def __len__(self) -> int:
        return len(self._waiting)

    def take(self, size: int, peek: bool) -> bytes:
        """The whole message, however little is wanted. Only the first `size` bytes are sure."""
        known, length = self._waiting[0] if peek else self._waiting.popleft()
        if len(known) < min(size, length):
            raise Unknown(_LOST)
        return known[:length].ljust(length, b"\0")

    def put(self, data: bytes) -> None:
        self._waiting += [] if self._taken_early else [(data, len(data))]
        self._taken_early = max(self._taken_early - 1, 0)


class PipeEnd(ABC):
    def __init__(self, world: World, source: Source) -> None:
        assert source.peer
        self._world = world
        self.peer = self
        self.is_open = True
        self.wakeups = Counter[int]()
        self._writes = [call for call in source.peer.writes if call.done_by(world.start)]
        kind = _Bytes if source.socket_type in (0, socket.SOCK_STREAM) else _Messages
        self.incoming: _Bytes | _Messages = kind(world, source.reads, self._writes)

    def read(self, size: int, peek: bool) -> bytes | None:
        if self.incoming:
            return self.incoming.take(size, peek)
        return None if self.peer.is_open else b""

    def write(self, data: bytes, may_fill: bool) -> int | None:
        self.peer.incoming.put(data)
        self.peer.wakeups[select.POLLIN] += 1
        return len(data)

    @abstractmethod
    def events(self) -> int: ...

    @property
    def may_get_more(self) -> bool:
        return self.peer.is_open

    def close(self) -> None:
        self.is_open = False
        self.peer.wakeups[select.POLLHUP] += 1


class Pipe(PipeEnd):
    """It holds so many pages. A write joins the last one only if its odd part fits there."""

    def __init__(self, world: World, source: Source) -> None:
        super().__init__(world, source)
        self._is_reader = source.is_read_end
        self._pages: deque[range] = deque()
        controls = (*source.controls, *(source.peer.controls if source.peer else ()))
        sizes = [c.result or 0 for c in controls if as_int(c.args[1]) == fcntl.F_SETPIPE_SZ]
        self._slots = (sizes[-1] if sizes else _PIPE_SIZE) // _PAGE
        if self.incoming:
            for call in self._writes:
                self._fill(call.result or 0, may_fill=False)
            self._drain(moved_by(source.reads, world))

    def read(self, size: int, peek: bool) -> bytes | None:
        was_full, data = len(self._pages) >= self._slots, super().read(size, peek) if size else b""
        self._drain(len(data or b""))
        self.peer.wakeups[select.POLLOUT] += was_full and len(self._pages) < self._slots
        return data

    def write(self, data: bytes, may_fill: bool) -> int | None:
        assert isinstance(self.peer, Pipe)
        if not data:
            return 0
        taken = self.peer._fill(len(data), may_fill) if self.peer.is_open else fail(errno.EPIPE)
        return super().write(data[:taken], may_fill) if taken else None

    def events(self) -> int:
        assert isinstance(self.peer, Pipe)
        if self._is_reader:
            return select.POLLIN * bool(self.incoming) | select.POLLHUP * (not self.peer.is_open)
        has_room = len(self.peer._pages) < self._slots
        return select.POLLOUT * has_room | select.POLLERR * (not self.peer.is_open)

    def _fill(self, size: int, may_fill: bool) -> int:
        pages, taken = self._pages, 0
        if pages and pages[-1].stop + size % _PAGE <= _PAGE:
            taken = size % _PAGE
            pages[-1] = range(pages[-1].start, pages[-1].stop + taken)
        while taken < size and (len(pages) < self._slots or not may_fill):
            pages.append(range(min(size - taken, _PAGE)))
            taken += len(pages[-1])
        return taken

    def _drain(self, size: int) -> None:
        while self._pages and size >= len(self._pages[0]):
            size -= len(self._pages.popleft())
        if self._pages:
            self._pages[0] = self._pages[0][size:]


class Socket(PipeEnd):
    def __init__(self, world: World, source: Source) -> None:
        super().__init__(world, source)
        self._is_connected = source.socket_type != socket.SOCK_DGRAM
        past = (call for call in source.controls if call.done_by(world.start))
        self._shut = {as_int(call.args[1]) for call in past if call.name == "shutdown"}
        self._knows_of_reset = any(
            call.result == -errno.ECONNRESET and call.source is source and call.done_by(world.start)
            for name in READS
            for call in world.history.calls_named.get(name, ())
        )

    @property
    def may_get_more(self) -> bool:
        return not self._is_shut(socket.SHUT_RD)

    def shut(self, how: int) -> None:
        self._shut.add(how)
        self.wakeups[select.POLLHUP] += 1
        self.peer.wakeups[select.POLLHUP] += self._is_connected

    def close(self) -> None:
        self.is_open = False
        self.peer.wakeups[select.POLLHUP if self._is_connected else select.POLLOUT] += 1

    def read(self, size: int, peek: bool) -> bytes | None:
        if self.incoming:
            self.peer.wakeups[select.POLLOUT] += not peek
            return self.incoming.take(size, peek)
        if self._is_reset():
            self._knows_of_reset = True
            fail(errno.ECONNRESET)
        return None if self.may_get_more or not self._is_connected else b""

    def write(self, data: bytes, may_fill: bool) -> int | None:
        assert isinstance(self.peer, Socket)
        if self._is_shut(socket.SHUT_WR):
            fail(errno.EPIPE)
        if not self.peer.is_open:
            raise Unknown("to send to a datagram socket that has been closed")
        if not self.peer.may_get_more:
            fail(errno.EPIPE)
        is_alone = len(self._world.threads) == 1
        if may_fill and is_alone and len(self.peer.incoming) + len(data) > _SURELY_FITS:
            raise Unknown("to know whether a socket takes over 128 KB that nobody reads")
        return super().write(data, may_fill) if data or isinstance(self.incoming, _Messages) else 0

    def events(self) -> int:
        events = select.POLLOUT | select.POLLIN * bool(self.incoming)
        if not self.may_get_more:
            events |= select.POLLIN | select.POLLRDHUP
            events |= select.POLLHUP * self._is_shut(socket.SHUT_WR)
        return events | select.POLLERR * self._is_reset()

    def _is_shut(self, how: int) -> bool:
        assert isinstance(self.peer, Socket)
        by_peer = not self.peer.is_open or self.peer._shut & {1 - how, socket.SHUT_RDWR}
        return bool(self._shut & {how, socket.SHUT_RDWR} or (self._is_connected and by_peer))

    def _is_reset(self) -> bool:
        has_dropped = self._is_connected and not self.peer.is_open and self.peer.incoming
        return bool(has_dropped) and not self._knows_of_reset


def connect(world: World, one: Source, other: Source) -> tuple[PipeEnd, PipeEnd]:
    first, second = (
        Socket(world, end) if stat.S_ISSOCK(end.mode) else Pipe(world, end) for end in (one, other)
    )
    first.peer, second.peer = second, first
    return first, second
