"""The table of descriptors, and the system calls that create, copy and close them."""

import errno
import fcntl
import os
import socket
import stat
from dataclasses import dataclass

from backslice.format.layout import C
from backslice.linux import MFD_CLOEXEC
from backslice.replay.sandbox.branch_protocol import WORD
from backslice.replay.sandbox.kernel.channels import Channel, EventCounter, Outside
from backslice.replay.sandbox.kernel.filesystem import FileSystem
from backslice.replay.sandbox.kernel.pipes import PipeEnd, Socket, connect
from backslice.replay.sandbox.kernel.world import Request, World
from backslice.replay.sandbox.past.calls import Arguments, Call, as_int
from backslice.replay.sandbox.past.ledger import changed_flags, pair
from backslice.replay.sandbox.past.open_files import Kind, Source
from backslice.replay.sandbox.past.paths import path_call
from backslice.replay.sandbox.past.tree import fail

_EXEC_FLAG_AT = {
    **{"open": 1, "openat": 2, "dup3": 2, "pipe2": 1, "socket": 1, "socketpair": 1, "accept4": 3},
    **{"eventfd2": 1, "epoll_create1": 0, "timerfd_create": 1, "signalfd4": 3, "inotify_init1": 0},
}
_ONLY_AT_EXEC = 4
_FOR_A_PATH = (fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL)


def _closes_on_exec(call: Arguments) -> bool:
    """Of the descriptors that it makes."""
    if call.name == "fcntl":
        return as_int(call.args[1]) == fcntl.F_DUPFD_CLOEXEC
    if call.name in ("openat2", "pidfd_open"):
        return call.name == "pidfd_open" or bool(path_call(call).flags & os.O_CLOEXEC)
    if call.name == "memfd_create":
        return bool(call.args[1] & MFD_CLOEXEC)
    return call.name in _EXEC_FLAG_AT and bool(call.args[_EXEC_FLAG_AT[call.name]] & os.O_CLOEXEC)


@dataclass(eq=False)
class Description:
    source: Source
    offset: int = 0
    flags: int = 0
    stream: int = 0
    is_listed: bool = False
    """The branch has read it as a directory, so its offset counts entries."""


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
        self.files = files
        self._channels: dict[Source, Channel] = {}
        self.closed: set[Source] = set()
        """The files of which it has closed a descriptor since their locks were last looked at."""
        bindings = {
            b.descriptor: b for b in world.history.ledger.bindings if b.clock <= world.start
        }
        openings = {number: each.opening for number, each in bindings.items() if each.opening}
        self.of_opening = {
            opening: Description(opening.source, *opening.state_at(world.start), opening.stream)
            for opening in openings.values()
        }
        self.table = {number: self.of_opening[each] for number, each in openings.items()}
        self.at_start = self.table.copy()
        self._exec_flags = {n: _closes_on_exec(b.call) for n, b in bindings.items() if b.call}
        for call in world.past("fcntl"):
            number, command, value = map(as_int, call.args[:3])
            if (
                command == fcntl.F_SETFD
                and number in bindings
                and bindings[number].clock < call.entered
            ):
                self._exec_flags[number] = bool(value & fcntl.FD_CLOEXEC)

    def get(self, word: int, may_be_path: bool = False) -> Description:
        found = self.table.get(as_int(word))
        return (
            found if found and (may_be_path or not found.flags & os.O_PATH) else fail(errno.EBADF)
        )

    def channel(self, source: Source) -> Channel:
        if source not in self._channels:
            self._add_channel(source)
        channel = self._channels[source]
        if isinstance(channel, PipeEnd) and channel.peer.is_open and not self._is_open(source.peer):
            channel.peer.close()
        return channel

    def _is_open(self, source: Source | None) -> bool:
        return any(each.source is source for each in self.table.values())

    def free_number(self, request: Request, least: int = 0) -> int:
        """The lowest. Between threads that depends on timing, so the recorded one comes first."""
        hint = request.same() if len(self._world.threads) > 1 else None
        recorded = [words[0] for words, _ in hint.descriptors] if hint else []
        end = min(least + len(self.table) + 1, self.files.credentials.descriptor_limit)
        choices = (n for n in (*recorded, *range(least, end)) if n >= least and n not in self.table)
        return fail(errno.EMFILE) if (number := next(choices, None)) is None else number

    def add(self, request: Request, description: Description, least: int = 0) -> int:
        return self._bind(request, self.free_number(request, least), description)

    def receive(self, request: Request, recorded: Call) -> None:
        """What came with a recorded message. Only the recording knows what is behind it."""
        request.read(request.args[1] + 32, 16)  # So that the branch's own log says where they are.
        for number, source in zip(recorded.passed_descriptors(), recorded.created, strict=True):
            if number in self.table:
                request.unsupported("a `recvmsg` that passes a descriptor whose number is in use")
            self._world.remark("A descriptor that came over a socket gave what was recorded.")
            self.table[number] = Description(source, flags=os.O_RDWR)

    def _bind(self, request: Request, number: int, description: Description) -> int:
        self._close(number)
        self.table[number], self._exec_flags[number] = description, _closes_on_exec(request)
        source = description.source
        words = C["Descriptor"].pack(
            number=number,
            flags=description.flags & WORD,
            mode=source.mode,
            offset=description.offset if source.kind in (Kind.FILE, Kind.DIRECTORY) else WORD,
        )
        request.descriptors.append(words + os.fsencode(source.path))
        return number

    def _close(self, number: int) -> None:
        if (description := self.table.pop(number, None)) and not description.flags & os.O_PATH:
            self.closed.add(description.source)

    def _add_channel(self, source: Source) -> None:
        world, peer = self._world, source.peer
        if source.kind is Kind.COUNTER:
            self._channels[source] = EventCounter(world, source)
        elif peer and (not world.history.has_children or _is_unshared(source, peer)):
            for end, channel in zip((source, peer), connect(world, source, peer), strict=True):
                self._channels[end] = channel
                if (
                    end.closings
                    and end.closings[-1] <= world.start
                    and not any(each.source is end for each in self.at_start.values())
                ):
                    channel.is_open = False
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
        self.get(request.args[0], may_be_path=True)
        self._close(as_int(request.args[0]))
        return 0

    def sys_close_range(self, request: Request) -> int:
        if (hint := request.same()) and hint.result:
            return hint.result
        first, last = (word & 0xFFFFFFFF for word in request.args[:2])
        for number in [each for each in self.table if first <= each <= last]:
            if request.args[2] & _ONLY_AT_EXEC:
                self._exec_flags[number] = True
            else:
                self._close(number)
        return 0

    def sys_dup(self, request: Request) -> int:
        return self.add(request, self.get(request.args[0], may_be_path=True))

    def sys_dup2(self, request: Request) -> int:
        old, new, flags = map(as_int, request.args[:3])
        if request.name == "dup3" and (old == new or flags & ~os.O_CLOEXEC):
            fail(errno.EINVAL)
        description = self.get(old, may_be_path=True)
        if not 0 <= new < self.files.credentials.descriptor_limit:
            fail(errno.EBADF)
        return new if old == new else self._bind(request, new, description)

    sys_dup3 = sys_dup2

    def control(self, request: Request) -> int:
        """`fcntl`, apart from locks."""
        number, command, value = map(as_int, request.args[:3])
        description, hint = self.get(number, command in _FOR_A_PATH), request.same(0, 1)
        if command in (fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC):
            is_valid = 0 <= value < self.files.credentials.descriptor_limit
            return self.add(request, description, value) if is_valid else fail(errno.EINVAL)
        if command == fcntl.F_GETFL:
            return description.flags
        if command == fcntl.F_GETFD:
            return int(self._exec_flags.get(number, False))
        if command == fcntl.F_SETFL:
            description.flags = changed_flags(description.flags, value)
        elif command == fcntl.F_SETFD:
            self._exec_flags[number] = bool(value & fcntl.FD_CLOEXEC)
        elif hint and hint.source is description.source:
            return request.repeat(hint, 2)
        else:
            request.unsupported(f"`fcntl` with the command {command}")
        return 0

    def sys_pipe(self, request: Request) -> int:
        is_pair = request.name == "socketpair"
        if recorded := self._recorded_like(request, *[1] * is_pair):
            ends = recorded.created
        else:
            mode, name = (stat.S_IFSOCK, "socket") if is_pair else (stat.S_IFIFO, "pipe")
            ends = tuple(Source(Kind.PIPE, f"{name}:[0]", mode | 0o600) for _ in range(2))
            pair(ends[0], ends[1], request)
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
            self.files.file(self.table[number].source).truncate(0)
        return number

    def sys_timerfd_create(self, request: Request) -> int:
        """What these deliver comes from outside, so only the recording can supply it."""
        if not self._recorded_like(request) and not request.same():
            request.unsupported()
        flags = request.args[_EXEC_FLAG_AT.get(request.name, 1)]
        return self._create(request, Source(Kind.STREAM, "anon_inode"), flags)

    sys_pidfd_open = sys_signalfd4 = sys_inotify_init1 = sys_timerfd_create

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
        source, how, hint = (
            self.get(request.args[0]).source,
            as_int(request.args[1]),
            request.same(1),
        )
        if source.kind is not Kind.STREAM and not stat.S_ISSOCK(source.mode):
            fail(errno.ENOTSOCK)
        if isinstance(channel := self.channel(source), Socket):
            channel.shut(how if 0 <= how <= socket.SHUT_RDWR else fail(errno.EINVAL))
            return 0
        return request.repeat(hint) if hint and hint.source is source else 0
