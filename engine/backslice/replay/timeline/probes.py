"""What a motion looks for, and what it finds. The tool evaluates all of it natively."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, Flag, auto

from backslice.model import Address, Range, ThreadId, Time


class Access(Flag):
    READ = 1
    WRITE = 2


@dataclass(frozen=True)
class CodeProbe:
    """Hits when the instruction at `address` is about to run.

    `condition` and each of `collect` are gdb agent expressions. Register numbers are indexes
    into `REGISTER_NAMES`, which agrees with gdb for the general registers, rip and eflags.
    """

    address: Address
    condition: bytes = b""
    collect: tuple[bytes, ...] = ()
    thread: ThreadId | None = None


@dataclass(frozen=True)
class WatchProbe:
    """Hits when an instruction or a system call touches any byte of `span`."""

    span: Range
    access: Access = Access.WRITE
    locates: bool = False
    """A hit's `values` are where its instruction starts and ends: zeros for a system call."""
    alterations: bool = False
    """It also hits where a branch changes the memory, or code that the recording skips."""
    mappings: bool = False
    """It also hits where the memory appears outside a system call, as a stack grows."""


@dataclass(frozen=True)
class LineProbe:
    """Hits at each execution of the source line whose code is `ranges`.

    The ranges include the code of calls that were inlined into the line. Only a scan from the
    start of the run can tell a return into the line from an entry, so only `Timeline.scan`
    takes these, and it starts there.
    """

    ranges: tuple[Range, ...]
    collect: tuple[bytes, ...] = ()


@dataclass(frozen=True)
class EdgeProbe:
    """Hits at each call instruction, or each return. Only `Timeline.scan` takes these.

    `collect` sees the state just after it. With `ranges`, either the instruction or its target
    must lie in them.
    """

    is_return: bool
    ranges: tuple[Range, ...] = ()
    collect: tuple[bytes, ...] = ()


Probe = CodeProbe | WatchProbe | LineProbe | EdgeProbe


@dataclass(frozen=True)
class Hit:
    probe: Probe
    clock: Time
    """The moment before the instruction or system call takes effect."""
    thread: ThreadId
    address: Address
    """The first byte accessed for a watch probe; otherwise the instruction."""
    access: Access | None = None
    by_syscall: bool = False
    values: tuple[int | None, ...] = ()
    """The results of the probe's `collect`; None where one could not be evaluated."""
    condition_failed: bool = False
    """The condition could not be evaluated, which counts as a hit."""


@dataclass(frozen=True)
class HitTable:
    """Hits as columns, for when there are millions."""

    clocks: Sequence[int]
    threads: Sequence[int]
    values: tuple[Sequence[int], ...]
    """A column for each of the probes' `collect`."""
    failures: Sequence[int]
    """A bit for each of a hit's values that could not be evaluated."""


@dataclass(frozen=True)
class Step:
    """A goal for one thread: the nearest instruction of its own frame that is outside `within`.

    Calls and signal handlers are passed over. Leaving the frame always reaches the goal: forward
    at the first instruction after the return or `longjmp`, backward at the call instruction.
    With no ranges at all, this is one instruction, over calls.
    """

    thread: ThreadId
    within: tuple[Range, ...] = ()
    enter: tuple[Range, ...] = ()
    """Callees with code here are entered: forward at their first instruction (also through a
    PLT), backward at their `ret`."""
    frame_base: Address | None = None
    """First pass over everything that runs with the stack pointer below this address. With a
    frame's canonical frame address and no ranges, that finishes the frame in either direction."""
    any_instruction: bool = False
    """Pass over nothing: the goal is the thread's very next, or previous, instruction."""


class Reason(Enum):
    HIT = auto()
    STEP = auto()
    THREAD_EDGE = auto()
    """The stepping thread ended or, backward, had not started."""
    LIMIT = auto()
    """The clock given as `until` was reached."""
    START = auto()
    END = auto()
    INTERRUPTED = auto()


@dataclass(frozen=True)
class Stop:
    """Why a motion ended. The cursor is at `clock`.

    After a watch hit the cursor is just past the access going forward, and just before it going
    backward.
    """

    reason: Reason
    clock: Time
    thread: ThreadId
    """The thread to show: the one that hit or stepped, else the one that runs next."""
    hits: tuple[Hit, ...] = ()
    """The hits at this stop. A step may end on some too; its reason is then still STEP."""
    entered: Time | None = None
    """After a backward step: the frame's first instruction after the cursor, which is where it
    entered `within`. None if it ran none between the cursor and the step's starting point."""
