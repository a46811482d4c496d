"""What a source file itself declares. Headers are not read, so much stays unknown."""

from collections import defaultdict
from functools import lru_cache

from tree_sitter import Node

from backslice.analyses.altering.targets import syntax
from backslice.analyses.altering.targets.syntax import field

NAMES = ("identifier", "field_identifier")
_DECLARING = ("declaration", "parameter_declaration", "field_declaration", "function_definition")
_WORDS = {b"int", b"unsigned", b"unsigned int", b"int32_t", b"uint32_t", b"void"}


class Declarations:
    """Blocks and structures are ignored: a name has every type that it has in any of them."""

    def __init__(self, root: Node) -> None:
        self._declarators: dict[bytes | None, list[tuple[Node, Node]]] = defaultdict(list)
        for node in syntax.descendants(root):
            if node.type in _DECLARING:
                for declarator in node.children_by_field_name("declarator"):
                    self._declarators[declared_name(declarator)].append((node, declarator))

    def types(self, name: Node) -> set[bytes | None]:
        found = (field(node, "type") for node, _ in self._visible(name))
        return {each.text if each else None for each in found}

    def is_int(self, name: Node) -> bool:
        """Whether it has 32 bits: as a variable, an element or the result of a function."""
        is_indexed = name.parent is not None and name.parent.type == "subscript_expression"
        found = self._visible(name)
        points = any(_holds(each, "pointer_declarator", "array_declarator") for _, each in found)
        return bool(found) and self.types(name) <= _WORDS and (is_indexed or not points)

    def functions(self, name: Node) -> list[Node]:
        """Its prototypes and its definition."""
        return [node for node, each in self._visible(name) if _holds(each, "function_declarator")]

    def _visible(self, name: Node) -> list[tuple[Node, Node]]:
        function, is_member = syntax.enclosing_function(name), name.type == "field_identifier"
        found = [
            (node, each)
            for node, each in self._declarators[name.text]
            if is_member == (node.type == "field_declaration")
        ]
        local = [pair for pair in found if function and function in syntax.ancestors(pair[0])]
        return local or [
            (node, each)
            for node, each in found
            if node.type != "parameter_declaration" and not syntax.enclosing_function(node)
        ]


def declared_name(declarator: Node | None) -> bytes | None:
    found = syntax.descendants(declarator) if declarator else ()
    return next((node.text for node in found if node.type in NAMES), None)


def _holds(declarator: Node | None, *kinds: str) -> bool:
    while declarator is not None and declarator.type not in kinds:
        declarator = field(declarator, "declarator")
    return declarator is not None


@lru_cache(maxsize=8)
def _of_file(root: Node) -> Declarations:
    return Declarations(root)


def declarations_around(node: Node) -> Declarations:
    return _of_file([node, *syntax.ancestors(node)][-1])
