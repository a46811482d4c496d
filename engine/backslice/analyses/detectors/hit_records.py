"""Hits as the pass finds them, and as they are reported."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from backslice.analyses.detectors.layouts import Declared
from backslice.findings.finding import Chain, Place
from backslice.model import Address, ThreadId, Time
from backslice.rules.model import Clause


@dataclass(frozen=True)
class Occasion:
    """An allocation or a free, at the first instruction of the allocator's function."""

    clock: Time
    thread: ThreadId
    stack: tuple[Address, ...]
    argument: int
    """The one that held the size, or the pointer: from 1, or 0 for none."""


@dataclass(frozen=True)
class Block:
    start: Address
    size: int
    allocated: Occasion
    freed: Occasion | None


@dataclass(frozen=True)
class Pointee:
    """The variable, temporary or container's element that a pointer came from."""

    kind: int
    """A RecordKind of native/detectors/wire.h."""
    start: Address
    declared: Declared | None
    ending: int
    call: Occasion | None
    """The destructor that ended it, or the call that returned the element."""
    taken_at: Address
    """The latest instruction that took its address. 0 if only the loader did."""
    is_indexed: bool
    is_unoptimized: bool
    """This and the last are about that instruction."""


@dataclass(frozen=True)
class Source:
    """Where the point's pointer or value was (`Source` in native/detectors/wire.h)."""

    kind: int
    where: int
    clock: Time


@dataclass(frozen=True)
class Lock:
    address: Address
    shared: bool
    stack: tuple[Address, ...]
    """The calls that took it."""


@dataclass(frozen=True)
class Access:
    """One of the two that race."""

    writes: bool
    agent: str
    """The function or system call that made it, in words. Empty for an instruction."""
    width: int
    """0 for the earlier one, of which it is not kept."""
    clock: Time
    thread: ThreadId
    stack: tuple[Address, ...]
    locks: tuple[Lock, ...]

    @property
    def kind(self) -> str:
        return "write" if self.writes else "read"


@dataclass(frozen=True)
class Hit:
    """A rule holds just before the instruction at `clock`."""

    clause: Clause
    message: str
    clock: Time
    thread: ThreadId
    stack: tuple[Address, ...]
    """The instruction, then an address within each call that led to it."""
    in_callee: bool
    """The instruction is the first of a function, and the fault is its caller's."""
    pointer: int
    block: Block | None
    source: Source
    called_at: Time
    race: tuple[Access, ...] = ()
    """At the point `race`: this access, and the earlier one."""
    pointee: Pointee | None = None
    fault: int = 0
    """A FaultCause, if the run dies of this access."""
    unmapped: Occasion | None = None
    writes: bool = False
    is_return: bool = False
    """The access is that of a return, to the address that it found."""

    @property
    def release(self) -> Occasion | None:
        """The call that took the memory away."""
        if self.pointee and self.pointee.ending:
            return self.pointee.call
        return self.block.freed if self.block else self.unmapped


@dataclass
class Group:
    """The hits of one clause with one call stack."""

    hits: list[Hit] = field(default_factory=list)
    """In order. Of very many, only the first thousand and some later ones, with the last."""
    count: int = 0


@dataclass(frozen=True)
class Site:
    """A frame of a stack."""

    place: Place
    """Its line is 0 without debug information."""
    library: str
    is_own: bool
    """It has source, which is not a system header."""
    in_system_library: bool


@dataclass(frozen=True)
class ShownLock:
    name: str
    """Of its variable, or else its address."""
    shared: bool
    taken: Place


@dataclass(frozen=True)
class ShownAccess:
    access: Access
    place: Place
    stack: tuple[Site, ...]
    locks: tuple[ShownLock, ...]


@dataclass(frozen=True)
class Report:
    """All the hits of one rule at one line, told by the first."""

    rule: str
    message: str
    place: Place
    clock: Time
    thread: ThreadId
    count: int
    stack: tuple[Site, ...]
    allocated: tuple[Site, ...] = ()
    freed: tuple[Site, ...] = ()
    chains: tuple[Chain, ...] = ()
    hit: Hit | None = None
    race: tuple[ShownAccess, ...] = ()
    """The access of `place`, and the earlier one."""
    unset_origin: Hashable = None
    """For an uninitialised value with a chain: the block or variable that was never set."""
    consequences: tuple["Report", ...] = ()
    """The other reports that the same bug causes."""

    @property
    def key(self) -> tuple[str, str, int]:
        """The same in a run and in its branches."""
        file, line = min((each.file, each.line) for each in self._places)
        return self.rule, file, line

    @property
    def identity(self) -> object:
        """Reports that have the same are one finding. A race is the same either way round."""
        lines = (
            (each.file, each.line, "" if each.line else each.function) for each in self._places
        )
        return self.rule, frozenset(lines), self._wrapper_call, self._variable

    @property
    def _variable(self) -> tuple[str, str] | None:
        """One helper function can overrun the variables of many callers."""
        declared = self.hit.pointee.declared if self.hit and self.hit.pointee else None
        if declared is None:
            return None
        return declared.variable.name, declared.function.name if declared.function else ""

    @property
    def _wrapper_call(self) -> tuple[str, int] | None:
        """For a leak. Every block of a program may come from one line, in its `xmalloc`."""
        if self.hit is None or not self.hit.clause.each:
            return None
        own = [site.place for site in self.allocated if site.is_own]
        return (own[1].file, own[1].line) if len(own) > 1 else None

    @property
    def _places(self) -> list[Place]:
        return [each.place for each in self.race] or [self.place]


@dataclass(frozen=True)
class Checked:
    rules: dict[str, str]
    """Those that ran, with their summaries."""
    reports: tuple[Report, ...]
    suppressed: int
    warnings: tuple[str, ...]
