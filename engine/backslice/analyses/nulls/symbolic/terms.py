"""Symbolic values. Every one has 64 bits, and a narrower one is extended as its C type demands.

Equal terms are one object, and the commonest identities are applied as terms are made, so that
most conditions never reach the solver.
"""

import operator as op
from collections.abc import Callable
from typing import Any, NamedTuple

from backslice.analyses.nulls.ir import Scalar

LEAST, MOST = -(1 << 63), (1 << 63) - 1
FIRST_ADDRESS, LAST_ADDRESS = 4096, 1 << 47
_MASK = (1 << 64) - 1
_DEEPEST = 60


class Term:
    __slots__ = (
        *("operator", "operands", "low", "high", "symbols", "root", "depth"),
        *("serial", "sources", "is_tested"),
    )

    def __init__(self, operator: str, operands: tuple[Any, ...], low: int, high: int) -> None:
        self.operator, self.operands = operator, operands
        self.low, self.high = low, high
        self.symbols = 0
        """One bit for each symbol inside it."""
        self.root = self
        """The pointer that it is derived from."""
        self.depth = 0
        self.serial = 0
        """Of a symbol or an object: when it was made."""
        self.sources: frozenset[str] = frozenset()
        """Of a symbol: it may be null if one of these qualifier variables is."""
        self.is_tested = False

    @property
    def is_object(self) -> bool:
        """The operands of an object's address are its kind and its name."""
        return self.operator == "object"


Number = int | Term


class Null(NamedTuple):
    """A null pointer, which remembers where it came from."""

    origin: str
    trail: Any = None
    displacement: Number = 0


Value = int | Term | Null


def number(value: Value) -> Number:
    return value.displacement if isinstance(value, Null) else value


def wrap_number(value: int, bits: int, is_signed: bool) -> int:
    half = (1 << bits - 1) * is_signed
    return (value + half) % (1 << bits) - half


def range_of(bits: int, is_signed: bool) -> tuple[int, int]:
    if bits >= 64:
        return LEAST, MOST
    half = (1 << bits - 1) * is_signed
    return -half, (1 << bits) - 1 - half


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)


_FOLDS: dict[str, Callable[[int, int], int]] = {
    **{"add": op.add, "sub": op.sub, "mul": op.mul, "and": op.and_, "or": op.or_, "xor": op.xor},
    **{"eq": op.eq, "slt": op.lt, "sdiv": _quotient},
    "ult": lambda a, b: a & _MASK < b & _MASK,
    "srem": lambda a, b: a - b * _quotient(a, b),
    "udiv": lambda a, b: (a & _MASK) // (b & _MASK),
    "urem": lambda a, b: (a & _MASK) % (b & _MASK),
    "shl": lambda a, b: a << (b & 63),
    "ashr": lambda a, b: a >> (b & 63),
    "lshr": lambda a, b: (a & _MASK) >> (b & 63),
}
_ON_ADDRESSES = frozenset(("add", "sub", "index", "eq", "slt", "ult", "call"))
"""Any other operation on an object's address has a result that only a run can tell."""
_COMMUTATIVE = frozenset(("add", "mul", "and", "or", "xor", "eq"))


def fold(operator: str, left: int, right: int) -> int | None:
    """None for a division by zero."""
    try:
        result = int(_FOLDS[operator](left, right))
    except ZeroDivisionError:
        return None
    return result if LEAST <= result <= MOST else wrap_number(result, 64, True)


def split(value: Number) -> tuple[Term | None, int]:
    """As a term plus a constant."""
    if isinstance(value, int):
        return None, value
    if value.operator == "add" and isinstance(value.operands[1], int):
        return value.operands[0], value.operands[1]
    return value, 0


def bounds(value: Number) -> tuple[int, int]:
    return (value, value) if isinstance(value, int) else (value.low, value.high)


def _index(pointer: Term) -> Number:
    return pointer.operands[1] if pointer.operator == "index" else 0


class Terms:
    """Makes the terms of one execution."""

    def __init__(self) -> None:
        self._made: dict[tuple[Any, ...], Term] = {}
        self.serial = 0
        self._symbols = 0
        self.guesses = 0
        """The symbols that stand for what the program computes, rather than for its input."""

    def symbol(self, low: int = LEAST, high: int = MOST, *, is_guess: bool = False) -> Term:
        term = Term("symbol", (), low, high)
        self.serial = term.serial = self.serial + 1
        term.symbols = 1 << self._symbols
        self._symbols += 1
        if is_guess:
            self.guesses |= term.symbols
        return term

    @property
    def all_symbols(self) -> int:
        return (1 << self._symbols) - 1

    def of_type(self, scalar: Scalar | None, *, is_guess: bool = False) -> Term:
        bits, is_signed = (scalar.bits, scalar.kind == "signed") if scalar else (64, True)
        return self.symbol(*range_of(bits, is_signed), is_guess=is_guess)

    def address(self, kind: str, name: object, serial: int = 0) -> Term:
        """`serial` tells the instances of a local or an allocation apart."""
        if (term := self._made.get(key := ("object", kind, name, serial))) is None:
            term = self._made[key] = Term("object", (kind, name), FIRST_ADDRESS, LAST_ADDRESS)
            term.serial = serial
        return term

    def allocation(self, name: str) -> Term:
        self.serial += 1
        return self.address("heap", name, self.serial)

    def make(self, operator: str, operands: tuple[Any, ...], low: int, high: int) -> Term:
        if (term := self._made.get(key := (operator, *operands))) is None:
            if low < LEAST or high > MOST:
                low, high = LEAST, MOST
            term = Term(operator, operands, low, high)
            for each in operands:
                if isinstance(each, Term):
                    term.symbols |= each.symbols
                    term.depth = max(term.depth, each.depth + 1)
            if operator == "index" or (operator == "add" and isinstance(operands[1], int)):
                term.root = operands[0].root
            is_hashed = operator not in _ON_ADDRESSES and any(
                isinstance(each, Term) and each.root.is_object for each in operands
            )
            if term.depth > _DEEPEST or is_hashed:
                term = self.symbol(low, high, is_guess=True)
                term.sources = operands[0].root.sources if operator == "index" else term.sources
            self._made[key] = term
        return term

    def plus(self, value: Number | None, constant: int) -> Number:
        base, own = split(value or 0)
        total = wrap_number(own + constant, 64, True)
        if base is None or not total:
            return base or total
        return self.make("add", (base, total), base.low + total, base.high + total)

    def offset(self, pointer: Value, distance: Number) -> Value:
        if isinstance(pointer, Null):
            return pointer._replace(displacement=self.apply("add", pointer.displacement, distance))
        if isinstance(distance, int) or isinstance(pointer, int):
            return self.apply("add", pointer, distance)
        (base, first), (index, second) = split(pointer), split(distance)
        assert base and index
        if index.operator == "sub" and index.operands[1] is base:
            return self.plus(index.operands[0], first + second)
        if base.operator == "index":
            base, total = base.operands[0], self.apply("add", base.operands[1], index)
            return (
                self.offset(self.plus(base, first + second), total)
                if isinstance(total, int)
                else self.plus(self.make("index", (base, total), LEAST, MOST), first + second)
            )
        return self.plus(self.make("index", (base, index), LEAST, MOST), first + second)

    def wrap(self, value: Number, bits: int, is_signed: bool) -> Number:
        if isinstance(value, int):
            return wrap_number(value, bits, is_signed)
        low, high = range_of(bits, is_signed)
        if low <= value.low and value.high <= high:
            return value
        if value.operator == "wrap" and value.operands[1] >= bits:
            return self.wrap(value.operands[0], bits, is_signed)
        return self.make("wrap", (value, bits, is_signed), low, high)

    def floating(self, operator: str, bits: int, left: Number, right: Number) -> Term:
        is_test = operator in ("eq", "lt", "leq")
        low, high = (0, 1) if is_test else range_of(64 if operator == "truncate" else bits, False)
        return self.make("float", (left, right, operator, bits), low, high)

    def apply(self, operator: str, left: Number, right: Number) -> Number:
        if isinstance(left, int):
            if isinstance(right, int):
                folded = fold(operator, left, right)
                return self.symbol(is_guess=True) if folded is None else folded
            if operator in _COMMUTATIVE:
                left, right = right, left
        if operator in ("add", "sub"):
            return self._sum(operator, left, right)
        if operator in ("eq", "slt", "ult"):
            return self._compare(operator, left, right)
        (low, high), (other_low, other_high) = bounds(left), bounds(right)
        if isinstance(right, int) and isinstance(left, Term):
            if right == (1 if operator in ("mul", "sdiv", "udiv") else 0):
                return left if operator != "and" and "rem" not in operator else 0
            if operator == "mul":
                base, constant = split(left)
                if not right or constant:
                    return (
                        self.plus(self.apply("mul", base or 0, right), constant * right)
                        if right
                        else 0
                    )
                return self.make("mul", (left, right), *sorted((low * right, high * right)))
            if operator == "shl" and 0 < right < 63:
                return self.apply("mul", left, 1 << right)
            if right > 0 and operator in ("srem", "urem"):
                least = 0 if low >= 0 or operator == "urem" else 1 - right
                return self.make(operator, (left, right), least, right - 1)
            if right > 0 and low >= 0 and operator in ("sdiv", "udiv", "ashr", "lshr"):
                ends = (fold(operator, each, right) or 0 for each in (low, high))
                return self.make(operator, (left, right), *ends)
        if operator == "and" and max(low, other_low) >= 0:
            most = min(top for bottom, top in ((low, high), (other_low, other_high)) if bottom >= 0)
            return self.make(operator, (left, right), 0, most)
        if operator in ("or", "xor") and min(low, other_low) >= 0:
            most = (1 << max(high, other_high).bit_length()) - 1
            return self.make(operator, (left, right), 0, most)
        return self.make(operator, (left, right), LEAST, MOST)

    def _sum(self, operator: str, left: Number, right: Number) -> Number:
        (first, one), (second, other) = split(left), split(right)
        constant = one + other if operator == "add" else one - other
        if second is None:
            return self.plus(first, constant)
        if operator == "sub" and first is second:
            return self.plus(None, constant)
        if (
            operator == "sub"
            and first
            and first.operator == "index"
            and first.operands[0] is second
        ):
            return self.plus(first.operands[1], constant)
        low, high = bounds(first or 0)
        if operator == "add":
            low, high = low + second.low, high + second.high
        else:
            low, high = low - second.high, high - second.low
        return self.plus(self.make(operator, (first or 0, second), low, high), constant)

    def _compare(self, operator: str, left: Number, right: Number) -> Number:
        (low, high), (other_low, other_high) = bounds(left), bounds(right)
        (first, one), (second, other) = split(left), split(right)
        if operator == "ult" and min(low, other_low) >= 0:
            operator = "slt"
        if operator == "eq":
            if first is second:
                return int(one == other)
            if high < other_low or other_high < low:
                return 0
            if first and second and first.root is second.root:
                return self.apply(
                    "eq", self.plus(_index(first), one), self.plus(_index(second), other)
                )
            if (
                first
                and first.operator == "mul"
                and second is None
                and isinstance(first.operands[1], int)
                and (first.low, first.high) != (LEAST, MOST)
            ):
                factor, rest = divmod(other - one, first.operands[1])
                return 0 if rest else self._compare("eq", first.operands[0], factor)
            objects = {each.root for each in (first, second) if each and each.root.is_object}
            if len(objects) == 2:
                return 0
            if first and first.root.is_object and right == 0:
                return 0
            if first and second and (second.symbols, second.serial) < (first.symbols, first.serial):
                left, right = right, left
        elif operator == "slt":
            if first is second and (one == other or (low, high) != (LEAST, MOST)):
                return int(one < other)
            if high < other_low or other_high <= low:
                return int(high < other_low)
        return self.make(operator, (left, right), 0, 1)
