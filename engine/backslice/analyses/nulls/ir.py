"""C as the analysis sees it: functions as graphs of simple instructions.

An expression has no effects. It is a number, the name of a register, or one of these tuples:

    ("null", site)                  a null pointer that the source writes
    ("local" | "global" | "function", name), ("string", bytes | wide text)     an address
    ("field", cell, address)        the address, known to be that of a structure's field
    ("whole", address)              the address of something that may have fields
    ("offset", address, bytes)
    ("wrap", bits, is_signed, value)
    ("float", operator, bits, left, right)
    ("unknown",)                    a value that the analysis cannot compute
    (operator, left, right)         on 64 bits: see `symbolic/terms.py`

A *cell* names memory for the whole program: a variable, a field of every structure of one type, or
all blocks from one allocation. A *site* names a place in a function, and outlasts edits elsewhere.
"""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

Expr = int | str | tuple[Any, ...]
Cells = frozenset[str]
Mode = Literal["", "typed", "symbolic"]

UNKNOWN: Expr = ("unknown",)
NULL_CONSTANT = "a null constant"
"""The text of its site."""
NO_CELLS: Cells = frozenset()


class Scalar(Struct, frozen=True, gc=False):
    kind: Literal["signed", "unsigned", "pointer", "float"]
    bits: int
    first_bit: int = 0
    """Of a bit field, in its first byte."""
    is_volatile: bool = False


POINTER = Scalar("pointer", 64)
LONG = Scalar("signed", 64)
INT = Scalar("signed", 32)


class Site(Struct, frozen=True, gc=False):
    file: str
    line: int
    column: int
    text: str
    """The expression that it is about, or for an origin a whole remark."""
    demand: str = ""
    """Of a use: why the pointer must not be null."""


class Leaf(Struct, frozen=True, gc=False):
    """A scalar inside a structure or an array."""

    offset: int
    scalar: Scalar
    cell: str
    """Empty for an element of an array that is in no structure."""


class Assign(Struct, gc=False):
    register: str
    value: Expr
    site: str = ""


class Load(Struct, gc=False):
    register: str
    address: Expr
    scalar: Scalar
    cells: Cells = NO_CELLS
    """Linking fills in this, and every other field named `cells`, and what a call reaches."""


class Store(Struct, gc=False):
    address: Expr
    value: Expr
    scalar: Scalar
    site: str = ""
    cells: Cells = NO_CELLS


class Use(Struct, gc=False):
    """The pointer must not be null."""

    pointer: Expr
    site: str


class Nullable(Struct, gc=False):
    """The register's value may be null, or is an array that ends with a null."""

    register: str
    site: str
    reason: Literal["parameter", "tested", "memory", "result", "arguments", "environment"]
    """A parameter that is `tested` counts only in a function that the project never calls."""


class Call(Struct, gc=False):
    register: str
    function: Expr
    arguments: tuple[Expr, ...]
    result: Scalar | None
    site: str
    writable: tuple[int, ...]
    """The arguments that point to something not `const`."""
    with_code: tuple[int, ...] = ()
    """The arguments whose type is that of a function, or of a structure that may hold one."""
    extents: tuple[int | None, ...] = ()
    """The size of what each writable argument points to, as far as that is known."""
    is_zeroing_known: bool = False
    """The instructions that follow spell out what this `calloc` or `memset` clears."""
    options: tuple[tuple[int, int], ...] = ()
    """Of `getopt`, if they are known: what it can return, each with whether it has a value."""
    targets: tuple[str, ...] = ()
    """Keys of the project's functions, and names of others."""
    callbacks: tuple[str, ...] = ()
    """The project's functions that it hands to a library."""
    cells: Cells = NO_CELLS
    """What a library's function may write through the arguments."""
    reads: Cells = NO_CELLS
    """What decides the result of a library's pure function."""
    copies: Cells = NO_CELLS
    """What `memcpy` reads."""
    behind: Cells = NO_CELLS
    """What the pointers point to in the structures that a library gets, as in a `struct iovec`."""


class Copy(Struct, gc=False):
    """Assigns a structure."""

    address: Expr
    source: Expr
    size: int
    leaves: tuple[Leaf, ...] | None
    """None if there are too many."""
    fields: tuple[str, ...]
    cells: Cells = NO_CELLS


class Clear(Struct, gc=False):
    """Fills memory with zeros."""

    address: Expr
    size: Expr
    site: str
    fields: tuple[str, ...]
    nulls: tuple[str, ...]
    """The cells in which this leaves a null, with an empty name for what `address` points to."""
    cells: Cells = NO_CELLS


Instruction = Assign | Load | Store | Use | Nullable | Call | Copy | Clear


class Jump(Struct, gc=False):
    target: int


class Branch(Struct, gc=False):
    condition: Expr
    yes: int
    no: int
    site: str


class Switch(Struct, gc=False):
    value: Expr
    cases: list[tuple[int, int, int]]
    """The least and the greatest value, and the target."""
    default: int
    site: str


class Return(Struct, gc=False):
    value: Expr | None
    site: str = ""


Exit = Jump | Branch | Switch | Return | None
"""None if control never gets to the end of the block."""


class Block(Struct, gc=False):
    instructions: list[Instruction]
    exit: Exit = None
    mode: Mode = ""

    @property
    def successors(self) -> list[int]:
        match self.exit:
            case Jump(target):
                return [target]
            case Branch(_, yes, no):
                return [yes, no]
            case Switch(_, cases, default):
                return list(dict.fromkeys([*(target for _, _, target in cases), default]))
        return []


class Function(Struct, gc=False):
    key: str
    """Unique in the project: `name@unit`."""
    name: str
    is_static: bool
    parameters: list[str]
    registers: dict[str, Scalar]
    """The temporaries, and the scalar variables whose address is never taken."""
    blocks: list[Block]
    sites: list[Site]
    returns_structure: bool = False
    """A structure is passed and returned as its address."""
    is_variadic: bool = False
    """Its last parameter stands for all the variable arguments."""
    runs_unasked: bool = False
    """It is a constructor, a destructor or a variable's cleanup."""
    mode: Mode = ""
    digest: bytes = b""
    """Of all but the sites' places."""

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions

    def position_of(self, argument: int) -> int:
        """That of the parameter which receives it."""
        return min(argument, len(self.parameters) - 1) if self.is_variadic else argument


class Global(Struct, gc=False):
    name: str
    initializer: Function
    is_constant: bool
    is_complete: bool
    """The initializer stores all that is not zero."""


class Unit(Struct, gc=False):
    """One C file, with what it uses of its headers."""

    functions: list[Function]
    globals: list[Global]
    system_functions: set[str]
    """Those that it names and that a system header declares."""
    marks: dict[str, Mode]
    """Of functions that it only declares."""
    inputs: dict[str, bytes]
    """The digest of each file that was read."""
    problems: list[str]
    overlaps: set[tuple[str, str]]
    """The fields that share bytes, in a union or by a cast between structures."""


def operands(step: Instruction | Exit) -> tuple[Expr, ...]:
    match step:
        case Assign() | Switch():
            return (step.value,)
        case Load():
            return (step.address,)
        case Store():
            return step.address, step.value
        case Use():
            return (step.pointer,)
        case Nullable():
            return (step.register,)
        case Call():
            return step.function, *step.arguments
        case Copy():
            return step.address, step.source
        case Clear():
            return step.address, step.size
        case Branch():
            return (step.condition,)
        case Return() if step.value is not None:
            return (step.value,)
    return ()


_FIRST_OPERAND = {"field": 2, "wrap": 3, "float": 3} | dict.fromkeys(
    ("null", "local", "global", "function", "string"), 2
)


def parts(expressions: tuple[Expr, ...]) -> Iterator[Expr]:
    """The expressions, and all that are inside them."""
    pending = list(expressions)
    while pending:
        yield (each := pending.pop())
        if isinstance(each, tuple):
            pending += each[_FIRST_OPERAND.get(each[0], 1) :]


def base_of(pointer: Expr) -> Expr:
    """What a pointer is derived from. It counts as null if that is."""
    while isinstance(pointer, tuple) and pointer[0] in ("field", "whole", "offset"):
        pointer = pointer[2] if pointer[0] == "field" else pointer[1]
    return pointer


def tested_by(condition: Expr) -> tuple[Expr, bool]:
    """What a condition compares with zero, and whether it holds if that is zero."""
    is_zero = False
    while isinstance(condition, tuple) and condition[0] == "eq" and condition[2] == 0:
        condition, is_zero = condition[1], not is_zero
    return condition, is_zero


def function_of(site: str) -> str:
    return site.partition("#")[0]
