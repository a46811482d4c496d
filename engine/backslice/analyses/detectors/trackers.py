"""Which trackers a set of clauses needs.

Generated code skips the ordinary accesses: those within a live block, and those with no block to a
valid address. That is allowed only if no clause can hold for one, which is proved here by
evaluating each condition over such an access, with every quantity a linear form.
"""

from collections.abc import Sequence
from enum import IntFlag
from math import inf

from backslice.analyses.detectors.pass_protocol import D
from backslice.rules.model import ABOUT_BLOCK, VARIABLE_FACTS, Clause, Term
from backslice.rules.vocabulary import REACHABILITY


class Tracker(IntFlag):
    HEAP = D.TRACK_HEAP
    PROVENANCE = D.TRACK_PROVENANCE
    DEFINEDNESS = D.TRACK_DEFINEDNESS
    RETURN_SLOTS = D.TRACK_RETURN_SLOTS
    EVERY_BLOCK_ACCESS = D.TRACK_EVERY_BLOCK_ACCESS
    EVERY_OTHER_ACCESS = D.TRACK_EVERY_OTHER_ACCESS
    RACES = D.TRACK_RACES
    VARIABLES = D.TRACK_VARIABLES


_BLOCKS = Tracker.HEAP | Tracker.PROVENANCE
_NEEDS = {
    "POINTER_BLOCK": _BLOCKS,
    "ARGUMENT_BLOCK": _BLOCKS,
    "EXISTS": Tracker.HEAP,
    "UNDEFINED": Tracker.HEAP | Tracker.DEFINEDNESS,
    "INITIALIZED": Tracker.HEAP | Tracker.DEFINEDNESS,
    "RETURN_SLOT": Tracker.RETURN_SLOTS,
    **dict.fromkeys(VARIABLE_FACTS, _BLOCKS | Tracker.VARIABLES),
    **dict.fromkeys(REACHABILITY, _BLOCKS | Tracker.DEFINEDNESS),
}

_Form = dict[str, int]
"""Coefficients of unknowns that are at least 0. The constant has the name ""."""

_LOWEST_ADDRESS = 1 << 16
_BEGIN = {"": _LOWEST_ADDRESS, "begin": 1}
_WIDTH = {"": 1, "width": 1}
_NEVER_ORDINARY = ("RETURN_SLOT", "DIED", "FREED_WITH", "FAULT", "OVERRUNS", "ENDED", "ELEMENT")
_COMMON: dict[str, _Form] = {"WIDTH": _WIDTH, **{op: {} for op in _NEVER_ORDINARY}}
_IN_LIVE_BLOCK = _COMMON | {
    "POINTER": _BEGIN | {"before": 1},
    "POINTER_BLOCK": {"": 1, "block": 1},
    "BEGIN": _BEGIN,
    "SIZE": _WIDTH | {"before": 1, "after": 1},
    "BORN": {"": 1, "born": 1},
    **{op: {} for op in VARIABLE_FACTS},
}
_WITHOUT_BLOCK = _COMMON | {
    "POINTER": _BEGIN,
    **{op: {} for op in ("POINTER_BLOCK", "BEGIN", "SIZE", "BORN", "OWNER", "CUSTOM")},
}


def trackers_for(clauses: Sequence[Clause]) -> Tracker:
    needed = Tracker(0)
    for clause in clauses:
        for term in clause.terms():
            needed |= _NEEDS.get(term.op, Tracker(0))
        if any(locator.subject in ABOUT_BLOCK for locator in clause.locators):
            needed |= _NEEDS.get(clause.block.op, Tracker.HEAP)
        if clause.point == "free":
            needed |= Tracker.HEAP
        if clause.point == "race":
            needed |= Tracker.HEAP | Tracker.RACES
        if clause.point == "use":
            needed |= _NEEDS["UNDEFINED"]
        if clause.point.startswith("deref"):
            if _truth(clause.condition, _IN_LIVE_BLOCK) is not False:
                needed |= Tracker.EVERY_BLOCK_ACCESS
            if _truth(clause.condition, _WITHOUT_BLOCK) is not False:
                needed |= Tracker.EVERY_OTHER_ACCESS
    return needed


def _combined(left: _Form | None, right: _Form | None, sign: int) -> _Form | None:
    if left is None or right is None:
        return None
    return {name: left.get(name, 0) + sign * right.get(name, 0) for name in {*left, *right}}


def _form(term: Term | None, facts: dict[str, _Form]) -> _Form | None:
    assert term
    if term.op == "NUMBER":
        return {"": int(term.value)}
    if term.op in ("ADD", "SUBTRACT"):
        sign = 1 if term.op == "ADD" else -1
        return _combined(_form(term.left, facts), _form(term.right, facts), sign)
    if term.op in ("NOT", "AND", "OR", "EQUAL", "LESS"):
        truth = _truth(term, facts)
        return None if truth is None else {"": int(truth)}
    return facts.get(term.op)


def _bounds(form: _Form | None) -> tuple[float, float]:
    constant = (form or {}).get("", 0)
    if form is None or abs(constant) >= 1 << 62:  # the tool's arithmetic could wrap
        return -inf, inf
    slopes = [slope for name, slope in form.items() if name]
    return (
        -inf if any(slope < 0 for slope in slopes) else constant,
        inf if any(slope > 0 for slope in slopes) else constant,
    )


def _truth(term: Term | None, facts: dict[str, _Form]) -> bool | None:
    """None when it depends on the access."""
    assert term
    if term.op == "NOT":
        truth = _truth(term.left, facts)
        return None if truth is None else not truth
    if term.op in ("AND", "OR"):
        decisive = term.op == "OR"
        truths = {_truth(term.left, facts), _truth(term.right, facts)}
        return decisive if decisive in truths else None if None in truths else not decisive
    if term.op in ("EQUAL", "LESS"):
        low, high = _bounds(_combined(_form(term.left, facts), _form(term.right, facts), -1))
    else:
        low, high = _bounds(_form(term, facts))
    if term.op == "LESS":
        return True if high < 0 else False if low >= 0 else None
    is_zero = True if low == high == 0 else False if low > 0 or high < 0 else None
    return is_zero if term.op == "EQUAL" or is_zero is None else not is_zero
