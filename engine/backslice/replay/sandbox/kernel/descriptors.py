"""The table of descriptors, and the system calls that create, copy and close them."""

import errno
import fcntl
import os
import socket
import stat
from dataclasses import dataclass

from backslice.format.layout import C
from backslice.replay.sandbox.branch_protocol import WORD
from backslice.replay.sandbox.kernel.channels import Channel, EventCounter, Outside, PipeEnd
from backslice.replay.sandbox.kernel.filesystem import FileSystem
from backslice.replay.sandbox.kernel.world import Request, World, fail
from backslice.replay.sandbox.past.calls import AT_FDCWD, Call, as_int
from backslice.replay.sandbox.past.ledger import changed_flags, keeps_messages
from backslice.replay.sandbox.past.open_files import Kind, Opening, Source

_MOST_DESCRIPTORS = 4096
_LOCKS = (fcntl.F_SETLK, fcntl.F_SETLKW, fcntl.F_OFD_SETLK, fcntl.F_OFD_SETLKW)


@dataclass(eq=False)
class Description:
    source: Source
    offset: int = 0
    flags: int = 0
    stream: int = 0


def _is_unshared(one: Source, other: Source) -> bool:
    """Whether the process read from a pipe, and no more than it had itself written."""
    totals = [
        [sum(call.result or 0 for call in calls) for calls in (reader.reads, writer.writes)]
        for reader, writer in ((one, other), (other, one))
    ]
    return any(read for read, _ in totals) and all(read <= written for read, written in totals)


class Descriptors:
    def __init__(self, world: World, files: FileSystem) -> None:
        self._world = world
        self._files = files
        self._channels: dict[Source, Channel] = {}
        self._closes_on_exec: dict[int, int] = {}
        openings: dict[int, Opening | None] = {}
        for clock, number, opening in world.history.ledger.bindings:
            if clock <= world.start:
                openings[number] = opening
        descriptions = {
            opening: Description(opening.source, *opening.state_at(world.start), opening.stream)
            for opening in openings.values()
            if opening
        }
        self.table = {number: descriptions[each] for number, each in openings.items() if each}
        self.at_start = self.table.copy()

    def get(self, word: int) -> Description:
        return self.table.get(as_int(word)) or fail(errno.EBADF)

    def directory(self, number: int) -> str:
        return self._files.cwd if number == AT_FDCWD else self.get(number).source.path

    def channel(self, source: Source) -> Channel:
        if source not in self._channels:
            self._add_channel(source)
        channel = self._channels[source]
        if isinstance(channel, PipeEnd):
            channel.peer.is_open = any(each.source is source.peer for each in self.table.values())
        return channel

    def add(self, request: Request, description: Description, least: int = 0) -> int:
        """The lowest number that is free. Between threads that depends on timing: see the hint."""
        hint = request.same() if len(self._world.threads) > 1 else None
        recorded = (words[0] for words, _ in hint.descriptors) if hint else ()
        choices = (*recorded, *range(least, min(least + len(self.table) + 1, _MOST_DESCRIPTORS)))
        number = next((each for each in choices if each >= least and each not in self.table), None)
        return self._bind(request, fail(errno.EMFILE) if number is None else number, description)

    def receive(self, request: Request, recorded: Call) -> None:
        """What came with a recorded message. Only the recording knows what is behind it."""
        request.read(request.args[1] + 32, 16)  # So that the branch's own log says where they are.
        for number, source in zip(recorded.passed_descriptors(), recorded.created, strict=True):
            if number in self.table:
                request.unsupported("a `recvmsg` that passes a descriptor whose number is in use")
            self._world.remark("A descriptor that came over a socket gave what was recorded.")
            self.table[number] = Description(source, flags=os.O_RDWR)

    def _bind(self, request: Request, number: int, description: Description) -> int:
        self.table[number] = description
        self._closes_on_exec.pop(number, None)
        source = description.source
        words = C["Descriptor"].pack(
            number=number,
            flags=description.flags & WORD,
            mode=source.mode,
            offset=description.offset if source.kind in (Kind.FILE, Kind.DIRECTORY) else WORD,
        )
        request.descriptors.append(words + os.fsencode(source.path))
        return number

    def _add_channel(self, source: Source) -> None:
        world, peer = self._world, source.peer
        if source.kind is Kind.COUNTER:
            self._channels[source] = EventCounter(world, source)
        elif peer and (not world.history.has_children or _is_unshared(source, peer)):
            one, other = PipeEnd(world, source), PipeEnd(world, peer)
            one.peer, other.peer = other, one
            self._channels |= {source: one, peer: other}
        else:
            self._channels[source] = Outside(world, source)

    def _recorded_like(self, request: Request, *indexes: int) -> Call | None:
        """The hint, or else the first such call to come whose descriptor is not yet in use."""
        later = (
            call
            for call in self._world.history.calls_named.get(request.name, ())
            if call.entered > self._world.start
        )
        for call in filter(None, (request.same(), *later)):
            is_alike = all(call.args[index] == request.args[index] for index in indexes)
            if is_alike and call.created and call.created[0] not in self._channels:
                return call
        return None

    def _create(self, request: Request, blank: Source, flags: int, *indexes: int) -> int:
        if (hint := request.same(*indexes)) and not hint.created:
            return request.repeat(hint)
        recorded = self._recorded_like(request, *indexes)
        source = recorded.created[0] if recorded else blank
        self._add_channel(source)
        return self.add(request, Description(source, flags=os.O_RDWR | flags & os.O_NONBLOCK))

    def sys_close(self, request: Request) -> int:
        if request.inherited:
            return 0
        self.get(request.args[0])
        del self.table[as_int(request.args[0])]
        return 0

    def sys_close_range(self, request: Request) -> int:
        if (hint := request.same()) and hint.result:
            return hint.result
        first, last = (word & 0xFFFFFFFF for word in request.args[:2])
        if not request.args[2]:
            self.table = {n: each for n, each in self.table.items() if not first <= n <= last}
        return 0

    def sys_dup(self, request: Request) -> int:
        return self.add(request, self.get(request.args[0]))

    def sys_dup2(self, request: Request) -> int:
        if not 0 <= (number := as_int(request.args[1])) < _MOST_DESCRIPTORS:
            fail(errno.EBADF)
        return self._bind(request, number, self.get(request.args[0]))

    sys_dup3 = sys_dup2

    def sys_fcntl(self, request: Request) -> int:
        description, hint = self.get(request.args[0]), request.same(0, 1)
        number, command, value = map(as_int, request.args[:3])
        if command in (fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC):
            return self.add(request, description, max(value, 0))
        if command == fcntl.F_GETFL:
            return description.flags
        if command == fcntl.F_SETFL:
            description.flags = changed_flags(description.flags, value)
        elif command == fcntl.F_SETFD:
            self._closes_on_exec[number] = value & fcntl.FD_CLOEXEC
        elif hint:
            return request.repeat(hint, 2)
        elif command == fcntl.F_GETFD:
            return self._closes_on_exec.get(number, 0)
        elif command in (fcntl.F_GETLK, fcntl.F_OFD_GETLK):
            request.pack("<h", request.args[2], fcntl.F_UNLCK)
        elif command not in _LOCKS:
            fail(errno.EINVAL)
        return 0

    def sys_pipe(self, request: Request) -> int:
        is_pair = request.name == "socketpair"
        if recorded := self._recorded_like(request):
            ends = recorded.created
        else:
            mode, name = (stat.S_IFSOCK, "socket") if is_pair else (stat.S_IFIFO, "pipe")
            ends = tuple(Source(Kind.PIPE, f"{name}:[0]", mode | 0o600) for _ in range(2))
            ends[0].peer, ends[1].peer = ends[1], ends[0]
            for end in ends:
                end.keeps_messages = keeps_messages(request)
        address = request.args[3 if is_pair else 0]
        if not self._world.machine.can_write(address, 8):
            fail(errno.EFAULT)
        self._add_channel(ends[0])
        extra = 0 if request.name == "pipe" else request.args[1] & os.O_NONBLOCK
        modes = (os.O_RDWR, os.O_RDWR) if is_pair else (os.O_RDONLY, os.O_WRONLY)
        numbers = [
            self.add(request, Description(end, flags=mode | extra))
            for end, mode in zip(ends, modes, strict=True)
        ]
        request.pack("<2i", address, *numbers)
        return 0

    sys_pipe2 = sys_socketpair = sys_pipe

    def sys_eventfd2(self, request: Request) -> int:
        number = self._create(
            request, Source(Kind.COUNTER, "anon_inode:[eventfd]"), request.args[1]
        )
        if number >= 0 and isinstance(
            counter := self.channel(self.table[number].source), EventCounter
        ):
            counter.start(*request.args[:2])
        return number

    def sys_epoll_create1(self, request: Request) -> int:
        return self._create(request, Source(Kind.EPOLL, "anon_inode:[eventpoll]"), 0)

    sys_epoll_create = sys_epoll_create1

    def sys_memfd_create(self, request: Request) -> int:
        blank = Source(Kind.FILE, "/memfd: (deleted)", stat.S_IFREG | 0o777)
        if (number := self._create(request, blank, 0)) >= 0:
            self._files.file(self.table[number].source).truncate(0)
        return number

    def sys_timerfd_create(self, request: Request) -> int:
        """What these deliver comes from outside, so only the recording can supply it."""
        if not self._recorded_like(request):
            request.unsupported()
        flags = request.args[{"timerfd_create": 1, "signalfd4": 3}.get(request.name, 0)]
        return self._create(request, Source(Kind.STREAM, "anon_inode"), flags)

    sys_signalfd4 = sys_inotify_init1 = sys_timerfd_create

    def sys_socket(self, request: Request) -> int:
        blank = Source(Kind.STREAM, "socket:[0]", stat.S_IFSOCK | 0o777)
        return self._create(request, blank, request.args[1] & socket.SOCK_NONBLOCK, 0, 1)

    def sys_connect(self, request: Request) -> int:
        source = self.get(request.args[0]).source
        address = request.read(request.args[1], request.args[2] & 0xFF)
        for call in self._world.history.calls_named.get("connect", ()):
            is_same = call.source is source and call.result is not None
            if is_same and all(
                address[at - call.args[1] :].startswith(part) for at, part in call.inputs
            ):
                return request.repeat(call)
        self._world.remark("A connection that the recording does not have was refused.")
        return -errno.ECONNREFUSED

    def sys_accept(self, request: Request) -> int | None:
        description, hint = self.get(request.args[0]), request.same(0)
        listener, accepts = self.channel(description.source), description.source.accepts
        if not isinstance(listener, Outside):
            fail(errno.EINVAL)
        if hint and not hint.created:
            return request.repeat(hint)
        if listener.accepted >= len(accepts):
            if not description.flags & os.O_NONBLOCK:
                return None
            self._world.remark("The recording has no more connections, so none came.")
            fail(errno.EAGAIN)
        recorded = accepts[listener.accepted]
        listener.accepted += 1
        request.repeat(recorded, 1, 2)
        extra = request.args[3] & os.O_NONBLOCK if request.name == "accept4" else 0
        return self.add(request, Description(recorded.created[0], flags=os.O_RDWR | extra))

    sys_accept4 = sys_accept

    def sys_shutdown(self, request: Request) -> int:
        channel = self.channel(self.get(request.args[0]).source)
        if isinstance(channel, PipeEnd) and as_int(request.args[1]) != socket.SHUT_RD:
            channel.is_shut = True
        return request.repeat(hint) if (hint := request.same(0, 1)) else 0
