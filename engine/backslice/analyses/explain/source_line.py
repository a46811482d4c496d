"""What the source says where an instruction comes from. A compiler writes many instructions that
stand for no token of their line, such as those that scale an index."""

import ast
import re
from bisect import bisect_right
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property

from iced_x86 import Instruction
from tree_sitter import Node

from backslice.analyses.altering.targets import syntax
from backslice.analyses.altering.targets.syntax import Point, extent, field, operator, parts
from backslice.model import Range
from backslice.program.assembly import decode
from backslice.program.ranges import holds
from backslice.symbols.code import Code
from backslice.symbols.descriptions import Function, Place

TRUTHS = ("false", "true")
_OPERATIONS = ("binary_expression", "assignment_expression", "update_expression")
_BLOCKS = ("compound_statement", "case_statement", "labeled_statement")
_NAMES = ("identifier", "field_identifier", "this")
_PASS_ON = {
    "init_declarator": "value",
    "cast_expression": "value",
    "call_expression": "arguments",
    "condition_clause": "value",
}
"""Nodes that may lend their column to a part of them, and that part."""
_LISTS = ("argument_list", "parenthesized_expression", "return_statement")


class SourceLine:
    """It has no nodes if the source is missing, or if the line cannot be parsed."""

    def __init__(self, code: Code, function: Function, place: Place, address: int) -> None:
        self.function, self._code, self._place, self._address = function, code, place, address
        self._columns = sorted(code.columns(function))
        source = code.sources.find(place.file)
        path = source.saved or source.path
        self.nodes: list[Node] = []
        """All that have some text on the line, outermost first."""
        if path and path.stat().st_size <= syntax.MAX_SOURCE_BYTES:
            root = syntax.parse(path, not place.file.endswith(".c"))
            self.nodes = list(syntax.on_line(root, place.line))
        if any(each.is_error for each in self.own_nodes()):
            self.nodes = []

    def own_nodes(self, *types: str) -> list[Node]:
        """Those that begin on the line."""
        own = (each for each in self.nodes if extent(each).start.line == self._place.line)
        return [each for each in own if not types or each.type in types]

    def point(self, address: int) -> Point | None:
        row = self.function.row_at(address)
        index = bisect_right(self._columns, address, key=lambda each: each[0].start)
        column = next(
            (c for span, c in self._columns[index - 1 : index] if holds(span, address)), 0
        )
        is_here = row and row.place and row.place.file == self._place.file
        return Point(row.place.line, column) if is_here and row and row.place else None

    @cached_property
    def token(self) -> Node | None:
        """The one at the instruction's column."""
        point = self.point(self._address)
        if not (point and point.column and self.nodes):
            return None
        start = point.line - 1, point.column - 1
        return self.nodes[0].descendant_for_point_range(start, (start[0], point.column))

    @cached_property
    def instructions(self) -> list[Instruction]:
        """Of the line, in this function."""
        spans = (row.span for row in self.function.rows if row.place == self._place)
        return list(decode(self.function.module, spans))

    def at_same_column(self) -> list[Instruction]:
        point = self.point(self._address)
        return [each for each in self.instructions if self.point(each.ip) == point]

    def operations(self, operators: Collection[str]) -> list[Node]:
        """Those that the instruction's column may stand for."""
        node = self.token and self.token.parent
        while node and node.type == "pointer_declarator":
            node = node.parent
        return (
            [each for each in _operations(node) if self._is_here(each, operators)] if node else []
        )

    def has_operator(self, *operators: str) -> bool:
        return any(self._is_here(each, operators) for each in self.nodes)

    def _is_here(self, operation: Node, operators: Collection[str]) -> bool:
        token = field(operation, "operator") if operation.type in _OPERATIONS else None
        return bool(token and token.type in operators and self._place.line in extent(token).lines)

    def mentions(self, name: str) -> int:
        return sum(text(each) == name for each in self.own_nodes(*_NAMES))

    def is_declared(self, name: str) -> bool:
        """Before the line, for a local of the function. A debugger also sees the later ones."""
        function = next((each for each in self.nodes if each.type in syntax.FUNCTIONS), None)
        return function is not None and any(
            each.type == "identifier"
            and text(each) == name
            and extent(each).start.line < self._place.line
            for each in _within(function)
        )

    def statement_here(self) -> Node | None:
        """The one that begins the line, if the instruction runs just once, as that is entered."""
        statement = next(iter(self.own_nodes()), None)
        if not statement or not syntax.is_statement(statement) or statement.type in _BLOCKS:
            return None
        whole, before = extent(statement), statement.prev_sibling
        if before and extent(before).end.line == self._place.line:
            return None
        rows = self.function.rows
        spans = [row.span for row in rows if whole.holds(self.point(row.span.start))]
        if not spans or spans[0].start != self._address:
            return None
        code = Range(self._address, spans[-1].end)
        for each in decode(self.function.module, self.function.ranges):
            target = each.near_branch_target
            if holds(code, each.ip):
                if target == self._address and statement.type in syntax.LOOPS:
                    return None  # It runs in each round.
            elif target != self._address and holds(code, target):
                return None  # There is a way in that goes past it.
        return statement

    def has_copies(self) -> bool:
        """Whether other functions have the same code, as the instances of a template do."""
        point = self.point(self._address)
        return any(
            point and column == point.column and any(holds(own, span.start) for own in other.ranges)
            for other in self._code.line_code(self._place)
            if other.function.entry != self.function.entry
            for span, column in self._code.columns(other.function)
        )


def needs_braces(statement: Node) -> bool:
    return statement.parent is not None and statement.parent.type not in _BLOCKS


def text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def literal_value(node: Node) -> int | None:
    """Of an integer, a character or a truth value."""
    if node.type in TRUTHS:
        return TRUTHS.index(node.type)
    with suppress(ValueError, SyntaxError, TypeError):
        if node.type == "char_literal":
            return ord(ast.literal_eval(text(node)))
        if node.type == "number_literal":
            digits = text(node).replace("'", "").rstrip("uUlLzZ")
            return int(digits, 8 if re.fullmatch(r"-?0\d+", digits) else 0)
    return None


def _operations(node: Node) -> Iterator[Node]:
    """GCC gives the last operation of a value the column of what receives it."""
    left, right = field(node, "left"), field(node, "right")
    if node.type == "assignment_expression" and operator(node) == "=":
        yield from _operations(right) if left and right and left.type == "identifier" else ()
    elif node.type in _OPERATIONS:
        yield node
    elif node.type in _LISTS:
        for each in parts(node):
            yield from _operations(each)
    elif node.type in _PASS_ON and (inner := field(node, _PASS_ON[node.type])):
        yield from _operations(inner)


def _within(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (each := pending.pop())
        pending += each.named_children
