"""Works out the user's files from a recording: as they were at its start, and each change since.

Format 2 has the recorder's facts about them. Without those, the calls' results tell some of it.
"""

import errno
import os
import posixpath
import stat
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from backslice.linux import O_TMPFILE
from backslice.model import Time
from backslice.replay.sandbox.past.calls import Call
from backslice.replay.sandbox.past.disk import Disk, is_special
from backslice.replay.sandbox.past.extents import Extent
from backslice.replay.sandbox.past.open_files import (
    FAR,
    STATUS_SIZE,
    Act,
    Kind,
    Source,
    Status,
    kind_of,
)
from backslice.replay.sandbox.past.paths import (
    EXCHANGE,
    NO_REPLACE,
    REMOVE_DIRECTORY,
    PathCall,
    absolute,
)
from backslice.replay.sandbox.past.tree import (
    DATA,
    DOTS,
    STATUS,
    UMASK,
    Change,
    Part,
    Place,
    Tree,
    Unknown,
    Walk,
)

SETS_STATUS = ("chmod", "chown", "utime")
_CREATES = ("mkdir", "mknod", "symlink")
_SOMETHING = 0
"""As a mode: the name exists, and nothing more is known."""


class Effects(NamedTuple):
    """What a recorded call on paths depended on, and what it did."""

    call: PathCall
    starts: tuple[Source | None, ...]
    needs: list[Part]
    changes: list[Change]
    touches: list[Part]


class RecordedTree(Tree):
    """While the log is being read, it is the tree of that moment."""

    def __init__(self, parent: "RecordedTree | None") -> None:
        """`parent` is that of the run from which this one branched."""
        root = Source(Kind.DIRECTORY, "/", stat.S_IFDIR | 0o755)
        root.twin = parent.root if parent else None
        root.entries[".."] = root
        super().__init__(root)
        self.parent = parent
        self.clock = Time(0)
        self.disk = Disk(self.path_of)
        self.journal: list[tuple[Time, Change]] = []
        self.outside: list[tuple[Time, Change]] = []
        """The part of the journal that other processes did, each where it came to light."""
        self.touched: dict[Part, list[Time]] = defaultdict(list)
        """When the program changed each part."""
        self.missing: set[str] = set()
        """Paths that led nowhere, though it is not known at which of their names."""
        self.effects: Effects | None = None
        """Of the call that is being followed."""
        self._nodes: dict[tuple[Time, str], Source] = {}
        self._twins: dict[Source, Source] = {}
        self._just_written: set[Source] = set()
        self._expected: int | None = None
        """The mode of what the path must have led to, for the call to succeed. None: nothing."""
        self._has_succeeded = True

    def entry_at_start(self, place: Place) -> Source | None:
        """Asks the parent run, and in the end the disk, for what this one never looked at."""
        directory, name, _ = place
        if name in directory.entries:
            return directory.entries[name]
        if name != ".." and directory.listing is not None and name not in directory.listing:
            return None
        if not (self.parent and directory.twin):
            return self._found(place, self.disk.entry(place))
        theirs = self.parent.entry_at_start(Place(directory.twin, name))
        if theirs and theirs not in self._twins:
            self._pair(self.node(theirs.path, theirs.mode), theirs)
        return self._found(place, theirs and self._twins[theirs])

    def listing_at_start(self, directory: Source) -> dict[str, bytes]:
        if directory.listing is not None:
            return directory.listing
        if self.parent and directory.twin:
            return self.parent.listing_at_start(directory.twin)
        return self.disk.listing(directory)

    def node(self, path: str, mode: int, is_new: bool = False) -> Source:
        node = Source(kind_of(mode or stat.S_IFREG), path, mode, is_new=is_new)
        self._nodes[self.clock, path] = node
        if is_new and node.kind is Kind.DIRECTORY:
            node.listing = {}
        elif self.parent and (theirs := self.parent._nodes.get((self.clock, path))):
            self._pair(node, theirs)
        return node

    def touch(self, node: Source, name: str) -> None:
        self.touched[node, name].append(self.clock)
        if self.effects:
            self.effects.touches.append((node, name))

    def change_data(self, file: Source, act: Act, extent: Extent) -> None:
        self.write_data(file, act, extent)
        self.touch(file, DATA)

    def write_data(self, file: Source, act: Act, extent: Extent) -> None:
        file.learn(self.clock, act, extent)
        self._just_written.add(file)

    def change_status(self, node: Source, mode: int | None = None) -> None:
        """If the recording says what the status became, that comes next."""
        self._just_written.add(node)
        self.touch(node, STATUS)
        if mode is not None and (status := self.known_status(node)):
            mode = stat.S_IFMT(status.mode) | mode & 0o7777
            self._change(self.status_change(node, status._replace(mode=mode)))
        else:
            self._change(Change(node, STATUS, None))

    def see_status(self, node: Source, status: Status) -> None:
        last, node.last_status = node.last_status, status
        self._settle_mode(node, status.mode)
        self.disk.inodes[status[:2]] = node
        if node.kind is Kind.FILE and not is_special(node.path):
            is_newer = last and last.modified != status.modified and node not in self._just_written
            if is_newer or node.size not in (None, status.size):
                node.outside_changes.append(self.clock)
            node.learn(self.clock, Act.MEASURE, Extent(status.size, status.size, None))
            self._just_written.discard(node)
        if node.status is None and not self.touched.get((node, STATUS)):
            node.status = status._replace(links=status.links - self._links[node])
        if status != self.known_status(node):
            self._change(self.status_change(node, status))

    def see_entry(self, directory: Source, name: str, status: Status, target: str) -> None:
        """The recorder has looked a name up."""
        node = self.peek(directory, name)
        if not status.mode:
            self._correct(Place(directory, name), None)
            return
        if not node or not _may_be(node, status):
            node = self.disk.inodes.get(status[:2])
            if not node or not _may_be(node, status) or not self._is_in_use(node):
                node = self.node(absolute(directory.path, name), status.mode)
            is_recent = node.kind is Kind.FILE and not self.disk.is_old(status)
            self._correct(Place(directory, name), node, is_recent and not node.last_status)
        node.target = target
        directory.perhaps_links.discard(name)
        self.see_status(node, status)

    def see_listing(self, directory: Source, entries: dict[str, bytes]) -> None:
        if directory.listing is None:
            directory.listing = entries | dict.fromkeys(self.names.get(directory, ()), b"")
        for name in entries.keys() - directory.listing.keys() - {*self.names[directory], *DOTS}:
            directory.listing[name] = b""

    def reach(self, path: str, mode: int) -> Source:
        """What is at a path that the kernel has given, and which therefore has no links."""
        self._expected, self._has_succeeded = mode, True
        walk = Walk(self)
        try:
            node = walk.find(self.root, path, follows=False)
        except OSError:
            return self.node(path, mode)
        for (directory, name), (child, _) in zip(
            walk.passed[1::2], [*walk.passed[2::2], (node, "")], strict=False
        ):
            directory.perhaps_links.discard(name)
            if child.kind is Kind.DIRECTORY:
                child.entries.setdefault("..", directory)
        return node

    def follow(self, call: Call, parsed: PathCall, start: Callable[[int], Source | None]) -> None:
        """Takes in a call on paths that has returned."""
        walk, result = Walk(self), call.result or 0
        starts = tuple(self.root if path[:1] == "/" else start(at) for at, path in parsed.paths)
        self.effects = call.effects = Effects(parsed, starts, walk.passed, [], [])
        paths = [(at, path) for at, (_, path) in zip(starts, parsed.paths, strict=True) if at]
        if len(paths) < len(starts):
            return
        if paths[0][1]:
            call.path = absolute(paths[0][0].path, paths[0][1])
        if parsed.operation in ("open", *_CREATES):
            walk.passed.append((self.root, UMASK))
        for first, _ in paths if parsed.operation == "rename" else ():
            walk.passed += [(each, "..") for each in self.ancestors(first)]
        self._has_succeeded = result >= 0
        with suppress(OSError, Unknown):
            if result >= 0:
                self._follow_success(call, parsed, walk, paths)
            else:
                self._follow_failure(call, parsed, walk, paths)

    def _follow_failure(
        self, call: Call, parsed: PathCall, walk: Walk, paths: list[tuple[Source, str]]
    ) -> None:
        creates = parsed.operation in _CREATES or (
            parsed.operation == "open" and parsed.flags & os.O_CREAT
        )
        is_missing = call.result == -errno.ENOENT and len(paths) == 1
        for start, path in paths:
            try:
                place = walk.place(start, path)
                if self.knows(*place[:2]) and (parsed.follows or place.has_slash):
                    place = walk.follow(place)
            except Unknown:
                if is_missing and call.path:
                    self.missing.add(posixpath.dirname(call.path) if creates else call.path)
                raise
            node = self.peek(*place[:2])
            if is_missing and not creates and place.is_plain and not (node and node.target):
                if (parsed.follows or place.has_slash) and not self.knows(*place[:2]):
                    place.directory.perhaps_links.add(place.name)
                self._correct(place, None)
            elif node:
                call.source = call.source or node
                walk.passed += (node, STATUS), (node, DATA)

    def _follow_success(
        self, call: Call, parsed: PathCall, walk: Walk, paths: list[tuple[Source, str]]
    ) -> None:
        operation, (start, path) = parsed.operation, paths[0]
        if operation == "open":
            self._open(call, parsed, walk, start, path)
            return
        if operation in _CREATES:
            modes = {"mkdir": stat.S_IFDIR | 0o755, "symlink": stat.S_IFLNK | 0o777}
            mode = modes.get(operation) or parsed.rest[0] & 0xFFFF or stat.S_IFREG
            call.source = self._create(self._place(walk, start, path, None), mode)
            call.source.target = parsed.target
            return
        status = next((each for each in call.writes if each.size == STATUS_SIZE), None)
        seen = Status.unpack(call.contents([status])) if status and operation == "stat" else None
        modes = {"chdir": stat.S_IFDIR, "truncate": stat.S_IFREG}
        is_rmdir = operation == "unlink" and parsed.flags & REMOVE_DIRECTORY
        mode = stat.S_IFDIR if is_rmdir else modes.get(operation, _SOMETHING)
        if seen and not stat.S_ISLNK(seen.mode):
            mode = seen.mode
        place = Place(start, "")
        if path:
            place = self._place(walk, start, path, mode, parsed.follows or path.endswith("/"))
        if not (node := self.lookup(place)):
            return
        call.source = node
        walk.passed.append((node, STATUS))
        if operation in ("stat", *SETS_STATUS) or (
            node.kind is Kind.DIRECTORY and operation != "chdir"
        ):
            walk.passed.append((node, DATA))
        if is_rmdir or (seen and not parsed.follows and not stat.S_ISLNK(seen.mode)):
            place.directory.perhaps_links.discard(place.name)
        if seen and (node.target or not stat.S_ISLNK(seen.mode)):
            self.see_status(node, seen)
        elif operation == "truncate":
            self.change_data(node, Act.TRUNCATE, Extent(parsed.rest[0], FAR, None))
        elif operation in SETS_STATUS:
            self.change_status(node, parsed.rest[0] if operation == "chmod" else None)
        elif operation == "unlink":
            self._link(place, None)
        elif operation in ("rename", "link"):
            self._rename(parsed, walk, place, node, *paths[1])

    def _rename(
        self, parsed: PathCall, walk: Walk, old: Place, node: Source, start: Source, path: str
    ) -> None:
        moves, self._expected = parsed.operation == "rename", None
        new = walk.place(start, path)
        if not moves or parsed.flags & NO_REPLACE:
            self._correct(new, None)
        elif parsed.flags & EXCHANGE:
            self._place(walk, start, path, _SOMETHING)
        if replaced := self.lookup(new):
            walk.passed += (replaced, STATUS), (replaced, DATA)
        if replaced is not node:
            if moves:
                self._link(old, replaced if parsed.flags & EXCHANGE else None)
            self._link(new, node)

    def _open(self, call: Call, parsed: PathCall, walk: Walk, start: Source, path: str) -> None:
        if not call.descriptors:
            return
        ((_, _, mode, _), real_path), flags = call.descriptors[0], parsed.flags
        if flags & O_TMPFILE == O_TMPFILE:
            self._place(walk, start, path, stat.S_IFDIR, follows=True)
            call.source = self.node(real_path, mode, is_new=True)
            self.change_data(call.source, Act.TRUNCATE, Extent(0, FAR, None))
            return
        self._expected = None
        place = walk.place(start, path)
        follows = parsed.follows or place.has_slash
        while follows and (link := self.lookup(place)) and link.kind is Kind.LINK:
            place = walk.step(place, link)
        node, is_known = self.lookup(place), self.knows(*place[:2])
        if flags & os.O_CREAT and (flags & os.O_EXCL or (is_known and not node)):
            call.source = self._create(place, mode)
            return
        if flags & os.O_CREAT and not is_known:  # It may have been there before, or not.
            self._link(place, node := self.node(real_path, mode))
        elif not node or is_special(place.directory.path):
            if kind_of(mode) is not Kind.STREAM and real_path != place.path:
                entry = node = self.reach(real_path, mode)
                if not is_special(place.directory.path):  # Some link led there.
                    entry = Source(Kind.LINK, place.path, stat.S_IFLNK | 0o777, target=real_path)
                place.directory.perhaps_links.add(place.name)
            else:
                entry = node = node or self.node(place.path, mode)
            self._correct(place, entry)
        if node.last_status is None and node.kind is not Kind.STREAM:
            node.path = real_path
        self._settle_mode(node, mode)
        call.source = node
        walk.passed.append((node, STATUS))
        if flags & os.O_TRUNC and node.kind is Kind.FILE:
            self.change_data(node, Act.TRUNCATE, Extent(0, FAR, None))

    def _place(
        self, walk: Walk, start: Source, path: str, mode: int | None, follows: bool = False
    ) -> Place:
        """Where a path led in a call that succeeded, and so needed a file of this mode, or none."""
        self._expected = mode
        return walk.place(start, path, follows)

    def lookup(self, place: Place, is_last: bool = True) -> Source | None:
        found, mode = super().lookup(place, is_last), self._expected if is_last else stat.S_IFDIR
        if self._has_succeeded and mode is not None:
            found = found or self._infer(place, mode)
            self._settle_mode(found, mode)
        return found

    def discover(self, place: Place, is_last: bool) -> Source | None:
        if self.parent:
            with suppress(Unknown):
                return self.entry_at_start(place)
        if not self._has_succeeded:
            raise Unknown
        return None

    def _infer(self, place: Place, mode: int) -> Source:
        self._correct(place, node := self.node(absolute(place.directory.path, place.name), mode))
        place.directory.perhaps_links.add(place.name)
        node.entries.pop("..", None)
        return node

    def _settle_mode(self, node: Source, mode: int) -> None:
        if mode and not node.mode:
            node.kind, node.mode = kind_of(mode), mode

    def _create(self, place: Place, mode: int) -> Source:
        self._correct(place, None)
        self._link(place, node := self.node(place.path, mode, is_new=True))
        if node.kind is Kind.FILE:
            self.change_data(node, Act.TRUNCATE, Extent(0, FAR, None))
        return node

    def _link(self, place: Place, node: Source | None) -> None:
        for part in self.parts_changed(place, node):
            self.touch(*part)
        self._change(Change(place.directory, place.name, node))

    def _correct(self, place: Place, node: Source | None, is_recent: bool = False) -> None:
        """The name has turned out to lead to this, though the program did not make it so."""
        directory, name, _ = place
        is_known = self.knows(directory, name)
        if not is_known and not is_recent:
            self._found(place, node)
        elif place.is_plain and (not is_known or self.peek(directory, name) is not node):
            self.outside.append((self.clock, change := Change(directory, name, node)))
            self.journal.append((self.clock, change))
            self.apply(change)

    def _found(self, place: Place, node: Source | None) -> Source | None:
        directory, name, _ = place
        if node and place.is_plain:
            node.places.append((directory, name))
            if node.kind is Kind.DIRECTORY:
                node.entries.setdefault("..", directory)
        return directory.entries.setdefault(name, node)

    def _change(self, change: Change) -> None:
        self.journal.append((self.clock, change))
        if self.effects:
            self.effects.changes.append(change)
        self.apply(change)

    def _pair(self, node: Source, theirs: Source) -> None:
        node.twin, node.status, node.target = theirs, theirs.status, theirs.target
        node.perhaps_links |= theirs.perhaps_links
        self._twins[theirs] = node

    def _is_in_use(self, node: Source) -> bool:
        """The kernel gives a deleted file's number to the next new one."""
        status = self.known_status(node)
        return bool(self.path_of(node) if node.kind is Kind.DIRECTORY else status and status.links)


def _may_be(node: Source, status: Status) -> bool:
    if node.mode and node.kind is not kind_of(status.mode):
        return False
    return node.last_status is None or node.last_status[:2] == status[:2]
