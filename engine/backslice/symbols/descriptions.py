"""The values that the symbols layer hands out. Addresses are those of the recorded run."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Literal

from backslice.model import Address, Module, Range, ThreadId, Time

_STRING_TYPE = re.compile(r"(const )?(char|wchar_t|char16_t|char32_t) \*( const)?")


@dataclass(frozen=True, order=True)
class Place:
    file: str
    """The absolute path that the debug information gives. `Sources.find` locates the text."""
    line: int

    @property
    def short(self) -> str:
        """`FILE:LINE`, without the folder."""
        return f"{Path(self.file).name}:{self.line}"


@dataclass(frozen=True)
class SourceFile:
    path: Path | None
    """The file to show: the one on disk, else the recording's copy. None if there is neither."""
    saved: Path | None
    """The recording's copy."""
    changed: bool
    """The file on disk is no longer what it was when the run was recorded."""


@dataclass(frozen=True)
class Row:
    """A stretch of code and the line that gdb gives it."""

    span: Range
    place: Place | None
    is_stmt: bool
    """A statement begins at the first address, so a step may end there."""


@dataclass(frozen=True)
class InlinedCall:
    name: str
    call: Place | None
    ranges: tuple[Range, ...]
    """All of its code, with that of the calls inlined into it."""
    depth: int
    """1 when it was inlined straight into the function."""

    def covers(self, address: int) -> bool:
        return any(start <= address < end for start, end in self.ranges)


@dataclass(frozen=True)
class IntegerType:
    size: int
    is_signed: bool

    def number(self, word: int) -> int:
        """What a register's low bytes mean."""
        return int.from_bytes(
            (word % 2**64).to_bytes(8, "little")[: self.size], "little", signed=self.is_signed
        )


@dataclass(frozen=True)
class Function:
    """A function that has debug information and code of its own."""

    name: str
    entry: Address
    body: Address
    """The end of the prologue."""
    ranges: tuple[Range, ...]
    rows: tuple[Row, ...]
    """In address order. Together they cover `ranges` exactly."""
    inlined: tuple[InlinedCall, ...]
    """Each call comes before those that were inlined into it."""
    module: Module
    is_void: bool
    result: IntegerType | None
    """None unless it returns an integer or a pointer."""

    def row_at(self, address: int) -> Row | None:
        index = bisect_right(self.rows, address, key=lambda row: row.span.start) - 1
        return self.rows[index] if index >= 0 and address < self.rows[index].span.end else None

    def inlined_at(self, address: int) -> list[InlinedCall]:
        """The inlined calls that hold `address`, outermost first."""
        return [call for call in self.inlined if call.covers(address)]


@dataclass(frozen=True)
class Scope:
    """One level of the inline stack at an address."""

    function: str | None
    place: Place | None


@dataclass(frozen=True)
class Parameters:
    names: tuple[str, ...]
    in_place: bool
    """Each name's index is its position in the declaration."""


@dataclass(frozen=True)
class Site:
    """An address at which gdb would break."""

    address: Address
    module: Module
    function: str | None
    place: Place | None
    """The line really used, which may be later than the one asked for."""
    entry: Address
    """The first instruction of the function (or inlined call) that holds the address."""


@dataclass(frozen=True)
class LineCode:
    """A source line's code within one function, with the calls that were inlined into it."""

    function: Function
    ranges: tuple[Range, ...]


@dataclass(frozen=True)
class Symbol:
    name: str
    offset: int


@dataclass(frozen=True)
class Instruction:
    address: Address
    code: bytes
    """Empty where memory cannot be read: the entry then stands for one byte."""
    text: str
    symbol: Symbol | None
    place: Place | None


@dataclass(frozen=True)
class Bytecode:
    """An expression as the tool runs it: a `condition` or `collect` of a probe."""

    code: bytes
    type: str
    kind: Literal["signed", "unsigned", "bool", "char", "pointer", "string", "enum", "float"]
    """A "string" is a pointer to characters."""
    size: int
    enumerators: tuple[tuple[int, str], ...] = ()

    def number(self, collected: int) -> int:
        """A collected value as the expression's own type holds it."""
        bits = 8 * self.size
        value = collected & ((1 << bits) - 1)
        signed = self.kind in ("signed", "char") or any(n < 0 for n, _ in self.enumerators)
        return value - (1 << bits) if signed and value >> (bits - 1) else value

    def show(self, collected: int) -> str:
        value = self.number(collected)
        if self.kind in ("pointer", "string"):
            return hex(value)
        if self.kind == "bool" and value in (0, 1):
            return "true" if value else "false"
        if self.kind == "char" and 32 <= value < 127:
            return f"{value} {chr(value)!r}"
        return dict(self.enumerators).get(value, str(value))


class FrameKind(Enum):
    NORMAL = "normal"
    INLINED = "inlined"
    SIGNAL = "signal"
    """The trampoline between a handler and the code that the signal interrupted."""
    TAIL_CALL = "tail-call"
    """A caller that left by a jump. gdb infers it; it has nothing on the stack."""


@dataclass(frozen=True)
class Frame:
    thread: ThreadId
    level: int
    """0 is the innermost."""
    kind: FrameKind
    pc: Address
    """In a caller, the return address."""
    cfa: Address | None
    """The canonical frame address: the stack pointer before the call. Inlined frames share it."""
    function: str | None
    place: Place | None
    module: Module | None
    entering: bool = False
    """An inlined frame whose code starts at the cursor. Live gdb hides it until a `step`."""


@dataclass(frozen=True)
class Origin:
    """How a value was reached, so that even a restarted gdb can find it again. Opaque."""

    clock: Time
    thread: ThreadId
    level: int
    path: tuple[str | int, ...]
    hexadecimal: bool


@dataclass(frozen=True)
class Value:
    name: str
    type: str
    text: str
    """A bounded one-line summary, free of control characters."""
    expression: str | None
    """Evaluates to this value in the same frame."""
    address: Address | None
    """None unless it lies in memory. For a bit-field, the bytes that hold it."""
    size: int
    number: int | None
    """The value of an integer, character, boolean, enumeration or pointer."""
    is_pointer: bool
    truth: bool | None
    """What `if` makes of a scalar."""
    available: bool
    """False when it is optimised out or unreadable; `text` says which."""
    expandable: bool
    indexed: int | None
    """The number of elements, for an array or a container that knows it."""
    is_bit_field: bool
    origin: Origin = field(repr=False, compare=False)
    last_seen: bool = False
    """It is in shared memory, where another process may have changed it already."""

    @property
    def shown(self) -> str:
        return with_age(self.text, self.last_seen)

    @property
    def printed(self) -> str:
        """As `print` has it, which names the type of any pointer but a string."""
        is_named = self.is_pointer and not _STRING_TYPE.fullmatch(self.type)
        return f"({self.type}) {self.shown}" if is_named else self.shown


def with_age(text: str, last_seen: bool) -> str:
    return f"{text} (last seen in shared memory)" if last_seen else text
