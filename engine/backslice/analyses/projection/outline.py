"""A source file's definitions, and the blocks that enclose each line, from its syntax alone."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from backslice.analyses.projection.page_content import Block
from backslice.program.syntax import parse

# A declaration or condition that is longer than this is shown in part.
_KEPT_LINES = 8

_CONTAINERS = frozenset(
    {
        *("translation_unit", "namespace_definition", "declaration_list", "linkage_specification"),
        *("preproc_if", "preproc_ifdef", "preproc_else", "preproc_elif", "preproc_elifdef"),
        "ERROR",
    }
)
_TYPES = ("struct_specifier", "union_specifier", "class_specifier", "enum_specifier")
_MACROS = ("preproc_def", "preproc_function_def")
_NAMES = ("identifier", "type_identifier", "field_identifier", "primitive_type")
_DECLARATIONS = (
    *("declaration", "field_declaration", "type_definition", "function_definition"),
    *("parameter_declaration", "optional_parameter_declaration", "for_range_loop"),
)
_SCOPES = (
    *("compound_statement", "function_definition", "lambda_expression", "catch_clause"),
    *("for_statement", "for_range_loop", "if_statement", "while_statement", "switch_statement"),
)


@dataclass(frozen=True)
class Declared:
    """A name that can be used throughout the file."""

    line: int
    unit: Node
    is_member: bool
    is_type: bool
    is_promise: bool
    """A prototype or an `extern`: the definition proper may be elsewhere."""


@dataclass(frozen=True)
class Local:
    line: int
    visible: range
    """In bytes."""


def first_line(node: Node) -> int:
    return node.start_point[0] + 1


def last_line(node: Node) -> int:
    row, column = node.end_point
    return max(row + (column > 0), first_line(node))  # A directive includes its line end.


def descend(root: Node, enter: Callable[[Node], bool] = lambda node: True) -> Iterator[Node]:
    """The nodes in source order. It does not recurse, since the user's code sets the depth."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        if enter(node):
            waiting += reversed(node.children)


class Outline:
    def __init__(self, lines: list[str], file: str) -> None:
        self.text = "\n".join([*lines, ""]).encode()
        self.root = parse(self.text, file).root_node

    def unit_at(self, line: int) -> Node | None:
        """The function that holds the line, or else the declaration that does."""
        units = [u for u in self._units if first_line(u) <= line <= last_line(u)]
        return next((u for u in reversed(units) if u.type == "function_definition"), None) or next(
            iter(units), None
        )

    def name(self, node: Node) -> str:
        return self.text[node.start_byte : node.end_byte].decode(errors="replace")

    @cached_property
    def _units(self) -> list[Node]:
        found = []
        for node in descend(self.root, lambda node: node.type in _CONTAINERS):
            if node.is_named and node.type not in _CONTAINERS and node.type != "comment":
                found.append(node)
                if node.type != "function_definition":
                    inner = descend(node, _may_declare)
                    found += (each for each in inner if each.type == "function_definition")
        return found

    @cached_property
    def declared(self) -> dict[str, list[Declared]]:
        found = defaultdict(list)
        for unit in self._units:
            for node in descend(unit, _may_declare):
                if node.type == "function_definition" and node != unit:
                    continue  # It is a unit of its own.
                for name in _declared_names(node):
                    is_member = name.type == "field_identifier" or _is_qualified(name)
                    is_type, is_promise = name.type == "type_identifier", _is_promise(node, name)
                    entry = Declared(first_line(name), unit, is_member, is_type, is_promise)
                    found[self.name(name)].append(entry)
        return dict(found)

    def locals(self, unit: Node) -> dict[str, list[Local]]:
        """A function's parameters and variables. A later one hides an earlier one."""
        found = defaultdict(list)
        for node in descend(unit) if unit.type == "function_definition" else ():
            if node != unit and node.type in _DECLARATIONS:
                scope: Node | None = node
                while scope is not None and scope.type not in _SCOPES:
                    scope = scope.parent
                for name in _declared_names(node):
                    visible = range(name.start_byte, (scope or unit).end_byte)
                    found[self.name(name)].append(Local(first_line(name), visible))
        return dict(found)


def blocks(unit: Node) -> tuple[Block, ...]:
    """For each construct of several lines, those that say what it is: its guard and its braces."""
    found = []
    for node in descend(unit, lambda node: first_line(node) < last_line(node)):
        first, last = first_line(node), last_line(_case_end(node))
        if first < last and (kept := _kept(node, is_unit=node == unit)):
            found.append(Block(first, last, tuple(sorted(set(kept)))))
    return tuple(found)


def _kept(node: Node, *, is_unit: bool) -> list[int]:
    first, last = first_line(node), last_line(node)
    field = node.child_by_field_name
    if node.type in ("compound_statement", "field_declaration_list"):
        return [first, last]
    if node.type == "do_statement":
        return [first, *_span(field("condition") or node)]
    if (body := field("body") or field("consequence")) is not None:
        guard_end = last_line(body.prev_sibling or body)
        kept = list(range(first, guard_end + 1)[:_KEPT_LINES])
        if node.type == "if_statement" and (otherwise := field("alternative")) is not None:
            kept.append(first_line(otherwise))
            for branch in (body, *otherwise.named_children):
                if branch.type == "compound_statement":
                    kept += first_line(branch), last_line(branch)
        return [*kept, last] if is_unit else kept
    if node.type == "case_statement":
        return _labels(node)
    if node.type.startswith("preproc_if"):
        return [first, last]
    if node.type in ("else_clause", "labeled_statement", "preproc_else", "preproc_elif"):
        return [first]
    if is_unit or node.type in ("declaration", "expression_statement", "return_statement"):
        return [*_span(node), last]
    return []


def _span(node: Node) -> range:
    """A statement's first lines, up to the body of any lambda in it."""
    lines = range(first_line(node), last_line(node) + 1)[:_KEPT_LINES]
    near = descend(node, lambda each: first_line(each) in lines)
    body = next((each for each in near if each.type == "compound_statement"), None)
    return lines if body is None else lines[: first_line(body) - lines.start + 1]


def _case_end(node: Node) -> Node:
    """The grammar ends a case at a directive such as `#ifdef`, though the case goes on."""
    last = node
    while node.type == "case_statement" and (after := last.next_named_sibling) is not None:
        if after.type == node.type:
            break
        last = after
    return last


def _labels(case: Node) -> list[int]:
    """A case's label, and the empty ones before it that fall into it."""
    lines = [first_line(case)]
    before = case.prev_named_sibling
    while before is not None:
        if before.type != "comment":
            code = [child.type for child in before.children if child.type != "comment"]
            if before.type != case.type or code[-1] != ":":
                break
            lines.append(first_line(before))
        before = before.prev_named_sibling
    return lines


def _may_declare(node: Node) -> bool:
    return node.type not in (
        *("compound_statement", "parameter_list", "initializer_list", "template_parameter_list"),
    )


def _declared_names(node: Node) -> Iterator[Node]:
    if node.type in _DECLARATIONS:
        roots = node.children_by_field_name("declarator")
    elif node.type in (*_MACROS, "enumerator", "alias_declaration") or (
        node.type in _TYPES and node.child_by_field_name("body")
    ):
        roots = node.children_by_field_name("name")
    else:
        return
    for root in roots:
        inner: Node | None = root
        while inner is not None and inner.type not in _NAMES:
            inner = (
                inner.child_by_field_name("declarator")
                or inner.child_by_field_name("name")
                or (inner.named_children[-1] if _is_wrapper(inner) else None)
            )
        if inner is not None:
            yield inner


def _is_wrapper(node: Node) -> bool:
    wrappers = ("parenthesized_declarator", "reference_declarator")
    return node.type in wrappers and node.named_child_count > 0


def _is_qualified(name: Node) -> bool:
    return name.parent is not None and name.parent.type == "qualified_identifier"


def _is_promise(declaration: Node, name: Node) -> bool:
    if declaration.type not in ("declaration", "field_declaration"):
        return False
    is_prototype = name.parent is not None and name.parent.type == "function_declarator"
    return is_prototype or any(child.text == b"extern" for child in declaration.children[:2])
