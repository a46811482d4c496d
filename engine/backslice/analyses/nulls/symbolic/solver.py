"""Asks z3 whether a path condition can hold. Independent parts are asked apart, and remembered."""

from functools import lru_cache
from typing import Any

from backslice.analyses.nulls.symbolic.facts import Domain, Facts
from backslice.analyses.nulls.symbolic.quick_model import has_quick_model
from backslice.analyses.nulls.symbolic.terms import LEAST, MOST, Term

WORK_PER_QUERY = 200_000
"""In z3's own units: about 30 ms. Unlike a timeout, it does not vary with load."""
_WORK_PER_STEP = 150
_STEPS_PER_QUERY = 200

_TACTICS = ("simplify", "solve-eqs", "elim-uncnstr", "fpa2bv", "simplify", "bit-blast", "sat")
_NAMES = {"index": "bvadd", "eq": "="}
_SORTS = {32: "8 24", 64: "11 53"}

_Constraint = tuple[Term, Domain]


class Solver:
    def __init__(self, effort: int = 1) -> None:
        self._limit = WORK_PER_QUERY * effort
        self._answers: dict[tuple[_Constraint, ...], bool | None] = {}
        self.steps = 0
        """The work so far, as the number of instructions that could be executed in its time."""

    def is_possible(self, facts: Facts, about: int = -1) -> bool | None:
        """None if z3 gave up. Only the parts that share symbols with `about` are looked at."""
        answer: bool | None = True
        for part in _independent_parts(facts, about):
            if part not in self._answers:
                self._answers[part] = self._solve(part)
            if self._answers[part] is False:
                return False
            answer = answer and self._answers[part]
        return answer

    def _solve(self, part: tuple[_Constraint, ...]) -> bool | None:
        self.steps += 2 * len(part)
        if has_quick_model(part):
            return True
        answer, work = _check(_Script(part).text, self._limit)
        self.steps += _STEPS_PER_QUERY + work // _WORK_PER_STEP
        return answer


def _independent_parts(facts: Facts, about: int) -> list[tuple[_Constraint, ...]]:
    """A symbol that is in no larger term needs no solver, so it is in no part."""
    masks: list[int] = []
    for term in facts:
        if term.operator != "symbol":
            joined = term.symbols
            for mask in masks:
                joined |= mask if mask & term.symbols else 0
            masks = [*(mask for mask in masks if mask and not mask & joined), joined]
    parts = [
        tuple(f for f in facts.items() if f[0].symbols & mask) for mask in masks if mask & about
    ]
    constant = tuple(fact for fact in facts.items() if not fact[0].symbols)
    return [*parts, constant] if constant else parts


def _literal(number: int) -> str:
    return f"#x{number % (1 << 64):016x}"


class _Script:
    """SMT-LIB text, in which names are numbered so that like conditions give the same text."""

    def __init__(self, constraints: tuple[_Constraint, ...]) -> None:
        self._names: dict[Term, str] = {}
        self._lines: list[str] = []
        for term, domain in constraints:
            self._restrict(self._name(term), domain)
        self.text = "".join(self._lines)

    def _restrict(self, name: str, domain: Domain) -> None:
        choices = (
            f"(= {name} {_literal(low)})"
            if low == high
            else f"(and (bvsle {_literal(low)} {name}) (bvsle {name} {_literal(high)}))"
            for low, high in domain
        )
        self._lines.append(f"(assert (or {' '.join(choices)}))")

    def _name(self, term: Term | int) -> str:
        if isinstance(term, int):
            return _literal(term)
        if term not in self._names:
            meaning = self._meaning(term)
            name = self._names[term] = f"t{len(self._names)}"
            self._lines.append(f"(define-fun {name} () (_ BitVec 64) {meaning})")
            if term.operator == "symbol" and (term.low, term.high) != (LEAST, MOST):
                self._restrict(name, ((term.low, term.high),))
        return self._names[term]

    def _fresh(self, bits: int) -> str:
        self._lines.append(f"(declare-const {(name := f's{len(self._lines)}')} (_ BitVec {bits}))")
        return name

    def _meaning(self, term: Term) -> str:
        operator = term.operator
        if operator == "symbol":
            bits = min(64, max(term.high.bit_length(), (~term.low).bit_length()) + 1)
            return f"((_ sign_extend {64 - bits}) {self._fresh(bits)})"
        if operator == "object":
            return _literal(len(self._names) + 1 << 32)
        left = self._name(term.operands[0])
        if operator == "wrap":
            _, bits, is_signed = term.operands
            extend = "sign_extend" if is_signed else "zero_extend"
            return f"((_ {extend} {64 - bits}) ((_ extract {bits - 1} 0) {left}))"
        right = self._name(term.operands[1])
        if operator == "float":
            return self._floating(left, right, *term.operands[1:])
        text = f"({_NAMES.get(operator, 'bv' + operator)} {left} {right})"
        return _truth(text) if operator in ("eq", "slt", "ult") else text

    def _floating(self, left: str, right: str, second: Any, operator: str, bits: int) -> str:
        def as_float(name: str, width: int = bits) -> str:
            return f"((_ to_fp {_SORTS[width]}) ((_ extract {width - 1} 0) {name}))"

        if operator in ("eq", "lt", "leq"):
            return _truth(f"(fp.{operator} {as_float(left)} {as_float(right)})")
        if operator == "truncate":
            return f"((_ fp.to_sbv 64) RTZ {as_float(left)})"
        if operator == "resize":
            result = f"((_ to_fp {_SORTS[bits]}) RNE {as_float(left, second)})"
        elif operator.startswith("from_"):
            convert = "to_fp_unsigned" if operator == "from_unsigned" else "to_fp"
            result = f"((_ {convert} {_SORTS[bits]}) RNE {left})"
        else:
            result = f"(fp.{operator} RNE {as_float(left)} {as_float(right)})"
        name = self._fresh(bits)
        self._lines.append(f"(assert (= ((_ to_fp {_SORTS[bits]}) {name}) {result}))")
        return f"((_ zero_extend {64 - bits}) {name})"


def _truth(condition: str) -> str:
    return f"(ite {condition} {_literal(1)} {_literal(0)})"


@lru_cache(maxsize=1 << 14)
def _check(script: str, limit: int) -> tuple[bool | None, int]:
    """The answer, and the work that it took."""
    import z3  # It is slow to load, and a run that finds all in its cache needs none.

    # In a context of its own, the work does not depend on what this process was asked before.
    solver = z3.Then(*_TACTICS, ctx=z3.Context()).solver()
    solver.set("rlimit", limit)
    solver.from_string(script)
    answer = {"sat": True, "unsat": False}.get(str(solver.check()))
    return answer, int(dict(iter(solver.statistics())).get("rlimit count", 0))
