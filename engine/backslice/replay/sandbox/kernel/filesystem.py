"""The files that a branch sees: those of the moment at which it starts, and its own changes."""

import errno
import os
import posixpath
import stat
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial

from backslice.errors import BacksliceError
from backslice.model import Time
from backslice.replay.sandbox.kernel.clocks import Clocks
from backslice.replay.sandbox.kernel.contents import File
from backslice.replay.sandbox.kernel.world import World
from backslice.replay.sandbox.past.calls import Call
from backslice.replay.sandbox.past.disk import is_special
from backslice.replay.sandbox.past.ledger import Credentials
from backslice.replay.sandbox.past.open_files import FAR, Kind, Source, Status, kind_of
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
    fail,
)

_NEW_INODES = 1 << 31
"""The numbers of a branch's own files start here, where few file systems have any."""


class FileSystem(Tree):
    def __init__(self, world: World, clocks: Clocks) -> None:
        self._world = world
        self._clocks = clocks
        ledger = world.history.ledger
        self.past = ledger.tree
        super().__init__(self.past.root)
        self._timed_at: dict[Source, Time] = {}
        """When each file's times were last known to be right."""
        for clock, change in self.past.journal[: _count_by(self.past.journal, world.start)]:
            self.apply(change)
            if change.name == STATUS:
                self._timed_at[change.node] = clock
        self._caught_up = _count_by(self.past.outside, world.start)
        self.cwd = ledger.directories[_count_by(ledger.directories, world.start) - 1][1]
        self.files: dict[Source, File] = {}
        self.repeated: dict[Part, int | None] = {}
        """How many of the original's changes to each part it has made, or None after another."""
        self.substituted: set[Source] = set()
        self.latest: Source | None = None
        """What the call under way has made, or given another status."""
        self._made = 0

    @cached_property
    def credentials(self) -> Credentials:
        recorded = self._world.history.ledger.credentials
        if recorded:
            return recorded[max(_count_by(recorded, self._world.start), 1) - 1][1]
        return Credentials(os.geteuid(), os.getegid(), os.getuid(), 0o022, 4096, (*os.getgroups(),))

    @cached_property
    def umask(self) -> int:
        if calls := self._world.past("umask"):
            return calls[-1].args[0] & 0o777
        if not self._world.history.ledger.credentials:
            self._world.remark("Format 1 does not have the umask, so the branch took it for 022.")
        return self.credentials.umask

    def set_umask(self, mask: int, hint: Call | None) -> None:
        self.umask = mask
        self.touch(self.root, UMASK, hint)

    def file(self, source: Source) -> File:
        if source not in self.files:
            is_in_step = partial(self.is_in_step, [(source, DATA)])
            self.files[source] = File(self._world, source, is_in_step)
        return self.files[source]

    def mapped_files(self) -> list[File]:
        return [file for file in self.files.values() if file.maps]

    # Whether the recorded answers still hold

    def touch(self, node: Source, name: str, hint: Call | None = None) -> None:
        """The branch changes this part: with a hint, as that recorded call did."""
        count = self.repeated.get((node, name), 0)
        self.repeated[node, name] = count + 1 if hint and count is not None else None
        if name == DATA and (status := self.known_status(node)):
            now = self._clocks.date()
            self.set_status(node, status._replace(modified=now, changed=now))

    def is_in_step(self, parts: Iterable[Part], clock: Time) -> bool:
        """Whether the branch has changed these just as the original had before the clock."""
        for part in parts:
            clocks = self.past.touched.get(part, ())
            made = bisect_left(clocks, clock) - bisect_right(clocks, self._world.start)
            if self.repeated.get(part, 0) != max(made, 0):
                return False
        return True

    def holds(self, hint: Call, parts: Iterable[Part]) -> bool:
        """Whether these parts are as the recorded call found them."""
        return self.is_in_step(parts, hint.done or hint.entered)

    def has_recorded_contents(self, hint: Call, source: Source) -> bool:
        file = self.files.get(source)
        is_changed = file and (file.dirty or file.maps)
        return hint.source is source and not is_changed and self.holds(hint, [(source, DATA)])

    def substitute(self, path: str) -> Source:
        """The file at the path, which need not have existed."""
        place = Walk(self).place(self.root, path, follows=True)
        if (node := self.lookup(place)) is None:
            self.link(place, node := self.create(place, stat.S_IFREG | 0o666))
        return node

    def catch_up(self) -> None:
        """Makes the changes that other processes had made when the original had come as far."""
        due = _count_by(self.past.outside, self._world.progress)
        for clock, change in self.past.outside[self._caught_up : due]:
            if self.is_in_step([change[:2]], clock):
                self.apply(change)
        self._caught_up = due

    # Names

    def discover(self, place: Place, is_last: bool) -> Source | None:
        return self.past.entry_at_start(place)

    def lookup(self, place: Place, is_last: bool = True) -> Source | None:
        directory, name, _ = place
        found = super().lookup(place, is_last)
        if found and not found.mode:
            raise Unknown(f"to know what kind of file {place.path} was, which is not recorded")
        is_unseen = name not in directory.entries and name not in self.names.get(directory, ())
        if not found and is_unseen and self._world.history.has_children:
            self._rule_out_children(place)
        return found

    def _rule_out_children(self, place: Place) -> None:
        if (path := self.past.path_of(place.directory)) and os.path.lexists(f"{path}/{place.name}"):
            raise Unknown(f"to know whether a child process had made {place.path} by then")

    def enter(self, directory: Source) -> None:
        super().enter(directory)
        self.require(directory, os.X_OK)

    def names_in(self, directory: Source) -> dict[str, Source | bytes]:
        """Each with its file, or else its recorded `dirent`."""
        listed = self.past.listing_at_start(directory)
        found: dict[str, Source | bytes] = {}
        for name in {**listed, **dict.fromkeys((*DOTS, *self.names.get(directory, ())))}:
            if listed.get(name) and not self.knows(directory, name):
                found[name] = listed[name]
            elif node := Tree.lookup(self, Place(directory, name)):
                found[name] = node
        return found

    def link(self, place: Place, node: Source | None) -> None:
        for part in self.parts_changed(place, node):
            self.touch(*part)
        self.apply(Change(place.directory, place.name, node))

    def create(self, place: Place, mode: int) -> Source:
        """A file that has no name yet."""
        above, (user, group, *_) = self.status(place.directory, may_invent=True), self.credentials
        node = self.latest = Source(kind_of(mode), place.path, is_new=True)
        if node.kind is not Kind.LINK:
            mode &= ~self.umask
        if above.mode & stat.S_ISGID:
            group, mode = above.group, mode | stat.S_ISGID * (node.kind is Kind.DIRECTORY)
        node.mode, now, self._made = mode, self._clocks.date(), self._made + 1
        inode = _NEW_INODES + (self._world.start + self._made) % _NEW_INODES
        node.status = Status(above.device, inode, 0, mode, user, group, 0, 0, 4096, 0, *[now] * 3)
        if node.kind is Kind.DIRECTORY:
            node.listing = {}
            node.status = node.status._replace(links=min(above.links, 2), size=4096, blocks=8)
        elif node.kind is Kind.FILE:
            self.file(node).truncate(0)
        return node

    # Owners, modes and times

    def status(self, node: Source, may_invent: bool = False) -> Status:
        status = self.known_status(node)
        if status is None:
            if node.kind in (Kind.FILE, Kind.DIRECTORY) and not may_invent:
                raise Unknown(f"the status that {node.path} had, which is not in the recording")
            inode = int.from_bytes(os.fsencode(node.path), "little") % ((1 << 61) - 1)
            return Status(0, inode, 1, node.mode, *self.credentials[:2])
        written = self.past.touched.get((node, DATA), [])
        if bisect_right(written, self._timed_at.get(node, 0)) < bisect_right(
            written, self._world.start
        ):
            now = self._clocks.date()
            self.set_status(node, status := status._replace(modified=now, changed=now))
        is_removed = node.kind is Kind.DIRECTORY and not self.path_of(node)
        return status._replace(links=0) if is_removed else status

    def set_status(self, node: Source, status: Status) -> None:
        self.apply(self.status_change(node, status))
        self._timed_at[node] = Time(FAR)

    def owns(self, node: Source) -> bool:
        return self.credentials.user in (0, self.status(node, may_invent=True).user)

    def require(self, node: Source, access: int, user: int | None = None) -> None:
        """Fails unless the program may read, write or search it."""
        user = self.credentials.user if user is None else user
        may_invent = user == 0 or node not in self._statuses
        status = self.known_status(node) or self.status(node, may_invent)
        if access & os.W_OK and node.kind is not Kind.STREAM:
            if is_special(node.path):
                raise Unknown(f"to change {node.path}, which belongs to the kernel")
            if not node.is_new and self.past.disk.is_read_only(node):
                fail(errno.EROFS)
        if user == 0:
            may_run = node.kind is Kind.DIRECTORY or status.mode & 0o111
            granted = os.R_OK | os.W_OK | (os.X_OK if may_run else 0)
        elif user == status.user:
            granted = status.mode >> 6
        else:
            is_member = status.group in (self.credentials.group, *self.credentials.groups)
            granted = status.mode >> 3 if is_member else status.mode
        if access & ~granted:
            fail(errno.EACCES)


def _count_by(entries: Sequence[tuple[Time, object]], clock: Time) -> int:
    return bisect_right(entries, clock, key=lambda entry: entry[0])


class WrittenFiles(Mapping[str, bytes | None]):
    """The files that a finished branch has changed, and None for those that it has deleted."""

    def __init__(self, files: FileSystem) -> None:
        self._files = files

    @cached_property
    def _sources(self) -> dict[str, Source | None]:
        files = self._files
        found = {
            files.path_of(node) or "": node for node, file in files.files.items() if file.dirty
        } | {
            posixpath.join(files.path_of(node) or node.path, name): files.peek(node, name)
            for node, name in files.repeated
            if not name.startswith("/") and name not in DOTS
        }
        return {
            path: node
            for path, node in sorted(found.items())
            if path and (node is None or (node.kind is Kind.FILE and node not in files.substituted))
        }

    def __getitem__(self, path: str) -> bytes | None:
        if (source := self._sources[path]) is None:
            return None
        file = self._files.file(source)
        file.maps.clear()  # The branch is over.
        try:
            return file.read(0, file.size)
        except Unknown as lack:
            raise BacksliceError(f"To give what the branch left in {path} needs {lack}.") from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)
