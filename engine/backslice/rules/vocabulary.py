"""What the built-in names of the rule language mean."""

from collections.abc import Callable
from dataclasses import dataclass

from backslice.rules.model import VARIABLE_FACTS, Locator, Subject, Term

RESULT = 6
"""Where the tool keeps a function's result, after its arguments."""


def number(value: int) -> Term:
    return Term("NUMBER", value=(value + 2**63) % 2**64 - 2**63)


TRUE, FALSE = number(1), number(0)
EACH = Term("EACH")
WIDTH = Term("WIDTH")


def negation(term: Term) -> Term:
    return Term("NOT", term)


def both(left: Term, right: Term) -> Term:
    return Term("AND", left, right)


BINARY: dict[str, Callable[[Term, Term], Term]] = {
    "&&": both,
    "||": lambda a, b: Term("OR", a, b),
    "==": lambda a, b: Term("EQUAL", a, b),
    "!=": lambda a, b: negation(Term("EQUAL", a, b)),
    "<": lambda a, b: Term("LESS", a, b),
    ">": lambda a, b: Term("LESS", b, a),
    "<=": lambda a, b: negation(Term("LESS", b, a)),
    ">=": lambda a, b: negation(Term("LESS", a, b)),
    "+": lambda a, b: Term("ADD", a, b),
    "-": lambda a, b: Term("SUBTRACT", a, b),
    "*": lambda a, b: Term("MULTIPLY", a, b),
    "/": lambda a, b: Term("DIVIDE", a, b),
    "%": lambda a, b: Term("REMAINDER", a, b),
    "&": lambda a, b: Term("BIT_AND", a, b),
    "|": lambda a, b: Term("BIT_OR", a, b),
}


@dataclass(frozen=True)
class Meaning:
    """What an expression stands for: a number, a pointer (which has a block) or a block."""

    term: Term
    block: Term | None = None
    locator: Locator | None = None
    """How to explain it, if a chain can."""


CONSTANTS = {
    "NULL": FALSE,
    "false": FALSE,
    "true": TRUE,
    "Now": Term("NOW"),
    "Self": Term("THREAD"),
}


def _fact(op: str) -> Callable[[Term], Meaning]:
    return lambda block: Meaning(Term(op, block))


OF_BLOCK: dict[str, Callable[[Term], Meaning]] = {
    "Bid": lambda block: Meaning(block, block, Locator(Subject.BLOCK)),
    "Begin": lambda block: Meaning(Term("BEGIN", block), block),
    "End": lambda block: Meaning(Term("ADD", Term("BEGIN", block), Term("SIZE", block)), block),
    "Size": lambda block: Meaning(Term("SIZE", block), None, Locator(Subject.SIZE)),
    "Time": _fact("BORN"),
    "Thread": _fact("OWNER"),
    "Custom": _fact("CUSTOM"),
    "Reachable": _fact("REACHABLE"),
    "HeldByLost": _fact("HELD_BY_LOST"),
    "LibraryOwned": _fact("LIBRARY_OWNED"),
}

OF_NUMBER: dict[str, Callable[[Term], Term]] = {
    "Int": lambda value: Term("INT", value),
    "Byte": lambda address: Term("LOAD", address, value=1),
    "IntAt": lambda address: Term("INT", Term("LOAD", address, value=4)),
    "Word": lambda address: Term("LOAD", address, value=8),
}

OF_ACCESS = {
    op.title(): (Term(op), ("deref", "deref_r", "deref_w")) for op in (*VARIABLE_FACTS, "FAULT")
}
"""Version 1 of the language did not reserve these names, so a file's own definition wins."""

OF_POINT = {
    **OF_ACCESS,
    "Width": (WIDTH, ("deref", "deref_r", "deref_w", "race")),
    "Initialized": (Term("INITIALIZED", Term("POINTER"), WIDTH), ("deref", "deref_r", "deref_w")),
    "ReturnSlot": (Term("RETURN_SLOT"), ("deref", "deref_w")),
    "Defined": (negation(Term("UNDEFINED")), ("use",)),
}
"""Facts about the detection point's own variable, and the points that have them."""

FUNCTIONS = {*OF_BLOCK, *OF_NUMBER, *OF_POINT, "FindLast"}

POINTS = ("deref", "deref_r", "deref_w", "free", "call", "ret", "use", "exit", "race")
STATE = ("Trace", "Heap", "Released", "H", "F", "P")
"""What may stand before the point, as in the thesis. It has no effect."""

SETS = {"Heap": 0, "H": 0, "Released": 1, "F": 1}
REACHABILITY = ("REACHABLE", "HELD_BY_LOST", "LIBRARY_OWNED")
