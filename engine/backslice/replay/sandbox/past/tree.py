"""The tree of directories at one moment, and how a path leads through it."""

import errno
import os
import posixpath
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from typing import NamedTuple, NoReturn

from backslice.replay.sandbox.past.open_files import Kind, Source, Status

DOTS = (".", "..")
STATUS, DATA, UMASK = "/status", "/data", "/umask"

Part = tuple[Source, str]
"""What a call can depend on or change: a name in a directory, or a file's STATUS or DATA.

The UMASK counts as a part of the root.
"""

_MOST_LINKS = 40
_LONGEST_NAME = 255


def fail(number: int) -> NoReturn:
    """The system call returns this error to the program."""
    raise OSError(number, os.strerror(number))


class Unknown(Exception):
    """The recording lacks something. The text completes "The call needed"."""


class Change(NamedTuple):
    node: Source
    name: str
    value: Source | Status | None
    """What the name in that directory now leads to, or for STATUS the node's."""


class Place(NamedTuple):
    directory: Source
    name: str
    """Empty for the root."""
    has_slash: bool = False

    @property
    def path(self) -> str:
        return posixpath.join(self.directory.path, self.name)

    @property
    def is_plain(self) -> bool:
        return self.name not in ("", *DOTS)


class Tree(ABC):
    """It holds the changes since the start of the run. The rest is in each `Source`."""

    def __init__(self, root: Source) -> None:
        self.root = root
        self.names: dict[Source, dict[str, Source | None]] = defaultdict(dict)
        self._statuses: dict[Source, Status | None] = {}
        self._places: dict[Source, list[Part]] = defaultdict(list)
        self._links: Counter[Source] = Counter()

    @abstractmethod
    def discover(self, place: Place, is_last: bool) -> Source | None:
        """What a name leads to that is not known yet."""

    def enter(self, directory: Source) -> None:
        if directory.kind is not Kind.DIRECTORY:
            fail(errno.ENOTDIR)

    def knows(self, directory: Source, name: str) -> bool:
        if name in ("", ".") or name in directory.entries or name in self.names.get(directory, ()):
            return True
        return name != ".." and directory.listing is not None and name not in directory.listing

    def peek(self, directory: Source, name: str) -> Source | None:
        """None also if it is not known."""
        if name in ("", "."):
            return directory
        return self.names.get(directory, {}).get(name, directory.entries.get(name))

    def lookup(self, place: Place, is_last: bool = True) -> Source | None:
        if len(os.fsencode(place.name)) > _LONGEST_NAME:
            fail(errno.ENAMETOOLONG)
        return self.peek(*place[:2]) if self.knows(*place[:2]) else self.discover(place, is_last)

    def apply(self, change: Change) -> None:
        node, name, value = change
        if name == STATUS:
            assert not isinstance(value, Source)
            self._statuses[node] = value
            return
        assert not isinstance(value, Status)
        for child, step in (self.peek(node, name), -1), (value, 1):
            if child:
                self._links[node if child.kind is Kind.DIRECTORY else child] += step
        self.names[node][name] = value
        if value:
            self._places[value].append((node, name))
            if value.kind is Kind.DIRECTORY:
                self.names[value][".."] = node

    def status_change(self, node: Source, status: Status) -> Change:
        """Links are counted apart, so that it holds whatever else is linked or removed."""
        return Change(node, STATUS, status._replace(links=status.links - self._links[node]))

    def parts_changed(self, place: Place, node: Source | None) -> list[Part]:
        """By giving the name to this node, or by removing it."""
        moved = list(filter(None, (self.peek(*place[:2]), node)))
        parts = [(place.directory, place.name), (place.directory, DATA)]
        return parts + [(each, name) for each in moved for name in (STATUS, "..")]

    def ancestors(self, directory: Source) -> list[Source]:
        """It and the directories above it, as far as they are known."""
        found = [directory]
        while (above := self.peek(found[-1], "..")) and above not in found:
            found.append(above)
        return found

    def known_status(self, node: Source) -> Status | None:
        status = self._statuses.get(node, node.status)
        return status and status._replace(links=max(status.links + self._links[node], 0))

    def path_of(self, node: Source) -> str | None:
        """None if it has no name any more."""
        if node is self.root:
            return "/"
        for directory, name in (*self._places.get(node, ()), *node.places):
            if self.peek(directory, name) is node and (above := self.path_of(directory)):
                return posixpath.join(above, name)
        return None


class Walk:
    """Follows the paths of one system call as Linux does, and notes what it passed."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._links = 0
        self.passed: list[Part] = []

    def place(self, start: Source, path: str, follows: bool = False) -> Place:
        """Where the last name is, or would be."""
        self._links = 0
        place = self._descend(start, path or fail(errno.ENOENT))
        return self.follow(place) if follows else place

    def find(self, start: Source, path: str, follows: bool) -> Source:
        place = self.place(start, path, follows or path.endswith("/"))
        found = self._tree.lookup(place) or fail(errno.ENOENT)
        if place.has_slash and found.kind is not Kind.DIRECTORY:
            fail(errno.ENOTDIR)
        return found

    def follow(self, place: Place, is_last: bool = True) -> Place:
        while (found := self._tree.lookup(place, is_last)) and found.kind is Kind.LINK:
            place = self.step(place, found)
        return place

    def step(self, place: Place, link: Source) -> Place:
        self._links += 1
        if self._links > _MOST_LINKS:
            fail(errno.ELOOP)
        inner = self._descend(place.directory, link.target)
        return inner._replace(has_slash=inner.has_slash or place.has_slash)

    def _descend(self, start: Source, path: str) -> Place:
        node = self._tree.root if path.startswith("/") else start
        place = Place(node, "")
        for index, name in enumerate(filter(None, path.split("/"))):
            if index:
                node = self._tree.lookup(self.follow(place, False), False) or fail(errno.ENOENT)
            self.passed += (node, STATUS), (node, name)
            self._tree.enter(node)
            place = Place(node, name)
        return place._replace(has_slash=path.endswith("/"))


def directory_entries(listing: bytes) -> dict[str, bytes]:
    """Splits what `getdents64` returned, by name."""
    found, offset = {}, 0
    while offset + 19 < len(listing):
        size = int.from_bytes(listing[offset + 16 : offset + 18], "little") or len(listing)
        entry = listing[offset : offset + size]
        found[os.fsdecode(entry[19:].partition(b"\0")[0])] = entry
        offset += size
    return found
