"""What descriptors refer to, as far as the recording shows it."""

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


class Kind(Enum):
    FILE = auto()
    DIRECTORY = auto()
    STREAM = auto()
    """Its other end is outside the program: a terminal, a socket, a device, an inherited pipe."""
    PIPE = auto()
    """One end of a pipe or socket pair that the program made."""
    COUNTER = auto()
    EPOLL = auto()


class Act(Enum):
    READ = auto()
    MAP = auto()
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
    kind: Kind
    path: str
    mode: int = 0
    peer: "Source | None" = None
    first_use: Time | None = None
    status: bytes | None = None
    """A `struct stat`."""
    facts: list[Fact] = field(default_factory=list)
    changes: list[Time] = field(default_factory=list)
    """When the program wrote or truncated it, or made the directory."""
    size: int | None = None
    """While the log is being read: the size so far."""
    reads: list[Call] = field(default_factory=list)
    """For what is not a file: each call that delivered data, or its end."""
    writes: list[Call] = field(default_factory=list)
    accepts: list[Call] = field(default_factory=list)
    controls: list[Call] = field(default_factory=list)
    """Those that connected it, shut it down, or changed what it polls."""
    keeps_messages: bool = False
    """A read of it gives what one write gave."""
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

    def end_with_its_reads(self) -> None:
        """For a past that lacks some reads: the real file must not supply what they took."""
        reads = [fact for fact in self.facts if fact.act is Act.READ]
        if not self.changes and reads:
            size = max(fact.extent.end for fact in reads)
            self.facts = [Fact(Time(0), Act.MEASURE, Extent(size, size, None)), *reads]

    def contents_at(self, clock: Time) -> tuple[Extents, int | None]:
        """What is known of a file's bytes and size. The extents must not be changed."""
        if self.changes:
            return self._work_out(clock)
        if self._unchanging is None:
            self._unchanging = self._work_out(Time(0))
        return self._unchanging

    def _work_out(self, clock: Time) -> tuple[Extents, int | None]:
        """The log has what was read, but not what was written. A later read shows that too."""
        extents, size = Extents(), None
        now = bisect_right(self.facts, clock, key=lambda fact: fact.clock)
        for _, act, extent in self.facts[:now]:
            size = size_after(size, act, extent)
            if act in (Act.READ, Act.MAP):
                extents.paint(extent)
            elif act is not Act.MEASURE:
                extents.erase(extent.start, extent.end)
        written = False
        for _, act, extent in self.facts[now:]:
            written = written or act in (Act.WRITE, Act.TRUNCATE)
            if not written and (size is None or act is Act.READ):
                size = size_after(size, act, extent)
            if act is not Act.MEASURE:
                extents.fill(extent)
        return extents, size


def size_after(size: int | None, act: Act, extent: Extent) -> int | None:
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
