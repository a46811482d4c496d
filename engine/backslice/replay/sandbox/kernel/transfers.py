"""Reading and writing."""

import errno
import os
import signal
import socket
import stat
import struct

from backslice.format.events import signed
from backslice.format.layout import C
from backslice.replay.sandbox.branch_protocol import WRITE, accessible
from backslice.replay.sandbox.kernel.channels import Outside, PipeEnd
from backslice.replay.sandbox.kernel.descriptors import Description, Descriptors
from backslice.replay.sandbox.kernel.filesystem import FileSystem
from backslice.replay.sandbox.kernel.signals import FROM_USER, Pending, Signals
from backslice.replay.sandbox.kernel.world import Request, World, fail
from backslice.replay.sandbox.past.calls import Call, as_int
from backslice.replay.sandbox.past.ledger import explicit_offset, is_peek
from backslice.replay.sandbox.past.open_files import Kind

_MOST_AT_ONCE = 0x7FFFF000
_LARGEST_FILE = 1 << 62
_COPY_SIZE = 1 << 20
_MESSAGE_FLAGS = {"recvfrom": 3, "sendto": 3, "recvmsg": 2, "sendmsg": 2}
_PIPE_SIZE = 1 << 16
_OVERFULL = (
    "A pipe came to hold over 64 KB. A real one may be full by then, and make its writer wait or "
    "fail with EAGAIN."
)
_UNKNOWN_ORDER = (
    "Several threads used one end of a pipe at once, and the order in which the kernel served them "
    "is not recorded. The branch may differ from the original for that reason alone."
)


def _message_flags(request: Request) -> int:
    return request.args[_MESSAGE_FLAGS[request.name]] if request.name in _MESSAGE_FLAGS else 0


def _waits_for_all(request: Request, description: Description, end: PipeEnd, size: int) -> bool:
    flags = _message_flags(request)
    if not flags & socket.MSG_WAITALL or description.source.keeps_messages:
        return False
    may_wait = not (flags & socket.MSG_DONTWAIT or description.flags & os.O_NONBLOCK)
    return may_wait and end.unread < size and end.peer.is_open and not end.peer.is_shut


def _was_cut_off(hint: Call | None) -> bool:
    return hint is not None and (hint.result is None or hint.interrupted)


class Transfers:
    def __init__(
        self, world: World, files: FileSystem, descriptors: Descriptors, signals: Signals
    ) -> None:
        self._world = world
        self._files = files
        self._descriptors = descriptors
        self._signals = signals

    def _open_for(self, word: int, refused_mode: int) -> Description:
        description = self._descriptors.get(word)
        if description.flags & os.O_ACCMODE == refused_mode or description.flags & os.O_PATH:
            fail(errno.EBADF)
        return description

    def _hint(self, request: Request, description: Description) -> Call | None:
        hint = request.same() if request.name.endswith("msg") else request.same(2)
        if hint and hint.source is description.source and hint.result != -errno.EBADF:
            return hint
        self._world.has_strayed |= self._is_own(description) and not _was_cut_off(request.hint)
        return None

    def _is_own(self, description: Description) -> bool:
        source = description.source
        return source.kind in (Kind.PIPE, Kind.COUNTER) and not isinstance(
            self._descriptors.channel(source), Outside
        )

    def _is_all_ours(self, description: Description) -> bool:
        """Whether what is in it depends on this thread alone, and so not on timing."""
        source = description.source
        may_keep_boundaries = stat.S_ISSOCK(source.mode)
        alone = len(self._world.threads) == 1 and not may_keep_boundaries
        return alone and not isinstance(self._descriptors.channel(source), Outside)

    def sys_read(self, request: Request) -> int | None:
        description = self._open_for(request.args[0], os.O_WRONLY)
        hint, kind = self._hint(request, description), description.source.kind
        if kind is Kind.DIRECTORY:
            fail(errno.EISDIR)
        # A call that waited may have had its answer before the other threads ended.
        has_waited = hint is not None and hint.deferred
        if kind in (Kind.PIPE, Kind.COUNTER) and not has_waited and self._is_all_ours(description):
            hint = None
        if self._world.has_strayed and self._is_own(description) and not (hint and hint.created):
            if hint and description.source.is_contended:
                self._world.remark(_UNKNOWN_ORDER)
            hint = None
        if hint and (hint.result or 0) < 0 and hint.result != -errno.EFAULT:
            return hint.result
        buffers = self._writable(request.buffers())
        size = min(sum(length for _, length in buffers), _MOST_AT_ONCE)
        if kind is Kind.FILE:
            data: bytes | None = self._read_file(request, description, size, hint)
        elif not size:
            return 0
        else:
            data = self._read_channel(request, description, size, hint)
        if data is None:
            waits = not (
                description.flags & os.O_NONBLOCK or _message_flags(request) & socket.MSG_DONTWAIT
            )
            return None if waits else -errno.EAGAIN
        done = 0
        for address, length in buffers:
            request.write(address, data[done : done + length])
            done += length
        return len(data)

    sys_readv = sys_pread64 = sys_preadv = sys_preadv2 = sys_recvfrom = sys_recvmsg = sys_read

    def _writable(self, buffers: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """Cut short where the memory ends."""
        segments, usable = self._world.machine.segments(), []
        for address, size in buffers:
            usable.append((address, accessible(segments, address, size, WRITE)))
            if usable[-1][1] < size:
                return usable if any(length for _, length in usable) else fail(errno.EFAULT)
        return usable

    def _read_file(
        self, request: Request, description: Description, size: int, hint: Call | None
    ) -> bytes:
        file, given = (
            self._files.file(description.source),
            explicit_offset(request.name, request.args),
        )
        offset = description.offset if given is None else given
        if hint and hint.offset == offset and self._files.is_as_recorded(hint):
            data = hint.contents(hint.received())[:size]  # Something else may be changing the file.
        else:
            data = file.read(offset, size)
        if given is None:
            description.offset += len(data)
        return data

    def _read_channel(
        self, request: Request, description: Description, size: int, hint: Call | None
    ) -> bytes | None:
        channel, peek = (
            self._descriptors.channel(description.source),
            is_peek(request.name, request.args),
        )
        if request.name.startswith("p"):
            fail(errno.ESPIPE)
        if hint and hint.result and hint.result > 0 and isinstance(channel, PipeEnd):
            # The writer may have come further than it had then.
            data = channel.read(min(size, hint.result), peek)
            is_as_recorded = data == hint.contents(hint.received())
            if data is not None and not is_as_recorded and description.source.is_contended:
                self._world.remark(_UNKNOWN_ORDER)
        elif hint and isinstance(channel, Outside) and peek:
            data, is_as_recorded = hint.contents(hint.received())[:size], True
        elif isinstance(channel, PipeEnd) and _waits_for_all(request, description, channel, size):
            return None
        else:
            is_as_recorded = bool(hint and isinstance(channel, Outside) and channel.is_at(hint))
            data = channel.read(size, peek)
        if data is not None:
            self._describe_message(request, hint if is_as_recorded else None)
        return data

    def _describe_message(self, request: Request, recorded: Call | None) -> None:
        """Its sender, its flags and the descriptors that come with it."""
        if request.name == "recvfrom" and recorded:
            request.repeat(recorded, 1, 4, 5)
        elif request.name == "recvfrom":
            request.pack("<I", request.args[5], 0)
        elif request.name != "recvmsg":
            return
        elif recorded and recorded.buffers() == request.buffers():
            request.repeat_in_place(recorded)
            self._descriptors.receive(request, recorded)
        elif request.hint and request.hint.created:
            request.unsupported("a `recvmsg` that passes descriptors with another message")
        else:
            request.pack("<I", request.args[1] + 8, 0)
            request.pack("<QI", request.args[1] + 40, 0, 0)

    def sys_write(self, request: Request) -> int:
        description = self._open_for(request.args[0], os.O_RDONLY)
        hint = self._hint(request, description)
        if hint and hint.result == -errno.EPIPE and self._world.has_strayed:
            hint = None if self._is_own(description) else hint
        is_own_socket = request.name == "sendmsg" and description.source.peer
        if is_own_socket and not hint and any(request.unpack("<Q", request.args[1] + 40)):
            request.unsupported("a `sendmsg` that passes descriptors")
        try:
            if hint and (hint.result or 0) < 0 and hint.result != -errno.EFAULT:
                fail(-(hint.result or 0))
            data = self._gather(request)
            if hint and hint.result and hint.result > 0 and request.name in ("write", "sendto"):
                data = data[: hint.result]
            self._put(request, description, data, explicit_offset(request.name, request.args))
        except BrokenPipeError:
            if not _message_flags(request) & socket.MSG_NOSIGNAL:
                broken = Pending(signal.SIGPIPE, FROM_USER, request.thread.id)
                self._signals.send(broken, as_recorded=hint is not None)
            raise
        return len(data)

    sys_writev = sys_pwrite64 = sys_pwritev = sys_pwritev2 = sys_sendto = sys_sendmsg = sys_write

    def _gather(self, request: Request) -> bytes:
        parts = []
        for address, size in request.buffers():
            parts.append(request.read_prefix(address, min(size, _MOST_AT_ONCE), logged=8))
            if len(parts[-1]) < size:
                return b"".join(parts) or fail(errno.EFAULT)
        return b"".join(parts)

    def _put(self, request: Request, description: Description, data: bytes, at: int | None) -> None:
        world, source = self._world, description.source
        world.count_written(len(data))
        if description.stream:
            world.output.append((description.stream, data))
            for done in range(0, len(data) if world.machine.log else 0, C.MAX_EVENT_BYTES):
                note = struct.pack("<Q", description.stream) + data[done : done + C.MAX_EVENT_BYTES]
                world.machine.record(C.NOTE_OUTPUT, request.thread.id, note, C.STREAM_OUTPUT)
        if source.kind is not Kind.FILE:
            channel = self._descriptors.channel(source)
            channel.write(data)
            is_new = world.has_strayed or request.hint is None
            if is_new and isinstance(channel, PipeEnd) and channel.peer.unread > _PIPE_SIZE:
                world.remark(_OVERFULL)
            return
        offset = description.offset if at is None else at
        if not description.stream:
            file = self._files.file(source)
            offset = file.size if description.flags & os.O_APPEND else offset
            if offset + len(data) > _LARGEST_FILE:
                fail(errno.EFBIG)
            file.write(offset, data)
        if at is None:
            description.offset = offset + len(data)

    def sys_lseek(self, request: Request) -> int:
        description, hint = self._descriptors.get(request.args[0]), request.same(0, 1, 2)
        distance, whence, source = (
            signed(request.args[1]),
            as_int(request.args[2]),
            description.source,
        )
        if source.kind not in (Kind.FILE, Kind.DIRECTORY):
            return request.repeat(hint) if hint else -errno.ESPIPE
        if whence in (os.SEEK_SET, os.SEEK_CUR):
            offset = distance + description.offset * whence
        elif hint and hint.source is source and self._files.is_as_recorded(hint):
            offset = hint.result or 0
        else:
            size = self._files.file(source).size
            offset = {os.SEEK_END: size + distance, os.SEEK_DATA: distance, os.SEEK_HOLE: size}.get(
                whence, -1
            )
        if not 0 <= offset <= _LARGEST_FILE:
            fail(errno.EINVAL)
        description.offset = offset
        return offset

    def sys_sendfile(self, request: Request) -> int:
        if request.name == "sendfile":
            writer, reader, pointer, count = request.args[:4]
        else:
            reader, pointer, writer, target_pointer, count = request.args[:5]
            if target_pointer:
                fail(errno.EXDEV)  # Callers fall back on reading and writing.
        if (hint := request.same(0, 1)) and (hint.result or 0) < 0:
            return request.repeat(hint)
        origin, target = self._open_for(reader, os.O_WRONLY), self._open_for(writer, os.O_RDONLY)
        if origin.source.kind is not Kind.FILE:
            fail(errno.EINVAL)
        (offset,) = request.unpack("<Q", pointer) if pointer else (origin.offset,)
        most = hint.result if hint and hint.result else _COPY_SIZE
        data = self._files.file(origin.source).read(offset, min(count, most))
        self._put(request, target, data, None)
        request.pack("<Q", pointer, offset + len(data))
        origin.offset += 0 if pointer else len(data)
        return len(data)

    sys_copy_file_range = sys_sendfile
