"""Makes `map[key]` and `map.at(key)` work in expressions.

gdb would need the method in the program, cannot make a `std::string` for it, and would add a key
that is missing. So the map's pretty-printer is searched instead.
"""

from __future__ import annotations

import re

import gdb

from .kinds import INTEGERS
from .nodes import Node

_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\w$]+|::|->|\s+|.""")
_AT = re.compile(r"(.+)(\.|->)\s*at\s*", re.DOTALL)
_ADDRESS = re.compile(r'0x[0-9a-f]+ (<.*?> )?(?=")')
_MOST_SEARCHED = 2000
"""In a larger map, a key that gdb can pass is left to the program's own method."""


def may_look_up(expression: str) -> bool:
    return bool(re.search(r"\[|\bat\s*\(", expression))


def with_lookups(expression: str) -> str:
    """Each look-up becomes a convenience variable that points to its element."""
    if not may_look_up(expression):
        return expression
    done, start, previous, count = "", 0, "", 0
    opened: list[tuple[int, int]] = []
    for token in _TOKEN.findall(expression):
        is_word = bool(re.match(r"[\w$]", token))
        if token in ("[", "("):
            is_postfix = bool(re.match(r"[\w$)\]]", previous))
            opened.append((start if is_postfix else len(done), len(done)))
        elif is_word and previous not in (".", "->", "::"):
            start = len(done)
        elif token in ("]", ")") and opened:
            start, bracket = opened.pop()
            element = _element(done[start:bracket], done[bracket + 1 :], token)
            if element is not None:
                count += 1
                gdb.set_convenience_variable(f"element_{count}", element.address)
                done, token = f"{done[:start]}(*$element_{count}", ")"
        done += token
        previous = token if token.strip() else previous
    return done


def _element(operand: str, key: str, closer: str) -> gdb.Value | None:
    """None unless the operand is a map."""
    if closer == ")":
        if (method := _AT.fullmatch(operand)) is None:
            return None
        operand = f"*({method[1]})" if method[2] == "->" else method[1]
    try:
        whole = Node(operand, gdb.parse_and_eval(operand), None)
        if whole.printer is None or whole.hint != "map":
            return None
        wanted = Node(key, gdb.parse_and_eval(key), None)
    except gdb.error:
        return None
    if (whole.length or 0) > _MOST_SEARCHED and wanted.type.code != gdb.TYPE_CODE_ARRAY:
        return None
    items = (gdb.Value(item) for _, item in whole.printer.children())
    for found in items:
        value = next(items)
        if _is_same(Node("", found, None), wanted):
            return value
    raise gdb.GdbError(f"The map has no key {_text(wanted)[:80]}.")


def _is_same(key: Node, wanted: Node) -> bool:
    scalars = (*INTEGERS, gdb.TYPE_CODE_FLT, gdb.TYPE_CODE_PTR)
    if key.type.code in scalars and wanted.type.code in scalars:
        return bool(key.value == wanted.value)
    return _text(key) == _text(wanted)


def _text(node: Node) -> str:
    text = node.value.format_string(max_elements=0, repeat_threshold=0)
    return _ADDRESS.sub("", text, count=1).replace('\\000"', '"')
