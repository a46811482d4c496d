"""Follows the recorded system calls, to know at any clock what each descriptor and path meant."""

import errno
import fcntl
import mmap
import os
import socket
import stat
import struct
from collections.abc import Callable
from typing import NamedTuple

from backslice.format.events import signed
from backslice.format.layout import C
from backslice.linux import F_OFD_SETLK, F_OFD_SETLKW
from backslice.model import Time
from backslice.replay.sandbox.past.calls import AT_FDCWD, Arguments, Call, as_int
from backslice.replay.sandbox.past.disk import is_special
from backslice.replay.sandbox.past.extents import Extent
from backslice.replay.sandbox.past.open_files import (
    FAR,
    STATUS_SIZE,
    Act,
    Kind,
    Opening,
    Source,
    Status,
    kind_of,
)
from backslice.replay.sandbox.past.outside import leaves_unrecorded
from backslice.replay.sandbox.past.paths import FORMS, absolute, path_call
from backslice.replay.sandbox.past.recorded_tree import RecordedTree
from backslice.replay.sandbox.past.tree import DATA, UMASK, directory_entries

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
        *("fchmod", "fchown", "fallocate", "flock", "fsync", "fdatasync", "copy_file_range"),
    )
)
LOCKS = (fcntl.F_SETLK, fcntl.F_SETLKW, F_OFD_SETLK, F_OFD_SETLKW)
KEEP_SIZE = 1
"""A mode of `fallocate`."""

_NO_OFFSET = (1 << 64) - 1
_FACT = C["FileFact"]


class Binding(NamedTuple):
    clock: Time
    descriptor: int
    opening: Opening | None
    call: Call | None = None


class Credentials(NamedTuple):
    user: int
    group: int
    real_user: int
    umask: int
    descriptor_limit: int
    groups: tuple[int, ...]


def is_peek(name: str, args: tuple[int, ...]) -> bool:
    flags = args[3] if name == "recvfrom" else args[2] if name == "recvmsg" else 0
    return bool(flags & socket.MSG_PEEK)


def explicit_offset(name: str, args: tuple[int, ...]) -> int | None:
    is_optional = name.endswith("v2") and args[3] == _NO_OFFSET
    return args[3] if name.startswith("p") and not is_optional else None


def pair(one: Source, other: Source, call: Arguments) -> None:
    """Makes them the two ends that a `pipe` or a `socketpair` gives."""
    one.peer, other.peer, one.is_read_end = other, one, True
    one.socket_type = other.socket_type = call.args[1] & 0xF if call.name == "socketpair" else 0


class Ledger:
    def __init__(
        self, cwd: str, data: mmap.mmap, parent: RecordedTree | None, branch_point: int | None
    ) -> None:
        self.bindings: list[Binding] = []
        self.tree = RecordedTree(parent)
        self.first_cwd = cwd
        self.directories: list[tuple[Time, Source]] = []
        """The working directory, from each clock on."""
        self.credentials: list[tuple[Time, Credentials]] = []
        self.stdin: Source | None = None
        self.shared_maps: list[Call] = []
        self._data = data
        self._branch_point = branch_point
        self._table: dict[int, Opening] = {}
        self._closed: dict[int, Opening] = {}
        """By the latest call. The facts that were logged before it ran are about these."""
        self._first_named: dict[str, Time] = {}
        self._listings: dict[Source | Opening, dict[str, bytes]] = {}
        self._latest: Source | None = None
        """What the latest call named or wrote."""
        self._observers: dict[str, Callable[[Call, int], None]] = {
            **dict.fromkeys(READS, self._read),
            **dict.fromkeys(WRITES, self._write),
            **dict.fromkeys(("open", "openat", "openat2", "creat"), self._open),
            **dict.fromkeys(("ftruncate", "fallocate"), self._truncate),
            **dict.fromkeys(("fchmod", "fchown"), self._set_status),
            **dict.fromkeys(("chdir", "fchdir"), self._chdir),
            **dict.fromkeys(("dup", "dup2", "dup3"), self._dup),
            **dict.fromkeys(("connect", "listen", "shutdown", "epoll_ctl", "flock"), self._control),
            **dict.fromkeys(("sendfile", "copy_file_range", "splice"), self._copy),
            "umask": lambda _call, _old: self.tree.touch(self.tree.root, UMASK),
            "fstat": self._stat,
            "fcntl": self._fcntl,
            "lseek": self._seek,
            "getdents64": self._list,
            "mmap": self._map,
            "munmap": self._unmap,
        }

    def cwd(self) -> Source:
        if not self.directories:
            self.directories.append((Time(0), self.tree.reach(self.first_cwd, stat.S_IFDIR)))
        return self.directories[-1][1]

    def first_use(self, path: str | None) -> Time | None:
        """When the program first named the file, or used stdin."""
        if path is None:
            return self.stdin.first_use if self.stdin else None
        return self._first_named.get(absolute(self.first_cwd, path))

    def inherit(self, clock: Time, words: tuple[int, ...], path: str) -> None:
        number, _, mode, _ = words
        self.tree.clock = clock
        is_named = kind_of(mode) is not Kind.STREAM and not path.endswith(" (deleted)")
        source = self.tree.reach(path, mode) if is_named else self.tree.node(path, mode)
        if number == 0:
            self.stdin = source
        self._bind_new(clock, words, source, number if number <= 2 else 0)

    def substitute(self, path: str | None, data: bytes) -> None:
        """In this branch the file is another input than in its parent."""
        file = self.stdin
        if path is not None:
            file = self.tree.reach(absolute(self.first_cwd, path), stat.S_IFREG)
        if file and file.kind is Kind.FILE:
            file.twin = file.size = file.last_status = None
            file.facts = []
            file.learn(Time(0), Act.READ, Extent(0, len(data), data))
            file.learn(Time(0), Act.MEASURE, Extent(len(data), len(data), None))

    def observe_fact(self, clock: Time, offset: int, size: int) -> None:
        """An EVENT_FILE_FACT, whose payload is at this place in the log."""
        kind, device, inode, detail = _FACT.words(self._data[offset : offset + _FACT.size])
        offset, size, tree = offset + _FACT.size, size - _FACT.size, self.tree
        tree.clock, node = clock, tree.disk.inodes.get((device, inode))
        if kind in (C.FILE_BYTES, C.FILE_WRITTEN):
            if node := node if kind == C.FILE_BYTES else self._latest:
                node.learn(clock, Act.MAP, Extent(detail, detail + size, self._data, offset))
            return
        tail = self._data[offset : offset + size]
        if kind == C.FILE_LISTING:
            if node:
                self._add_to_listing(node, node, tail, is_first=not detail)
            return
        status, text = Status.unpack(tail), os.fsdecode(tail[STATUS_SIZE:])
        if kind == C.FILE_ROOT:
            tree.disk.started, tree.disk.host = detail, text
            tree.see_status(tree.root, status)
        elif kind == C.FILE_ENTRY and node:
            name, _, target = text.partition("/")
            tree.see_entry(node, name, status, target)
        elif kind == C.FILE_STATUS and as_int(detail) == AT_FDCWD:
            self.directories += [(Time(0), node)] if node else []
        elif kind == C.FILE_STATUS and (
            node := self._latest if as_int(detail) < 0 else self._subject(detail)
        ):
            tree.see_status(node, status)

    def observe_credentials(self, clock: Time, payload: bytes) -> None:
        layout = C["Credentials"]
        groups = tuple(memoryview(payload[layout.size :]).cast("I"))
        self.credentials.append((clock, Credentials._make((*layout.words(payload), groups))))

    def observe_unfinished(self, call: Call) -> None:
        self._find_subject(call)
        if call.source and call.name in (*READS, "accept", "accept4"):
            call.source.starved = True

    def observe(self, call: Call) -> None:
        assert call.result is not None
        self._find_subject(call)
        if call.result == -errno.EINPROGRESS:
            self._control(call, 0)
        elif call.result < 0:
            return
        elif observer := self._observers.get(call.name):
            observer(call, call.result)
        elif call.descriptors:
            self._create(call)

    def _find_subject(self, call: Call) -> None:
        self.tree.clock, self.tree.effects = _done(call), None
        if call.name in FORMS and call.result is not None:
            self.tree.follow(call, path_call(call), self._subject)
            for path in call.path, call.source and call.source.path:
                self._first_named.setdefault(path or "", call.entered)
        elif call.name in _ON_DESCRIPTORS:
            call.opening = opening = self._opening(call, 4 if call.name == "mmap" else 0)
            call.source, call.offset = (opening.source, opening.offset) if opening else (None, None)
        self._latest = call.source
        if call.source and call.source.first_use is None:
            call.source.first_use = call.entered
            self._first_named.setdefault(call.source.path, call.entered)

    def _subject(self, descriptor: int) -> Source | None:
        opening = self._table.get(descriptor) or self._closed.get(descriptor)
        return self.cwd() if descriptor == AT_FDCWD else opening.source if opening else None

    def _opening(self, call: Call, index: int = 0) -> Opening | None:
        return self._table.get(as_int(call.args[index]))

    def _bind(self, binding: Binding) -> None:
        self.bindings.append(binding)
        if before := self._table.pop(binding.descriptor, None):
            before.source.closings += [] if before.flags & os.O_PATH else [binding.clock]
        if binding.opening:
            self._table[binding.descriptor] = binding.opening

    def _bind_new(
        self, maker: Call | Time, words: tuple[int, ...], source: Source, stream: int = 0
    ) -> None:
        number, flags, _, offset = words
        call, clock = (maker, _done(maker)) if isinstance(maker, Call) else (None, maker)
        state = clock, 0 if offset == _NO_OFFSET else offset, flags
        self._bind(Binding(clock, number, Opening(source, stream, [state]), call))

    def _create(self, call: Call) -> None:
        kinds = {"pipe": Kind.PIPE, "pipe2": Kind.PIPE, "socketpair": Kind.PIPE}
        kinds |= {"eventfd2": Kind.COUNTER, "epoll_create": Kind.EPOLL, "epoll_create1": Kind.EPOLL}
        call.created = tuple(
            Source(kinds.get(call.name) or kind_of(words[2]), path, words[2])
            for words, path in call.descriptors
        )
        for source, (words, _) in zip(call.created, call.descriptors, strict=True):
            self._bind_new(call, words, source)
        match call.created:
            case (one, other):
                pair(one, other, call)
            case (source,) if source.kind is Kind.FILE:
                self.tree.change_data(source, Act.TRUNCATE, Extent(0, FAR, None))
            case (source,) if source.kind is Kind.COUNTER:
                source.controls.append(call)
        if call.source:
            call.source.accepts.append(call)

    def _open(self, call: Call, _: int) -> None:
        for words, real_path in call.descriptors:
            self._latest = call.source = call.source or self.tree.node(real_path, words[2])
            call.created = (call.source,)
            self._bind_new(call, words, call.source)

    def _stat(self, call: Call, _: int) -> None:
        if call.source and len(status := call.contents(call.writes)) == STATUS_SIZE:
            self.tree.see_status(call.source, Status.unpack(status))

    def _set_status(self, call: Call, _: int) -> None:
        if call.source:
            self.tree.change_status(call.source, call.args[1] if call.name == "fchmod" else None)

    def _read(self, call: Call, count: int) -> None:
        opening, source = self._opening(call), call.source
        if opening is None or source is None:
            return
        for number in call.passed_descriptors():
            call.created += (Source(Kind.STREAM, "a descriptor that was passed to it"),)
            self._bind_new(call, (number, os.O_RDWR, 0, 0), call.created[-1])
        wanted = sum(size for _, size in call.buffers())
        if source.kind is not Kind.FILE:
            if wanted and not is_peek(call.name, call.args):
                source.reads.append(call)
            return
        given = explicit_offset(call.name, call.args)
        call.offset = offset = opening.offset if given is None else given
        has_grown = count and source.size is not None and offset + count > source.size
        if has_grown and not is_special(source.path):
            source.outside_changes.append(_done(call))
            source.size = None
        for part in call.received():
            source.learn(
                _done(call), Act.READ, Extent(offset, offset + part.size, self._data, part.offset)
            )
            offset += part.size
        is_at_end = count or not offset or (source.facts and source.facts[-1].extent.end == offset)
        if count < wanted and is_at_end and (count or source.size is None):
            source.learn(_done(call), Act.MEASURE, Extent(offset, offset, None))
        if given is None:
            opening.states.append((_done(call), offset, opening.flags))

    def _write(self, call: Call, count: int) -> None:
        if opening := self._opening(call):
            self._wrote(call, opening, explicit_offset(call.name, call.args), count)

    def _wrote(self, call: Call, opening: Opening, given: int | None, count: int) -> None:
        source = self._latest = opening.source
        if source.kind is not Kind.FILE:
            source.writes.append(call)
            return
        if not count:
            return
        if self._branch_point is not None and call.entered > self._branch_point:
            source.twin = source.twin if self.credentials else None  # Format 1 lacks the bytes.
        offset = opening.offset if given is None else given
        if opening.flags & os.O_APPEND:
            offset = FAR - count if source.size is None else source.size
        self.tree.change_data(source, Act.WRITE, Extent(offset, offset + count, None))
        if given is None and offset + count < FAR:
            opening.states.append((_done(call), offset + count, opening.flags))

    def _copy(self, call: Call, count: int) -> None:
        reader, writer = (1, 0) if call.name == "sendfile" else (0, 2)
        origin = None if call.args[reader + 1] else self._opening(call, reader)
        end = origin.offset + count if origin else 0
        if opening := self._opening(call, writer):
            given = None
            if writer and call.args[3]:
                given = int.from_bytes(call.left_at(call.args[3], 8), "little") - count
            self._wrote(call, opening, given, count)
        if origin:
            origin.states.append((_done(call), end, origin.flags))

    def _list(self, call: Call, _: int) -> None:
        if opening := call.opening:
            self._add_to_listing(opening, opening.source, call.data, is_first=not opening.offset)
            opening.source.reads.append(call)
            count = len(directory_entries(call.data))
            opening.states.append((_done(call), opening.offset + count, opening.flags))

    def _add_to_listing(
        self, reader: Source | Opening, directory: Source, part: bytes, is_first: bool
    ) -> None:
        if is_first:
            self._listings[reader] = {}
        if reader in self._listings:
            self._listings[reader] |= directory_entries(part)
            if not part and (entries := self._listings.pop(reader)):
                self.tree.see_listing(directory, entries)

    def _map(self, call: Call, address: int) -> None:
        source, offset = call.source, call.args[5]
        if source is None or source.kind is not Kind.FILE or call.args[3] & mmap.MAP_ANONYMOUS:
            return
        if call.args[3] & mmap.MAP_SHARED:
            self.shared_maps.append(call)
        is_stored = any(struct.unpack_from("<24xQ", each)[0] for _, each in call.mappings[:1])
        if not is_stored and not leaves_unrecorded(call):
            reached = offset  # The log leaves out the pages that are all zeros.
            for part in call.writes:
                start = offset + part.address - address
                source.learn(_done(call), Act.MAP, Extent(reached, start, b""))
                reached = start + part.size
                source.learn(_done(call), Act.MAP, Extent(start, reached, self._data, part.offset))
            source.learn(_done(call), Act.MAP, Extent(reached, offset + call.args[1], b""))
        if call.args[3] & mmap.MAP_SHARED:
            self._write_through(call, call)
            if call.args[2] & mmap.PROT_WRITE:
                self.tree.touch(source, DATA)

    def _unmap(self, call: Call, _: int) -> None:
        for each in self.shared_maps:
            if -each.args[1] < (each.result or 0) - call.args[0] < call.args[1]:
                self._write_through(each, call)

    def _write_through(self, mapping: Call, call: Call) -> None:
        """What the program writes through a shared mapping is not in the log."""
        _, size, _, _, _, offset = mapping.args
        if mapping.opening and mapping.opening.flags & os.O_RDWR:
            file = mapping.opening.source
            end = offset + size if file.size is None else min(offset + size, file.size)
            self.tree.write_data(file, Act.WRITE, Extent(min(offset, end), end, None))
            if self._branch_point is not None and call.entered > self._branch_point:
                file.twin = None

    def _seek(self, call: Call, offset: int) -> None:
        if opening := self._opening(call):
            opening.states.append((_done(call), offset, opening.flags))
            if as_int(call.args[2]) == os.SEEK_END and opening.source.kind is Kind.FILE:
                size = offset - signed(call.args[1])
                opening.source.learn(_done(call), Act.MEASURE, Extent(size, size, None))

    def _truncate(self, call: Call, _: int) -> None:
        if (file := call.source) is None:
            return
        _, mode, offset, length, _, _ = call.args
        if call.name == "ftruncate":
            self.tree.change_data(file, Act.TRUNCATE, Extent(call.args[1], FAR, None))
        elif as_int(mode) & KEEP_SIZE:  # With other bits, it punches a hole.
            end = min(offset + length, FAR if file.size is None else file.size)
            start = min(offset, end) if as_int(mode) > KEEP_SIZE else end
            self.tree.change_data(file, Act.WRITE, Extent(start, end, None))
        elif as_int(mode) or file.size is None:  # It may move the rest.
            file.outside_changes.append(_done(call))
            file.size = None
            self.tree.touch(file, DATA)
        else:
            size = max(file.size, offset + length)
            self.tree.change_data(file, Act.TRUNCATE, Extent(size, FAR, None))

    def _chdir(self, call: Call, _: int) -> None:
        if call.source and call.source is not self.cwd():
            self.directories.append((_done(call), call.source))

    def _dup(self, call: Call, number: int) -> None:
        if number != as_int(call.args[0]):
            self._bind(Binding(_done(call), number, self._opening(call), call))

    def _fcntl(self, call: Call, result: int) -> None:
        command = as_int(call.args[1])
        if command in (fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC):
            self._dup(call, result)
        elif command in (*LOCKS, fcntl.F_SETPIPE_SZ):
            self._control(call, result)
        elif command == fcntl.F_SETFL and (opening := call.opening):
            flags = changed_flags(opening.flags, call.args[2])
            opening.states.append((_done(call), opening.offset, flags))

    def _control(self, call: Call, _: int) -> None:
        if call.name == "epoll_ctl":
            call.opening = self._opening(call, 2)
        if call.source:
            call.source.controls.append(call)

    def observe_entry(self, call: Call) -> None:
        """Another thread can be given a descriptor before the call that closed it has returned."""
        self.tree.effects = None
        self._closed.clear()
        if call.name not in ("close", "close_range"):
            return
        first = last = as_int(call.args[0])
        if call.name == "close_range":
            last = -1 if call.args[2] else call.args[1] & 0xFFFFFFFF
        for number in [each for each in self._table if first <= each <= last]:
            self._closed[number] = self._table[number]
            self._bind(Binding(call.entered, number, None))


def changed_flags(flags: int, wanted: int) -> int:
    settable = os.O_APPEND | os.O_NONBLOCK | os.O_ASYNC | os.O_DIRECT | os.O_NOATIME
    return flags & ~settable | wanted & settable


def _done(call: Call) -> Time:
    return call.entered if call.done is None else call.done
