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
from backslice.replay.sandbox.kernel.channels import Outside
from backslice.replay.sandbox.kernel.contents import File
from backslice.replay.sandbox.kernel.descriptors import Description, Descriptors
from backslice.replay.sandbox.kernel.filesystem import FileSystem
from backslice.replay.sandbox.kernel.pipes import PipeEnd
from backslice.replay.sandbox.kernel.signals import FROM_USER, Pending, Signals
from backslice.replay.sandbox.kernel.world import Request, World
from backslice.replay.sandbox.past.calls import Call, as_int
from backslice.replay.sandbox.past.disk import DEVICES
from backslice.replay.sandbox.past.ledger import explicit_offset, is_peek
from backslice.replay.sandbox.past.open_files import Kind
from backslice.replay.sandbox.past.tree import DATA, Unknown, fail

_MOST_AT_ONCE = 0x7FFFF000
_LARGEST_FILE = 1 << 40
_FROM_THE_ARGUMENTS = (-errno.EINVAL, -errno.EFAULT)
_DIRECTORY_POSITION = "a position in a directory, which each file system chooses for itself"
_SEEKABLE = (Kind.FILE, Kind.DIRECTORY)
_BLOCK = 4096
_COPY_SIZE = 64 << 20
_MESSAGE_FLAGS = {"recvfrom": 3, "sendto": 3, "recvmsg": 2, "sendmsg": 2}
_UNKNOWN_ORDER = (
    "Several threads used one end of a pipe at once, and the order in which the kernel served them "
    "is not recorded. The branch may differ from the original for that reason alone."
)


def _message_flags(request: Request) -> int:
    return request.args[_MESSAGE_FLAGS[request.name]] if request.name in _MESSAGE_FLAGS else 0


def _copied_within(request: Request, data: bytes, distance: int, count: int) -> bytes:
    """What is written when a file is copied into itself. `sendfile` goes on with what it added."""
    is_sendfile = request.name == "sendfile"
    if abs(distance) < len(data) and (distance or not is_sendfile):
        request.unsupported(f"a `{request.name}` that writes over what it reads")
    if not is_sendfile or distance <= 0:
        return data
    period = data.ljust(min(distance, count), b"\0")
    return (period * (count // len(period) + 1))[:count]


def _may_wait(request: Request, description: Description) -> bool:
    return not (description.flags & os.O_NONBLOCK or _message_flags(request) & socket.MSG_DONTWAIT)


def _waits_for_all(request: Request, description: Description, end: PipeEnd, size: int) -> bool:
    wants_all = _message_flags(request) & socket.MSG_WAITALL and _may_wait(request, description)
    is_stream = description.source.socket_type == socket.SOCK_STREAM
    return bool(wants_all) and is_stream and len(end.incoming) < size and end.may_get_more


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
        return (
            fail(errno.EBADF) if description.flags & os.O_ACCMODE == refused_mode else description
        )

    def _subject(self, request: Request, refused_mode: int) -> Description:
        offset = explicit_offset(request.name, request.args)
        if offset is not None and signed(offset) < 0:
            fail(errno.EINVAL)
        source = self._descriptors.get(request.args[0]).source
        if offset is not None and source.kind not in _SEEKABLE and source.path not in DEVICES:
            fail(errno.ESPIPE)
        if request.name in _MESSAGE_FLAGS and source.mode and not stat.S_ISSOCK(source.mode):
            fail(errno.ENOTSOCK)
        if source.kind is Kind.EPOLL:
            fail(errno.EINVAL)
        return self._open_for(request.args[0], refused_mode)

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
        return len(self._world.threads) == 1 and self._is_own(description)

    def sys_read(self, request: Request) -> int | None:
        description = self._subject(request, os.O_WRONLY)
        hint, kind = self._hint(request, description), description.source.kind
        if kind is Kind.DIRECTORY:
            if description.offset and (
                not hint or hint.offset != description.offset or self._world.has_strayed
            ):
                raise Unknown(_DIRECTORY_POSITION)
            return hint.result if hint and description.offset else -errno.EISDIR
        if hint and kind is Kind.FILE and hint.result in _FROM_THE_ARGUMENTS:
            hint = None
        # A call that waited may have had its answer before the other threads ended.
        has_waited = hint is not None and hint.deferred
        if not has_waited and self._is_all_ours(description) and not (hint and hint.created):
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
        elif not size and kind is not Kind.COUNTER:
            return 0
        else:
            data = self._read_channel(request, description, size, hint)
        if data is None:
            return None if _may_wait(request, description) else -errno.EAGAIN
        done = 0
        for address, length in buffers:
            request.write(address, data[done : done + length])
            done += length
        is_cut = len(data) > size and not _message_flags(request) & socket.MSG_TRUNC
        return size if is_cut else len(data)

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
        if hint and hint.offset == offset and self._files.has_recorded_contents(hint, file.source):
            data = hint.data[:size]  # Something else may be changing the file.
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
        if hint and hint.result and hint.result > 0 and isinstance(channel, PipeEnd):
            # The writer may have come further than it had then.
            data = channel.read(min(size, hint.result), peek)
            is_as_recorded = data is not None and data[:size] == hint.data
            if data is not None and not is_as_recorded and description.source.is_contended:
                self._world.remark(_UNKNOWN_ORDER)
        elif hint and isinstance(channel, Outside) and peek:
            data, is_as_recorded = hint.data[:size], True
        elif isinstance(channel, PipeEnd) and _waits_for_all(request, description, channel, size):
            return None
        else:
            is_as_recorded = bool(hint and isinstance(channel, Outside) and channel.is_at(hint))
            data = channel.read(size, peek)
        if data is not None:
            self._describe_message(request, hint if is_as_recorded else None, len(data) > size)
        return data

    def _describe_message(self, request: Request, recorded: Call | None, is_cut: bool) -> None:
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
            request.pack("<QI", request.args[1] + 40, 0, socket.MSG_TRUNC * is_cut)

    def sys_write(self, request: Request) -> int | None:
        description = self._subject(request, os.O_RDONLY)
        hint, source = self._hint(request, description), description.source
        is_own_socket = request.name == "sendmsg" and source.peer
        if is_own_socket and not hint and any(request.unpack("<Q", request.args[1] + 40)):
            request.unsupported("a `sendmsg` that passes descriptors")
        is_ours = self._is_all_ours(description) and not (hint and hint.deferred)
        if is_ours or (self._world.has_strayed and self._is_own(description)):
            hint = None
        if hint and source.kind is Kind.FILE and hint.result in _FROM_THE_ARGUMENTS:
            hint = None
        try:
            if hint and (hint.result or 0) < 0 and hint.result != -errno.EFAULT:
                fail(-(hint.result or 0))
            data = self._gather(request)
            if hint and hint.result and hint.result > 0 and request.name in ("write", "sendto"):
                data = data[: hint.result]
            taken = self._put(request, description, data[request.done :], hint)
        except BrokenPipeError:
            if (
                source.socket_type != socket.SOCK_DGRAM
                and not _message_flags(request) & socket.MSG_NOSIGNAL
            ):
                broken = Pending(signal.SIGPIPE, FROM_USER, request.thread.id)
                self._signals.send(
                    broken, as_recorded=bool(request.hint and request.hint.result == -errno.EPIPE)
                )
            return request.done or -errno.EPIPE
        request.done += taken or 0
        if _may_wait(request, description) and source.peer and request.done < len(data):
            return None
        return (
            request.done
            if taken is not None
            else None
            if _may_wait(request, description)
            else -errno.EAGAIN
        )

    sys_writev = sys_pwrite64 = sys_pwritev = sys_pwritev2 = sys_sendto = sys_sendmsg = sys_write

    def _gather(self, request: Request) -> bytes:
        parts = []
        for address, size in request.buffers():
            parts.append(request.read_prefix(address, min(size, _MOST_AT_ONCE), logged=8))
            if len(parts[-1]) < size:
                return b"".join(parts) or fail(errno.EFAULT)
        return b"".join(parts)

    def _put(
        self, request: Request, description: Description, data: bytes, hint: Call | None
    ) -> int | None:
        """How much was taken, or None if there is no room."""
        world, source = self._world, description.source
        if source.kind is Kind.FILE:
            self._write_file(request, description, data, hint)
        else:
            may_fill = not hint and not request.inherited and not _was_cut_off(request.hint)
            if (taken := self._descriptors.channel(source).write(data, may_fill)) is None:
                return None
            data = data[:taken]
        world.count_written(len(data))
        if description.stream:
            world.output.append((description.stream, data))
            for done in range(0, len(data) if world.machine.log else 0, C.MAX_EVENT_BYTES):
                note = struct.pack("<Q", description.stream) + data[done : done + C.MAX_EVENT_BYTES]
                world.machine.record(C.NOTE_OUTPUT, request.thread.id, note, C.STREAM_OUTPUT)
        return len(data)

    def _write_file(
        self, request: Request, description: Description, data: bytes, hint: Call | None
    ) -> None:
        if not data:
            return
        given = explicit_offset(request.name, request.args)
        offset = description.offset if given is None else given
        if not description.stream:
            file = self._files.file(description.source)
            offset = file.end if description.flags & os.O_APPEND else offset
            if offset + len(data) > _LARGEST_FILE:
                request.unsupported("a file of over a terabyte")
            file.write(request, offset, data)
        self._files.touch(description.source, DATA, hint if hint and hint.result else None)
        if given is None:
            description.offset = offset + len(data)

    def sys_lseek(self, request: Request) -> int:
        description, hint = self._descriptors.get(request.args[0]), request.same(1, 2)
        source, offset, whence = (
            description.source,
            signed(request.args[1]),
            as_int(request.args[2]),
        )
        if not 0 <= whence <= os.SEEK_HOLE:
            fail(errno.EINVAL)
        if source.kind not in _SEEKABLE:
            if hint and hint.source is source:
                return request.repeat(hint)
            stays = source.path in DEVICES or source.kind in (Kind.COUNTER, Kind.EPOLL)
            return 0 if stays else -errno.ESPIPE
        is_plain = source.kind is Kind.FILE or not description.offset
        if whence == os.SEEK_SET or (whence == os.SEEK_CUR and is_plain):
            offset += description.offset * whence
        elif (
            hint
            and self._files.has_recorded_contents(hint, source)
            and (
                source.kind is Kind.FILE
                or (hint.offset == description.offset and not self._world.has_strayed)
            )
        ):
            offset = hint.result or 0 if (hint.result or 0) >= 0 else fail(-(hint.result or 0))
        elif source.kind is Kind.DIRECTORY:
            raise Unknown(_DIRECTORY_POSITION)
        elif whence == os.SEEK_END:
            offset += self._files.file(source).size
        else:
            offset = self._seek_data_or_hole(request, self._files.file(source), offset)
        description.offset = offset if offset >= 0 else fail(errno.EINVAL)
        return offset

    def _seek_data_or_hole(self, request: Request, file: File, offset: int) -> int:
        if not 0 <= offset < file.size:
            fail(errno.ENXIO)
        finds_data = as_int(request.args[2]) == os.SEEK_DATA
        for block in range(offset & -_BLOCK, offset + 1 if finds_data else file.size, _BLOCK):
            if not any(file.read(block, _BLOCK)):
                raise Unknown(f"to know whether the zeros in {file.source.path} are a hole")
        return offset if finds_data else file.size

    def _refuse_directory(self, origin: Description, writer: int) -> None:
        """The last position in a directory may be so large that Linux fails on that first."""
        target = self._descriptors.table.get(as_int(writer))
        if target is None or target.flags & os.O_ACCMODE == os.O_RDONLY:
            was_listed = any(each.done_by(self._world.start) for each in origin.source.reads)
            if origin.offset and (origin.is_listed or was_listed or origin.offset > _LARGEST_FILE):
                raise Unknown(_DIRECTORY_POSITION)
        elif target.source.kind is Kind.FILE:
            fail(errno.EINVAL)

    def sys_sendfile(self, request: Request) -> int | None:
        if request.name == "sendfile":
            writer, reader, pointer, count = request.args[:4]
        else:
            reader, pointer, writer, target_pointer, count = request.args[:5]
            if target_pointer:
                request.unsupported("a `copy_file_range` to an offset")
        origin = self._open_for(reader, os.O_WRONLY)
        if origin.source.kind is Kind.DIRECTORY and request.name == "sendfile" and count:
            self._refuse_directory(origin, writer)
        target = self._open_for(writer, os.O_RDONLY)
        hint = request.same(0, 1, 2, 3)
        is_same = hint and hint.source is (target if request.name == "sendfile" else origin).source
        if (
            hint
            and is_same
            and (hint.result or 0) < 0
            and not self._world.has_strayed
            and hint.result not in (-errno.EBADF, -errno.EINVAL)
        ):
            return request.repeat(hint)
        if target.flags & os.O_APPEND and target.source.kind is Kind.FILE:
            fail(errno.EINVAL if request.name == "sendfile" else errno.EBADF)
        if request.name != "sendfile" and target.source.kind is not Kind.FILE:
            fail(errno.EINVAL)
        if origin.source.kind is not Kind.FILE or target.source.kind in (Kind.COUNTER, Kind.EPOLL):
            return (
                request.repeat(hint)
                if hint and is_same and hint.result == -errno.EINVAL
                else request.unsupported(f"a `{request.name}` that is not from a file")
            )
        (offset,) = request.unpack("<Q", pointer) if pointer else (origin.offset,)
        is_short = (
            hint and is_same and (hint.result or 0) > 0 and target.source.kind is not Kind.FILE
        )
        count = min(count, hint.result or 0 if hint and is_short else _COPY_SIZE)
        data = self._files.file(origin.source).read(offset, count)
        if origin.source is target.source and data:
            data = _copied_within(request, data, target.offset - offset, count)
        taken = self._put(request, target, data, hint if is_same else None) if data else 0
        if taken is None:
            return None if _may_wait(request, target) else -errno.EAGAIN
        request.pack("<Q", pointer, offset + taken)
        origin.offset = origin.offset if pointer else offset + taken
        return taken

    sys_copy_file_range = sys_sendfile
