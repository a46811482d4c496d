"""A path condition, as the values that are left to each term. It decides what needs no solver."""

from backslice.analyses.nulls.symbolic.terms import (
    LEAST,
    MOST,
    Number,
    Term,
    split,
    wrap_number,
)

Domain = tuple[tuple[int, int], ...]
"""Intervals, in order, with both ends included."""
Facts = dict[Term, Domain]

ZERO: Domain = ((0, 0),)
NONZERO: Domain = ((LEAST, -1), (1, MOST))


def intersection(first: Domain, second: Domain) -> Domain:
    found = []
    for a, b in first:
        for c, d in second:
            if a <= d and c <= b:
                found.append((a if a > c else c, b if b < d else d))
    return tuple(found)


def union(*domains: Domain) -> Domain:
    joined: list[tuple[int, int]] = []
    for low, high in sorted(pair for domain in domains for pair in domain):
        if joined and low <= joined[-1][1] + 1:
            joined[-1] = joined[-1][0], max(high, joined[-1][1])
        else:
            joined.append((low, high))
    return tuple(joined)


def complement(domain: Domain) -> Domain:
    starts = (LEAST, *(high + 1 for _, high in domain))
    ends = (*(low - 1 for low, _ in domain), MOST)
    return tuple(pair for pair in zip(starts, ends, strict=True) if pair[0] <= pair[1])


def _shifted(domain: Domain, distance: int) -> Domain:
    pieces: list[Domain] = []
    for low, high in domain:
        low, high = (wrap_number(each + distance, 64, True) for each in (low, high))
        pieces.append(((low, high),) if low <= high else ((LEAST, high), (low, MOST)))
    return union(*pieces)


def domain_of(facts: Facts, value: Number) -> Domain:
    if isinstance(value, int):
        return ((value, value),)
    base, constant = split(value)
    assert base
    found = facts.get(base) or ((base.low, base.high),)
    return _shifted(found, constant) if constant else found


def subject_of(term: Term, domain: Domain) -> tuple[Term, Domain]:
    """The simplest way to say that the term is in the domain."""
    while True:
        operator = term.operator
        if operator == "or" and (either := _subject_of_either(term, domain)):
            return either
        if operator not in ("eq", "slt", "ult", "add"):
            return term, domain
        left, right = term.operands
        if isinstance(left, Term) and isinstance(right, Term):
            return term, domain
        if operator == "add":
            term, domain = left, _shifted(domain, -right)
            continue
        outcomes = intersection(domain, ((0, 1),))
        if outcomes not in (ZERO, ((1, 1),)):
            return term, domain
        if operator == "eq":
            term, domain = left, ((right, right),)
        elif isinstance(right, int):
            term, domain = left, _below(right, operator)
        else:
            term, domain = right, complement(union(_below(left, operator), ((left, left),)))
        if outcomes == ZERO:
            domain = complement(domain)


def _subject_of_either(term: Term, domain: Domain) -> tuple[Term, Domain] | None:
    """Two tests of one value, as in `isalpha`, need no solver."""
    outcomes = intersection(domain, ((0, 1),))
    tests = [each for each in term.operands if isinstance(each, Term)]
    if (term.low, term.high) != (0, 1) or len(tests) < 2 or outcomes not in (ZERO, ((1, 1),)):
        return None
    (subject, first), (other, second) = (subject_of(each, ((1, 1),)) for each in tests)
    either = union(first, second)
    return (
        (subject, complement(either) if outcomes == ZERO else either) if subject is other else None
    )


def _below(limit: int, operator: str) -> Domain:
    if operator == "slt":
        pairs = [(LEAST, limit - 1)]
    else:
        pairs = [(0, limit - 1)] if limit >= 0 else [(LEAST, limit - 1), (0, MOST)]
    return tuple(pair for pair in pairs if pair[0] <= pair[1])


def narrowed(facts: Facts, value: Number, domain: Domain) -> tuple[Term | None, Domain] | None:
    """The fact to add if the value is in the domain. It has no term if that is known already.

    None if the value cannot be there.
    """
    if isinstance(value, int):
        return (None, domain) if any(low <= value <= high for low, high in domain) else None
    subject, wanted = subject_of(value, domain)
    known = facts.get(subject) or ((subject.low, subject.high),)
    if not (left := intersection(known, wanted)):
        return None
    return (None if left == known else subject), left


def assume(facts: Facts, value: Number, domain: Domain) -> bool:
    """False if that is plainly impossible."""
    if (fact := narrowed(facts, value, domain)) and fact[0]:
        facts[fact[0]] = fact[1]
    return fact is not None
