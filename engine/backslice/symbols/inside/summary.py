"""One line that shows a value, at a cost that does not grow with the value."""

from __future__ import annotations

from typing import Any

import gdb

from .kinds import RECORDS, is_character
from .nodes import Corrupt, Node

OPTIMISED_OUT = "<optimized out>"
_WIDTH = 80
"""No further member is begun once a summary is this long."""
_DEPTH = 2
_STRING = 200
_PAGE = 4


def summary(node: Node, hexadecimal: bool, depth: int = 0) -> str:
    value, kind = node.value, node.type
    limit = _STRING if depth == 0 else _WIDTH // 2
    if kind.code == gdb.TYPE_CODE_ARRAY and is_character(kind.target()) and not hexadecimal:
        return _characters(node, limit)
    if kind.code not in (*RECORDS, gdb.TYPE_CODE_ARRAY):
        value.fetch_lazy()
        if hexadecimal and kind.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR):
            return value.format_string(format="x")
        return value.format_string(max_elements=limit)
    if kind.code in RECORDS and not kind.sizeof and "incomplete" in value.format_string(raw=True):
        raise gdb.GdbError("its type is not described; with clang, add -fstandalone-debug")
    if node.address is None and value.is_optimized_out:
        if value.format_string(raw=True, max_depth=1, max_elements=1) == OPTIMISED_OUT:
            return OPTIMISED_OUT
    elif node.address is not None and kind.sizeof:
        gdb.selected_inferior().read_memory(node.address, 1)
    if node.printer is None:
        return _braces(node, hexadecimal, depth)
    expandable = node.expandable  # raises if the container is corrupt
    heading = _heading(node, hexadecimal, depth, limit)
    if depth and node.length == 0:
        return "{}"
    if not expandable or depth >= _DEPTH:
        return heading or "{...}"
    inner = _braces(node, hexadecimal, depth)
    if not heading or (depth and node.length):
        return inner
    return heading if inner == "{}" else f"{heading} = {inner}"


def _heading(node: Node, hexadecimal: bool, depth: int, limit: int) -> str:
    heading: Any = node.heading
    if isinstance(heading, gdb.Value):
        return summary(Node(node.name, heading, None), hexadecimal, depth)
    if heading is None or (isinstance(heading, str) and node.hint != "string"):
        return heading or ""
    # A lazy string: gdb reads no more of it than it shows.
    text = node.value.format_string(max_elements=limit)
    if text.startswith("<error"):
        raise Corrupt
    return text


def _characters(node: Node, limit: int) -> str:
    """An array of characters, as far as its text goes."""
    length = node.length or 0
    if node.address is None:
        return node.value.format_string(max_elements=limit)
    if not length:  # a flexible member: only the program knows how long it is
        return f"{node.address:#x}"
    data = bytes(gdb.selected_inferior().read_memory(node.address, min(length, limit + 1)))
    shown = data[:limit].rstrip(b"\0")
    array = gdb.lookup_type("char").array(len(shown))
    text = gdb.Value(shown + b"\0", array).format_string(max_elements=limit + 1)
    return text + ("..." if length > limit and data[limit] else "")


def _braces(node: Node, hexadecimal: bool, depth: int) -> str:
    if depth >= _DEPTH:
        return "{...}"
    parts: list[str] = []
    width = 0
    is_sequence = node.hint == "array" or (node.length is not None and node.hint != "map")
    while True:
        page = node.children(len(parts), _PAGE)
        for child in page:
            if width > _WIDTH // (depth + 1):
                return "{" + ", ".join([*parts, "..."]) + "}"
            try:
                text = summary(child, hexadecimal, depth + 1)
            except (gdb.error, gdb.GdbError, Corrupt):
                text = "<unreadable>"
            parts.append(text if is_sequence or child.prefix else f"{child.name} = {text}")
            width += len(parts[-1]) + 2
        if len(page) < _PAGE:
            return "{" + ", ".join(parts) + "}"
