"""The system calls on files. One gets its recorded answer if all that it depended on is as then."""

import errno
import os
import stat
import struct
from collections.abc import Callable
from contextlib import suppress

from backslice.format.events import signed
from backslice.format.layout import C
from backslice.linux import O_TMPFILE
from backslice.replay.sandbox.branch_protocol import WORD
from backslice.replay.sandbox.kernel.clocks import Clocks
from backslice.replay.sandbox.kernel.descriptors import Description, Descriptors
from backslice.replay.sandbox.kernel.filesystem import FileSystem
from backslice.replay.sandbox.kernel.naming import Naming
from backslice.replay.sandbox.kernel.world import Request, World
from backslice.replay.sandbox.past.calls import Arguments, Call, as_int
from backslice.replay.sandbox.past.disk import directory_entry, is_special
from backslice.replay.sandbox.past.ledger import KEEP_SIZE
from backslice.replay.sandbox.past.open_files import SECOND, Kind, Source, Status
from backslice.replay.sandbox.past.paths import EMPTY_PATH, FORMS, PathCall, path_call
from backslice.replay.sandbox.past.tree import (
    DATA,
    DOTS,
    STATUS,
    UMASK,
    Unknown,
    directory_entries,
    fail,
)

_NUMBERS = {"access": 1, "mkdir": 1, "chmod": 1, "chown": 2, "mknod": 2}
"""How many of the arguments after the path are plain numbers."""

_ONLY_ASK = ("stat", "access", "readlink", "statfs", "getxattr")
_NOW, _OMIT = (1 << 30) - 1, (1 << 30) - 2
_PUNCH_HOLE = 2
_EFFECTIVE_USER = 0x200
_STATX = struct.Struct("<2IQ3IH2x4Q" + "qI4x" * 4 + "4I112x")
_STATX_BASIC = 0x7FF
_LARGEST_FILE = 1 << 40


def _question(call: Arguments, parsed: PathCall) -> tuple[object, ...]:
    """All that the answer depends on, apart from the files."""
    operation, paths, rest, flags, target = parsed
    details: object = [as_int(each) for each in rest[: _NUMBERS.get(operation, 0)]]
    if operation == "open":
        details = flags & (os.O_CREAT | O_TMPFILE & ~os.O_DIRECTORY) and rest[0] & 0o7777, rest[1]
    elif operation == "truncate":
        details = rest[0]
    elif operation == "readlink" or call.name == "statx":
        details = as_int(rest[1])
    elif operation == "getxattr":
        details = call.string(rest[0]), rest[2]
    elif operation == "utime":
        details = _times(call, rest[0])
    return [path for _, path in paths], flags, target, details


def _times(call: Arguments, address: int) -> list[tuple[int, ...]]:
    """Seconds and nanoseconds, for the last access and the last change."""
    if not address:
        return [(0, _NOW)] * 2
    if call.name == "utime":
        return [(seconds, 0) for seconds in call.unpack("<2q", address)]
    unit, words = 1000 if call.name == "utimes" else 1, call.unpack("<4q", address)
    return [(words[at] * (words[at + 1] < _OMIT), words[at + 1] * unit) for at in (0, 2)]


def _output(request: Request) -> int:
    """Which argument points to the result."""
    form = FORMS.get(request.name)
    later = {"statx": 2, "getxattr": 1, "lgetxattr": 1}.get(request.name, 0)
    return 1 + bool(form and form.is_relative) + later


class FileCalls:
    def __init__(
        self, world: World, files: FileSystem, descriptors: Descriptors, clocks: Clocks
    ) -> None:
        self._world = world
        self._files = files
        self._descriptors = descriptors
        self._clocks = clocks
        self._naming = naming = Naming(world, files, descriptors)
        self._listings: dict[Description, list[bytes]] = {}
        self._on_paths: dict[str, Callable[[Request, PathCall], int]] = {
            name: getattr(naming, name)
            for name in ("open", "mkdir", "symlink", "link", "unlink", "rename")
        } | {
            name: getattr(self, f"_{name}")
            for name in (
                "stat",
                "access",
                "readlink",
                "chdir",
                "truncate",
                "chmod",
                "chown",
                "utime",
            )
        }

    def on_path(self, request: Request) -> int:
        call, hint = path_call(request), request.same()
        self._files.catch_up()
        try:
            if hint and self._holds(request, call, hint):
                return self._repeat(request, call, hint)
            if call.operation not in self._on_paths:
                self._naming.find(call) if call.operation in _ONLY_ASK else request.unsupported()
                raise Unknown(f"an answer to `{request.name}`, which is not in the recording")
            return self._on_paths[call.operation](request, call)
        except Unknown:
            for other in self._world.history.calls_named.get(request.name, ()):
                if call.operation in _ONLY_ASK and self._holds(request, call, other):
                    return self._repeat(request, call, other)
            raise
        finally:
            self._log_status(request)

    def _holds(self, request: Request, call: PathCall, hint: Call) -> bool:
        effects = hint.effects
        if not effects or hint.result in (-errno.EBADF, -errno.EFAULT):
            return False
        if hint.result == -errno.EMFILE and self._world.has_strayed:
            return False
        starts = (self._naming.known_start(*each) for each in call.paths)
        return (
            _question(hint, effects.call) == _question(request, call)
            and effects.starts == tuple(starts)
            and self._files.holds(hint, effects.needs)
            and not (call.operation == "stat" and self._is_resized(hint))
        )

    def _repeat(self, request: Request, call: PathCall, hint: Call) -> int:
        if (hint.result or 0) < 0:
            return hint.result or 0
        if call.operation == "open":
            self._descriptors.free_number(request)
        self._naming.repeat_changes(call, hint)
        if hint.effects and hint.effects.touches:
            self._files.latest = hint.source
        if hint.source and call.operation == "open":
            return self._naming.describe(request, hint.source, call.flags)
        if hint.source and call.operation == "chdir":
            self._files.cwd = hint.source
        return request.repeat(hint, _output(request))

    def _log_status(self, request: Request) -> None:
        """For branches of this branch, as the recorder does."""
        node, self._files.latest = self._files.latest, None
        if node and self._world.logs_facts and (status := self._files.known_status(node)):
            with suppress(Unknown):
                size = self._files.file(node).end if node.kind is Kind.FILE else status.size
                request.log_fact(C.FILE_STATUS, WORD, status._replace(size=size).pack())

    # Asking

    def _stat(self, request: Request, call: PathCall) -> int:
        return self._give_status(request, self._naming.find(call), not call.paths[0][1])

    def sys_fstat(self, request: Request) -> int:
        node = self._descriptors.get(request.args[0], may_be_path=True).source
        hint, parts = request.same(), [(node, STATUS), (node, DATA)]
        is_same = hint and hint.source is node and not hint.result
        if hint and is_same and self._files.holds(hint, parts) and not self._is_resized(hint):
            return request.repeat(hint, 1)
        return self._give_status(request, node, is_open=True)

    def _is_resized(self, hint: Call) -> bool:
        """Whether the file has another size than this recorded `stat` gave."""
        file = self._files.files.get(hint.source) if hint.source else None
        if not file or not file.dirty or hint.result:
            return False
        at = 40 if hint.name == "statx" else 48
        return file.size != int.from_bytes(hint.contents(hint.writes)[at : at + 8], "little")

    def _give_status(self, request: Request, node: Source, is_open: bool) -> int:
        files = self._files
        is_output = any(d.stream and d.source is node for d in self._descriptors.table.values())
        status = files.status(node, may_invent=is_output or (is_open and node.is_new))
        if node.kind is Kind.LINK:
            status = status._replace(size=len(os.fsencode(node.target)))
        elif node.kind is Kind.FILE and not is_output and not is_special(node.path):
            size = files.file(node).size
            blocks = status.blocks if size == status.size else (size + 4095) // 4096 * 8
            status = status._replace(size=size, blocks=blocks)
        packed = _as_statx(status) if request.name == "statx" else status.pack()
        request.write(request.args[_output(request)], packed)
        return 0

    def _access(self, request: Request, call: PathCall) -> int:
        if (access := as_int(call.rest[0])) & ~0o7:
            fail(errno.EINVAL)
        user = None if call.flags & _EFFECTIVE_USER else self._files.credentials.real_user
        node = self._naming.find(call)
        if access:
            self._files.status(node)
            self._files.require(node, access, user)
        return 0

    def _readlink(self, request: Request, call: PathCall) -> int:
        if (size := as_int(call.rest[1])) <= 0 or not (link := self._naming.find(call)).target:
            fail(errno.EINVAL)
        request.write(call.rest[0], target := os.fsencode(link.target)[:size])
        return len(target)

    # Changing

    def _chmod(self, request: Request, call: PathCall) -> int:
        return self._set_mode(self._naming.find(call), call.rest[0], None)

    def sys_fchmod(self, request: Request) -> int:
        return self._on_descriptor(request, self._set_mode, 1)

    def _chown(self, request: Request, call: PathCall) -> int:
        return self._set_owner(self._naming.find(call), call.rest[0], call.rest[1], None)

    def sys_fchown(self, request: Request) -> int:
        return self._on_descriptor(request, self._set_owner, 1, 2)

    def _on_descriptor(self, request: Request, change: Callable[..., int], *indexes: int) -> int:
        node, hint = self._descriptors.get(request.args[0]).source, request.same(*indexes)
        parts = [(node, STATUS)]
        if hint and not (hint.source is node and self._files.holds(hint, parts)):
            hint = None
        if hint and (hint.result or not self._files.known_status(node)):
            if not hint.result:
                self._files.touch(node, STATUS, hint)
            return hint.result or 0
        change(node, *(request.args[index] for index in indexes), hint)
        self._log_status(request)
        return 0

    def _set_mode(self, node: Source, mode: int, hint: Call | None) -> int:
        status = self._files.status(node)
        if not hint and not self._files.owns(node):
            fail(errno.EPERM)
        if not hint and node.kind in (Kind.COUNTER, Kind.EPOLL):
            raise Unknown("to change the mode of an eventfd or an epoll, on which kernels differ")
        return self._update(node, hint, mode=stat.S_IFMT(status.mode) | mode & 0o7777)

    def _set_owner(self, node: Source, user: int, group: int, hint: Call | None) -> int:
        status, me = self._files.status(node), self._files.credentials
        is_asked = as_int(user) != -1 or as_int(group) != -1
        user, group = (
            before if as_int(new) == -1 else new & 0xFFFFFFFF
            for new, before in ((user, status.user), (group, status.group))
        )
        may = status.user == user == me.user and group in (status.group, me.group, *me.groups)
        if is_asked and me.user and not may and not hint:
            fail(errno.EPERM)
        lost = stat.S_ISUID | (stat.S_ISGID if status.mode & stat.S_IXGRP else 0)
        mode = status.mode if node.kind is Kind.DIRECTORY else status.mode & ~lost
        return self._update(node, hint, user=user, group=group, mode=mode)

    def _utime(self, request: Request, call: PathCall) -> int:
        files, times = self._files, _times(request, call.rest[0])
        if all(fraction == _OMIT for _, fraction in times):
            return 0
        if not call.paths[0][1] and call.flags & EMPTY_PATH:
            self._descriptors.get(call.paths[0][0])
        node = self._naming.find(call)
        if any(not 0 <= part < SECOND and part not in (_NOW, _OMIT) for _, part in times):
            fail(errno.EINVAL)
        if not files.owns(node):
            is_touch = all(fraction == _NOW for _, fraction in times)
            files.require(node, os.W_OK) if is_touch else fail(errno.EPERM)
        fields = {
            field: self._clocks.date() if fraction == _NOW else seconds * SECOND + fraction
            for field, (seconds, fraction) in zip(("accessed", "modified"), times, strict=True)
            if fraction != _OMIT
        }
        return self._update(node, None, **fields)

    def _update(self, node: Source, hint: Call | None, **fields: int) -> int:
        status = self._files.status(node)._replace(changed=self._clocks.date(), **fields)
        self._files.set_status(node, status)
        self._files.touch(node, STATUS, hint)
        self._files.latest = node
        return 0

    def _truncate(self, request: Request, call: PathCall) -> int:
        size = signed(call.rest[0])
        node = self._naming.find(call) if size >= 0 else fail(errno.EINVAL)
        if node.kind is not Kind.FILE:
            fail(errno.EISDIR if node.kind is Kind.DIRECTORY else errno.EINVAL)
        self._files.require(node, os.W_OK)
        return self._resize(request, node, size, None)

    def sys_ftruncate(self, request: Request) -> int:
        size = signed(request.args[1])
        description = self._descriptors.get(request.args[0]) if size >= 0 else fail(errno.EINVAL)
        if description.source.kind is not Kind.FILE or not description.flags & os.O_ACCMODE:
            fail(errno.EINVAL)
        return self._resize(request, description.source, size, request.same(1))

    def sys_fallocate(self, request: Request) -> int:
        description, hint = self._descriptors.get(request.args[0]), request.same(1, 2, 3)
        node, mode, (offset, size) = description.source, as_int(request.args[1]), request.args[2:4]
        if signed(offset) < 0 or signed(size) <= 0:
            fail(errno.EINVAL)
        if not description.flags & os.O_ACCMODE:
            fail(errno.EBADF)
        if node.kind is not Kind.FILE:
            fail(errno.ESPIPE if stat.S_ISFIFO(node.mode) else errno.ENODEV)
        if hint and hint.source is node and hint.result and hint.result != -errno.EBADF:
            return hint.result
        file = self._files.file(node)
        if mode not in (0, KEEP_SIZE, KEEP_SIZE | _PUNCH_HOLE):
            request.unsupported(f"`fallocate` with the mode {mode:#x}")
        if mode & _PUNCH_HOLE and offset < file.size:
            file.write(request, offset, bytes(min(size, file.size - offset)))
        return self._resize(request, node, max(file.size, 0 if mode else offset + size), hint)

    def _resize(self, request: Request, node: Source, size: int, hint: Call | None) -> int:
        hint = hint if hint and hint.source is node else None
        if hint and hint.result not in (0, -errno.EINVAL, -errno.EBADF):
            return hint.result or 0
        if size > _LARGEST_FILE and not hint:
            request.unsupported("a file of over a terabyte")
        self._files.file(node).truncate(size)
        self._files.touch(node, DATA, hint if hint and not hint.result else None)
        return 0

    def sys_umask(self, request: Request) -> int:
        hint, files = request.same(), self._files
        is_recorded = hint and files.holds(hint, [(files.root, UMASK)])
        before = hint.result or 0 if hint and is_recorded else files.umask
        self._files.set_umask(request.args[0] & 0o777, request.same(0))
        return before

    # Directories

    def _chdir(self, request: Request, call: PathCall) -> int:
        return self._go_to(self._naming.find(call))

    def sys_fchdir(self, request: Request) -> int:
        return self._go_to(self._descriptors.get(request.args[0], may_be_path=True).source)

    def _go_to(self, directory: Source) -> int:
        self._files.enter(directory)
        self._files.cwd = directory
        return 0

    def sys_getcwd(self, request: Request) -> int:
        files, hint = self._files, request.same(1)
        if any(name in above.perhaps_links for above, name in files.cwd.places):
            if not hint or self._world.has_strayed:
                raise Unknown(f"the real path of {files.cwd.path}, which is not in the recording")
            return request.repeat(hint, 0)
        path = os.fsencode(files.path_of(files.cwd) or fail(errno.ENOENT)) + b"\0"
        request.write(request.args[0], path if len(path) <= request.args[1] else fail(errno.ERANGE))
        return len(path)

    def sys_getdents64(self, request: Request) -> int:
        description, hint, files = (
            self._descriptors.get(request.args[0]),
            request.same(2),
            self._files,
        )
        directory = description.source
        if directory.kind is not Kind.DIRECTORY:
            fail(errno.ENOTDIR)
        description.is_listed = True
        files.catch_up()
        if not description.offset:
            self._listings.pop(description, None)
        is_same = hint and hint.source is directory and hint.offset == description.offset
        if hint and is_same and description not in self._listings:
            parts = [(directory, DATA), (directory, STATUS), (directory, "..")]
            if files.holds(hint, parts) and hint.result != -errno.EBADF:
                description.offset += len(directory_entries(hint.data))
                return request.repeat(hint, 1)
        if not files.path_of(directory):
            fail(errno.ENOENT)
        if description not in self._listings:
            self._listings[description] = self._list(description)
        data, rest = b"", self._listings[description][description.offset :]
        for entry in rest:
            if len(data) + len(entry) > request.args[2] & 0xFFFFFFFF:
                break
            description.offset += 1
            data += entry[:8] + struct.pack("<q", description.offset) + entry[16:]
        request.write(request.args[1], data if data or not rest else fail(errno.EINVAL))
        return len(data)

    def _list(self, description: Description) -> list[bytes]:
        """What the program has already been given comes first, so that its position holds."""
        files, directory = self._files, description.source
        given: dict[str, bytes] = {}
        for call in directory.reads if description.offset else ():
            if call.entered <= self._world.progress and (call.offset or 0) <= len(given):
                given = (given if call.offset else {}) | directory_entries(call.data)
        given = dict(list(given.items())[: description.offset])
        if len(given) < description.offset:
            raise Unknown(f"to go on from a position in {directory.path} that it does not know")
        names = files.names_in(directory)
        if (
            len(names.keys() - files.past.listing_at_start(directory).keys() - set(DOTS))
            and len(names) > 3
        ):
            self._world.remark(
                f"Linux may list the new names in {directory.path} in another order."
            )
        for name, found in names.items():
            if isinstance(found, Source):
                found = directory_entry(
                    name, files.status(found, may_invent=True).inode, found.mode
                )
            given.setdefault(name, found)
        return list(given.values())


def _as_statx(status: Status) -> bytes:
    times = (status.accessed, 0, status.changed, status.modified)
    devices = (status.special_device, status.device)
    return _STATX.pack(
        *(_STATX_BASIC, status.block_size, 0, status.links, status.user, status.group),
        *(status.mode, status.inode, status.size, status.blocks, 0),
        *(part for each in times for part in divmod(each, SECOND)),
        *(part for each in devices for part in (os.major(each), os.minor(each))),
    )
