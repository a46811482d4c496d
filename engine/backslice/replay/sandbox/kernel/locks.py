"""Advisory locks, between the program's own descriptors. Other processes' are as recorded."""

import errno
import fcntl
import os
from typing import NamedTuple, TypeVar

from backslice.linux import F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW
from backslice.replay.sandbox.kernel.descriptors import Description, Descriptors
from backslice.replay.sandbox.kernel.filesystem import FileSystem
from backslice.replay.sandbox.kernel.world import Request, World
from backslice.replay.sandbox.past.calls import Arguments, Call, as_int
from backslice.replay.sandbox.past.ledger import LOCKS
from backslice.replay.sandbox.past.open_files import FAR, Kind, Source
from backslice.replay.sandbox.past.tree import Unknown, fail

_Owner = TypeVar("_Owner")
_OF_A_DESCRIPTION = (F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW)
_FROM_OTHERS = (0, -errno.EAGAIN, -errno.EACCES, -errno.EDEADLK, -errno.ENOLCK)
_ONE_INODE = (Kind.COUNTER, Kind.EPOLL)
_TYPES = {fcntl.LOCK_SH: fcntl.F_RDLCK, fcntl.LOCK_EX: fcntl.F_WRLCK, fcntl.LOCK_UN: fcntl.F_UNLCK}


class _Lock(NamedTuple):
    owner: Description | None
    """None for the process."""
    type: int
    start: int
    end: int
    """A lock by `flock` has the range from -1 to 0, since it never meets one by `fcntl`."""


class Locks:
    def __init__(self, world: World, files: FileSystem, descriptors: Descriptors) -> None:
        self._world = world
        self._files = files
        self._descriptors = descriptors
        self._held: dict[Source, list[_Lock]] = {}

    def sys_flock(self, request: Request) -> int | None:
        operation = as_int(request.args[1])
        if operation & ~fcntl.LOCK_NB not in _TYPES:
            fail(errno.EINVAL)
        description = self._descriptors.get(request.args[0])
        lock, held = self._asked(request, description, 0), self._locks_on(description.source)
        if lock not in held:  # To change a lock's type gives it up first.
            _set(held, lock._replace(type=fcntl.F_UNLCK))
        return self._take(request, description.source, lock, not operation & fcntl.LOCK_NB)

    def sys_fcntl(self, request: Request) -> int | None:
        command = as_int(request.args[1])
        if command not in (fcntl.F_GETLK, fcntl.F_SETLK, fcntl.F_SETLKW, *_OF_A_DESCRIPTION):
            return self._descriptors.control(request)
        description, address = self._descriptors.get(request.args[0]), request.args[2]
        source, lock = description.source, self._asked(request, description, description.offset)
        if command not in (fcntl.F_GETLK, F_OFD_GETLK):
            refused = {fcntl.F_RDLCK: os.O_WRONLY, fcntl.F_WRLCK: os.O_RDONLY}.get(lock.type)
            if description.flags & os.O_ACCMODE == refused:
                fail(errno.EBADF)
            return self._take(request, source, lock, command in (fcntl.F_SETLKW, F_OFD_SETLKW))
        if lock.type == fcntl.F_UNLCK:
            if lock.owner:
                request.unsupported("a question about its own locks")
            fail(errno.EINVAL)
        hint = self._outside_answer(request, source)
        if hint and hint.left_at(hint.args[2], 1)[0] != fcntl.F_UNLCK:
            return request.repeat(hint, 2)
        match self._conflicts(source, lock):
            case []:
                request.pack("<h", address, fcntl.F_UNLCK)
            case [other, *more] if all(each.owner is other.owner for each in more):
                size = 0 if other.end == FAR else other.end - other.start
                request.pack("<2h", address, other.type, os.SEEK_SET)
                pid = -1 if other.owner else self._world.pid
                request.pack("<2qi", address + 8, other.start, size, pid)
            case _:
                request.unsupported("a question that several owners' locks could answer")
        return 0

    def _take(self, request: Request, source: Source, lock: _Lock, waits: bool) -> int | None:
        if (hint := self._outside_answer(request, source)) and hint.result:
            return hint.result
        if self._conflicts(source, lock):
            return None if waits else -errno.EAGAIN
        _set(self._locks_on(source), lock)
        return 0

    def _outside_answer(self, request: Request, source: Source) -> Call | None:
        """The hint, if none of the program's own locks can have been in its way."""
        hint = request.same(1)
        if not hint or hint.source is not source or hint.result not in _FROM_OTHERS:
            return None
        owners = {_owner(call, call.opening) for call in (*source.controls, hint)}
        own = {each.owner for each in self._locks_on(source)}
        mine = _owner(request, self._descriptors.get(request.args[0]))
        return hint if len(owners) == 1 and own <= {mine} else None

    def _require_apart(self, source: Source, lock: _Lock) -> None:
        """Linux gives all eventfds and epolls one inode, and so one set of locks."""
        opened = {each.source for each in self._descriptors.table.values()}
        others = {each for each in opened | self._descriptors.closed if each.kind in _ONE_INODE}
        for other in others - {source}:
            has_released = other in self._descriptors.closed and self._locks_on(source)
            if has_released or any(_meet(each, lock) for each in self._locks_on(other)):
                raise Unknown("the locks that eventfds and epolls have in common")

    def _conflicts(self, source: Source, lock: _Lock) -> list[_Lock]:
        if source.kind in _ONE_INODE:
            self._require_apart(source, lock)
        return [
            each
            for each in self._locks_on(source)
            if each.owner is not lock.owner
            and _meet(each, lock)
            and lock.type != fcntl.F_UNLCK
            and fcntl.F_WRLCK in (each.type, lock.type)
        ]

    def _locks_on(self, source: Source) -> list[_Lock]:
        """A description's locks go with it. The process's go when it closes any descriptor."""
        if source not in self._held:
            self._held[source] = self._recall(source)
        owners = {
            *self._descriptors.table.values(),
            *(() if source in self._descriptors.closed else [None]),
        }
        self._descriptors.closed.discard(source)
        self._held[source][:] = [each for each in self._held[source] if each.owner in owners]
        return self._held[source]

    def _recall(self, source: Source) -> list[_Lock]:
        start, held = self._world.start, list[_Lock]()
        last_closed = max((clock for clock in source.closings if clock <= start), default=0)
        for call in source.controls:
            is_lock = call.name == "flock" or (
                call.name == "fcntl" and as_int(call.args[1]) in LOCKS
            )
            if not is_lock or not call.done_by(start) or not call.opening:
                continue
            description = self._descriptors.of_opening.get(call.opening)
            if description if _owner(call, call.opening) else call.entered > last_closed:
                _set(held, self._asked(call, description or Description(source), call.offset or 0))
        return held

    def _asked(self, call: Arguments, description: Description, offset: int) -> _Lock:
        if call.name == "flock":
            return _Lock(description, _TYPES[as_int(call.args[1]) & ~fcntl.LOCK_NB], -1, 0)
        kind, whence = call.unpack("<2h", call.args[2])
        start, size = call.unpack("<2q", call.args[2] + 8)
        source = description.source
        if whence == os.SEEK_CUR and offset and source.kind is Kind.DIRECTORY:
            raise Unknown("a position in a directory")
        if whence == os.SEEK_END and source.kind is not Kind.FILE:
            start += self._files.status(source).size
        elif whence == os.SEEK_END and isinstance(call, Call):
            start += source.version_at(call.entered)[1] or 0
        elif whence == os.SEEK_END:
            start += self._files.file(source).size
        start += offset if whence == os.SEEK_CUR else 0
        start, end = sorted((start, start + size if size else FAR))
        if start < 0 or kind not in _TYPES.values() or not 0 <= whence <= os.SEEK_END:
            fail(errno.EINVAL)
        return _Lock(_owner(call, description), kind, start, end)


def _meet(one: _Lock, other: _Lock) -> bool:
    return max(one.start, other.start) < min(one.end, other.end)


def _owner(call: Arguments, description: _Owner) -> _Owner | None:
    return (
        description if call.name == "flock" or as_int(call.args[1]) in _OF_A_DESCRIPTION else None
    )


def _set(held: list[_Lock], lock: _Lock) -> None:
    """It replaces the owner's locks in its range, and joins those of its type that touch it."""
    kept = []
    for each in held:
        if each.owner is not lock.owner or (each.start < 0) != (lock.start < 0):
            kept.append(each)
        elif each.type == lock.type and each.start <= lock.end and lock.start <= each.end:
            lock = lock._replace(start=min(each.start, lock.start), end=max(each.end, lock.end))
        else:
            before = each._replace(end=min(each.end, lock.start))
            kept += before, each._replace(start=max(each.start, lock.end))
    kept += [lock] if lock.type != fcntl.F_UNLCK else []
    held[:] = sorted((each for each in kept if each.start < each.end), key=lambda each: each.start)
