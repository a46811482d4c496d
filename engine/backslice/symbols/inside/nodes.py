"""A value with its name, and the values within it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

import gdb

from .kinds import RECORDS, REFERENCES, array_length, data_members, type_of

_POSTFIX = re.compile(r"[\w$]+(?:(?:\.|->|::)\w+|\[\d+\])*")
_COUNT = re.compile(r"(?:with|of length) (-?\d+)")
_VECTOR = re.compile(r"std::(?:__\w+::)?vector<(?!bool,)")
_LARGEST_COUNT = 1 << 40
_KEY_LENGTH = 60


class Corrupt(Exception):
    def __init__(self) -> None:
        super().__init__("corrupt, or not yet constructed")


def _operand(expression: str) -> str:
    return expression if _POSTFIX.fullmatch(expression) else f"({expression})"


@lru_cache(maxsize=4096)
def _spelling(type_name: str) -> str | None:
    """A pointer to the type, as gdb's parser takes it."""
    for text in (f"{type_name} *", f"'{type_name}' *"):
        try:
            gdb.parse_and_eval(f"({text}) 0")
        except gdb.error:
            continue
        return text
    return None


class Node:
    def __init__(self, name: str, value: gdb.Value, expression: str | None) -> None:
        self.name = name
        self.declared = value.type
        self._value = value
        self._expression = expression
        self.bits: tuple[int, int] | None = None
        """A bit-field's first byte and its number of bytes."""
        self.prefix: str | None = None
        """What names a member when put before it, if that is not the expression and a dot."""
        self._listed: list[Node] = []
        self._rest: Iterator[Node] | None = None

    @cached_property
    def value(self) -> gdb.Value:
        if self.declared.strip_typedefs().code in REFERENCES and not self._value.is_optimized_out:
            return self._value.referenced_value()
        return self._value

    @cached_property
    def type(self) -> gdb.Type:
        return self.value.type.strip_typedefs()

    @cached_property
    def address(self) -> int | None:
        try:
            pointer = self.value.address
            return None if pointer is None else int(pointer)
        except gdb.error:  # an optimised-out value behind a synthetic pointer
            return None

    @cached_property
    def expression(self) -> str | None:
        if self._expression is not None or self.address is None or self.bits or self.prefix:
            return self._expression
        pointer = _spelling(str(self.type.unqualified()))
        return pointer and f"*({pointer}) {self.address:#x}"

    @cached_property
    def printer(self) -> Any:
        return gdb.default_visualizer(self.value) if self.type.code in RECORDS else None

    @cached_property
    def hint(self) -> str | None:
        return self.printer.display_hint() if hasattr(self.printer, "display_hint") else None

    @cached_property
    def heading(self) -> Any:
        return self.printer.to_string() if hasattr(self.printer, "to_string") else None

    @cached_property
    def _elements(self) -> tuple[gdb.Value, int] | None:
        """For what can be indexed directly: the thing to index, and its length."""
        if self.type.code == gdb.TYPE_CODE_ARRAY:
            return self.value, array_length(self.type)
        if self.printer is None or not _VECTOR.match(self.type.tag or ""):
            return None
        storage = self.value["_M_impl"]
        first, end, limit = (
            storage[f"_M_{name}"] for name in ("start", "finish", "end_of_storage")
        )
        size = first.dereference().type.sizeof
        length, rest = divmod(int(end) - int(first), size)
        if rest or not int(first) <= int(end) <= int(limit):
            raise Corrupt
        try:
            for address in (int(first), int(end) - 1) if length else ():
                gdb.selected_inferior().read_memory(address, 1)
        except gdb.MemoryError:
            raise Corrupt from None
        return first, length

    @cached_property
    def length(self) -> int | None:
        if self._elements is not None:
            return self._elements[1]
        if not hasattr(self.printer, "children") or not isinstance(self.heading, str):
            return None
        match = _COUNT.search(self.heading)
        if match and not 0 <= int(match[1]) < _LARGEST_COUNT:
            raise Corrupt
        return int(match[1]) if match else None

    @property
    def expandable(self) -> bool:
        if self.length is not None:
            return self.length > 0
        if self.printer is not None:
            return hasattr(self.printer, "children")
        if self.type.code == gdb.TYPE_CODE_PTR:
            target = self.type.target().strip_typedefs()
            opaque = target.code in RECORDS and not target.fields()
            shapeless = target.code in (gdb.TYPE_CODE_VOID, gdb.TYPE_CODE_FUNC)
            return not (opaque or shapeless) and (self.is_synthetic or int(self.value) != 0)
        return self.type.code in RECORDS and bool(data_members(self.type))

    @cached_property
    def is_synthetic(self) -> bool:
        """A pointer that was optimised away, though what it points to is known."""
        return self.address is None and "<synthetic pointer>" in str(self.value)

    def children(self, start: int, count: int) -> list[Node]:
        if self._elements is not None:
            base, length = self._elements
            outer = self.expression and _operand(self.expression)
            return [
                Node(f"[{index}]", base[index], outer and f"{outer}[{index}]")
                for index in range(start, min(start + count, length))
            ]
        rest, self._rest = self._rest, None
        if rest is None:  # also after an error, which finishes a generator
            rest, self._listed = self._list_children(), []
        self._listed += islice(rest, max(0, start + count - len(self._listed)))
        self._rest = rest
        return self._listed[start : start + count]

    def _list_children(self) -> Iterator[Node]:
        if not self.expandable:
            return
        if self.printer is not None:
            yield from self._printed_children()
        elif self.type.code in RECORDS:
            outer = self.prefix or (self.expression and f"{_operand(self.expression)}.")
            yield from _members(self.value, outer)
        else:
            yield from self._pointed_to()

    def _printed_children(self) -> Iterator[Node]:
        items = (Node(name, gdb.Value(item), None) for name, item in self.printer.children())
        for index, node in enumerate(items):
            if self.hint == "map":
                key, node = node, next(items)
                node.name = f"[{key.value.format_string(max_elements=_KEY_LENGTH, max_depth=2)}]"
            elif self.hint == "array":
                node.name = f"[{index}]"
            yield node

    def _pointed_to(self) -> Iterator[Node]:
        pointer, outer = self.value, self.expression and _operand(self.expression)
        target = self.type.target().strip_typedefs()
        if target.code == gdb.TYPE_CODE_STRUCT and not self.is_synthetic:
            actual = pointer.dynamic_type.strip_typedefs().target().strip_typedefs()
            if actual.tag != target.tag:
                pointer = pointer.cast(actual.pointer())
                spelling = _spelling(str(actual.unqualified()))
                outer = outer and spelling and f"(({spelling}) {outer})"
        node = Node(f"*{self.name}", pointer.dereference(), outer and f"*{outer}")
        if target.code in RECORDS and node.printer is None:
            yield from _members(node.value, outer and f"{outer}->")
        else:
            yield node


def _members(record: gdb.Value, prefix: str | None) -> Iterator[Node]:
    fields = data_members(record.type.strip_typedefs())
    for field in fields:
        if field.is_base_class:
            if data_members(type_of(field)):
                # Its members go by address, since the derived class may hide their names.
                yield Node(f"<{field.name}>", record[field], None)
        elif not field.name:
            if type_of(field).code in RECORDS:
                node = Node("<anonymous>", record[field], None)
                node.prefix = prefix
                yield node
        else:
            node = Node(field.name, record[field], prefix and prefix + field.name)
            if field.bitsize and record.address is not None:
                first, offset = divmod(field.bitpos or 0, 8)
                node.bits = int(record.address) + first, (offset + field.bitsize + 7) // 8
            yield node
