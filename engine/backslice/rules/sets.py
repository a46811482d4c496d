"""Reads rule files into a set of rules. The built-in ones take the same path as a user's."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from lark import Token, Tree

from backslice.decoding import decode
from backslice.errors import BacksliceError
from backslice.rules import vocabulary as words
from backslice.rules.clauses import compile_clause
from backslice.rules.expressions import Definition, Scope, children, constant
from backslice.rules.model import (
    POSSIBLE_NULL,
    Allocator,
    Rule,
    RuleError,
    RuleSet,
    Suppression,
    suggestion,
)
from backslice.rules.syntax import MOST_CHARACTERS, VERSION, Node, parse_file, position_of
from backslice.rules.vocabulary import RESULT

BUILTIN = Path(__file__).with_name("builtin")
MOST_ITEMS = 1000
_MOST_ERRORS = 50


def load_rules(files: Sequence[Path] = ()) -> RuleSet:
    """The built-in rules, and those of the files. A rule replaces an earlier file's namesake."""
    loader = _with_builtin()
    for file in files:
        for error in loader.add(_read(file), str(file)):
            raise error
    suppressions = tuple(loader.suppressions)
    warnings = tuple(_idle_suppressions(suppressions, [*loader.rules, POSSIBLE_NULL]))
    return RuleSet(loader.rules, tuple(loader.allocators), suppressions, warnings)


def _idle_suppressions(
    suppressions: Sequence[Suppression], rules: Collection[str]
) -> Iterator[str]:
    """No error, since the rule may be in a file that this check does not use."""
    for each in suppressions:
        if each.position and not any(fnmatchcase(name, each.rule) for name in rules):
            hint = suggestion(each.rule, rules)
            yield str(
                RuleError(each.position, f"There is no rule `{each.rule}` to suppress. {hint}")
            )


def find_errors(text: str, file: str) -> list[RuleError]:
    """What an editor marks in a rule file: its syntax error, or else each item's error."""
    errors = _with_builtin().add(text, file)
    found = {str(error): error for error, _ in zip(errors, range(_MOST_ERRORS), strict=False)}
    return list(found.values())


def _read(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            data = stream.read(4 * MOST_CHARACTERS + 4)
    except OSError as error:
        raise BacksliceError(f"Cannot read the rule file {file}: {error.strerror}.") from error
    text, _ = decode(data)
    return text


def _with_builtin() -> "_Loader":
    builtin = _builtin()
    return _Loader(builtin.definitions, dict(builtin.rules))


@cache
def _builtin() -> "_Loader":
    loader = _Loader()
    for file in sorted(BUILTIN.glob("*.rules")):
        for error in loader.add(file.read_text(encoding="utf-8"), str(file)):
            raise error
    return loader


@dataclass
class _Loader:
    definitions: dict[str, Definition] = field(default_factory=dict)
    rules: dict[str, Rule] = field(default_factory=dict)
    allocators: list[Allocator] = field(default_factory=list)
    suppressions: list[Suppression] = field(default_factory=list)

    def add(self, text: str, file: str) -> Iterator[RuleError]:
        try:
            items = parse_file(text, file)
        except RuleError as error:
            yield error
            return
        own: dict[str, Rule] = {}
        for number, item in enumerate(items):
            scope = Scope(file, self.definitions, {})
            if number == MOST_ITEMS:
                yield scope.error(item, f"A rule file holds at most {MOST_ITEMS} items: split it.")
                break
            try:
                self._add_item(item, scope, own)
            except RuleError as error:
                yield error
        self.rules |= own

    def _add_item(self, item: Node, scope: Scope, own: dict[str, Rule]) -> None:
        match item.data:
            case "version":
                if constant(children(item)[0], scope) != VERSION:
                    raise scope.error(item, f"This Backslice reads version {VERSION}: write that.")
            case "define":
                self._define(item, scope)
            case "rule":
                rule = _rule(item, scope, own)
                own[rule.name] = rule
            case "allocator":
                self.allocators.append(_allocator(item, scope))
            case _:
                self.suppressions.append(_suppression(item, scope))

    def _define(self, item: Node, scope: Scope) -> None:
        name, parameters, body = children(item)
        if name in words.FUNCTIONS - set(words.OF_ACCESS):
            raise scope.error(name, f"`{name}` is built in: choose another name.")
        for index, parameter in enumerate(parameters.children):
            if parameter in parameters.children[:index] or parameter in words.CONSTANTS:
                raise scope.error(parameter, f"`{parameter}` already has a meaning: rename it.")
        definition = Definition(tuple(parameters.children), body, scope.file, self.definitions)
        self.definitions = {**self.definitions, str(name): definition}
        # The rest is checked where it is used, since it depends on the point and the arguments.
        known = {*words.FUNCTIONS, *definition.visible}
        for call in body.find_data("call"):
            if (callee := call.children[0]) not in known:
                hint = "It cannot use itself." if callee == name else suggestion(callee, known)
                raise scope.error(callee, f"`{callee}` is not defined before this point. {hint}")


def _label(token: Token) -> str:
    return token[1:-1].strip()


def _rule(item: Node, scope: Scope, own: dict[str, Rule]) -> Rule:
    """Several `detect`s under one name are one rule."""
    label, optional, summary = children(item)[:3]
    name = _label(label)
    if "*" in name:
        raise scope.error(label, "Only `suppress` takes a pattern: remove the `*` from this name.")
    rule = own.get(name) or Rule(name, f"The rule {name} holds.", False, ())
    return replace(
        rule,
        summary=summary[1:-1] if summary else rule.summary,
        optional=rule.optional or bool(optional),
        clauses=(*rule.clauses, compile_clause(name, item, scope)),
    )


def _allocator(item: Node, scope: Scope) -> Allocator:
    keyword, function, parameters, factor = children(item)
    allocates = keyword == "allocator"
    allowed = ("size", "count", "pointer") if allocates else ("pointer",)
    roles: dict[str, int] = {}
    for index, role in enumerate(parameters.children, 1):
        if role == "_":
            continue
        if role not in allowed or role in roles:
            hint = suggestion(role, {*allowed, "_"} - set(roles))
            raise scope.error(role, f"`{role}` is no role that this argument can have. {hint}")
        if index > RESULT:
            raise scope.error(role, f"Only the first {RESULT} arguments can be followed.")
        roles[str(role)] = index
    if allocates and not (factor or {"size", "count"} & set(roles)):
        raise scope.error(
            function,
            "Say how large the block is: call an argument `size`, or add `: 32` for a fixed size.",
        )
    if not allocates and (not roles or factor):
        raise scope.error(function, "Say only which argument is freed: call it `pointer`.")
    size = constant(factor, scope) if factor else 1
    return Allocator(function.strip('"'), allocates, factor=size, **roles)


def _suppression(item: Tree[Token], scope: Scope) -> Suppression:
    label, *pairs = children(item)
    allowed = ("function", "file", "library")
    patterns: dict[str, str] = {}
    for key, pattern in zip(pairs[::2], pairs[1::2], strict=True):
        if key not in allowed or key in patterns:
            hint = suggestion(key, set(allowed) - set(patterns) or ["suppress"])
            raise scope.error(key, f"A suppression cannot test `{key}` here. {hint}")
        patterns[str(key)] = pattern[1:-1]
    return Suppression(_label(label), position=position_of(scope.file, label), **patterns)
