"""Follows the recorded system calls, to know at any clock what each descriptor and path meant."""

import errno
import fcntl
import mmap
import os
import posixpath
import socket
import stat
import struct
from collections.abc import Callable
from typing import NamedTuple

from backslice.model import Time
from backslice.replay.sandbox.past.calls import AT_FDCWD, Arguments, Call, as_int
from backslice.replay.sandbox.past.extents import Extent
from backslice.replay.sandbox.past.open_files import (
    FAR,
    Act,
    Fact,
    Kind,
    Opening,
    Source,
    size_after,
)
from backslice.replay.sandbox.past.paths import (
    PATH_ARGUMENT,
    STATUS_SIZE,
    absolute,
    open_flags,
    path_of,
)

READS = ("read", "readv", "pread64", "preadv", "preadv2", "recvfrom", "recvmsg")
WRITES = ("write", "writev", "pwrite64", "pwritev", "pwritev2", "sendto", "sendmsg")
_ON_DESCRIPTORS = frozenset(
    (
        *READS,
        *WRITES,
        *("lseek", "fstat", "fstatfs", "ioctl", "fcntl", "ftruncate", "getdents64", "fchdir"),
        *("connect", "bind", "listen", "accept", "accept4", "shutdown", "getsockname"),
        *("getpeername", "getsockopt", "setsockopt", "epoll_ctl", "epoll_wait", "epoll_pwait"),
        *("sendfile", "timerfd_settime", "timerfd_gettime", "inotify_add_watch", "mmap"),
    )
)
_NO_OFFSET = (1 << 64) - 1


class Binding(NamedTuple):
    clock: Time
    descriptor: int
    opening: Opening | None


class Naming(NamedTuple):
    clock: Time
    path: str
    source: Source | None


def is_peek(name: str, args: tuple[int, ...]) -> bool:
    flags = args[3] if name == "recvfrom" else args[2] if name == "recvmsg" else 0
    return bool(flags & socket.MSG_PEEK)


def explicit_offset(name: str, args: tuple[int, ...]) -> int | None:
    return args[3] if name.startswith("p") and args[3] != _NO_OFFSET else None


def keeps_messages(call: Arguments) -> bool:
    return call.name == "socketpair" and call.args[1] & 0xF != socket.SOCK_STREAM


def kind_of(mode: int) -> Kind:
    return (
        Kind.FILE if stat.S_ISREG(mode) else Kind.DIRECTORY if stat.S_ISDIR(mode) else Kind.STREAM
    )


class Ledger:
    def __init__(self, cwd: str, data: mmap.mmap) -> None:
        self.bindings: list[Binding] = []
        self.namings: list[Naming] = []
        """The program's own changes to the file system."""
        self.named_at: dict[str, list[Time]] = {}
        self.initial: dict[str, Source | None] = {}
        """What each path was before those. None: there was no such file."""
        self.perhaps_created: dict[str, Time] = {}
        self.directories = [(Time(0), cwd)]
        self.stdin: Source | None = None
        self.shared_maps: list[Call] = []
        self._data = data
        self._table: dict[int, Opening] = {}
        self._names: dict[str, Source | None] = {}
        self._first_named: dict[str, Time] = {}
        self._observers: dict[str, Callable[[Call, int], None]] = {
            **dict.fromkeys(READS, self._read),
            **dict.fromkeys(WRITES, self._write),
            **dict.fromkeys(("open", "openat", "creat"), self._open),
            **dict.fromkeys(("stat", "lstat", "fstat", "newfstatat"), self._stat),
            **dict.fromkeys(("unlink", "unlinkat", "rmdir"), self._unlink),
            **dict.fromkeys(("rename", "renameat", "renameat2", "link", "linkat"), self._rename),
            **dict.fromkeys(("mkdir", "mkdirat"), self._mkdir),
            **dict.fromkeys(("truncate", "ftruncate"), self._truncate),
            **dict.fromkeys(("chdir", "fchdir"), self._chdir),
            **dict.fromkeys(("dup", "dup2", "dup3"), self._dup),
            **dict.fromkeys(("connect", "listen", "shutdown", "epoll_ctl"), self._control),
            "symlink": self._symlink,
            "fcntl": self._fcntl,
            "lseek": self._seek,
            "getdents64": self._list,
            "mmap": self._map,
            "sendfile": self._copy,
            "copy_file_range": self._copy,
        }

    def first_use(self, path: str | None) -> Time | None:
        if path is not None:
            path = absolute(self.directories[0][1], path)
        source = self.stdin if path is None else self.initial.get(path)
        clocks = (source.first_use if source else None, self._first_named.get(path or ""))
        return min((clock for clock in clocks if clock is not None), default=None)

    def inherit(self, clock: Time, words: tuple[int, ...], path: str) -> None:
        number, _, mode, _ = words
        source = Source(kind_of(mode), path, mode)
        if source.kind is not Kind.STREAM:
            source = self.initial.setdefault(path, source) or source
            self._names[path] = source
        if number == 0:
            self.stdin = source
        self._bind_new(clock, words, source, number if number <= 2 else 0)

    def observe_unfinished(self, call: Call) -> None:
        self._find_subject(call)
        if call.source and call.name in (*READS, "accept", "accept4"):
            call.source.starved = True

    def observe(self, call: Call) -> None:
        assert call.result is not None
        self._find_subject(call)
        if call.result == -errno.ENOENT and call.path and call.path not in self._names:
            self.initial[call.path] = self._names[call.path] = None
        elif call.result == -errno.EINPROGRESS:
            self._control(call, 0)
        elif call.result < 0:
            return
        elif observer := self._observers.get(call.name):
            observer(call, call.result)
        elif call.descriptors:
            self._create(call)

    def _find_subject(self, call: Call) -> None:
        if call.name in PATH_ARGUMENT:
            call.path = path_of(call, self._directory)
        if call.path:
            self._first_named.setdefault(call.path, call.entered)
            call.source = self._names.get(call.path)
        elif call.name in _ON_DESCRIPTORS or call.name in PATH_ARGUMENT:
            opening = self._opening(call, 4 if call.name == "mmap" else 0)
            call.source, call.offset = (opening.source, opening.offset) if opening else (None, None)
        if call.source and call.source.first_use is None:
            call.source.first_use = call.entered

    def _directory(self, descriptor: int) -> str:
        opening = self._table.get(descriptor)
        return (
            opening.source.path if opening and descriptor != AT_FDCWD else self.directories[-1][1]
        )

    def _opening(self, call: Call, index: int = 0) -> Opening | None:
        return self._table.get(as_int(call.args[index]))

    def _bind(self, clock: Time, number: int, opening: Opening | None) -> None:
        self.bindings.append(Binding(clock, number, opening))
        if opening:
            self._table[number] = opening
        else:
            self._table.pop(number, None)

    def _bind_new(self, clock: Time, words: tuple[int, ...], source: Source, stream: int) -> None:
        number, flags, _, offset = words
        state = clock, 0 if offset == _NO_OFFSET else offset, flags
        self._bind(clock, number, Opening(source, stream, [state]))

    def _name(self, call: Call, path: str, source: Source | None) -> None:
        self._names[path] = source
        self.namings.append(Naming(_done(call), path, source))
        self.named_at.setdefault(path, []).append(_done(call))

    def _existing(self, path: str, mode: int) -> Source:
        """What the path has turned out to name."""
        source = self._names.get(path)
        if source is None:
            source = self._names[path] = Source(kind_of(mode), path, mode)
            self.initial.setdefault(path, source)
        return source

    def _learn(self, call: Call, source: Source, act: Act, extent: Extent) -> None:
        source.facts.append(Fact(_done(call), act, extent))
        source.size = size_after(source.size, act, extent)
        if act in (Act.WRITE, Act.TRUNCATE):
            source.changes.append(_done(call))

    def _create(self, call: Call) -> None:
        kinds = {"pipe": Kind.PIPE, "pipe2": Kind.PIPE, "socketpair": Kind.PIPE}
        kinds |= {"eventfd2": Kind.COUNTER, "epoll_create": Kind.EPOLL, "epoll_create1": Kind.EPOLL}
        call.created = tuple(
            Source(kinds.get(call.name) or kind_of(words[2]), path, words[2])
            for words, path in call.descriptors
        )
        for source, (words, _) in zip(call.created, call.descriptors, strict=True):
            self._bind_new(_done(call), words, source, 0)
        match call.created:
            case (one, other):
                one.peer, other.peer = other, one
                one.keeps_messages = other.keeps_messages = keeps_messages(call)
            case (source,) if source.kind is Kind.FILE:
                self._learn(call, source, Act.TRUNCATE, Extent(0, FAR, None))
            case (source,) if source.kind is Kind.COUNTER:
                source.controls.append(call)
        if call.source:
            call.source.accepts.append(call)

    def _open(self, call: Call, _: int) -> None:
        for words, real_path in call.descriptors:
            flags, path = open_flags(call), call.path or real_path
            if kind_of(words[2]) is Kind.STREAM:
                source = self._existing(path, words[2])
            elif flags & os.O_TMPFILE == os.O_TMPFILE:
                source, flags = Source(Kind.FILE, real_path, words[2]), os.O_TRUNC
            elif flags & os.O_CREAT and self._is_new(path, flags):
                self.initial.setdefault(path, None)
                source, flags = Source(Kind.FILE, path, words[2]), os.O_TRUNC
                self._name(call, path, source)
            else:
                if flags & os.O_CREAT and path not in self._names:
                    self.perhaps_created[path] = call.entered
                source = self._existing(real_path, words[2])
                if self._names.get(path) is None or path.startswith(("/proc/", "/dev/")):
                    self._names[path] = self.initial[path] = source
                source = self._existing(path, words[2])
            if flags & os.O_TRUNC and source.kind is Kind.FILE:
                self._learn(call, source, Act.TRUNCATE, Extent(0, FAR, None))
            call.source, call.created = source, (source,)
            self._bind_new(_done(call), words, source, 0)

    def _is_new(self, path: str, flags: int) -> bool:
        """Whether there was certainly no such file."""
        if path in self._names:
            return self._names[path] is None
        directory = self._names.get(posixpath.dirname(path))
        return bool(flags & os.O_EXCL or (directory and directory.changes))

    def _stat(self, call: Call, _: int) -> None:
        status = next((each for each in call.writes if each.size == STATUS_SIZE), None)
        if status is None:
            return
        mode, size = struct.unpack_from("<24xI20xq", self._data, status.offset)
        if stat.S_ISLNK(mode):
            return
        if source := self._existing(call.path, mode) if call.path else call.source:
            call.source, source.status = source, source.status or call.contents([status])
            if source.kind is Kind.FILE and (size or not source.path.startswith("/proc/")):
                self._learn(call, source, Act.MEASURE, Extent(size, size, None))

    def _read(self, call: Call, count: int) -> None:
        opening, source = self._opening(call), call.source
        if opening is None or source is None:
            return
        for number in call.passed_descriptors():
            call.created += (Source(Kind.STREAM, "a descriptor that was passed to it"),)
            self._bind_new(_done(call), (number, os.O_RDWR, 0, 0), call.created[-1], 0)
        wanted = sum(size for _, size in call.buffers())
        if source.kind is not Kind.FILE:
            if wanted and not is_peek(call.name, call.args):
                source.reads.append(call)
            return
        given = explicit_offset(call.name, call.args)
        call.offset = offset = opening.offset if given is None else given
        for part in call.received():
            self._learn(
                call, source, Act.READ, Extent(offset, offset + part.size, self._data, part.offset)
            )
            offset += part.size
        if count < wanted and (count or source.size is None):
            self._learn(call, source, Act.MEASURE, Extent(offset, offset, None))
        if given is None:
            opening.states.append((_done(call), offset, opening.flags))

    def _write(self, call: Call, count: int) -> None:
        if opening := self._opening(call):
            self._wrote(call, opening, explicit_offset(call.name, call.args), count)

    def _wrote(self, call: Call, opening: Opening, given: int | None, count: int) -> None:
        source = opening.source
        if source.kind is not Kind.FILE:
            source.writes.append(call)
            return
        offset = opening.offset if given is None else given
        if opening.flags & os.O_APPEND:
            offset = FAR - count if source.size is None else source.size
        self._learn(call, source, Act.WRITE, Extent(offset, offset + count, None))
        if given is None and offset + count < FAR:
            opening.states.append((_done(call), offset + count, opening.flags))

    def _copy(self, call: Call, count: int) -> None:
        reader, writer = (1, 0) if call.name == "sendfile" else (0, 2)
        if (opening := self._opening(call, reader)) and not call.args[reader + 1]:
            opening.states.append((_done(call), opening.offset + count, opening.flags))
        if opening := self._opening(call, writer):
            self._wrote(call, opening, None, count)

    def _list(self, call: Call, _: int) -> None:
        if (opening := self._opening(call)) and call.source:
            call.source.reads.append(call)
            listing = call.contents(call.received())
            opening.states.append(
                (_done(call), opening.offset + len(entries(listing)), opening.flags)
            )

    def _map(self, call: Call, address: int) -> None:
        source, offset = call.source, call.args[5]
        if source is None or source.kind is not Kind.FILE or call.args[3] & mmap.MAP_ANONYMOUS:
            return
        if call.args[3] & mmap.MAP_SHARED:
            self.shared_maps.append(call)
        if not any(struct.unpack_from("<24xQ", each)[0] for _, each in call.mappings[:1]):
            reached = offset  # The log leaves out the pages that are all zeros.
            for part in call.writes:
                start = offset + part.address - address
                self._learn(call, source, Act.MAP, Extent(reached, start, b""))
                reached = start + part.size
                self._learn(call, source, Act.MAP, Extent(start, reached, self._data, part.offset))
            self._learn(call, source, Act.MAP, Extent(reached, offset + call.args[1], b""))

    def _seek(self, call: Call, offset: int) -> None:
        if opening := self._opening(call):
            opening.states.append((_done(call), offset, opening.flags))
            if call.args[1:3] == (0, os.SEEK_END) and opening.source.kind is Kind.FILE:
                self._learn(call, opening.source, Act.MEASURE, Extent(offset, offset, None))

    def _truncate(self, call: Call, _: int) -> None:
        if source := self._existing(call.path, stat.S_IFREG) if call.path else call.source:
            self._learn(call, source, Act.TRUNCATE, Extent(call.args[1], FAR, None))

    def _unlink(self, call: Call, _: int) -> None:
        if call.path:
            is_directory = call.name == "rmdir" or (
                call.name == "unlinkat" and call.args[2] & 0x200
            )
            self._existing(call.path, stat.S_IFDIR if is_directory else stat.S_IFREG)
            self._name(call, call.path, None)

    def _rename(self, call: Call, _: int) -> None:
        target = path_of(call, self._directory, second=True)
        if call.path and target and target != call.path:
            self._name(call, target, self._existing(call.path, stat.S_IFREG))
            if call.name.startswith("rename"):
                self._name(call, call.path, None)

    def _symlink(self, call: Call, _: int) -> None:
        if path := path_of(call, self._directory, second=True):
            self.initial.setdefault(path, None)
            target = absolute(posixpath.dirname(path), call.string(call.args[0]))
            self._name(call, path, self._names.get(target))

    def _mkdir(self, call: Call, _: int) -> None:
        if call.path:
            self.initial.setdefault(call.path, None)
            call.created = (
                Source(Kind.DIRECTORY, call.path, stat.S_IFDIR | 0o755, changes=[call.entered]),
            )
            self._name(call, call.path, call.created[0])

    def _chdir(self, call: Call, _: int) -> None:
        if path := call.path or (call.source and call.source.path):
            self._existing(path, stat.S_IFDIR)
            self.directories.append((_done(call), path))

    def _dup(self, call: Call, number: int) -> None:
        self._bind(_done(call), number, self._opening(call))

    def _fcntl(self, call: Call, result: int) -> None:
        command = as_int(call.args[1])
        if command in (fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC):
            self._dup(call, result)
        elif command == fcntl.F_SETFL and (opening := self._opening(call)):
            flags = changed_flags(opening.flags, call.args[2])
            opening.states.append((_done(call), opening.offset, flags))

    def _control(self, call: Call, _: int) -> None:
        if call.source:
            call.source.controls.append(call)

    def observe_entry(self, call: Call) -> None:
        """Another thread can be given a descriptor before the call that closed it has returned."""
        if call.name not in ("close", "close_range"):
            return
        first = last = as_int(call.args[0])
        if call.name == "close_range":
            last = -1 if call.args[2] else call.args[1] & 0xFFFFFFFF
        for number in [each for each in self._table if first <= each <= last]:
            self._bind(call.entered, number, None)


def changed_flags(flags: int, wanted: int) -> int:
    settable = os.O_APPEND | os.O_NONBLOCK | os.O_ASYNC | os.O_DIRECT | os.O_NOATIME
    return flags & ~settable | wanted & settable


def entries(listing: bytes) -> list[bytes]:
    """Splits what `getdents64` returned."""
    found, offset = [], 0
    while offset + 19 < len(listing):
        size = int.from_bytes(listing[offset + 16 : offset + 18], "little") or len(listing)
        found.append(listing[offset : offset + size])
        offset += size
    return found


def _done(call: Call) -> Time:
    return call.entered if call.done is None else call.done
