"""The values that the debugger takes and hands out."""

from dataclasses import dataclass
from enum import Enum, StrEnum

from backslice.model import Address, Output, Range, Signal, ThreadId, Time
from backslice.replay.timeline.probes import Access
from backslice.symbols.descriptions import Place


class Direction(Enum):
    FORWARD = 1
    BACKWARD = -1


class Cause(Enum):
    ENTRY = "entry"
    STEP = "step"
    BREAKPOINT = "breakpoint"
    WATCHPOINT = "watchpoint"
    SIGNAL = "signal"
    PAUSE = "pause"
    START = "start"
    END = "end"
    GOTO = "goto"
    FINDING = "finding"


@dataclass(frozen=True)
class Change:
    """An access that a watchpoint saw. `old` is the earlier value, whichever way we came."""

    watchpoint: int
    expression: str
    access: Access
    old: str
    new: str
    by_syscall: bool
    place: Place | None = None
    """The line of the project that made the access, or that called the library that did."""
    by_signal: bool = False
    from_outside: bool = False

    @property
    def agent(self) -> str | None:
        """What made the access, if no instruction did."""
        if self.from_outside:
            return "a write by another process or mapping"
        if self.by_signal:
            return "the frame of a signal's handler"
        return "a system call" if self.by_syscall else None


@dataclass(frozen=True)
class Stopped:
    """Why a motion ended."""

    cause: Cause
    clock: Time
    thread: ThreadId
    description: str = ""
    breakpoints: tuple[int, ...] = ()
    changes: tuple[Change, ...] = ()
    signal: Signal | None = None
    returned: str | None = None


@dataclass(frozen=True)
class AtLine:
    file: str
    line: int
    column: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" + (f":{self.column}" if self.column else "")


@dataclass(frozen=True)
class AtFunction:
    name: str
    file: str | None = None
    """Picks one of several static functions."""

    def __str__(self) -> str:
        return f"{self.file}:{self.name}" if self.file else self.name


@dataclass(frozen=True)
class AtAddress:
    address: int

    def __str__(self) -> str:
        return f"*{self.address:#x}"


class Event(StrEnum):
    THROW = "throw"
    RETHROW = "rethrow"
    CATCH = "catch"
    SIGNAL = "signal"
    SYSCALL = "syscall"


@dataclass(frozen=True)
class AtEvent:
    event: Event
    which: str = ""
    """As the user has put it."""
    numbers: frozenset[int] = frozenset()
    """Of signals or system calls. With none, all count."""
    pattern: str = ""
    """For the type of an exception."""

    @property
    def is_logged(self) -> bool:
        """The recording lists these events, so they need no code to stop at."""
        return self.event in (Event.SIGNAL, Event.SYSCALL)

    def __str__(self) -> str:
        return f"{self.event} {self.which}".strip()


Where = AtLine | AtFunction | AtAddress | AtEvent


@dataclass(frozen=True)
class Activation:
    """One call of a function, named by a moment at which its frame is on the stack."""

    thread: ThreadId
    cfa: Address
    clock: Time


@dataclass(frozen=True)
class Watched:
    expression: str
    span: Range
    type: str | None = None
    scope: Activation | None = None
    """The call whose frame holds the bytes. Before and after it they are another variable."""

    def __str__(self) -> str:
        return self.expression


@dataclass(frozen=True)
class Site:
    address: Address
    file: str | None
    line: int | None
    function: str | None


@dataclass(frozen=True)
class Breakpoint:
    id: int
    where: Where | Watched
    access: Access | None = None
    condition: str | None = None
    hit_condition: str | None = None
    log: str | None = None
    temporary: bool = False
    enabled: bool = True
    deleted: bool = False
    sites: tuple[Site, ...] = ()
    message: str | None = None
    """Why the breakpoint is pending."""

    @property
    def verified(self) -> bool:
        is_logged = isinstance(self.where, AtEvent) and self.where.is_logged
        return bool(self.sites) or isinstance(self.where, Watched) or is_logged


class Listener:
    """What happens while the debugger works. Called on the thread that drives it."""

    def progress(self, done: int, total: int) -> None:
        """Long work advanced. `total` is 0 when it is unknown."""

    def message(self, text: str) -> None:
        """A notice for the user."""

    def log(self, text: str) -> None:
        """A log breakpoint was passed."""

    def output(self, output: Output) -> None:
        """The cursor passed recorded output. What a live program writes now is not repeated."""

    def breakpoint_changed(self, breakpoint: Breakpoint) -> None:
        """A library brought new sites, or a temporary breakpoint was used up."""
