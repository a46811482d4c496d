"""Turns expressions into terms: expands definitions, and searches of the trace into look-ups.

No trace is kept. An event that a rule asks for is found in its block's record, or is the latest
call or return of a function. A search that would need more than that is refused.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from lark import Token

from backslice.rules import vocabulary as words
from backslice.rules.model import Locator, RuleError, Subject, Term, suggestion
from backslice.rules.syntax import DEEPEST, Node, position_of
from backslice.rules.vocabulary import EACH, TRUE, Meaning, both, negation, number

MOST_TERMS = 2000
_EVENTS = ("malloc", "free", "call", "ret", "write")


@dataclass(frozen=True)
class Definition:
    parameters: tuple[str, ...]
    body: Node
    file: str
    visible: dict[str, "Definition"]
    """The definitions before it. So none can refer to itself."""


@dataclass
class Scope:
    file: str
    definitions: dict[str, Definition]
    names: dict[str, Meaning]
    """An event binds names for whatever follows it in a chain of `&&`."""

    def inner(self) -> "Scope":
        return replace(self, names=dict(self.names))

    def error(self, node: Node | Token, message: str) -> RuleError:
        return RuleError(position_of(self.file, node), message)

    def is_unbound(self, node: Node) -> bool:
        name = node.children[0]
        return node.data == "name" and name not in self.names and name not in words.CONSTANTS


def children(node: Node) -> list[Any]:
    """The grammar fixes what each child is."""
    return node.children


def constant(token: Token, scope: Scope) -> int:
    base = 16 if token[:2] in ("0x", "0X") else 10
    if len(token) > 30 or int(token, base) >= 2**64:
        raise scope.error(token, "This number does not fit in 64 bits: use a smaller one.")
    return int(token, base)


def _conjuncts(node: Node) -> Iterator[Node]:
    if node.data == "binary" and node.children[1] == "&&":
        yield from _conjuncts(children(node)[0])
        yield from _conjuncts(children(node)[2])
    else:
        yield node


class Expander:
    """Turns the expressions of one clause into terms."""

    def __init__(self, point: str) -> None:
        self._point = point
        self._steps = 0
        self._depth = 0
        self._in_quantifier = False
        self.witnesses: dict[Term, dict[str, Meaning]] = {}
        """The names that each quantifier over blocks has bound."""

    def meaning(self, node: Node, scope: Scope) -> Meaning:
        self._steps += 1
        self._depth += 1
        meaning = None
        if self._steps <= MOST_TERMS and self._depth <= DEEPEST:
            meaning = self._meaning(node, scope)
        if not meaning or meaning.term.size > MOST_TERMS or meaning.term.depth > DEEPEST:
            raise scope.error(
                node,
                f"With its definitions expanded, this rule has more than {MOST_TERMS} operations "
                f"or is nested more than {DEEPEST} deep: split it into several.",
            )
        self._depth -= 1
        return meaning

    def term(self, node: Node, scope: Scope) -> Term:
        return self.meaning(node, scope).term

    def _meaning(self, node: Node, scope: Scope) -> Meaning:
        first, *rest = children(node)
        match node.data:
            case "number":
                return Meaning(number(constant(first, scope)))
            case "name":
                return self._name(first, scope)
            case "unary":
                operand = self.term(rest[0], scope.inner())
                minus = Term("SUBTRACT", number(0), operand)
                return Meaning(negation(operand) if first == "!" else minus)
            case "binary":
                return self._binary(first, rest[0], rest[1], scope)
            case "quantifier":
                return Meaning(self._quantifier(node, scope))
            case "call":
                return self._call(first, rest, scope)
        raise scope.error(
            node, "A quoted text is no value: it can only name a function or follow `say`."
        )

    def _name(self, name: Token, scope: Scope) -> Meaning:
        if name in scope.names:
            return scope.names[name]
        if name in words.CONSTANTS:
            return Meaning(words.CONSTANTS[name])
        if name in words.FUNCTIONS or name in scope.definitions:
            raise scope.error(name, f"`{name}` needs its arguments: write `{name}(...)`.")
        known = [*scope.names, *words.CONSTANTS]
        raise scope.error(name, f"`{name}` has no value here. {suggestion(name, known)}")

    def _binary(self, left: Node, operator: str, right: Node, scope: Scope) -> Meaning:
        a, b = (
            self.meaning(operand, scope if operator == "&&" else scope.inner())
            for operand in (left, right)
        )
        block = a.block if operator in "+-" and not b.block and a.block != a.term else None
        return Meaning(words.BINARY[operator](a.term, b.term), block)

    def _call(self, name: Token, arguments: list[Node], scope: Scope) -> Meaning:
        definition = scope.definitions.get(name)
        if not definition and name not in words.FUNCTIONS:
            hint = suggestion(name, [*words.FUNCTIONS, *scope.definitions])
            if name == "VPC":
                hint = "Put a `:` between the condition and its chains."
            raise scope.error(name, f"`{name}` is not defined before this point. {hint}")
        wanted = len(definition.parameters) if definition else 4 if name == "FindLast" else 1
        if len(arguments) != wanted:
            raise scope.error(
                name,
                f"`{name}` takes {wanted} argument{'s' * (wanted != 1)}, not {len(arguments)}: "
                "write `_` for a result that you do not need.",
            )
        if definition:
            return self._expand(name, definition, arguments, scope)
        if name == "FindLast":
            return Meaning(self._latest(arguments, scope))
        argument = self.meaning(arguments[0], scope)
        if name in words.OF_NUMBER:
            return Meaning(words.OF_NUMBER[name](argument.term))
        if name in words.OF_POINT:
            return Meaning(self._point_fact(name, name, argument, scope))
        if not argument.block:
            raise scope.error(
                arguments[0],
                f"`{name}` needs a pointer or a block, and this is a number: "
                "use a variable of the detection point, or of `exists`.",
            )
        meaning = words.OF_BLOCK[name](argument.block)
        if meaning.term.op in words.REACHABILITY:
            self._require_rare_point(name, f"`{name}` searches all of memory", scope)
        return meaning

    def _point_fact(self, fact: str, name: Token, argument: Meaning, scope: Scope) -> Term:
        term, points = words.OF_POINT[fact]
        if self._point not in points or argument.term != Term("POINTER"):
            raise scope.error(
                name,
                f"`{name}` applies only to the variable of `{'`, `'.join(points)}`: "
                "use that detection point.",
            )
        return term

    def _require_rare_point(self, name: Token, cost: str, scope: Scope) -> None:
        if self._point not in ("call", "ret", "exit"):
            raise scope.error(
                name,
                f"This rule cannot run efficiently: {cost}, and would do so at every "
                f"`{self._point}`. Use it at `call`, `ret` or `exit`.",
            )

    def _expand(
        self, name: Token, definition: Definition, arguments: list[Node], scope: Scope
    ) -> Meaning:
        pairs = list(zip(definition.parameters, arguments, strict=True))
        given = {
            key: self.meaning(node, scope) for key, node in pairs if not scope.is_unbound(node)
        }
        inner = Scope(definition.file, definition.visible, dict(given))
        try:
            meaning = self.meaning(definition.body, inner)
        except RuleError as error:
            for key, node in pairs:
                if key not in given and error.message.startswith(f"`{key}` has no value"):
                    self._name(children(node)[0], scope)
            if definition.file == scope.file:
                raise
            raise scope.error(name, f"In `{name}`: {error.message}") from None
        for key, node in pairs:
            if key not in given and key in inner.names and node.children[0] != "_":
                scope.names[children(node)[0]] = inner.names[key]
        return meaning

    def _quantifier(self, node: Node, scope: Scope) -> Term:
        keyword, variable, fields, domain, body = children(node)
        if domain == "Trace":
            if (
                keyword != "exists"
                or variable != "event"
                or not fields
                or len(fields.children) != 4
            ):
                raise scope.error(
                    keyword, "Search the trace with `exists event(TIME, KIND, A, B) in Trace`."
                )
            return self._search([Node("name", [each]) for each in fields.children], body, scope)
        if domain not in words.SETS:
            hint = suggestion(domain, ["Trace", "Heap", "Released"])
            raise scope.error(domain, f"There is no set `{domain}`. {hint}")
        if fields:
            raise scope.error(
                variable, f"`{domain}` holds blocks: write `{keyword} b in {domain}`."
            )
        self._require_rare_point(keyword, f"`{keyword}` visits every block", scope)
        if self._in_quantifier:
            raise scope.error(
                keyword,
                "This rule cannot run efficiently: it visits every block for every block. "
                "Use one quantifier, perhaps with `Reachable`.",
            )
        self._in_quantifier = True
        inner = scope.inner()
        inner.names[variable] = words.OF_BLOCK["Bid"](EACH)
        term = self.term(body, inner)
        self._in_quantifier = False
        if keyword == "forall":
            return negation(Term("EXISTS", negation(term), value=words.SETS[domain]))
        quantifier = Term("EXISTS", term, value=words.SETS[domain])
        self.witnesses[quantifier] = inner.names
        return quantifier

    def _kind(self, node: Node, scope: Scope) -> Token:
        kind: Token = children(node)[0]
        if node.data != "name" or kind not in _EVENTS:
            hint = suggestion(str(kind), _EVENTS)
            raise scope.error(node, f"This is no kind of event. {hint}")
        return kind

    def _match(self, found: Term, pairs: list[tuple[Node, Meaning]], scope: Scope) -> Term:
        """Binds the fields that are new names, and compares the others."""
        for node, meaning in pairs:
            if not scope.is_unbound(node):
                found = both(found, Term("EQUAL", self.term(node, scope), meaning.term))
            elif node.children[0] != "_":
                scope.names[children(node)[0]] = meaning
        return found

    def _search(self, fields: list[Node], body: Node, scope: Scope) -> Term:
        kind = self._kind(fields[1], scope)
        if kind not in ("malloc", "free"):
            raise scope.error(
                kind,
                f"This rule cannot run efficiently: it would keep and search every `{kind}` "
                f"event. Ask for the latest with `FindLast(_, {kind}, ...)`.",
            )
        if scope.is_unbound(fields[3]):
            block = self._pinned_block(children(fields[3])[0], body, scope)
        else:
            block = self.meaning(fields[3], scope).block
        found = self._block_event(kind, fields, block, scope)
        return both(found, self.term(body, scope))

    def _pinned_block(self, variable: str, body: Node, scope: Scope) -> Term | None:
        for part in _conjuncts(body):
            if part.data == "binary" and part.children[1] == "==":
                left, _, right = children(part)
                for one, other in ((left, right), (right, left)):
                    if one.data == "name" and one.children[0] == variable:
                        return self.meaning(other, scope.inner()).block
        return None

    def _block_event(
        self, kind: Token, fields: list[Node], block: Term | None, scope: Scope
    ) -> Term:
        if not block:
            raise scope.error(
                kind,
                f"This rule cannot run efficiently: it would search every `{kind}` that there ever "
                "was. Say which block you mean, as in `suchthat (bid == Bid(r))`.",
            )
        time = Term("BORN" if kind == "malloc" else "DIED", block)
        detail = words.OF_BLOCK["Size"](block)
        if kind == "free":
            detail = Meaning(Term("FREED_WITH", block), block, Locator(Subject.FREED_POINTER))
        pairs = [(fields[0], Meaning(time)), (fields[2], detail)]
        pairs.append((fields[3], words.OF_BLOCK["Bid"](block)))
        return self._match(both(time, TRUE), pairs, scope)

    def _latest(self, fields: list[Node], scope: Scope) -> Term:
        kind = self._kind(fields[1], scope)
        if kind in ("malloc", "free"):
            block = None if scope.is_unbound(fields[3]) else self.meaning(fields[3], scope).block
            return self._block_event(kind, fields, block, scope)
        if kind == "write":
            for node in (fields[0], fields[3]):
                if node.children[0] != "_":
                    raise scope.error(
                        node,
                        "This rule cannot run efficiently: it would keep the time and value of "
                        "every write. Put `_` here, to ask only whether there was one.",
                    )
            return self._point_fact("Initialized", kind, self.meaning(fields[2], scope), scope)
        if fields[2].data not in ("name", "string") or fields[2].children[0] == "_":
            raise scope.error(fields[2], f"Name the function whose last `{kind}` you mean.")
        function = children(fields[2])[0].strip('"')
        ops = ("LAST_CALL", "LAST_ARGUMENT") if kind == "call" else ("LAST_RETURN", "LAST_RESULT")
        time, value = (Meaning(Term(op, value=function)) for op in ops)
        return self._match(both(time.term, TRUE), [(fields[0], time), (fields[3], value)], scope)
