"""A source file's syntax tree, in the lines and columns of the debug information."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Node

from backslice.program.syntax import parse as parse_text

MAX_SOURCE_BYTES = 32 << 20

LOOPS = ("while_statement", "for_statement", "do_statement", "for_range_loop")
FUNCTIONS = ("function_definition", "lambda_expression")
_LOGICAL = ("&&", "||", "and", "or")
_COMPARISONS = ("<", ">", "<=", ">=", "==", "!=", "not_eq")
_LEAVES = re.compile(rb"(return|goto|break|throw|(std::)?\w*(exit|Exit|usage|die|fatal)\w*)\b")
_LONGEST_QUOTE = 80


class Point(NamedTuple):
    line: int
    column: int
    """In bytes, from 1."""


class Extent(NamedTuple):
    start: Point
    end: Point

    def holds(self, point: Point | None) -> bool:
        return point is not None and self.start <= point < self.end

    @property
    def lines(self) -> range:
        return range(self.start.line, self.end.line + 1)


@lru_cache(maxsize=32)
def parse(path: Path, is_cpp: bool) -> Node:
    text = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    if b"\n" not in text:  # Compilers also end a line at a lone carriage return.
        text = text.replace(b"\r", b"\n")
    return parse_text(text, ".cpp" if is_cpp else ".c").root_node


def extent(node: Node) -> Extent:
    (line, column), (end_line, end_column) = node.start_point, node.end_point
    return Extent(Point(line + 1, column + 1), Point(end_line + 1, end_column + 1))


def quote(node: Node) -> str:
    text = " ".join((node.text or b"").decode(errors="replace").split())
    return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "..."


def field(node: Node, name: str) -> Node | None:
    return node.child_by_field_name(name)


def parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def descendants(node: Node) -> Iterator[Node]:
    """The node and all within it, outermost first, but not the bodies of lambdas."""
    pending = [node]
    while pending:
        each = pending.pop()
        yield each
        if each == node or each.type != "lambda_expression":
            pending += reversed(each.named_children)


def on_line(root: Node, line: int) -> Iterator[Node]:
    """Every node that has some text on the line, outermost first."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += (n for n in reversed(node.named_children) if line in extent(n).lines)


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent is not None:
        node = node.parent
        yield node


def enclosing_function(node: Node) -> Node | None:
    return next((each for each in ancestors(node) if each.type in FUNCTIONS), None)


def is_statement(node: Node) -> bool:
    return node.type.endswith("_statement") or node.type in ("declaration", "for_range_loop")


def is_detour(condition: Node) -> bool:
    """Whether it is that of an `if` whose arms do not end by leaving."""
    statement = next(filter(is_statement, (condition, *ancestors(condition))), None)
    if statement is None or statement.type != "if_statement":
        return False
    for arm in filter(None, (field(statement, "consequence"), field(statement, "alternative"))):
        while arm.type in ("compound_statement", "else_clause") and parts(arm):
            arm = parts(arm)[-1]
        if _LEAVES.match(arm.text or b""):
            return False
    return True


def operator(node: Node) -> str:
    token = field(node, "operator")
    return token.type if token else ""


def is_logical(node: Node) -> bool:
    return node.type == "binary_expression" and operator(node) in _LOGICAL


def is_negation(node: Node) -> bool:
    return node.type == "unary_expression" and operator(node) in ("!", "not")


def is_comparison(node: Node) -> bool:
    return node.type == "binary_expression" and operator(node) in _COMPARISONS


def looks_like_macro(node: Node) -> bool:
    return node.type == "call_expression" and (node.children[0].text or b"").isupper()


def unwrapped(node: Node) -> Node:
    while node.type == "parenthesized_expression" and parts(node):
        node = parts(node)[0]
    return node


def branches_by_itself(node: Node) -> bool:
    return is_logical(node) or node.type == "conditional_expression"


def operands(condition: Node) -> list[Node]:
    """What `&&`, `||` and `!` combine, in order."""
    found, pending = [], [condition]
    while pending:
        node = pending.pop()
        if node.type == "parenthesized_expression" or is_logical(node) or is_negation(node):
            pending += reversed(parts(node))
        else:
            found.append(node)
    return found
