"""The system calls that open, make, move and remove names. Errors come in Linux's order."""

import errno
import os
import posixpath
import re
import stat
from collections.abc import Callable

from backslice.linux import O_TMPFILE
from backslice.replay.sandbox.kernel.descriptors import Description, Descriptors
from backslice.replay.sandbox.kernel.filesystem import FileSystem
from backslice.replay.sandbox.kernel.world import Request, World
from backslice.replay.sandbox.past.calls import AT_FDCWD, Call
from backslice.replay.sandbox.past.disk import DEVICES
from backslice.replay.sandbox.past.open_files import Kind, Source
from backslice.replay.sandbox.past.paths import (
    EMPTY_PATH,
    EXCHANGE,
    FOLLOW,
    NO_REPLACE,
    REMOVE_DIRECTORY,
    PathCall,
    absolute,
)
from backslice.replay.sandbox.past.tree import DATA, DOTS, STATUS, Place, Unknown, Walk, fail

_OWN_DESCRIPTOR = re.compile(r"/(?:dev|proc/self|proc/thread-self)/fd/(\d+)")
_STANDARD = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
_ONLY_AT_OPENING = os.O_CREAT | os.O_EXCL | os.O_TRUNC | os.O_NOCTTY | os.O_CLOEXEC
_LARGE_FILE = 0o100000
_UNNAMED = O_TMPFILE & ~os.O_DIRECTORY
_ACCESS = (os.R_OK, os.W_OK, os.R_OK | os.W_OK, os.R_OK | os.W_OK)


class Naming:
    def __init__(self, world: World, files: FileSystem, descriptors: Descriptors) -> None:
        self._world = world
        self._files = files
        self._descriptors = descriptors

    def known_start(self, descriptor: int, path: str) -> Source | None:
        if path.startswith("/"):
            return self._files.root
        description = self._descriptors.table.get(descriptor)
        return (
            self._files.cwd
            if descriptor == AT_FDCWD
            else description.source
            if description
            else None
        )

    def _start(self, descriptor: int, path: str) -> Source:
        return self.known_start(descriptor, path) or fail(errno.EBADF)

    def find(self, call: PathCall) -> Source:
        """The file that the call's first path leads to."""
        (descriptor, path), files = call.paths[0], self._files
        if not path and call.operation != "open" and call.flags & EMPTY_PATH:
            return self._start(descriptor, path)
        if call.follows and (own := self._own_descriptor(path)):
            return own.source
        start, walk = self._start(descriptor, path or fail(errno.ENOENT)), Walk(files)
        try:
            return walk.find(start, path, call.follows)
        except Unknown:
            self._fail_if_missing(absolute(start.path, path))
            walk.passed.clear()
            raise
        finally:
            if not call.follows and walk.passed and walk.passed[-1][1] == posixpath.basename(path):
                self._require_no_link(Place(*walk.passed[-1]))

    def repeat_changes(self, call: PathCall, hint: Call) -> None:
        """Does to the files what a recorded call did."""
        assert hint.effects
        files, touches = self._files, hint.effects.touches
        for node, name in touches:
            files.touch(node, name, hint)
            if name == DATA and node.kind is Kind.FILE:
                files.file(node).truncate(call.rest[0] if call.operation == "truncate" else 0)
        changes_only_names = call.operation in ("link", "rename", "unlink")
        for change in hint.effects.changes:
            if change.name != STATUS or (change[:2] in touches and not changes_only_names):
                files.apply(change)
        for node, _ in touches if call.operation == "utime" else ():
            if status := files.known_status(node):  # These times outdate any earlier write's.
                files.set_status(node, status)

    def describe(self, request: Request, source: Source, flags: int) -> int:
        kept = flags & ~_ONLY_AT_OPENING | (0 if flags & os.O_PATH else _LARGE_FILE)
        return self._descriptors.add(request, Description(source, flags=kept))

    def open(self, request: Request, call: PathCall) -> int:
        files, flags, (_, path) = self._files, call.flags, call.paths[0]
        if call.rest[1]:
            request.unsupported("an `openat2` that restricts its path")
        if flags & _UNNAMED and (flags & os.O_CREAT or not flags & os.O_ACCMODE):
            fail(errno.EINVAL)
        if flags & os.O_CREAT and flags & os.O_DIRECTORY:
            fail(errno.EINVAL)
        self._descriptors.free_number(request if path else fail(errno.ENOENT))
        own = self._own_descriptor(path)
        if own and (own.stream or own.source.kind is not Kind.FILE):
            return self._descriptors.add(request, own)
        mode = stat.S_IFREG | call.rest[0] & 0o7777
        if flags & os.O_CREAT and not own:
            place, node = self._place_to_open(call)
            if node is None:
                self._require_room(place)
                files.link(place, node := files.create(place, mode))
                return self.describe(request, node, flags)
        else:
            node = self.find(call)
        if flags & os.O_DIRECTORY and node.kind is not Kind.DIRECTORY:
            fail(errno.ENOTDIR)
        if flags & _UNNAMED:
            files.require(node, os.W_OK | os.X_OK)
            if not files.path_of(node):
                request.unsupported("a temporary file in a directory that has been removed")
            return self.describe(request, files.create(Place(node, "#unnamed"), mode), flags)
        if not flags & os.O_PATH:
            self._prepare(node, flags)
        return self.describe(request, node, flags)

    def _place_to_open(self, call: PathCall) -> tuple[Place, Source | None]:
        walk = Walk(self._files)
        place = self._place(call, walk=walk)
        while True:
            if place.is_plain and place.has_slash:
                fail(errno.EISDIR)
            node = self._lookup_to_create(place, replaces=bool(call.flags & os.O_TRUNC))
            if not (node and node.kind is Kind.LINK and call.follows):
                break
            place = walk.step(place, node)
        if node and call.flags & os.O_EXCL:
            fail(errno.EEXIST)
        return place, fail(errno.EISDIR) if node and node.kind is Kind.DIRECTORY else node

    def _prepare(self, node: Source, flags: int) -> None:
        access = _ACCESS[flags & os.O_ACCMODE] | (os.W_OK if flags & os.O_TRUNC else 0)
        if node.kind is Kind.LINK:
            fail(errno.ELOOP)
        if node.kind is Kind.DIRECTORY and access & os.W_OK:
            fail(errno.EISDIR)
        self._files.require(node, access)
        if node.kind is Kind.STREAM and not (node.reads or node.writes or node.path in DEVICES):
            raise Unknown(f"{node.path}, a device or pipe that the recorded run did not use")
        if node.kind is Kind.FILE and flags & os.O_TRUNC:
            self._files.file(node).truncate(0)
            self._files.touch(node, DATA)

    def mkdir(self, request: Request, call: PathCall) -> int:
        self._make(
            call, lambda place: self._files.create(place, stat.S_IFDIR | call.rest[0] & 0o1777)
        )
        return 0

    def symlink(self, request: Request, call: PathCall) -> int:
        def make(place: Place) -> Source:
            link = self._files.create(place, stat.S_IFLNK | 0o777)
            link.target = call.target
            return link

        self._make(call if call.target else fail(errno.ENOENT), make)
        return 0

    def link(self, request: Request, call: PathCall) -> int:
        if call.flags & ~(FOLLOW | EMPTY_PATH):
            fail(errno.EINVAL)
        files, node = self._files, self.find(call)

        def check(place: Place) -> Source:
            self._require_same_device(node, place.directory)
            if node.kind is Kind.DIRECTORY:
                fail(errno.EPERM)
            is_gone = not files.status(node, may_invent=True).links and "#" not in node.path
            return fail(errno.ENOENT) if is_gone else node

        if not files.owns(node):
            request.unsupported("a hard link to another user's file")
        self._make(call, check)
        return 0

    def _make(self, call: PathCall, make: Callable[[Place], Source]) -> None:
        place = self._place(call, -1)
        if not place.is_plain or self._lookup_to_create(place):
            fail(errno.EEXIST)
        if place.has_slash and call.operation != "mkdir":
            fail(errno.ENOENT)
        self._require_room(place)
        self._files.link(place, make(place))

    def unlink(self, request: Request, call: PathCall) -> int:
        if call.flags & ~REMOVE_DIRECTORY:
            fail(errno.EINVAL)
        place, is_rmdir = self._place(call), bool(call.flags)
        if not place.is_plain:
            errors = {".": errno.EINVAL, "..": errno.ENOTEMPTY, "": errno.EBUSY}
            fail(errors[place.name] if is_rmdir else errno.EISDIR)
        node = self._existing(place)
        if place.has_slash and not is_rmdir:
            fail(errno.EISDIR if node.kind is Kind.DIRECTORY else errno.ENOTDIR)
        self._require_removable(place, node, is_rmdir)
        self._require_empty(node)
        self._files.link(place, None)
        return 0

    def rename(self, request: Request, call: PathCall) -> int:
        files, exchanges = self._files, call.flags == EXCHANGE
        if call.flags not in (0, NO_REPLACE, EXCHANGE):
            fail(errno.EINVAL)
        old, new = self._place(call), self._place(call, 1)
        self._require_same_device(old.directory, new.directory)
        if not (old.is_plain and new.is_plain):
            fail(errno.EEXIST if old.is_plain and call.flags == NO_REPLACE else errno.EBUSY)
        node = self._existing(old)
        other = self._existing(new) if exchanges else self._lookup_to_create(new, not call.flags)
        if not files.path_of(new.directory):
            fail(errno.ENOENT)
        if other and call.flags == NO_REPLACE:
            fail(errno.EEXIST)
        arriving = other if other and exchanges else node
        is_into_itself = node in files.ancestors(new.directory)
        is_over_parent = other in files.ancestors(old.directory)
        for place, each in (new, arriving), (old, node):
            if place.has_slash and each.kind is not Kind.DIRECTORY:
                if is_into_itself or is_over_parent:
                    raise Unknown("to know which of two errors this kernel gives for a `rename`")
                fail(errno.ENOTDIR)
        if is_into_itself:
            fail(errno.EINVAL)
        if is_over_parent:
            fail(errno.EINVAL if exchanges else errno.ENOTEMPTY)
        if other is node:
            return 0
        self._require_removable(old, node, node.kind is Kind.DIRECTORY)
        if other:
            self._require_removable(new, other, arriving.kind is Kind.DIRECTORY)
        else:
            self._require_room(new)
        for each in (node, arriving) if old.directory is not new.directory else ():
            if each.kind is Kind.DIRECTORY:
                files.require(each, os.W_OK)
        if other and not exchanges:
            self._require_empty(other)
        files.link(old, other if exchanges else None)
        files.link(new, node)
        return 0

    def _own_descriptor(self, path: str) -> Description | None:
        own = _OWN_DESCRIPTOR.fullmatch(path)
        number = int(own[1]) if own else _STANDARD.get(path)
        return None if number is None else self._descriptors.table.get(number) or fail(errno.ENOENT)

    def _place(self, call: PathCall, index: int = 0, walk: Walk | None = None) -> Place:
        descriptor, path = call.paths[index]
        start = self._start(descriptor, path or fail(errno.ENOENT))
        try:
            return (walk or Walk(self._files)).place(start, path)
        except Unknown:
            self._fail_if_missing(posixpath.dirname(absolute(start.path, path)))
            raise

    def _existing(self, place: Place) -> Source:
        self._require_no_link(place)
        return self._files.lookup(place) or fail(errno.ENOENT)

    def _lookup_to_create(self, place: Place, replaces: bool = False) -> Source | None:
        """A directory such as /tmp always changes, and a file that is replaced hardly matters."""
        files = self._files
        try:
            return files.lookup(place)
        except Unknown:
            is_shared = files.status(place.directory, may_invent=True).mode & stat.S_ISVTX
            if not (replaces or is_shared) or not files.past.disk.is_absent_now(place):
                raise
        self._world.remark(f"The branch made {place.path} anew, since there is no such file now.")
        return None

    def _fail_if_missing(self, path: str) -> None:
        if any(path in each.ledger.tree.missing for each in self._world.history.lineage()):
            fail(errno.ENOENT)

    def _require_no_link(self, place: Place) -> None:
        is_as_at_start = place.name not in self._files.names.get(place.directory, ())
        if is_as_at_start and place.name in place.directory.perhaps_links:
            raise Unknown(f"to know whether {place.path} was a link, which is not recorded")

    def _require_room(self, place: Place) -> None:
        if not self._files.path_of(place.directory):
            fail(errno.ENOENT)
        self._files.require(place.directory, os.W_OK | os.X_OK)

    def _require_removable(self, place: Place, node: Source, is_directory: bool) -> None:
        files = self._files
        files.require(place.directory, os.W_OK | os.X_OK)
        is_sticky = files.status(place.directory, may_invent=True).mode & stat.S_ISVTX
        if is_sticky and not (files.owns(node) or files.owns(place.directory)):
            fail(errno.EPERM)
        if (node.kind is Kind.DIRECTORY) != is_directory:
            fail(errno.ENOTDIR if is_directory else errno.EISDIR)

    def _require_empty(self, node: Source) -> None:
        if node.kind is Kind.DIRECTORY and len(self._files.names_in(node)) > len(DOTS):
            fail(errno.ENOTEMPTY)

    def _require_same_device(self, *nodes: Source) -> None:
        devices = {self._files.status(node, may_invent=True).device for node in nodes}
        if len(devices - {0}) > 1:
            fail(errno.EXDEV)
