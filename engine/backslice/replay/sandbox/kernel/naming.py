"""The system calls on paths and directories. All that they change is the overlay."""

import errno
import os
import posixpath
import re
import stat
import struct
from contextlib import suppress
from pathlib import Path

from backslice.format.events import signed
from backslice.replay.sandbox.kernel.descriptors import Description, Descriptors
from backslice.replay.sandbox.kernel.filesystem import FileSystem, real_status
from backslice.replay.sandbox.kernel.world import Request, World, fail
from backslice.replay.sandbox.past.calls import Call, as_int
from backslice.replay.sandbox.past.ledger import entries
from backslice.replay.sandbox.past.open_files import Kind, Source
from backslice.replay.sandbox.past.paths import absolute, after_path, open_flags, path_of

_OWN_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/(\d+)")
_STANDARD = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
_ONLY_AT_OPENING = os.O_CREAT | os.O_EXCL | os.O_TRUNC | os.O_NOCTTY | os.O_CLOEXEC
_LARGE_FILE = 0o100000
_REMOVE_DIRECTORY, _NO_REPLACE = 0x200, 1
_NAME_OFFSET = 19
_DOTS = (".", "..")


def _entry(name: str, is_directory: bool) -> bytes:
    text = os.fsencode(name) + b"\0"
    size = (_NAME_OFFSET + len(text) + 7) & -8
    return (struct.pack("<QqHB", 1, 0, size, 4 if is_directory else 8) + text).ljust(size, b"\0")


def _entry_name(entry: bytes) -> str:
    return os.fsdecode(entry[_NAME_OFFSET:].partition(b"\0")[0])


class Naming:
    def __init__(self, world: World, files: FileSystem, descriptors: Descriptors) -> None:
        self._world = world
        self._files = files
        self._descriptors = descriptors
        self._listings: dict[Description, list[bytes]] = {}

    def _path(self, request: Request, second: bool = False) -> str:
        return path_of(request, self._descriptors.directory, second) or fail(errno.ENOENT)

    def _hint(self, request: Request, path: str) -> Call | None:
        """The recorded call, if nothing that the branch has done can have changed its answer."""
        self._files.doubt(path)
        hint = request.same()
        if hint and hint.path == path and self._files.is_as_recorded(hint):
            return hint
        return None

    def _repeat_failure(self, request: Request, path: str) -> None:
        if (hint := self._hint(request, path)) and (hint.result or 0) < 0:
            fail(-(hint.result or 0))

    def _require_parent(self, request: Request, path: str) -> None:
        hint = request.same()
        succeeded = hint and hint.path == path and (hint.result or 0) >= 0
        if (
            not succeeded
            and self._files.require(posixpath.dirname(path)).kind is not Kind.DIRECTORY
        ):
            fail(errno.ENOTDIR)

    def sys_open(self, request: Request) -> int:
        files, path, flags = self._files, self._path(request), open_flags(request)
        files.doubt(path, creates=bool(flags & os.O_CREAT))
        hint = request.same()
        hint = hint if hint and hint.path == path and open_flags(hint) == flags else None
        if hint:
            self._repeat_failure(request, path)
        recorded = hint.created[0] if hint and hint.created else None
        own = _OWN_DESCRIPTOR.fullmatch(path)
        if not recorded and (own or path in _STANDARD):
            number = int(own[1]) if own else _STANDARD[path]
            return self._descriptors.add(request, self._descriptors.get(number))

        is_unnamed = flags & os.O_TMPFILE == os.O_TMPFILE
        source = None if is_unnamed else files.find(path)
        if source and flags & os.O_CREAT and flags & os.O_EXCL:
            fail(errno.EEXIST)
        if source is None and (is_unnamed or flags & os.O_CREAT):
            source, flags = self._create(request, path, recorded), flags | os.O_TRUNC
            if not is_unnamed:
                files.name(path, source)
        source = source or fail(errno.ENOENT)
        if source.kind is Kind.DIRECTORY and flags & os.O_ACCMODE:
            fail(errno.EISDIR)
        if source.kind is not Kind.DIRECTORY and flags & os.O_DIRECTORY and not is_unnamed:
            fail(errno.ENOTDIR)
        if source.kind is Kind.FILE and flags & os.O_TRUNC:
            files.file(source).truncate(0)
        kept = flags & ~_ONLY_AT_OPENING | _LARGE_FILE
        return self._descriptors.add(request, Description(source, flags=kept))

    sys_openat = sys_creat = sys_open

    def _create(self, request: Request, path: str, recorded: Source | None) -> Source:
        if recorded is None:
            self._require_parent(request, path)
        mode = after_path(request)[request.name != "creat"] & 0o755
        return recorded or Source(Kind.FILE, path, stat.S_IFREG | mode)

    def sys_stat(self, request: Request) -> int:
        files = self._files
        path = None if request.name == "fstat" else path_of(request, self._descriptors.directory)
        output = 2 if request.name == "newfstatat" else 1
        if path and (hint := self._hint(request, path)):
            return request.repeat(hint, output)
        source = files.consult(path) if path else self._descriptors.get(request.args[0]).source
        hint = request.same()
        status = bytearray(files.status(source))
        if hint and hint.source is source and hint.result == 0:
            if files.is_as_recorded(hint):
                return request.repeat(hint, output)
            recorded = hint.contents(hint.writes)
            status = bytearray(recorded[:48]) + status[48:56] + recorded[56:]
        request.write(request.args[output], bytes(status))
        return 0

    sys_lstat = sys_fstat = sys_newfstatat = sys_stat

    def sys_access(self, request: Request) -> int:
        """Also for the calls that change a file's owner, mode or times, which are not kept."""
        path = path_of(request, self._descriptors.directory)
        if path and (hint := self._hint(request, path)):
            return request.repeat(hint)
        if path or request.name != "utimensat":
            self._files.consult(path)
        return 0

    sys_faccessat = sys_faccessat2 = sys_chmod = sys_fchmodat = sys_chown = sys_access
    sys_lchown = sys_fchownat = sys_utime = sys_utimes = sys_utimensat = sys_access

    def sys_readlink(self, request: Request) -> int:
        path, (address, size, *_) = self._path(request), after_path(request)
        for call in self._world.history.calls_named.get(request.name, ()):
            if call.path == path and call.result is not None and path not in self._files.renamed:
                target = call.contents(call.writes) if call.result >= 0 else fail(-call.result)
                break
        else:
            target = os.fsencode(self._files.links.get(path) or self._real_link(path))
        request.write(address, target := target[: max(as_int(size), 0)])
        return len(target)

    sys_readlinkat = sys_readlink

    def _real_link(self, path: str) -> Path:
        self._files.require(path)
        if path in self._files.renamed or not real_status(path):
            fail(errno.EINVAL)
        return Path(path).readlink()

    def sys_unlink(self, request: Request) -> int:
        path = self._path(request)
        self._repeat_failure(request, path)
        wants_directory = request.name == "rmdir" or (
            request.name == "unlinkat" and bool(request.args[2] & _REMOVE_DIRECTORY)
        )
        if (self._files.require(path).kind is Kind.DIRECTORY) != wants_directory:
            fail(errno.ENOTDIR if wants_directory else errno.EISDIR)
        is_new = not request.same() or self._world.has_strayed
        if wants_directory and is_new and len(self._list(self._files.require(path))) > len(_DOTS):
            fail(errno.ENOTEMPTY)
        self._files.name(path, None)
        return 0

    sys_unlinkat = sys_rmdir = sys_unlink

    def sys_rename(self, request: Request) -> int:
        files, old, new = self._files, self._path(request), self._path(request, second=True)
        self._repeat_failure(request, old)
        source, moves = files.require(old), request.name.startswith("rename")
        flags = request.args[4] if request.name == "renameat2" else 0
        if flags & ~_NO_REPLACE:
            fail(errno.EINVAL)
        if (flags or not moves) and files.find(new):
            fail(errno.EEXIST)
        if source.kind is Kind.DIRECTORY:
            self._world.remark(f"The directory {old} was renamed without what is in it.")
        if moves:
            files.name(old, None)
        files.name(new, source)
        return 0

    sys_renameat = sys_renameat2 = sys_link = sys_linkat = sys_rename

    def sys_symlink(self, request: Request) -> int:
        """The link is another name for what it points to now."""
        path, target = self._path(request, second=True), request.string(request.args[0])
        if self._files.find(path):
            fail(errno.EEXIST)
        self._files.name(path, self._files.find(absolute(posixpath.dirname(path), target)))
        self._files.links[path] = target
        return 0

    def sys_mkdir(self, request: Request) -> int:
        path = self._path(request)
        self._repeat_failure(request, path)
        if self._files.find(path):
            fail(errno.EEXIST)
        self._require_parent(request, path)
        hint = request.same()
        made = Source(Kind.DIRECTORY, path, stat.S_IFDIR | 0o755, changes=[self._world.start])
        self._files.name(
            path, hint.created[0] if hint and hint.path == path and hint.created else made
        )
        return 0

    sys_mkdirat = sys_mkdir

    def _subject(self, request: Request) -> Source:
        if request.name.startswith("f"):
            return self._descriptors.get(request.args[0]).source
        return self._files.require(self._path(request))

    def sys_truncate(self, request: Request) -> int:
        source, size = self._subject(request), signed(request.args[1])
        if source.kind is not Kind.FILE or size < 0:
            fail(errno.EINVAL)
        self._files.file(source).truncate(size)
        return 0

    sys_ftruncate = sys_truncate

    def sys_fallocate(self, request: Request) -> int:
        file, (_, mode, offset, size, _, _) = self._files.file(self._subject(request)), request.args
        if as_int(mode):
            fail(errno.EOPNOTSUPP)
        file.truncate(max(file.size, offset + size))
        return 0

    def sys_chdir(self, request: Request) -> int:
        source = self._subject(request)
        if source.kind is not Kind.DIRECTORY:
            fail(errno.ENOTDIR)
        self._files.cwd = source.path
        return 0

    sys_fchdir = sys_chdir

    def sys_getcwd(self, request: Request) -> int:
        path = os.fsencode(self._files.cwd) + b"\0"
        if len(path) > request.args[1]:
            fail(errno.ERANGE)
        request.write(request.args[0], path)
        return len(path)

    def sys_getdents64(self, request: Request) -> int:
        description, hint = self._descriptors.get(request.args[0]), request.same(2)
        source = description.source
        if source.kind is not Kind.DIRECTORY:
            fail(errno.ENOTDIR)
        changed = (*self._files.renamed, *self._world.history.ledger.named_at)
        untouched = not any(posixpath.dirname(path) == source.path for path in changed)
        if hint and hint.source is source and hint.offset == description.offset and untouched:
            description.offset += len(entries(hint.contents(hint.received())))
            return request.repeat(hint, 1)
        if description not in self._listings or not description.offset:
            self._listings[description] = self._list(source)
        data = b""
        for entry in self._listings[description][description.offset :]:
            if len(data) + len(entry) > request.args[2] & 0xFFFFFFFF:
                break
            data += entry
            description.offset += 1
        request.write(request.args[1], data)
        return len(data)

    def _list(self, directory: Source) -> list[bytes]:
        recorded = (
            each for call in directory.reads for each in entries(call.contents(call.received()))
        )
        found = {_entry_name(each): each for each in recorded}
        if all(call.result for call in directory.reads):  # The original never came to its end.
            found |= {name: _entry(name, True) for name in _DOTS if name not in found}
            if not directory.changes and real_status(directory.path):
                self._world.remark(f"The branch listed the real directory {directory.path}.")
                with suppress(OSError), os.scandir(directory.path) as real:
                    for each in real:
                        found.setdefault(each.name, _entry(each.name, each.is_dir()))
        for name, source in self._files.changes_in(directory.path).items():
            found.setdefault(
                name, _entry(name, source is not None and source.kind is Kind.DIRECTORY)
            )
        initial = self._world.history.ledger.initial
        paths = {name: posixpath.join(directory.path, name) for name in found}
        changed = self._files.changes_in(directory.path)
        return [
            entry
            for name, entry in found.items()
            if changed.get(name, initial.get(paths[name], directory)) is not None
        ]
