"""What a walk is asked, and what it answers."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from backslice.analyses.slicing.clocks import ClockSet
from backslice.errors import BacksliceError
from backslice.format.layout import C
from backslice.model import REGISTER_NAMES, Address, Range, ThreadId, Time
from backslice.symbols.descriptions import Place

_GENERAL = REGISTER_NAMES[:16]


class Kind(StrEnum):
    FULL = "full"
    DATA = "data"
    """Without control dependences."""
    VALUE = "value"
    """Without address dependences either."""


class EdgeKind(StrEnum):
    COPY = "copy"
    COMPUTE = "compute"
    ADDRESS = "address"
    CONTROL = "control"


class End(StrEnum):
    """Why a chain goes no further."""

    CONSTANT = "constant"
    COMPUTED = "computed"
    INPUT = "input"
    NEVER_WRITTEN = "never written"
    ALLOCATED = "allocated"
    OUTSIDE = "outside the recorded regions"
    CANCELLED = "cancelled"


@dataclass(frozen=True, slots=True)
class Storage:
    """Some bytes of memory, or of a thread's registers."""

    start: int
    """An address, or an offset into `Registers.image`. x87 registers count from the stack's top."""
    size: int
    in_register: bool = False

    @classmethod
    def memory(cls, address: int, size: int) -> Self:
        return cls(address, size)

    @classmethod
    def register(cls, name: str, size: int | None = None) -> Self:
        """`size` picks the register's low bytes."""
        start, whole = _register_bytes(name)
        return cls(start, min(size or whole, whole), in_register=True)

    @property
    def is_x87(self) -> bool:
        return self.in_register and C.REG_X87 <= self.start // 8 < C.REG_YMM

    def __str__(self) -> str:
        word = self.start // 8
        if not self.in_register:
            return f"*{self.start:#x}"
        if word >= C.REG_YMM:
            return f"$xmm{(word - C.REG_YMM) // 4}"
        return f"$st{word - C.REG_X87}" if self.is_x87 else f"${REGISTER_NAMES[word]}"


def _register_bytes(name: str) -> tuple[int, int]:
    if found := re.fullmatch(r"([xy])mm(\d|1[0-5])", name):
        return 8 * C.REG_YMM + 32 * int(found[2]), 16 if found[1] == "x" else 32
    if re.fullmatch(r"st[0-7]", name):
        return 8 * (C.REG_X87 + int(name[2])), 8
    if name == "eflags":
        return 8 * C.REG_EFLAGS, 2
    for word, whole in enumerate(_GENERAL):
        if whole[1].isdigit():
            parts = {whole: 8, f"{whole}d": 4, f"{whole}w": 2, f"{whole}l": 1, f"{whole}b": 1}
        else:
            parts = {whole: 8, f"e{whole[1:]}": 4, whole[1:]: 2, f"{whole[1:].rstrip('x')}l": 1}
        if name in parts:
            return 8 * word, parts[name]
        if whole[2:] == "x" and name == f"{whole[1]}h":
            return 8 * word + 1, 1
    raise BacksliceError(f"`${name}` cannot be followed: name a general, vector or x87 register.")


@dataclass(frozen=True, slots=True)
class Criterion:
    """What to explain, as it stands before the instruction at `clock` runs."""

    clock: Time
    thread: ThreadId
    storage: tuple[Storage, ...] = ()
    text: str = ""
    """What the user calls it."""
    control: bool = False
    """Also why the thread came to be here."""
    target: bool = False
    """Also where the thread's last jump, call or return took its target from."""
    since: Time | None = None
    """Also everything that the line at this clock uses, from then until `clock`."""
    addressing: tuple[Storage, ...] = ()
    """What chose `storage`, as `i` does in `a[i]`."""
    place: Place | None = None
    """The line to show for it. None: that of the thread's innermost frame in the project."""
    function: str = ""
    value: str | None = None
    computed: bool = False
    """The value is not in `storage` as it is, but is worked out from it."""
    derived: bool = False
    """It is computed only because the compiler keeps the variable in that way."""
    is_bit_field: bool = False
    is_text: bool = False
    """The value is a string, and not a pointer to one."""
    header_parts: int = 0
    """So many of `storage` only delimit a container or a string, so a chain leaves them out."""
    cfa: int | None = None
    """With `since`, the frame that runs the line."""
    earlier: "tuple[Criterion, ...]" = ()
    """Also the `storage` of each of these, at its own clock. A chain leaves them out."""
    execution: int | None = None
    """Which execution of `place` the user asked at, from 1, if that is known."""


@dataclass(frozen=True, slots=True)
class Instance:
    """One execution of a line. `clock` is where it starts."""

    place: Place
    function: str
    clock: Time
    thread: ThreadId


@dataclass(frozen=True, slots=True)
class SliceLine:
    """A line of a slice. `clock` and `thread` are those of its nearest instance."""

    place: Place
    function: str
    distance: int
    """How many dependences lie between the line and the criterion, up to 254."""
    count: int
    clock: Time
    thread: ThreadId


@dataclass(frozen=True, slots=True)
class Use:
    """The instruction at `address` read `storage` at `clock`."""

    place: Place | None
    address: Address
    clock: Time
    thread: ThreadId
    storage: Storage | None
    """None for a control dependence."""


@dataclass(frozen=True, slots=True)
class Edge:
    """The instance `user` depends on the earlier instance `source`."""

    kind: EdgeKind
    user: Instance
    source: Instance
    use: Use
    variable: str = ""
    value: str | None = None


@dataclass(frozen=True, slots=True)
class Branch:
    """One execution of a conditional jump."""

    clock: Time
    thread: ThreadId
    address: Address
    place: Place
    distance: int
    taken: bool


@dataclass(frozen=True, slots=True)
class Slice:
    criterion: Criterion
    kind: Kind
    lines: tuple[SliceLine, ...]
    """Nearest to the criterion first."""
    edges: tuple[Edge, ...]
    """Those of the latest instances, and of each line's nearest. Few, if any, have names."""
    branches: tuple[Branch, ...]
    """They are not saved."""
    uses: tuple[Use, ...]
    """What each instruction of the slice read, at one of its executions."""
    marks: ClockSet
    """Where each instance starts."""
    executed_lines: int
    """How many lines ran in the stretch that was walked."""
    reached: Time
    """How far back the walk went."""
    partial: bool = False
    pruned: tuple[str, ...] = ()
    cut: tuple[Use, ...] = ()
    """The reads that pruning those names has removed."""
    regions: tuple[Range, ...] = ()

    @property
    def instance_count(self) -> int:
        return sum(line.count for line in self.lines)


@dataclass(frozen=True, slots=True)
class Hop:
    """A line that passed the value on, and where it put it."""

    place: Place | None
    """None in code without debug information. Then `function` also names the module."""
    function: str
    clock: Time
    thread: ThreadId
    variable: str = ""
    value: str | None = None
    storage: Storage | None = None
    written: Time | None = None
    """The instruction that put it there. None for the use."""
    computes: bool = False
    """The line did more than copy the value of the next hop."""


@dataclass(frozen=True, slots=True)
class Chain:
    hops: tuple[Hop, ...]
    """From the use back to the origin."""
    end: End
    detail: str = ""
    """A few more words on the end, such as the system call that read the value."""
    omitted: int = 0
    """How many hops are left out, just before the last one."""
    origin: Storage | None = None
    """What the walk was following when it ended."""
    operands: tuple[Criterion, ...] = ()
    """The values from which the last hop was computed, if there are several."""
    is_partial: bool = False
    """The value's bytes were written separately, and only the latest write was followed."""
    start_up: Hop | None = None
    """The write that the last hop read, if the loader or the C library made it for no line."""
    origin_name: str = ""
    """The variable that was never written, if the last hop's line names it."""
    ended_at: Time | None = None
    """The instruction that made the value, if the walk found one."""

    @property
    def changed_at(self) -> list[Place]:
        """The lines that changed the origin's value on its way to the use, in that order."""
        hops = self.hops[:-1] if self.end is End.COMPUTED else self.hops
        return list(dict.fromkeys(hop.place for hop in hops[::-1] if hop.computes and hop.place))


@dataclass(frozen=True, slots=True)
class InputBytes:
    """Memory that the run's own instructions did not write."""

    clock: Time
    thread: ThreadId
    span: Range
    labels: int
