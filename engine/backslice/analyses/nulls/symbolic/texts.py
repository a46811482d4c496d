"""Checks that a text exists which gives all the answers that a path takes it to give.

A path takes each `strcmp` of its input by itself, so it could find a word to be both "a" and "b".
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, product, takewhile

from backslice.analyses.nulls.symbolic.facts import NONZERO, ZERO, Domain, intersection, union
from backslice.analyses.nulls.symbolic.path_state import Path, Reading
from backslice.analyses.nulls.symbolic.terms import FIRST_ADDRESS, LEAST, MOST, Number

COMPARISONS = frozenset(("strcmp", "strncmp", "strcasecmp", "strncasecmp", "memcmp"))
NUMBERS = frozenset(("atoi", "atol", "atoll", "strtol", "strtoul", "strtoll", "strtoull"))
_SEARCHES = frozenset(("strchr", "strrchr", "strstr", "strpbrk"))
_SPANS = frozenset(("strspn", "strcspn"))
READERS = COMPARISONS | NUMBERS | _SEARCHES | _SPANS | {"strlen"}
TOKEN = "strtok"
"""It is noted only where it finds none."""

_LONGEST = 4096
_MOST_CANDIDATES = 200
_FILLERS = b"x\x01~ "
_FOUND: Domain = ((FIRST_ADDRESS, MOST),)
_BYTES: Domain = ((0, 255),)
_NUMBER = re.compile(rb"\s*([-+]?\d{1,30})")

_Answers = list[tuple[Reading, Domain]]


def can_be_read(path: Path) -> bool:
    """False if no such text was found. Only the answers that were compared with constants count."""
    return all(
        any(_fits(text, answers) for text in islice(_candidates(answers), _MOST_CANDIDATES))
        for answers in _answers_by_text(path).values()
        if answers[1:] and any(each.function for each, _ in answers)
    )


def is_pinned(path: Path, text: object) -> bool:
    """Whether the path has taken a part of the text to be certain characters."""
    return any(
        domain == ZERO if each.function else domain[0][0] == domain[-1][1] != 0
        for each, domain in _answers_by_text(path)[text]
        if not each.function or each.function in COMPARISONS
    )


def _answers_by_text(path: Path) -> dict[object, _Answers]:
    domains: dict[Number, list[Domain]] = defaultdict(list)
    for term, domain in path.facts.items():  # A cast leaves a character or a small number as it is.
        domains[term.operands[0] if term.operator == "wrap" else term].append(domain)
    texts: dict[object, _Answers] = defaultdict(list)
    for each in dict.fromkeys(path.readings):
        if isinstance(each.answer, int):
            known: list[Domain] = [((each.answer, each.answer),)]
        else:
            known = [NONZERO] if each.function in _SEARCHES else domains[each.answer]
        for domain in known if 0 <= each.offset < _LONGEST else ():
            is_length = each.function == "strlen" or each.function in _SPANS
            if not is_length or intersection(domain, ((0, _LONGEST),)):
                texts[each.text].append((each, domain))
    return texts


def _candidates(answers: _Answers) -> Iterator[bytes]:
    fixed: dict[int, int] = {}
    allowed: dict[int, Domain] = {}
    inside, fillers, ends = b"", _FILLERS, set[int]()
    numbers: list[dict[int, int]] = [{}]
    for each, domain in answers:
        if not each.function:
            allowed[each.offset] = intersection(_as_bytes(domain), allowed.get(each.offset, _BYTES))
        elif each.function in COMPARISONS and domain == ZERO:
            fixed |= enumerate(_compared(each, _sought(each)), each.offset)
        elif each.function in _SEARCHES and domain != ZERO:
            inside += _sought(each)[: 1 if each.function == "strpbrk" else None]
        elif each.function == "strlen" or each.function in _SPANS:
            ends.update(each.offset + max(low, 0) for low, _ in domain if low <= _LONGEST)
            fillers += _sought(each)[:1] if each.function == "strspn" else b""
        elif each.function == TOKEN:
            fillers += _sought(each)[:1]
        elif each.function in NUMBERS:
            values = (min(max(n, low), high) for low, high in domain for n in (-1, 1))
            numbers += (dict(enumerate(b"%d" % value, each.offset)) for value in values)
    for digits, filler in product(numbers, dict.fromkeys(fillers)):
        known = digits | fixed
        places = {*known, *(each.offset for each, _ in answers)}
        tried = ends.union(*({at, at + 1, at + len(inside), at + len(inside) + 1} for at in places))
        plain = bytearray([filler]) * (max(tried) + 1)
        for at in places:
            plain[at] = _nearest(known.get(at, filler), allowed.get(at))
        for end in sorted(tried):
            text = plain.copy()
            for at, byte in enumerate(inside + b"\0", end - len(inside)):
                if at >= 0 and at not in known:
                    text[at] = _nearest(byte, allowed.get(at))
            if not text[end]:
                yield bytes(text)


def _as_bytes(domain: Domain) -> Domain:
    negative = intersection(domain, ((-128, -1),))
    return union(intersection(domain, _BYTES), tuple((a + 256, b + 256) for a, b in negative))


def _nearest(byte: int, domain: Domain | None) -> int:
    choices = (min(max(byte, low), high) for low, high in domain or ((byte, byte),))
    return min(choices, key=lambda each: abs(each - byte))


def _sought(reading: Reading) -> bytes:
    first = reading.operands[0]
    return first if isinstance(first, bytes) else bytes([first & 0xFF])


def _compared(reading: Reading, text: bytes) -> bytes:
    """The part of a text that a comparison looks at."""
    counts = (each for each in reading.operands[1:] if isinstance(each, int) and each >= 0)
    return (text + b"\0")[: next(counts, None)]


def _span(text: bytes, characters: bytes, *, is_inside: bool) -> int:
    return len(list(takewhile(lambda each: (each in characters) == is_inside, text)))


def _has_token(text: bytes, calls: tuple[bytes | int, ...]) -> bool:
    """Whether the last of these calls of `strtok` finds one."""
    for delimiters in (each for each in calls if isinstance(each, bytes)):
        if not (text := text.lstrip(delimiters)):
            return False
        text = text[_span(text, delimiters, is_inside=False) + 1 :]
    return True


def _fits(memory: bytes, answers: _Answers) -> bool:
    return all(intersection(_answer(each, memory), domain) for each, domain in answers)


def _answer(reading: Reading, memory: bytes) -> Domain:
    """The values that it may have."""
    name, text = reading.function, memory[reading.offset :].partition(b"\0")[0]
    if not name:
        byte = memory[reading.offset]
        return (byte - 256, byte - 256), (byte, byte)
    if name == TOKEN:
        return _FOUND if _has_token(text, reading.operands) else ZERO
    if name == "strpbrk":
        return ZERO if set(text).isdisjoint(_sought(reading)) else _FOUND
    if name in _SEARCHES:
        return _FOUND if _sought(reading) in text + b"\0" else ZERO
    if name in _SPANS:
        span = _span(text, _sought(reading), is_inside=name == "strspn")
        return ((span, span),)
    if name in COMPARISONS:
        own, other = _compared(reading, text), _compared(reading, _sought(reading))
        if "case" in name:
            own, other = own.lower(), other.lower()
        order = reading.sign * ((own > other) - (own < other))
        return ((LEAST, -1),) if order < 0 else ((1, MOST),) if order else ZERO
    value = len(text) if name == "strlen" else int(m[1]) if (m := _NUMBER.match(text)) else 0
    return ((value, value),)
