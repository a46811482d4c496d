"""Finds where the compiler keeps a variable that has no address.

gdb describes a DWARF location in words, as pieces: each is a register, a place in memory, or the
result of a small stack program.
"""

import operator
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from backslice.analyses.slicing.answers import Storage
from backslice.model import Range
from backslice.symbols.descriptions import Frame, FrameKind, Value
from backslice.symbols.errors import EvaluationError
from backslice.symbols.symbols import Symbols

_RANGE = re.compile(r"Range (0x[0-9a-f]+)-(0x[0-9a-f]+):")
_PIECE = re.compile(r"\[(\d+)-(byte|bit) piece[^]]*\]|an empty (\d+)-(byte|bit) piece")
_REGISTER = re.compile(r"\$(r[a-z0-9]+|[xy]mm\d+|st\d)\b")
_OPERATION = re.compile(r"\d+: DW_OP_([a-zA-Z_]+)(\d*)[us]? *(-?\w*)(.*)")
_AT_REGISTER = re.compile(r"at offset (-?\d+) from base reg (\$\w+)")
_AT_FRAME_BASE = re.compile(r"at frame base reg (\$\w+) offset (-?\d+)\+(-?\d+)")
_AT_ADDRESS = re.compile(r"static storage at address (0x[0-9a-f]+)")
_BINARY = {"plus": operator.add, "minus": operator.sub, "mul": operator.mul, "shl": operator.lshift}


class UnknownLocation(EvaluationError):
    pass


@dataclass(frozen=True)
class VariableLocation:
    storage: tuple[Storage, ...]
    """Empty if the compiler worked the value out."""
    at_entry: bool = False
    """The value is gone, but it is what `storage` held when the function was called."""
    derived: bool = False
    """The value is not in `storage` as it is, but follows from it."""


class _Term(NamedTuple):
    """An entry on the stack of a DWARF expression."""

    number: int | None
    sources: tuple[Storage, ...] = ()
    is_copy: bool = False


def locate_variable(
    symbols: Symbols, name: str, value: Value, frame: Frame, part: str = ""
) -> VariableLocation:
    """Of the variable `name`, whose value is given, or of its `part`, such as `name.member`."""
    text = symbols.location(name, frame)
    _, *ranges = _RANGE.split(text)
    if ranges:
        pc = frame.pc - is_caller(symbols, frame)
        found = zip(ranges[::3], ranges[1::3], ranges[2::3], strict=True)
        text = next((said for low, high, said in found if int(low, 0) <= pc < int(high, 0)), "")
    wanted = _bytes_of(symbols, name, part, frame) or Range(0, value.size)
    homes = [
        _cut(_Locator(symbols, frame).locate(said, span.end - span.start), span, wanted)
        for span, said in _pieces(text, value.size)
        if span.start < wanted.end and wanted.start < span.end
    ]
    homes = [home for home in homes if home.storage]
    if len({home.at_entry for home in homes}) > 1:  # The pieces are those of different moments.
        raise UnknownLocation(
            f"`{name}` is partly optimised out here: ask about one of its members."
        )
    return VariableLocation(
        tuple(each for home in homes for each in home.storage),
        any(home.at_entry for home in homes),
        any(home.derived for home in homes),
    )


def is_caller(symbols: Symbols, frame: Frame) -> bool:
    inner = symbols.stack(frame.thread, 0, frame.level) if frame.level else []
    return any(each.kind is not FrameKind.INLINED for each in inner)


def _pieces(text: str, size: int) -> Iterator[tuple[Range, str]]:
    """The bytes of the variable that each piece has, and what gdb says of it."""
    bits = position = 0
    for piece in _PIECE.finditer(text):
        length = int(piece[1] or piece[3]) * (8 if "byte" in piece.groups() else 1)
        yield Range(bits // 8, (bits + length + 7) // 8), text[position : piece.start()]
        bits, position = bits + length, piece.end()
    if not position:
        yield Range(0, size), text


def _bytes_of(symbols: Symbols, name: str, part: str, frame: Frame) -> Range | None:
    """Where a member or an element lies within its variable."""
    steps = part.removeprefix(name).replace(" ", "")
    if re.fullmatch(r"(\.\w+|\[\d+\])+", steps):
        path = [int(each) if each.isdigit() else each for each in re.findall(r"\w+", steps)]
        with suppress(EvaluationError):
            start = symbols.offset_within(name, path, frame)
            return Range(start, start + symbols.evaluate(part, frame).size)
    return None


def _cut(home: VariableLocation, piece: Range, wanted: Range) -> VariableLocation:
    if home.derived or len(home.storage) != 1:
        return home
    [storage], skipped = home.storage, max(wanted.start - piece.start, 0)
    size = min(storage.size, wanted.end - piece.start) - skipped
    kept = replace(storage, start=storage.start + skipped, size=size)
    return replace(home, storage=(kept,) if size > 0 else ())


class _Locator:
    def __init__(self, symbols: Symbols, frame: Frame) -> None:
        self._symbols = symbols
        self._frame = frame

    def locate(self, said: str, size: int) -> VariableLocation:
        if "DW_OP_" in said:
            return self._run(said, size)
        if found := _AT_REGISTER.search(said) or _AT_FRAME_BASE.search(said):
            return _in_memory(self._number(" + ".join(found.groups())), size)
        if found := _AT_ADDRESS.search(said):
            return _in_memory(int(found[1], 0), size)
        return VariableLocation(
            tuple(Storage.register(each, size) for each in _REGISTER.findall(said))
        )

    def _run(self, said: str, size: int) -> VariableLocation:
        stack: list[_Term] = []
        at_entry = "entry_value" in said
        for name, suffix, argument, rest in _OPERATION.findall(said):
            if register := _REGISTER.search(argument + rest):
                stack.append(self._register(register[1], argument if "breg" in name else "0", size))
            elif name not in ("stack_value", "entry_value", "GNU_entry_value"):
                self._operate(stack, name, argument or suffix)
        top = stack[-1] if stack else _Term(None)
        if "DW_OP_implicit" in said or "DW_OP_GNU_implicit" in said:
            return VariableLocation(())
        if "stack_value" not in said and "DW_OP_reg" not in said:
            return _in_memory(None if at_entry else top.number, size)
        sources = tuple(dict.fromkeys(each for term in stack for each in term.sources))
        return VariableLocation(sources, at_entry, derived=not (len(stack) == 1 and top.is_copy))

    def _register(self, name: str, offset: str, size: int) -> _Term:
        number = self._number(f"${name} + {offset or 0}") if name.startswith("r") else None
        sources = () if name == "rsp" else (Storage.register(name, min(size, 8)),)
        return _Term(number, sources, is_copy=offset in ("", "0"))

    def _operate(self, stack: list[_Term], name: str, argument: str) -> None:
        if name in ("lit", "const", "constu", "consts"):
            stack.append(_Term(int(argument, 0)))
        elif name == "fbreg":
            stack.append(_Term(self._frame_base(int(argument))))
        elif name == "addr":
            module = self._frame.module
            stack.append(_Term(int(argument, 0) + module.bias if module else None))
        elif name == "plus_uconst":
            stack.append(_Term(int(argument)))
            self._operate(stack, "plus", "")
        elif name in _BINARY and len(stack) >= 2:
            right, left = stack.pop(), stack.pop()
            known = left.number is not None and right.number is not None
            number = _BINARY[name](left.number, right.number) if known else None
            stack.append(_Term(number, left.sources + right.sources))
        elif name.startswith("deref") and stack:
            [memory] = _in_memory(stack.pop().number, int(argument or 8)).storage
            number = self._number(f"*(long *){memory.start}") if memory.size == 8 else None
            stack.append(_Term(number, (memory,), is_copy=True))
        else:  # Whatever it does, its result comes from what is on the stack.
            stack[:] = [_Term(None, tuple(each for term in stack for each in term.sources))]

    def _frame_base(self, offset: int) -> int | None:
        """gcc counts from the frame's address. For clang's register, gdb uses other words."""
        return None if self._frame.cfa is None else self._frame.cfa + offset

    def _number(self, expression: str) -> int | None:
        with suppress(EvaluationError):
            return self._symbols.evaluate(re.sub(r"\$", "(long)$", expression), self._frame).number
        return None


def _in_memory(address: int | None, size: int) -> VariableLocation:
    if address is None:
        raise UnknownLocation(
            "The optimiser has put this value where it cannot be followed: ask at another line, "
            "or rebuild with `-O0`."
        )
    return VariableLocation((Storage.memory(address % (1 << 64), size),))
