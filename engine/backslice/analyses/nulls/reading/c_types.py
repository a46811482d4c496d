"""C's types, with the layout of structures and the cells of their fields."""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice, product
from typing import NamedTuple

from msgspec.structs import replace

from backslice.analyses.nulls.ir import POINTER, Leaf, Scalar
from backslice.analyses.nulls.reading import clang_api as clang

MOST_LEAVES = 48
"""A larger structure is copied and cleared as a whole, not field by field."""

_BOOL, _ENUM, _ATOMIC = 3, 106, 177
_KINDS = {
    2: "void",
    **dict.fromkeys(range(3, 12), "unsigned"),
    **dict.fromkeys(range(13, 20), "signed"),
    **dict.fromkeys((21, 22), "float"),
    **dict.fromkeys((24, 101), "pointer"),
    105: "record",
    **dict.fromkeys((0, 1, 110, 111), "function"),  # A builtin has no type to ask the size of.
    **dict.fromkeys((112, 114, 115), "array"),
}
"""By libclang's `CXTypeKind`. Values of any other kind are unknown to the analysis."""


class _Stretch(NamedTuple):
    """The bytes of a field."""

    start: int
    end: int
    cell: str


@dataclass(frozen=True)
class Member:
    name: str
    offset: int
    type: "CType"
    scalar: Scalar | None
    cell: str
    nullability: str

    @property
    def stretches(self) -> list[_Stretch]:
        """The fields of an array's elements may be anywhere in it."""
        of, start = self.type, self.offset
        if of.kind == "record":
            return [s._replace(start=start + s.start, end=start + s.end) for s in of.stretches]
        end = start + of.size if of.size > 0 else sys.maxsize
        if of.innermost.kind == "record":
            return [each._replace(start=start, end=end) for each in of.innermost.stretches]
        return [_Stretch(start, end, self.cell)]


class CType:
    def __init__(self, types: "Types", raw: clang.Type) -> None:
        self._types, self._raw = types, raw
        self.is_const = bool(clang.is_const(raw))
        is_volatile = bool(clang.is_volatile(raw)) or raw.kind == _ATOMIC
        if raw.kind == _ATOMIC:
            self._raw = raw = clang.canonical(clang.atomic_value(raw))
        if raw.kind == _ENUM:
            raw = clang.canonical(clang.enum_integer(raw))
        self.kind = _KINDS.get(raw.kind, "other")
        self.is_bool = raw.kind == _BOOL
        self.size: int = 1 if self.kind in ("void", "function") else clang.size_of(raw)
        """Negative if it is not a constant."""
        self.scalar: Scalar | None = None
        match self.kind:
            case "signed" | "unsigned" | "pointer" | "float" as kind:
                self.scalar = Scalar(kind, 1 if self.is_bool else 8 * self.size, 0, is_volatile)
            case "other":
                self.scalar = Scalar("float", 8 * max(self.size, 16))

    @property
    def is_address(self) -> bool:
        """As a value. libclang gives a parameter `int a[]` the type that it was written with."""
        return self.kind in ("pointer", "array", "function")

    @property
    def as_value(self) -> Scalar | None:
        return POINTER if self.is_address or self.kind == "record" else self.scalar

    @cached_property
    def target(self) -> "CType":
        """What it points to, or is an array of."""
        if self.kind == "function":
            return self
        return self._types.of((clang.element if self.kind == "array" else clang.pointee)(self._raw))

    @property
    def count(self) -> int:
        return int(clang.array_size(self._raw))

    @property
    def innermost(self) -> "CType":
        return self.target.innermost if self.kind == "array" else self

    @cached_property
    def name(self) -> str:
        return clang.type_name(self._raw) if self.kind == "record" else self.kind

    @cached_property
    def is_union(self) -> bool:
        return self.kind == "record" and clang.is_union(self._raw)

    @cached_property
    def members(self) -> list[Member]:
        found = []
        for field in clang.fields(self._raw):
            (offset, width), name, of = field.field_layout, field.name, self._types.of(field.type)
            name = name if name.replace("$", "_").isidentifier() else ""
            scalar = of.scalar
            if width >= 0 and scalar:
                scalar = replace(scalar, bits=width, first_bit=offset % 8)
            if name or width < 0:
                cell, qualifier = f"{self.name}.{name}", clang.nullability(field.type)
                found.append(Member(name, offset // 8, of, scalar, cell, qualifier))
        for first, second in combinations(found if self.is_union else (), 2):
            self._types.overlay(first.stretches, second.stretches)
            self._types.in_unions.update(each.cell for each in first.stretches + second.stretches)
        return found

    @cached_property
    def stretches(self) -> list[_Stretch]:
        return [each for member in self.members for each in member.stretches]

    @cached_property
    def routes(self) -> dict[str, tuple[Member, ...]]:
        """The way to each name, through any anonymous members."""
        found: dict[str, tuple[Member, ...]] = {}
        for member in self.members:
            if member.name:
                found[member.name] = (member,)
            elif member.type.kind == "record":
                found |= {name: (member, *rest) for name, rest in member.type.routes.items()}
        return found

    @cached_property
    def leaves(self) -> tuple[Leaf, ...] | None:
        """None if there are too many."""
        found = tuple(islice(self._leaves(0, "", self.scalar), MOST_LEAVES + 1))
        return found if len(found) <= MOST_LEAVES and self.size >= 0 else None

    def _leaves(self, offset: int, cell: str, scalar: Scalar | None) -> Iterator[Leaf]:
        if scalar:
            yield Leaf(offset, scalar, cell)
        elif self.kind == "record":
            for member in self.members:
                yield from member.type._leaves(offset + member.offset, member.cell, member.scalar)
        elif self.kind == "array" and (each := self.target).size > 0:
            for index in range(self.count):
                yield from each._leaves(offset + index * each.size, cell, each.scalar)

    @cached_property
    def fields(self) -> tuple[str, ...]:
        """The cells of all the fields inside it."""
        if self.innermost.kind != "record":
            return ()
        nested = (member.type.fields or (member.cell,) for member in self.innermost.members)
        return tuple(dict.fromkeys(cell for cells in nested for cell in cells))

    @cached_property
    def pointers(self) -> Counter[str]:
        """How many pointers it holds, by the cell of their `Leaf`."""
        found: Counter[str] = Counter()
        if self.kind == "pointer":
            found[""] = 1
        elif self.kind == "array":
            found.update({c: n * max(self.count, 1) for c, n in self.target.pointers.items()})
        elif self.kind == "record":
            for member in self.members:
                found.update({c or member.cell: n for c, n in member.type.pointers.items()})
        return found


class Types:
    """Those of one translation unit."""

    def __init__(self) -> None:
        self._known: dict[int, CType] = {}
        self.overlaps: set[tuple[str, str]] = set()
        self.in_unions: set[str] = set()
        self._casts: set[tuple[CType, CType]] = set()

    def overlay(self, first: list[_Stretch], second: list[_Stretch]) -> None:
        for one, other in product(first, second):
            if one.start < other.end and other.start < one.end and one.cell != other.cell:
                self.overlaps.add((one.cell, other.cell))

    def note_cast(self, source: CType, to: CType) -> None:
        if source.kind == to.kind == "record" and (source, to) not in self._casts:
            self._casts.add((source, to))
            if source.name != to.name and not source.is_union and not to.is_union:
                self.overlay(source.stretches, to.stretches)

    def of(self, raw: clang.Type) -> CType:
        if (found := self._known.get(raw.identity)) is None:
            plain = clang.canonical(raw)
            found = self._known.get(plain.identity) or CType(self, plain)
            self._known[raw.identity] = self._known[plain.identity] = found
        return found
