"""Terms as sums, to compare a position in an array with the array's length without the solver."""

from backslice.analyses.nulls.symbolic.facts import ZERO, Facts, domain_of, narrowed
from backslice.analyses.nulls.symbolic.terms import LEAST, MOST, Number, Term, Terms

Sum = dict[Term | None, int]
"""The factor of each term. That of None is the constant."""


def combined(first: Sum, second: Sum, factor: int = 1) -> Sum:
    total = {term: first.get(term, 0) + factor * second.get(term, 0) for term in first | second}
    return {term: each for term, each in total.items() if each}


def as_sum(value: Number) -> Sum:
    """An index is taken not to wrap around."""
    if isinstance(value, int):
        return {None: value} if value else {}
    match value.operator, value.operands:
        case "add" | "index" | "sub", (left, right):
            return combined(as_sum(left), as_sum(right), -1 if value.operator == "sub" else 1)
        case "mul", (left, int(factor)):
            return combined({}, as_sum(left), factor)
        case "wrap", (inner, bits, _) if bits >= 32:
            return as_sum(inner)
    return {value: 1}


def constant_of(total: Sum) -> int | None:
    return total.get(None, 0) if total.keys() <= {None} else None


def is_zero(terms: Terms, total: Sum, unit: int) -> Number:
    """That condition, as a term. It is simpler if the sum is a multiple of the unit."""
    unit = 1 if any(factor % unit for factor in total.values()) else unit
    sides: list[Number] = [0, 0]
    for term, factor in total.items():
        part = terms.apply("mul", term or 1, abs(factor) // unit)
        sides[factor < 0] = terms.apply("add", sides[factor < 0], part)
    return terms.apply("eq", *sides)


def may_be_zero(facts: Facts, total: Sum) -> bool:
    """False if the ranges of its terms rule that out, or one fact does."""
    least, most = _bounds(facts, total)
    if not least <= 0 <= most:
        return False
    symbols = 0
    for term in filter(None, total):
        symbols |= term.symbols
    for term, domain in facts.items():
        if term.symbols != symbols or _may_wrap(facts, term):
            continue
        subject = as_sum(term)
        if term.operator in ("eq", "slt", "ult") and len({*domain[0], *domain[-1]}) == 1:
            subject = combined(as_sum(term.operands[0]), as_sum(term.operands[1]), -1)
            if term.operator == "eq":
                domain = ((LEAST, -1), (1, MOST)) if domain == ZERO else ZERO
            else:
                domain = ((0, MOST),) if domain == ZERO else ((LEAST, -1),)
        if (value := _value_where_zero(subject, total)) is not None and not narrowed(
            facts, value, domain
        ):
            return False
    return True


def _bounds(facts: Facts, total: Sum) -> tuple[int, int]:
    least = most = 0
    for term, factor in total.items():
        domain = domain_of(facts, term or 1)
        ends = factor * domain[0][0], factor * domain[-1][1]
        least, most = least + min(ends), most + max(ends)
    return least, most


def _may_wrap(facts: Facts, term: Term) -> bool:
    """It takes a difference to be unsigned that may be negative, as `argc - 2` may."""
    if term.operator not in ("add", "sub", "mul", "wrap", "eq", "slt", "ult"):
        return False
    is_unsigned = term.operator == "ult" or (term.operator == "wrap" and not term.operands[2])
    for operand in (each for each in term.operands if isinstance(each, Term)):
        total = as_sum(operand)
        is_difference = min(total.values(), default=0) < 0
        if (is_unsigned and is_difference and _bounds(facts, total)[0] < 0) or _may_wrap(
            facts, operand
        ):
            return True
    return False


def _value_where_zero(subject: Sum, total: Sum) -> int | None:
    """None unless the one sum decides the other."""
    if (term := next(filter(None, total), None)) is None:
        return None
    scale = total[term]
    rest = constant_of(combined(combined({}, subject, scale), total, -subject.get(term, 0)))
    return None if rest is None or rest % scale else rest // scale
