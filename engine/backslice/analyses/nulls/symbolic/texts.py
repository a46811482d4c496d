"""Checks that a text exists which gives all the answers that a path takes it to give.

A path takes each `strcmp` of its input by itself, so it could find a word to be both "a" and "b".
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from backslice.analyses.nulls.symbolic.facts import NONZERO, ZERO, Domain, intersection
from backslice.analyses.nulls.symbolic.path_state import Path, Reading
from backslice.analyses.nulls.symbolic.terms import FIRST_ADDRESS, LEAST, MOST, Term

COMPARISONS = frozenset(("strcmp", "strncmp", "strcasecmp", "strncasecmp", "memcmp"))
NUMBERS = frozenset(("atoi", "atol", "atoll", "strtol", "strtoul", "strtoll", "strtoull"))
_SEARCHES = frozenset(("strchr", "strrchr", "strstr"))
READERS = COMPARISONS | NUMBERS | _SEARCHES | {"strlen"}

_LONGEST = 4096
_FILLERS = b"x\x01~ "
_NUMBER = re.compile(rb"\s*([-+]?\d{1,30})")

_Answers = list[tuple[Reading, Domain]]


def can_be_read(path: Path) -> bool:
    """False if no such text was found. Only the answers that were compared with constants count."""
    texts: dict[object, _Answers] = defaultdict(list)
    for each in path.readings:
        domain = path.facts.get(each.answer) if isinstance(each.answer, Term) else ZERO
        if each.function in _SEARCHES and isinstance(each.answer, Term):
            domain = NONZERO
        is_long = each.function == "strlen" and domain and domain[0][0] > _LONGEST
        if domain and 0 <= each.offset < _LONGEST and not is_long:
            texts[each.text].append((each, domain))
    return all(
        any(_fits(text, answers) for text in _candidates(answers))
        for answers in texts.values()
        if answers[1:] and any(each.function for each, _ in answers)
    )


def _candidates(answers: _Answers) -> Iterator[bytes]:
    fixed: dict[int, int] = {}
    allowed: dict[int, Domain] = {}
    inside, ends = b"", set[int]()
    numbers: list[dict[int, int]] = [{}]
    for each, domain in answers:
        if not each.function:
            allowed[each.offset] = domain
        elif each.function in COMPARISONS and domain == ZERO:
            fixed |= enumerate(_compared(each, _sought(each)), each.offset)
        elif each.function in _SEARCHES and domain != ZERO:
            inside += _sought(each)
        elif each.function == "strlen":
            ends.update(each.offset + low for low, _ in domain if low <= _LONGEST)
        elif each.function in NUMBERS:
            values = (min(max(n, low), high) for low, high in domain for n in (-1, 1))
            numbers += (dict(enumerate(b"%d" % value, each.offset)) for value in values)
    for digits, filler in product(numbers, _FILLERS):
        known = digits | fixed
        size = max([*known, *allowed, *(each.offset for each, _ in answers)]) + 1
        for end in ends.union(range(size + len(inside) + 2)):
            wanted = dict(enumerate(inside + b"\0", end - len(inside))) | known
            places = range(max(size, end + 1))
            yield bytes(_nearest(wanted.get(at, filler), allowed.get(at)) for at in places)


def _nearest(byte: int, domain: Domain | None) -> int:
    choices = (min(max(byte, low), high) for low, high in domain or ((byte, byte),))
    return min(choices, key=lambda each: abs(each - byte)) & 0xFF


def _sought(reading: Reading) -> bytes:
    first = reading.operands[0]
    return first if isinstance(first, bytes) else bytes([first & 0xFF])


def _compared(reading: Reading, text: bytes) -> bytes:
    """The part of a text that a comparison looks at."""
    counts = (each for each in reading.operands[1:] if isinstance(each, int) and each >= 0)
    return (text + b"\0")[: next(counts, None)]


def _fits(memory: bytes, answers: _Answers) -> bool:
    return all(intersection(_answer(each, memory), domain) for each, domain in answers)


def _answer(reading: Reading, memory: bytes) -> Domain:
    """The values that it may have."""
    name, text = reading.function, memory[reading.offset :].partition(b"\0")[0]
    if not name:
        byte = memory[reading.offset]
        return (byte - 256, byte - 256), (byte, byte)
    if name in _SEARCHES:
        return ((FIRST_ADDRESS, MOST),) if _sought(reading) in text + b"\0" else ZERO
    if name in COMPARISONS:
        own, other = _compared(reading, text), _compared(reading, _sought(reading))
        if "case" in name:
            own, other = own.lower(), other.lower()
        order = reading.sign * ((own > other) - (own < other))
        return ((LEAST, -1),) if order < 0 else ((1, MOST),) if order else ZERO
    value = len(text) if name == "strlen" else int(m[1]) if (m := _NUMBER.match(text)) else 0
    return ((value, value),)
