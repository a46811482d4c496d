"""Conditions on a whole call, which need no source: an argument, the result, or memory touched."""

import operator
import re
from contextlib import suppress
from dataclasses import dataclass

from backslice.errors import BacksliceError
from backslice.model import Range
from backslice.replay.timeline.probes import Access
from backslice.symbols.descriptions import Frame, IntegerType, Value
from backslice.symbols.errors import EvaluationError
from backslice.symbols.symbols import Symbols

_EQUALS = re.compile(r"arg(?P<argument>\d{1,3})\s*==(?P<value>.+)", re.DOTALL)
_RETURNS = re.compile(r"ret\s*(?P<relation>[=!<>]=|<(?!<)|>(?!>))(?P<value>.+)", re.DOTALL)
_RELATIONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_TOUCHES = re.compile(
    r"(?P<verb>read|write|access)\s+(?![=!<>|]|&&|[-+*/%&]\s)(?P<address>.*?[\w)\]])"
    r"(?:\s+(?P<size>\d\w*))?",
    re.DOTALL,
)
_VERBS = {"read": Access.READ, "write": Access.WRITE, "access": Access.READ | Access.WRITE}


@dataclass(frozen=True)
class Equals:
    argument: int
    """From 1, among the integer and pointer arguments."""
    value: int

    def words(self) -> set[int]:
        """What a register may hold: a negative `int` need not be extended to 64 bits."""
        narrow = {self.value % 2**32} if -(2**31) <= self.value < 0 else set()
        return {self.value % 2**64, *narrow}

    def __str__(self) -> str:
        return f"arg{self.argument} == {_shown(self.value)}"


@dataclass(frozen=True)
class Returns:
    relation: str
    value: int

    def is_met(self, rax: int, kind: IntegerType | None) -> bool:
        """Without debug information, a result that fits in 32 bits may be a negative `int`."""
        if kind is None:
            is_narrow = rax < 2**32 and -(2**31) <= self.value < 2**31
            kind = IntegerType(4 if is_narrow else 8, is_signed=True)
        bits = 8 * kind.size
        # As in C, where a `size_t` equals -1.
        is_converted = kind.size >= 4 and -(2 ** (bits - 1)) <= self.value < 2**bits
        value = kind.number(self.value) if is_converted else self.value
        return bool(_RELATIONS[self.relation](kind.number(rax), value))

    def __str__(self) -> str:
        return f"ret {self.relation} {_shown(self.value)}"


@dataclass(frozen=True)
class Touches:
    verb: str
    span: Range

    @property
    def access(self) -> Access:
        return _VERBS[self.verb]

    def __str__(self) -> str:
        return f"{self.verb} {self.span.start:#x} {self.span.end - self.span.start}"


CallCondition = Equals | Returns | Touches


def is_call_condition(text: str) -> bool:
    return any(each.fullmatch(text) for each in (_EQUALS, _RETURNS, _TOUCHES))


def parse_call_condition(text: str, symbols: Symbols, frame: Frame) -> CallCondition:
    """Expressions are evaluated now, since the called function cannot see their variables."""
    if match := _EQUALS.fullmatch(text) or _RETURNS.fullmatch(text):
        if match.re is _EQUALS and int(match["argument"]) == 0:
            raise BacksliceError("Arguments are counted from 1: the first is `arg1`.")
        if re.search(r"&&|\|\|", match["value"]):
            raise BacksliceError("A condition on a call tests one thing: give each by itself.")
        value = _number(symbols.evaluate(match["value"], frame), match["value"])
        if match.re is _RETURNS:
            return Returns(match["relation"], value)
        return Equals(int(match["argument"]), value)
    match = _TOUCHES.fullmatch(text)
    assert match is not None
    start = _number(symbols.evaluate(match["address"], frame), match["address"])
    if match["size"]:
        size = _number(symbols.evaluate(match["size"], frame), match["size"])
    else:
        size = _natural_size(symbols, frame, match["address"])
    if not 0 <= start < start + size < 2**64:
        raise BacksliceError(f"`{text}` names no range of addresses.")
    return Touches(match["verb"], Range(start, start + size))


def _shown(value: int) -> str:
    return hex(value) if value > 0xFFFF else str(value)


def _number(value: Value, text: str) -> int:
    if value.number is not None:
        return value.number
    if value.address is not None and value.type.endswith("]"):
        return value.address
    raise BacksliceError(f"`{text.strip()}` is {value.text}, not an integer or an address.")


def _natural_size(symbols: Symbols, frame: Frame, address: str) -> int:
    value = symbols.evaluate(address, frame)
    if value.number is None:  # an array
        return value.size
    with suppress(EvaluationError):
        if value.is_pointer:
            return symbols.evaluate(f"sizeof *({address})", frame).number or 1
    return 1
