"""Tries to satisfy a path condition by repairing one fact at a time.

Nearly all conditions can hold, and this shows it far sooner than z3. Failing proves nothing.
"""

from collections.abc import Sequence
from random import Random

from backslice.analyses.nulls.symbolic.facts import Domain
from backslice.analyses.nulls.symbolic.terms import Number, Term, fold, wrap_number

_REPAIRS = 12


class _NoValue(Exception):
    pass


def has_quick_model(facts: Sequence[tuple[Term, Domain]]) -> bool:
    model = _Model(dict(facts))
    try:
        for _ in range(_REPAIRS + len(facts)):
            broken = [fact for fact in facts if not _holds(model.value(fact[0]), fact[1])]
            if not broken:
                return True
            term, domain = model.random.choice(broken)
            model.steer(term, model.pick(domain))
    except _NoValue:
        pass
    return False


def _holds(value: int, domain: Domain) -> bool:
    return any(low <= value <= high for low, high in domain)


def _nearest(value: int, domain: Domain) -> int:
    return min((min(max(value, low), high) for low, high in domain), key=lambda n: abs(n - value))


class _Model:
    def __init__(self, facts: dict[Term, Domain]) -> None:
        self.random = Random(0)
        self._facts = facts
        self._symbols: dict[Term, int] = {}
        self._values: dict[Term, int] = {}

    def pick(self, domain: Domain) -> int:
        return _nearest(self.random.choice((0, 1, 1, 2, 8, 100)), domain)

    def _domain(self, symbol: Term) -> Domain:
        return self._facts.get(symbol) or ((symbol.low, symbol.high),)

    def value(self, term: Number) -> int:
        if isinstance(term, int):
            return term
        if (known := self._values.get(term)) is None:
            known = self._values[term] = self._compute(term)
        return known

    def _compute(self, term: Term) -> int:
        operator, operands = term.operator, term.operands
        if operator == "symbol":
            return self._symbols.setdefault(term, _nearest(0, self._domain(term)))
        if operator == "object":
            return self._symbols.setdefault(term, len(self._symbols) + 1 << 32)
        if operator == "wrap":
            return wrap_number(self.value(operands[0]), *operands[1:])
        if operator == "float":
            raise _NoValue
        result = fold("add" if operator == "index" else operator, *map(self.value, operands))
        if result is None:
            raise _NoValue
        return result

    def steer(self, term: Number, wanted: int) -> None:
        """Changes one symbol, in the hope that the term then has that value."""
        if isinstance(term, int) or not term.symbols:
            return
        operator = term.operator
        if operator == "symbol":
            self._symbols[term] = _nearest(wrap_number(wanted, 64, True), self._domain(term))
            self._values.clear()
            return
        if operator == "wrap":
            self.steer(term.operands[0], wanted)
            return
        sides = [
            i for i, each in enumerate(term.operands) if isinstance(each, Term) and each.symbols
        ]
        side = self.random.choice(sides)
        own, other = self.value(term.operands[side]), self.value(term.operands[1 - side])
        gap = self.random.choice((1, 1, 2, 64))
        match operator:
            case "add" | "index":
                wanted -= other
            case "sub":
                wanted = other - wanted if side else other + wanted
            case "mul":
                wanted = -(-wanted // other) if other else 1
            case "eq":
                wanted = other if wanted else other + self.random.choice((gap, -gap))
            case "slt" | "ult":
                wanted = other + (gap if side else -gap) * (
                    1 if wanted else self.random.choice((0, -1))
                )
            case "and":
                wanted |= own & ~other
            case "xor":
                wanted ^= other
            case "sdiv" | "udiv" if not side:
                wanted *= other
            case "ashr" | "lshr" if not side:
                wanted <<= other & 63
        self.steer(term.operands[side], wanted)
