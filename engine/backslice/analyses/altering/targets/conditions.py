"""The conditions in a source file, and the points at which compilers put their jumps."""

from dataclasses import dataclass

from tree_sitter import Node

from backslice.analyses.altering.targets import syntax
from backslice.analyses.altering.targets.syntax import Extent, extent, field

_CONSTRUCTS = (
    "if_statement",
    "while_statement",
    "do_statement",
    "for_statement",
    "conditional_expression",
)


@dataclass(frozen=True)
class Condition:
    construct: Node
    test: Node

    @property
    def is_expression(self) -> bool:
        return self.construct.type == "conditional_expression"

    @property
    def is_loop(self) -> bool:
        return self.construct.type in syntax.LOOPS

    @property
    def operands(self) -> list[Node]:
        return syntax.operands(self.test)

    @property
    def arms(self) -> list[Node]:
        arms = (field(self.construct, name) for name in ("consequence", "alternative", "body"))
        return [arm for arm in arms if arm is not None]

    @property
    def head(self) -> list[Extent]:
        """The test, and the keywords and punctuation that go with it."""
        tokens = [
            child
            for child in self.construct.children
            if child.type in ("if", "while", "for", "?", ":", "(", ")")
        ]
        clause = field(self.construct, "condition")
        assert clause is not None
        if clause.type == "condition_clause":
            tokens += (clause.children[0], clause.children[-1], self.test)
        else:
            tokens.append(clause)
        return [extent(token) for token in tokens]

    @property
    def lines(self) -> set[int]:
        return {line for each in self.head for line in each.lines}

    @property
    def full_expression(self) -> Node:
        """The outermost expression or declarator that the construct is part of."""
        node = self.construct
        while node.parent and not _bounds_expressions(node.parent):
            node = node.parent
        return node

    @property
    def is_operand_of_another(self) -> bool:
        """Whether only the truth of this `?:` matters, so that compilers merge its jumps."""
        node = self.construct
        for outer in syntax.ancestors(node):
            if syntax.is_logical(outer) or syntax.is_negation(outer):
                return True
            if outer.type in _CONSTRUCTS and field(outer, "condition") == node:
                return True
            if _bounds_expressions(outer):
                break
            is_wrapper = outer.type in ("parenthesized_expression", "condition_clause")
            if not is_wrapper and outer.type != "conditional_expression":
                break
            node = outer
        return False


def _bounds_expressions(node: Node) -> bool:
    return syntax.is_statement(node) or node.type in ("field_initializer_list", *syntax.FUNCTIONS)


def conditions_on(root: Node, line: int) -> list[Condition]:
    """Those with a part of their head on the line, outermost first."""
    found = (_condition_of(node) for node in syntax.on_line(root, line))
    return [each for each in found if each and line in each.lines]


def conditions_in(node: Node) -> list[Condition]:
    return list(filter(None, map(_condition_of, syntax.descendants(node))))


def _condition_of(node: Node) -> Condition | None:
    test = field(node, "condition") if node.type in _CONSTRUCTS else None
    if test is not None and test.type == "condition_clause":
        test = field(test, "value")
    elif test is not None and node.type.endswith("_statement") and node.type != "for_statement":
        test = next(iter(syntax.parts(test)), None)
    return None if test is None else Condition(node, test)
