"""Translates what fills memory: initializers, with their designators and left-out braces."""

from abc import ABC
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass

from backslice.analyses.nulls import ir
from backslice.analyses.nulls.ir import Expr
from backslice.analyses.nulls.reading.builder import Place, offset
from backslice.analyses.nulls.reading.c_types import CType
from backslice.analyses.nulls.reading.clang_api import Kind, Node, Unsupported
from backslice.analyses.nulls.reading.expressions import Expressions, string_bytes
from backslice.analyses.nulls.reading.spelling import bare

MOST_NUMBERS = 600
"""The contents of a longer table of numbers are taken as unknown."""


@dataclass
class _Level:
    """An aggregate that is being filled, and the position of its next part."""

    place: Place
    name: str
    index: int = 0

    @property
    def is_full(self) -> bool:
        of = self.place.type
        return 0 <= (of.count if of.kind == "array" else len(of.members)) <= self.index

    def take(self) -> tuple[Place, str]:
        of, index = self.place.type, self.index
        self.index = len(of.members) if of.is_union else index + 1
        if of.kind == "array":
            return self.place.element(index * of.target.size), f"{self.name}[{index}]"
        member = of.members[index]
        return self.place.member(member), self.name + f".{member.name}" * bool(member.name)


class Initializers(Expressions, ABC):
    is_complete = True

    def initialize(self, place: Place, value: Node, name: str) -> None:
        of = place.type
        if (
            of.scalar
            or place.register
            or (of.kind == "record" and value.kind != Kind.INITIALIZER_LIST)
        ):
            is_empty = value.kind == Kind.INITIALIZER_LIST and not value.children
            zero = self._zero(of.scalar, value, name) if is_empty else None
            self.write(place, self.value_as(value, of) if zero is None else zero, value, name)
        elif of.kind == "array" and not of.pointers and of.size > MOST_NUMBERS * of.innermost.size:
            self._fill_table(place, value, name)
        else:
            self._fill(place, value, name)

    def _fill_table(self, place: Place, value: Node, name: str) -> None:
        if value.kind == Kind.INITIALIZER_LIST and len(value.children) <= 1:
            self._fill(place, value, name)
        else:
            self.is_complete = False
            site = self.site(value, name)
            self.emit(
                ir.Call(self.register(ir.LONG), ir.UNKNOWN, (place.pointer,), None, site, (0,))
            )

    def _fill(self, place: Place, value: Node, name: str) -> None:
        given = list(self._flatten(place, value, name))
        in_unions = self.declarations.types.in_unions
        if not in_unions.isdisjoint(place.type.fields):  # A zero there is one for every member.
            times = Counter(repr(part.address) for part, _, _ in given)
            given = [
                (part, node, part_name)
                for part, node, part_name in given
                if not (part.cell in in_unions and is_zero(node) and times[repr(part.address)] == 1)
            ]
        values = [
            node if isinstance(node, int) else self.value_as(node, part.type)
            for part, node, _ in given
        ]
        set_pointers: Counter[str] = Counter()
        for part, _, _ in {repr(each[0].address): each for each in given}.values():
            set_pointers.update({c or part.cell: n for c, n in part.type.pointers.items()})
        self.zero(place, place.type.size, value, f"the initializer of `{name}`", set_pointers)
        for (part, node, part_name), each in zip(given, values, strict=True):
            self.write(part, each, value if isinstance(node, int) else node, part_name)

    def _flatten(
        self, place: Place, value: Node, name: str
    ) -> Iterator[tuple[Place, Node | int, str]]:
        """The scalars and whole structures that an initializer gives, in order."""
        of = place.type
        if of.kind == "array" and bare(value).kind == Kind.STRING:
            text = string_bytes(bare(value))
            self.is_complete &= text is not None
            for index, byte in enumerate((text or b"")[: max(of.count, 0)]):
                yield (
                    place.element(index),
                    byte - 256 * (byte > 127 and of.target.kind == "signed"),
                    name,
                )
            return
        if of.scalar or value.kind != Kind.INITIALIZER_LIST:
            if value.kind != Kind.INITIALIZER_LIST or value.children:
                yield place, value, name
            return
        levels, items = [_Level(place, name)], deque(value.children)
        if (
            len(items) == 1
            and self._takes_whole(of, items[0])
            and bare(items[0]).kind == Kind.STRING
        ):
            yield from self._flatten(place, items[0], name)
            return
        for item in items:
            repeats = 1
            if item.kind == Kind.IMPLICIT and self.type_of(item).kind == "void":
                del levels[1:]
                *designators, item = item.children
                repeats = self._designate(levels, designators)
            for _ in range(repeats):
                if part := self._next_part(levels, item):
                    yield from self._flatten(part[0], item, part[1])

    def _next_part(self, levels: list[_Level], item: Node) -> tuple[Place, str] | None:
        while True:
            while levels[-1].is_full:
                if len(levels) == 1:
                    return None
                levels.pop()
            part, name = levels[-1].take()
            if self._takes_whole(part.type, item):
                return part, name
            levels.append(_Level(part, name))

    def _takes_whole(self, of: CType, item: Node) -> bool:
        if of.scalar or item.kind == Kind.INITIALIZER_LIST:
            return True
        if of.kind == "array":
            return bare(item).kind == Kind.STRING and of.target.kind in ("signed", "unsigned")
        return self.type_of(item).name == of.name

    def _designate(self, levels: list[_Level], designators: list[Node]) -> int:
        """Moves to the part that is named. Returns how many parts a range `[a ... b]` covers."""
        pending, repeats = deque(designators), 1
        while pending:
            level, designator = levels[-1], pending.popleft()
            of = level.place.type
            if designator.kind == Kind.MEMBER_NAME:
                position = designator.referenced.field_layout[0] // 8, designator.referenced.name
                level.index = _member_index(of, *position)
            else:
                level.index = int(designator.constant() or 0)
                if pending and pending[0].is_expression and of.target.kind != "array":
                    repeats = int(pending.popleft().constant() or 0) - level.index + 1
                    if pending or repeats > 100 * MOST_NUMBERS:
                        raise Unsupported("a range in an initializer is too long, or is nested")
            if pending:
                levels.append(_Level(*level.take()))
        return repeats

    def zero(
        self, place: Place, size: Expr, node: Node, cause: str, set_next: Counter[str] | None = None
    ) -> None:
        """Clears `size` bytes of things of the place's type. `set_next` are assigned at once."""
        of = place.type
        site = self.site(node, f"{cause} leaves it null")
        is_spelled_out = size == of.size and of.leaves is not None
        set_next = set_next or Counter()
        leaves = [
            leaf
            for leaf in (of.leaves or () if is_spelled_out else ())
            if not 0 < of.pointers[leaf.cell] <= set_next[leaf.cell or place.cell]
        ]
        # In a union only the last store lasts, so the other pointers there get their null by type.
        leaves.sort(key=lambda leaf: leaf.scalar.kind == "pointer")
        last = {leaf.offset: leaf for leaf in leaves}
        hidden = (
            leaf.cell
            for leaf in leaves
            if leaf.scalar.kind == "pointer" and last[leaf.offset].cell != leaf.cell
        )
        nulls = tuple(dict.fromkeys(hidden) if is_spelled_out else of.pointers - set_next)
        if of.innermost.size == 1 and not of.fields:  # Bytes, as in a pool, may become anything.
            nulls = ("",)
        self.emit(ir.Clear(place.pointer, size, site, of.fields, nulls))
        for leaf in leaves:
            cell = leaf.cell or place.cell
            address = offset(place.address, leaf.offset)
            is_pointer = leaf.scalar.kind == "pointer"
            value: Expr = ("null", site) if is_pointer else 0
            self.emit(ir.Store(("field", cell, address) if cell else address, value, leaf.scalar))

    def _zero(self, scalar: ir.Scalar | None, node: Node, name: str) -> Expr:
        is_pointer = scalar is not None and scalar.kind == "pointer"
        return ("null", self.site(node, f"`{name}` starts as null")) if is_pointer else 0


def is_zero(node: Node | int) -> bool:
    if isinstance(node, int):
        return not node
    return (inner := bare(node)).kind == Kind.NULLPTR or (
        inner.kind == Kind.INTEGER and not inner.constant()
    )


def _member_index(of: CType, position: int, name: str) -> int:
    """An anonymous member has no name, and is known by its position."""
    for index, member in enumerate(of.members):
        if member.name == name:
            return index
    for index, member in enumerate(of.members):
        if not member.name and member.offset == position:
            return index
    raise Unsupported(f"the designator `.{name}` is not understood")
