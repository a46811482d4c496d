"""The grammar of rule files, and their syntax errors."""

import re
from functools import cache
from typing import TypeAlias

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from backslice.rules.model import Position, RuleError, suggestion

Node: TypeAlias = Tree[Token]

VERSION = 1
MOST_CHARACTERS = 1 << 18
DEEPEST = 100

_GRAMMAR = r"""
file: (version | define | rule | allocator | suppress)*
version: "version" NUMBER
define: "define" NAME names "=" expression
rule: LABEL [OPTIONAL] [STRING] "detect" point ":" expression [locators] ["say" STRING]
point: "<" state NAME (NAME | STRING | names)* ">"
state: | state NAME ";"
locators: ":" atom ("," atom)*
allocator: (ALLOCATOR | DEALLOCATOR) (NAME | STRING) names [":" NUMBER]
suppress: "suppress" LABEL "in" (NAME STRING)+
names: "(" (NAME ("," NAME)*)? ")"

?expression: either
?either: both | either OR both -> binary
?both: comparison | both AND comparison -> binary
?comparison: bits | bits (COMPARE | LESS | MORE) bits -> binary
?bits: sum | bits (BIT_AND | BIT_OR) sum -> binary
?sum: product | sum (PLUS | MINUS) product -> binary
?product: unary | product (TIMES | DIVIDE | MODULO) unary -> binary
?unary: atom | (NOT | MINUS) unary -> unary
    | (EXISTS | FORALL) NAME [names] "in" NAME "suchthat" expression -> quantifier
?atom: NUMBER -> number | NAME -> name | STRING -> string | "(" expression ")"
    | NAME "(" (expression ("," expression)*)? ")" -> call

OPTIONAL: "optional"
ALLOCATOR: "allocator"
DEALLOCATOR: "deallocator"
EXISTS: "exists"
FORALL: "forall"
OR: "||"
AND: "&&"
COMPARE.2: "==" | "!=" | "<=" | ">="
LESS: "<"
MORE: ">"
BIT_AND: "&"
BIT_OR: "|"
PLUS: "+"
MINUS: "-"
TIMES: "*"
DIVIDE: "/"
MODULO: "%"
NOT: "!"
LABEL: /\[[ \t]*[A-Za-z0-9_*-]{1,100}[ \t]*\]/
NAME: /[A-Za-z_][A-Za-z0-9_]*(::[A-Za-z_][A-Za-z0-9_]*)*/
NUMBER: /0[xX][0-9a-fA-F]+|[0-9]+/
STRING: /"[^"\x00-\x1f\x7f-\x9f]*"/
COMMENT.3: /(#|\/\/)[^\n]*/ | /\/\*[\s\S]*?(\*\/|\Z)/
%ignore COMMENT
%ignore /\s+/
"""

_KINDS = {
    "NAME": "a name",
    "NUMBER": "a number",
    "STRING": "a quoted text",
    "LABEL": "a rule's `[name]`",
    "COMPARE": "`==`",
    "$END": "the end",
}

_STRAY = {
    '"': 'This text is not closed on its line: end it with a `"`.',
    **dict.fromkeys(
        "'\u2018\u2019\u201c\u201d\u201e", 'Put text between plain double quotes: `"`.'
    ),
    "[": "A rule's name is letters, digits, `-` and `_` between brackets, as in `[my-rule]`.",
}


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", start=["file", "expression"])


def position_of(file: str, node: Node | Token) -> Position:
    while isinstance(node, Tree):
        node = next(child for child in node.children if child is not None)
    return Position(file, node.line or 1, node.column or 1, max(len(node), 1))


def parse_file(text: str, file: str) -> list[Node]:
    start = Position(file, 1, 1)
    if len(text) > MOST_CHARACTERS:
        raise RuleError(start, f"A rule file holds at most {MOST_CHARACTERS} characters: split it.")
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    # Before the parser, which would stumble over what a newer version has added.
    stated = re.search(r"(?m)^[ \t]*version[ \t]+([0-9]{1,9})[ \t]*(#.*|//.*)?$", text)
    if stated and int(stated[1]) > VERSION:
        raise RuleError(
            Position(file, text.count("\n", 0, stated.start()) + 1, 1, len(stated[0])),
            f"This file is of version {stated[1]}, and this Backslice reads version {VERSION}: "
            "upgrade Backslice.",
        )
    return [item for item in _parse(text, file, "file").children if isinstance(item, Tree)]


def parse_expression(text: str, at: Position) -> Node:
    """Parses an expression inside a message, which starts at `at` in its file."""
    return _parse("\n" * (at.line - 1) + " " * (at.column - 1) + text, at.file, "expression")


def _parse(text: str, file: str, start: str) -> Node:
    def check_comment(token: Token) -> None:
        if token.startswith("/*") and not token[2:].endswith("*/"):
            where = Position(file, token.line or 1, token.column or 1, 2)
            raise RuleError(where, "This comment is never closed: end it with `*/`.")

    try:
        if "/*" in text:
            for token in _parser().lex(text, dont_ignore=True):
                check_comment(token)
        tree = _parser().parse(text, start=start)
    except UnexpectedCharacters as error:
        stray = f"The character {error.char!r} has no meaning here: remove it."
        where = Position(file, error.line, error.column)
        raise RuleError(where, _STRAY.get(error.char, stray)) from None
    except UnexpectedToken as error:
        raise _unexpected(error, file) from None
    _check_depth(tree, file)
    return tree


def _unexpected(error: UnexpectedToken, file: str) -> RuleError:
    token, accepted = error.token, error.accepts or error.expected
    spelled = {each.name: each.pattern.value for each in _parser().terminals}
    keywords = [spelled[name] for name in accepted if spelled.get(name, "").isalpha()]
    if "TIMES" in accepted:  # an expression is complete, so any operator could follow
        operators = {"OR", "AND", "COMPARE", "LESS", "MORE", "BIT_AND", "BIT_OR", "PLUS", "MINUS"}
        accepted = accepted - operators - {"TIMES", "DIVIDE", "MODULO"} | {"an operator"}
    words = sorted(
        _KINDS.get(name, f"`{spelled[name]}`" if name in spelled else name) for name in accepted
    )
    expected = words[0] if len(words) == 1 else f"{', '.join(words[:-1])} or {words[-1]}"
    if token.type == "$END":
        where = Position(file, token.end_line or 1, token.end_column or 1)
        return RuleError(where, f"The text ends too soon: add {expected}.")
    hint = suggestion(token, keywords) if token.type == "NAME" else ""
    if token == "=" and "an operator" in accepted:
        hint = "Did you mean `==`?"
    elif token in ("and", "or"):
        hint = f"Did you mean `{'&&' if token == 'and' else '||'}`?"
    hint = f" {hint}" if hint.startswith("Did") else ""
    return RuleError(position_of(file, token), f"Expected {expected}, not `{token[:40]}`.{hint}")


def _check_depth(tree: Node, file: str) -> None:
    level = [tree]
    for _ in range(DEEPEST):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level := [node for node in level if node.children]:
        raise RuleError(
            position_of(file, level[0]),
            f"This expression is nested more than {DEEPEST} deep: split the rule into several.",
        )
