"""Whether an optimiser can have used the outcome of a condition for anything but to choose.

Once it knows the range of a value it may simplify most uses of it, or of what that was computed
from or flows into. It cannot simplify a copy, a sum or a product, unless that is also widened.
"""

from collections.abc import Iterator

from tree_sitter import Node

from backslice.analyses.altering.targets import machine_flow, syntax
from backslice.analyses.altering.targets.conditions import Condition
from backslice.analyses.altering.targets.declarations import NAMES, declarations_around
from backslice.analyses.altering.targets.listing import Listing, Op
from backslice.analyses.altering.targets.syntax import extent, field

_Names = set[bytes | None]

_SUMS = ("+", "-", "*", "=", "+=", "-=", "*=", "++", "--")
_COPIES = (
    *("parenthesized_expression", "init_declarator", "conditional_expression"),
    *("field_expression", "pointer_declarator"),
)
_WHOLE_USES = ("argument_list", "return_statement", "expression_statement", "declaration")
_PLAIN_PARAMETERS = (b"int", b"unsigned", b"unsigned int", b"char")
_PRINTERS = (b"printf", b"fprintf", b"dprintf")
_ASSIGNMENTS = ("assignment_expression", "update_expression", "init_declarator")


class OptimiserKnowledge:
    def __init__(self, listing: Listing, condition: Condition, comparison: Op) -> None:
        function = syntax.enclosing_function(condition.construct)
        assert function is not None
        self._listing = listing
        self._function = function
        self._test = condition.test
        self._declared = declarations_around(function)
        self._may_widen = not machine_flow.compares_whole_words(comparison)
        self._body = list(syntax.descendants(field(function, "body") or function))
        self.fresh = self._find_fresh(comparison)
        """The call or element whose value the machine really fetches just for this test."""
        self._names = self._related(self._names_in(self._test), self._body)

    def other_uses(self) -> list[Node]:
        own = extent(self._test)
        named = (node for node in self._body if node.type in NAMES and node.text in self._names)
        return [node for node in named if not own.holds(extent(node).start)]

    def may_be_used(self) -> bool:
        if not all(self._is_harmless(use, self._function) for use in self.other_uses()):
            return True
        # Inlined functions and macros have uses that do not show, of all but local variables.
        everything = syntax.descendants(self._function)
        local = {n.text for n in everything if n.type == "identifier" and _is_declared(n)}
        tested = list(syntax.descendants(self._test))
        in_memory = self._names - local or any(map(_reads_memory, tested))
        calls = (n for n in self._body if n.type == "call_expression" and n not in tested)
        return bool(self._names and in_memory) and not all(map(self._is_made, calls))

    def may_be_foreseen(self) -> bool:
        """Whether the outcome may be certain on some ways to it, which then skip the test."""
        if self.fresh and self.fresh.type == "call_expression":
            return False
        around = set(syntax.ancestors(self._test))
        for use in self.other_uses():
            ways = [n for n in syntax.ancestors(use) if n not in around]
            changes = [node for node in ways if node.type in _ASSIGNMENTS]
            if changes and use.start_byte < self._test.start_byte:
                inner = syntax.descendants(changes[-1])
                if any(field(node, "condition") for node in (*ways, *inner)):
                    return True
        return any(node.type == "goto_statement" for node in self._body) and any(
            node.type == "labeled_statement" and node.start_byte < self._test.start_byte
            for node in self._body
        )

    def is_new_in_each_round(self, loop: Node) -> bool:
        """Only then can no round of the loop tell the compiler anything about the next."""
        fresh, update = self.fresh, field(loop, "update")
        if fresh is None or update is None:
            return False
        stepped = {n.text for n in syntax.descendants(update) if n.type == "identifier"}
        if not any(node.text in stepped for node in syntax.descendants(fresh)):
            return False
        if fresh.type == "call_expression":
            return True
        uses = [use for use in self.other_uses() if use.text == _fetched_name(fresh)]
        return not any(use.start_byte < self._test.start_byte or _is_stored(use) for use in uses)

    def _find_fresh(self, comparison: Op) -> Node | None:
        origins = list(machine_flow.origins(self._listing, comparison))
        test = syntax.operands(self._test)[0]
        sides = map(syntax.unwrapped, syntax.parts(test)) if syntax.is_comparison(test) else [test]
        fetched = [n for n in sides if n.type == "call_expression" or _fetched_name(n)]
        if len(fetched) != 1 or len(origins) != 1:
            return None
        (node,), (op,) = fetched, origins
        if node.type != "call_expression":
            return None if op.is_call else node
        twins = [n for n in self._body if n.type == node.type and _callee(n) == _callee(node)]
        made = [each for each in self._listing if each.is_call and each.target == op.target]
        is_own = self._calls_of(node) == [op]
        is_alone = len(made) == len(twins) and all(map(self._is_made, twins))
        return node if is_own and is_alone else None

    def _names_in(self, top: Node) -> _Names:
        """An element says nothing of its index, nor a result of the call's arguments."""
        found: _Names = set()
        pending, fetched = [top], self.fresh and _fetched_name(self.fresh)
        while pending:
            node = pending.pop()
            if fetched and _fetched_name(node) == fetched:
                found.add(fetched)
            elif node.type in NAMES:
                found.add(node.text)
            elif node != self.fresh:
                pending += (n for n in node.named_children if n != field(node, "function"))
        return found

    def _related(self, names: _Names, body: list[Node]) -> _Names:
        groups = [self._names_in(node) for node in body if node.type in _ASSIGNMENTS]
        while more := [group for group in groups if group & names and not group <= names]:
            names = names.union(*more)
        return names

    def _calls_of(self, call: Node) -> list[Op]:
        name = extent(call.children[0]), extent(call.children[-1].children[0])
        return [op for op in self._listing.within(*name) if self._listing.is_call(op)]

    def _is_made(self, call: Node) -> bool:
        inlined = (each.name.encode() for each in self._listing.function.inlined)
        name = _callee(call) or b""
        if name in (*_PRINTERS, b"puts", b"putchar"):
            return True
        return (
            bool(self._calls_of(call)) and not syntax.looks_like_macro(call) and name not in inlined
        )

    def _is_harmless(self, use: Node, function: Node) -> bool:
        path = _passing_on(use)
        if path is None:
            return False
        whole, call = path[-1], path[-1].parent
        is_computed = len(path) > 2 or whole.type != "declaration"
        if self._may_widen and is_computed and not all(map(self._is_int, _values_in(path[-2]))):
            return False
        if whole.type == "return_statement" and self._may_widen:
            declarator = syntax.descendants(field(function, "declarator") or function)
            return all(self._declared.is_int(n) for n in _first_name(declarator))
        if whole.type != "argument_list" or call is None or _callee(call) in _PRINTERS:
            return True
        return function == self._function and self._is_made(call) and self._takes_as_it_is(call)

    def _is_int(self, value: Node) -> bool:
        if value.type == "number_literal":
            return (value.text or b"").lstrip(b"-").isdigit() and len(value.text or b"") < 10
        return value.type in NAMES and self._declared.is_int(value)

    def _takes_as_it_is(self, call: Node) -> bool:
        """The compiler knows every caller of a static function, and what all of them pass."""
        declarations = self._declared.functions(call.children[0])
        for each in declarations:
            head = syntax.descendants(field(each, "declarator") or each)
            lists = [node for node in head if node.type == "parameter_list"]
            types = [field(parameter, "type") for node in lists for parameter in syntax.parts(node)]
            if self._may_widen and not all(t and t.text in _PLAIN_PARAMETERS for t in types):
                return False
            body = field(each, "body")
            if body and any(map(_is_private, declarations)):
                nodes = list(syntax.descendants(body))
                names = self._related(set().union(*map(self._names_in, lists)), nodes)
                uses = (n for n in nodes if n.type in NAMES and n.text in names)
                if not all(self._is_harmless(use, each) for use in uses):
                    return False
        return bool(declarations)


def is_plain(node: Node) -> bool:
    """Whether it only copies, adds and multiplies, for which no test is needed."""
    declared = declarations_around(node)
    leaves = (n for n in syntax.descendants(node) if n.type in (*NAMES, "number_literal"))
    return all(
        each.type == "number_literal"
        or (_passing_on(each, indexes=True) and _is_known_number(declared.types(each)))
        for each in leaves
    ) and not any(field(n, "condition") or field(n, "function") for n in syntax.descendants(node))


def _is_known_number(types: _Names) -> bool:
    return bool(types) and not types & {b"bool", b"_Bool", b"float", b"double"}


def _passing_on(node: Node, indexes: bool = False) -> list[Node] | None:
    """The nodes from a use up to its statement or call, if it is only passed on."""
    path = [node]
    for outer in syntax.ancestors(node):
        path.append(outer)
        if field(outer, "condition") == path[-2]:
            return None
        if outer.type in _WHOLE_USES:
            return path
        is_element = outer.type.startswith("subscript") and (
            indexes or field(outer, "argument") == path[-2]
        )
        if not (is_element or outer.type in _COPIES or syntax.operator(outer) in _SUMS):
            return None
        if outer.type == "pointer_expression":
            return None
    return None


def _values_in(top: Node) -> Iterator[Node]:
    """Those whose types decide that of the result."""
    pending = [top]
    while pending:
        node = pending.pop()
        if node.type in ("subscript_expression", "field_expression", "call_expression"):
            pending.append(field(node, "field") or node.children[0])
        elif node.type == "cast_expression" or not syntax.parts(node):
            yield node
        else:
            pending += (n for n in syntax.parts(node) if n != field(node, "condition"))


def _first_name(nodes: Iterator[Node]) -> list[Node]:
    return [node for node in nodes if node.type in NAMES][:1]


def _callee(call: Node) -> bytes | None:
    return call.children[0].text


def _fetched_name(node: Node) -> bytes | None:
    """The array of `array[index]`, or the member of `pointer->member`."""
    name = field(node, "field") or field(node, "argument")
    is_fetch = node.type in ("subscript_expression", "field_expression")
    return name.text if is_fetch and name and name.type in NAMES else None


def _reads_memory(node: Node) -> bool:
    return node.type in ("subscript_expression", "field_expression", "pointer_expression")


def _is_declared(name: Node) -> bool:
    return name.parent is not None and name in name.parent.children_by_field_name("declarator")


def _is_stored(use: Node) -> bool:
    return any(
        outer.type == "update_expression"
        or (outer.type == "assignment_expression" and use.end_byte <= outer.children[0].end_byte)
        for outer in syntax.ancestors(use)
    )


def _is_private(function: Node) -> bool:
    specifiers = (n.text for n in function.children if n.type == "storage_class_specifier")
    is_in_namespace = any(n.type == "namespace_definition" for n in syntax.ancestors(function))
    return b"static" in specifiers or is_in_namespace
