"""Rules as they are once compiled."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from enum import Enum
from fnmatch import fnmatchcase

from backslice.errors import BacksliceError

POSSIBLE_NULL = "possible-null"
"""The rule of `analyze`. No file defines it, but one may suppress it."""


@dataclass(frozen=True)
class Position:
    file: str
    line: int
    column: int
    """From 1, in characters."""
    length: int = 1


class RuleError(BacksliceError):
    def __init__(self, position: Position, message: str) -> None:
        super().__init__(f"{position.file}:{position.line}:{position.column}: {message}")
        self.position = position
        self.message = message


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of the known words, or all of them."""
    words = {each.lower(): each for each in sorted(known)}
    if close := get_close_matches(word[:100].lower(), words, 1):
        return f"Did you mean `{words[close[0]]}`?"
    return "Use one of " + ", ".join(f"`{each}`" for each in words.values()) + "."


@dataclass(frozen=True)
class Term:
    """An expression with all definitions expanded. `op` names an `Op` of detectors/wire.h."""

    op: str
    left: "Term | None" = None
    right: "Term | None" = None
    value: int | str = 0
    """A constant, or a function's name."""
    size: int = field(init=False, compare=False)
    depth: int = field(init=False, compare=False)

    def __post_init__(self) -> None:
        operands = [each for each in (self.left, self.right) if each]
        object.__setattr__(self, "size", 1 + sum(each.size for each in operands))
        object.__setattr__(self, "depth", 1 + max((each.depth for each in operands), default=0))

    def walk(self) -> Iterator["Term"]:
        yield self
        for operand in (self.left, self.right):
            if operand:
                yield from operand.walk()


class Subject(Enum):
    """What a chain explains."""

    VALUE = "value"
    """The pointer or value of the detection point."""
    ARGUMENT = "argument"
    RESULT = "result"
    FREED_POINTER = "freed pointer"
    SIZE = "size"
    BLOCK = "block"
    CONTROL = "control"


VARIABLE_FACTS = ("LOCAL", "GLOBAL", "ELEMENT", "OVERRUNS", "ENDED", "OFFSET", "EXTENT")
ABOUT_BLOCK = (Subject.FREED_POINTER, Subject.SIZE, Subject.BLOCK)


@dataclass(frozen=True)
class Locator:
    subject: Subject
    argument: int = 0


@dataclass(frozen=True)
class Placeholder:
    """In a message. Without a term, it stands for what touched the memory or used the value."""

    term: Term | None
    style: str = ""


@dataclass(frozen=True)
class Clause:
    """One `detect`."""

    rule: str
    point: str
    function: str | None
    condition: Term
    each: Term | None
    """A quantifier: each block that satisfies it is a hit of its own."""
    block: Term
    """The block that a hit is about."""
    locators: tuple[Locator, ...]
    message: tuple[str | Placeholder, ...]

    @property
    def is_about_variable(self) -> bool:
        return any(term.op in VARIABLE_FACTS for term in self.terms())

    def terms(self) -> Iterator[Term]:
        """All that decide a hit or its message."""
        shown = (part.term for part in self.message if isinstance(part, Placeholder))
        for root in (self.condition, self.each, *shown):
            if root:
                yield from root.walk()


@dataclass(frozen=True)
class Rule:
    name: str
    summary: str
    optional: bool
    """It runs only when it is asked for by name."""
    clauses: tuple[Clause, ...]


@dataclass(frozen=True)
class Allocator:
    """A function of the program's own that allocates or frees. Arguments count from 1."""

    function: str
    allocates: bool
    size: int = 0
    count: int = 0
    pointer: int = 0
    factor: int = 1


@dataclass(frozen=True)
class Suppression:
    rule: str
    """A glob pattern, as are those below. One frame of a hit's stacks must match them all."""
    function: str = "*"
    file: str = "*"
    library: str = "*"
    position: Position | None = field(default=None, compare=False)

    def hides(self, rule: str, function: str, file: str, line: int, library: str = "") -> bool:
        """Whether it matches a hit that has this frame."""

        def path_matches(path: str, pattern: str) -> bool:
            return fnmatchcase(path, pattern) or fnmatchcase(path, f"*/{pattern}")

        return (
            fnmatchcase(rule, self.rule)
            and fnmatchcase(function, self.function)
            and path_matches(library, self.library)
            and any(path_matches(path, self.file) for path in (file, f"{file}:{line}"))
        )


@dataclass(frozen=True)
class RuleSet:
    rules: dict[str, Rule]
    allocators: tuple[Allocator, ...] = ()
    suppressions: tuple[Suppression, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def clauses(self) -> list[Clause]:
        return [clause for rule in self.rules.values() for clause in rule.clauses]

    def select(self, only: Sequence[str] = ()) -> "RuleSet":
        """Those that are named, or else all that are not optional."""
        for name in only:
            if name not in self.rules:
                raise BacksliceError(f"There is no rule `{name}`. {suggestion(name, self.rules)}")
        chosen = {
            name: rule
            for name, rule in self.rules.items()
            if (name in only if only else not rule.optional)
        }
        return replace(self, rules=chosen)
