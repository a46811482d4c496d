"""What descriptors and paths refer to, as far as the recording shows it."""

import stat
import struct
from bisect import bisect_right
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from backslice.model import Time
from backslice.replay.sandbox.past.calls import Call
from backslice.replay.sandbox.past.extents import Extent, Extents

FAR = 1 << 63
SECOND = 1_000_000_000
STATUS_SIZE = 144
_STATUS = struct.Struct("<3Q3I4xQ9q24x")


class Kind(Enum):
    FILE = auto()
    DIRECTORY = auto()
    LINK = auto()
    STREAM = auto()
    """Its other end is outside the program: a terminal, a socket, a device, an inherited pipe."""
    PIPE = auto()
    """One end of a pipe or socket pair that the program made."""
    COUNTER = auto()
    EPOLL = auto()


def kind_of(mode: int) -> Kind:
    kinds = {stat.S_IFREG: Kind.FILE, stat.S_IFDIR: Kind.DIRECTORY, stat.S_IFLNK: Kind.LINK}
    return kinds.get(stat.S_IFMT(mode), Kind.STREAM)


class Status(NamedTuple):
    """A `struct stat`, with its times in nanoseconds."""

    device: int = 0
    inode: int = 0
    links: int = 1
    mode: int = 0
    user: int = 0
    group: int = 0
    special_device: int = 0
    size: int = 0
    block_size: int = 4096
    blocks: int = 0
    accessed: int = 0
    modified: int = 0
    changed: int = 0

    @classmethod
    def unpack(cls, data: bytes) -> "Status":
        words = _STATUS.unpack_from(data)
        return cls(*words[:10], *(words[at] * SECOND + words[at + 1] for at in (10, 12, 14)))

    def pack(self) -> bytes:
        return _STATUS.pack(*self[:10], *(n for each in self[10:] for n in divmod(each, SECOND)))


class Act(Enum):
    READ = auto()
    MAP = auto()
    """Also for bytes that the recorder kept. Unlike a read, it says nothing of the size."""
    WRITE = auto()
    TRUNCATE = auto()
    MEASURE = auto()


class Fact(NamedTuple):
    """Something that happened to a file. The last two acts give its size as `extent.start`."""

    clock: Time
    act: Act
    extent: Extent


@dataclass(eq=False)
class Source:
    """A file, directory, link, pipe or socket: what the kernel calls an inode."""

    kind: Kind
    path: str
    """Where it was first seen."""
    mode: int = 0
    """0 if the recording shows only that something was there."""
    first_use: Time | None = None
    is_new: bool = False
    """The program made it."""
    twin: "Source | None" = None
    """In the history of a branch: the same file in its parent's."""

    status: Status | None = None
    """Before the program changed it."""
    last_status: Status | None = None
    """The latest in the recording. A real file that still has it has not changed since."""
    places: "list[tuple[Source, str]]" = field(default_factory=list)
    """Each directory and name under which it was found."""
    target: str = ""
    """What a link says."""

    entries: "dict[str, Source | None]" = field(default_factory=dict)
    """Of a directory: what these names were before the program changed them."""
    listing: dict[str, bytes] | None = None
    """All the names that it may then have had. Those that it surely had come with a `dirent`."""
    perhaps_links: set[str] = field(default_factory=set)
    """Names of which the recording shows only where they led."""

    facts: list[Fact] = field(default_factory=list)
    changes: list[Time] = field(default_factory=list)
    """When the program wrote or truncated it."""
    outside_changes: list[Time] = field(default_factory=list)
    """When it turned out that another process had."""
    size: int | None = None
    """While the log is being read: the size so far."""
    closings: list[Time] = field(default_factory=list)

    peer: "Source | None" = None
    reads: list[Call] = field(default_factory=list)
    """For what is not a file: each call that delivered data, or its end."""
    writes: list[Call] = field(default_factory=list)
    accepts: list[Call] = field(default_factory=list)
    controls: list[Call] = field(default_factory=list)
    """Those that connected it, shut it down, locked it, or changed what it polls."""
    socket_type: int = 0
    """Of an end of a socket pair."""
    is_read_end: bool = False
    starved: bool = False
    """The run ended while the program waited for more."""
    _unchanging: tuple[Extents, int | None] | None = None

    @cached_property
    def is_contended(self) -> bool:
        """Whether two reads of this end of a pipe, or two writes to it, were under way at once."""
        return any(
            not earlier.done_by(Time(later.entered - 1))
            for calls in (self.reads, self.peer.writes if self.peer else [])
            for earlier, later in pairwise(calls)
        )

    def learn(self, clock: Time, act: Act, extent: Extent) -> None:
        self.facts.append(Fact(clock, act, extent))
        self.size = _size_after(self.size, act, extent)
        if act in (Act.WRITE, Act.TRUNCATE):
            self.changes.append(clock)

    def end_with_its_reads(self) -> None:
        """For a past that lacks some reads: the real file must not supply what they took."""
        reads = [fact for fact in self.facts if fact.act is Act.READ]
        if not self.changes and reads:
            size = max(fact.extent.end for fact in reads)
            self.facts = [Fact(Time(0), Act.MEASURE, Extent(size, size, None)), *reads]

    def contents_at(self, clock: Time) -> tuple[Extents, int | None]:
        """What is known of a file's bytes and size. The extents must not be changed."""
        if self.changes:
            return _contents(self.facts, clock)
        if self._unchanging is None:
            self._unchanging = _contents(self.facts, Time(-1))
        return self._unchanging

    def version_at(self, clock: Time) -> tuple[Extents, int | None]:
        """The same, but without what was seen before or after another process changed the file."""
        if not self.outside_changes:
            return self.contents_at(clock)
        index = bisect_right(self.outside_changes, clock)
        first, end = [0, *self.outside_changes, FAR][index : index + 2]
        return _contents([fact for fact in self.facts if first <= fact.clock < end], clock)


def _contents(facts: list[Fact], clock: Time) -> tuple[Extents, int | None]:
    """The log does not store what the program wrote. Bytes that were read or kept later show it.

    A gap in the result is as the program left it at the end of the run.
    """
    extents, size = Extents(), None
    now = bisect_right(facts, clock, key=lambda fact: fact.clock)
    for _, act, extent in facts[:now]:
        if act is Act.TRUNCATE:
            extents.paint(
                Extent(extent.start if size is None else min(size, extent.start), FAR, b"")
            )
        elif extent.data is None:
            extents.erase(extent.start, extent.end)
        else:
            extents.paint(extent)
        size = _size_after(size, act, extent)
    written = False
    for _, act, extent in facts[now:]:
        is_change = act in (Act.WRITE, Act.TRUNCATE)
        written = written or is_change
        if not written and (size is None or act is Act.READ):
            size = _size_after(size, act, extent)
        extents.fill(extent._replace(data=None) if is_change else extent)
    return extents, size


def _size_after(size: int | None, act: Act, extent: Extent) -> int | None:
    if act in (Act.TRUNCATE, Act.MEASURE):
        return extent.start
    return size if size is None or act is Act.MAP else max(size, extent.end)


@dataclass(eq=False)
class Opening:
    """What the kernel calls an open file description. Copies of a descriptor share one."""

    source: Source
    stream: int
    """1 or 2 if it is the program's stdout or stderr."""
    states: list[tuple[Time, int, int]]
    """From each clock on: its offset and its flags."""

    @property
    def offset(self) -> int:
        return self.states[-1][1]

    @property
    def flags(self) -> int:
        return self.states[-1][2]

    def state_at(self, clock: Time) -> tuple[int, int]:
        return self.states[max(bisect_right(self.states, clock, key=lambda s: s[0]) - 1, 0)][1:]
