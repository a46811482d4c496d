"""Compiles one `detect`: its point, condition, chains and message."""

import re
from collections.abc import Iterator
from dataclasses import replace

from lark import Token

from backslice.rules import vocabulary as words
from backslice.rules.expressions import Expander, Scope, children
from backslice.rules.model import (
    ABOUT_BLOCK,
    Clause,
    Locator,
    Placeholder,
    Subject,
    Term,
    suggestion,
)
from backslice.rules.syntax import Node, parse_expression, position_of
from backslice.rules.vocabulary import EACH, FALSE, RESULT, TRUE, Meaning

MOST_PLACEHOLDERS = 8
_STYLES = ("", "hex", "bytes", "variable", "ending", "fault")
_SHAPES = {
    "call": "`call FUNCTION(a, b)`",
    "ret": "`ret FUNCTION v` or `ret FUNCTION(a, b) v`",
    "exit": "`exit`",
}


def compile_clause(rule: str, node: Node, scope: Scope) -> Clause:
    *_, point_node, condition_node, locator_nodes, message_text = children(node)
    point, function = _bind_point(point_node, scope)
    expander = Expander(point)
    condition, each = _split_quantifier(expander.term(condition_node, scope))
    if each:
        scope.names |= expander.witnesses[each]

    locators, blocks = [], [EACH] if each else []
    for locator_node in children(locator_nodes) if locator_nodes else ():
        locator, block = _locator(locator_node, expander, scope)
        if locator.subject in ABOUT_BLOCK and blocks and block != blocks[0]:
            raise scope.error(
                locator_node, "A hit is about one block, and this is another's: put it first."
            )
        locators.append(locator)
        blocks += [block] if block else []
    if point.startswith("deref") or point in ("free", "race"):
        blocks.append(Term("POINTER_BLOCK"))

    message: tuple[str | Placeholder, ...] = ()
    if message_text:
        message = tuple(_message(message_text, expander, scope))
    if sum(isinstance(part, Placeholder) for part in message) > MOST_PLACEHOLDERS:
        raise scope.error(
            message_text, f"A message shows at most {MOST_PLACEHOLDERS} values: leave some out."
        )
    block = blocks[0] if blocks else FALSE
    return Clause(rule, point, function, condition, each, block, tuple(locators), message)


def _bind_point(node: Node, scope: Scope) -> tuple[str, str | None]:
    state, point, *parts = children(node)
    while state.children:
        state, name = state.children
        if name not in words.STATE:
            hint = suggestion(name, words.STATE)
            raise scope.error(name, f"`{name}` is no part of the program's state. {hint}")
    if point not in words.POINTS:
        hint = "Put a `;` after it." if point in words.STATE else suggestion(point, words.POINTS)
        raise scope.error(point, f"There is no detection point `{point}`. {hint}")
    shape = "".join(part.type[0] if isinstance(part, Token) else "(" for part in parts)
    allowed = {"call": r"[NS][(N]?", "ret": r"[NS]\(?N?", "exit": ""}.get(point, "N")
    if not re.fullmatch(allowed, shape):
        raise scope.error(point, f"Write this point as {_SHAPES.get(point, f'`{point} r`')}.")

    def bind(name: Token, meaning: Meaning) -> None:
        if name in scope.names or name in words.CONSTANTS:
            raise scope.error(name, f"`{name}` already has a meaning: choose another name.")
        if name != "_":
            scope.names[name] = meaning

    if point not in _SHAPES:
        block = None if point == "use" else Term("POINTER_BLOCK")
        bind(parts[0], Meaning(Term("POINTER"), block, Locator(Subject.VALUE)))
    for part in parts[1:]:
        is_result = point == "ret" and isinstance(part, Token)
        names = [part] if isinstance(part, Token) else children(part)
        for index, name in enumerate(names, RESULT if is_result else 0):
            if index >= RESULT and not is_result:
                raise scope.error(name, f"Only {RESULT} arguments are in registers: name fewer.")
            locator = Locator(Subject.RESULT if is_result else Subject.ARGUMENT, index)
            value, block = (Term(op, value=index) for op in ("ARGUMENT", "ARGUMENT_BLOCK"))
            bind(name, Meaning(value, block, locator))
    return str(point), parts[0].strip('"') if point in ("call", "ret") else None


def _split_quantifier(term: Term) -> tuple[Term, Term | None]:
    """`A && exists b ... suchthat B` gives a hit for each `b`."""

    def conjuncts(term: Term) -> Iterator[Term]:
        if term.op == "AND" and term.left and term.right:
            yield from conjuncts(term.left)
            yield from conjuncts(term.right)
        else:
            yield term

    def joined(terms: list[Term]) -> Term:
        if len(terms) < 2:
            return terms[0] if terms else TRUE
        return words.both(joined(terms[: len(terms) // 2]), joined(terms[len(terms) // 2 :]))

    parts = list(conjuncts(term))
    quantifiers = [part for part in parts if part.op == "EXISTS"]
    if not quantifiers:
        return term, None
    last = quantifiers[-1]
    return joined([part for part in parts if part is not last]), last


def _locator(node: Node, expander: Expander, scope: Scope) -> tuple[Locator, Term | None]:
    name, *arguments = children(node)
    if node.data == "name" and name == "Control":
        return Locator(Subject.CONTROL), None
    if node.data != "call" or name != "VPC" or len(arguments) != 1:
        raise scope.error(node, "A chain is written `VPC(x)`, or `Control`.")
    meaning = expander.meaning(arguments[0], scope)
    if not meaning.locator:
        raise scope.error(
            arguments[0],
            "The program never had this value, so it has no chain: use a variable of the "
            "detection point, the pointer of a `free` event, a block, or `Size(x)`.",
        )
    is_size = meaning.locator.subject is Subject.SIZE
    return meaning.locator, meaning.term.left if is_size else meaning.block


def _message(text: Token, expander: Expander, scope: Scope) -> Iterator[str | Placeholder]:
    start = position_of(scope.file, text)
    for part in re.finditer(r"\{([^{}:]*)(?::([^{}]*))?\}|[^{}]+|[{}]", text[1:-1]):
        where = replace(start, column=start.column + 2 + part.start())
        style = part[2] or ""
        if part[0] in "{}" or (part[1] is not None and not part[1].strip()):
            raise scope.error(text, "In a message, braces enclose a value, as in `{Size(r)}`.")
        if style not in _STYLES:
            raise scope.error(
                text, f"There is no style `{style}`. {suggestion(style, _STYLES[1:])}"
            )
        if part[1] is None:
            yield part[0]
        elif part[1] == "access":
            yield Placeholder(None)
        else:
            term = expander.term(parse_expression(part[1], where), scope.inner())
            if any(each.op == "EXISTS" for each in term.walk()):
                raise scope.error(text, "A message cannot search the heap: do so in the condition.")
            yield Placeholder(term, style)
