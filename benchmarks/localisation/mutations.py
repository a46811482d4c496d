"""Mechanical edits that put a fault into C or C++. Each keeps the numbers of all lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from backslice.analyses.altering.targets.syntax import ancestors, descendants
from backslice.program.syntax import parse
from tree_sitter import Node

KINDS = ("operator", "statement", "constant", "condition", "variable", "bound", "initialisation")
OMISSIONS = ("statement", "condition", "initialisation")

_OPERATORS = {"+": "-", "*": "+", "==": "!=", "&&": "||", "&": "|", "<<": ">>", "+=": "-="}
_OPERATORS |= {new: old for old, new in _OPERATORS.items() if new not in _OPERATORS}
_BOUNDS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_JUMPS = ("return_statement", "break_statement", "continue_statement", "goto_statement")


@dataclass(frozen=True)
class Mutation:
    kind: str
    file: str
    line: int
    start: int
    end: int
    text: str
    """What replaces the bytes from `start` to `end`."""
    function: tuple[int, int]
    """The first and last line of the function around it."""

    def apply(self, source: bytes) -> bytes:
        line_ends = b"\n" * source.count(b"\n", self.start, self.end)
        return source[: self.start] + self.text.encode() + line_ends + source[self.end :]


def mutations(folder: Path, file: str) -> Iterator[Mutation]:
    root = parse((folder / file).read_bytes(), file).root_node
    for function in descendants(root):
        body = function.child_by_field_name("body")
        if function.type != "function_definition" or body is None:
            continue
        lines = (body.start_point.row + 1, body.end_point.row + 1)
        types = _declared_types(function)
        for node in descendants(body):
            for kind, edited, text in _edits(node, types):
                span = (edited.start_byte, edited.end_byte)
                yield Mutation(kind, file, edited.start_point.row + 1, *span, text, lines)


def _edits(node: Node, types: dict[str, str]) -> Iterator[tuple[str, Node, str]]:
    part = node.child_by_field_name
    if node.type in ("binary_expression", "assignment_expression") and (sign := part("operator")):
        if sign.type in _OPERATORS:
            yield "operator", sign, _OPERATORS[sign.type]
        if sign.type in _BOUNDS:
            yield "bound", sign, _BOUNDS[sign.type]
        if sign.type in ("&&", "||") and _is_on_one_line(node):
            yield from (("condition", node, _text(part(side))) for side in ("left", "right"))
    elif node.type == "number_literal" and re.fullmatch(r"0|[1-9]\d*", _text(node)):
        if all(each.type != "array_declarator" for each in ancestors(node)):
            yield "constant", node, "0" if _text(node) == "1" else str(int(_text(node)) + 1)
    elif node.type == "identifier" and _text(node) in types and _is_read(node):
        alike = (name for name, kind in types.items() if kind == types[_text(node)])
        if other := next((name for name in alike if name != _text(node)), None):
            yield "variable", node, other
    elif node.type == "expression_statement" and node.named_children and _is_on_one_line(node):
        yield "statement", node, ";"
    elif node.type == "if_statement" and not part("alternative") and _is_guard(node):
        yield "condition", node, ";"
    elif node.type == "init_declarator" and _is_on_one_line(node):
        yield "initialisation", node, _text(part("declarator"))


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _is_on_one_line(node: Node) -> bool:
    return node.start_point.row == node.end_point.row


def _is_guard(statement: Node) -> bool:
    """An `if` that does nothing but leave."""
    arm = statement.child_by_field_name("consequence")
    inner = arm.named_children if arm and arm.type == "compound_statement" else [arm]
    return [each.type for each in inner if each and each.type != "comment"] in [[j] for j in _JUMPS]


def _is_read(name: Node) -> bool:
    users = ("binary_expression", "argument_list", "subscript_expression", "return_statement")
    return name.parent is not None and name.parent.type in users


def _declared_types(function: Node) -> dict[str, str]:
    """Of the function's parameters, and its variables that are scalars or pointers."""
    types = {}
    for node in descendants(function):
        if node.type in ("declaration", "parameter_declaration"):
            for declarator in node.children_by_field_name("declarator"):
                if found := re.match(r"([*\s]*)(\w+)\s*(=|$)", _text(declarator)):
                    types[found[2]] = _text(node.child_by_field_name("type")) + found[1].strip()
    return types
