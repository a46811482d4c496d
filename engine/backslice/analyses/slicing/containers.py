"""The memory that a C++ container shows as its value, though it lies outside the object."""

from collections.abc import Iterator
from itertools import count

from backslice.analyses.slicing.answers import Storage
from backslice.errors import BacksliceError
from backslice.symbols.descriptions import Frame, Value
from backslice.symbols.errors import EvaluationError
from backslice.symbols.symbols import MAX_CHILDREN, Symbols

MAX_PARTS = 2000


def contents_of(symbols: Symbols, whole: Value, frame: Frame) -> list[Storage]:
    """Of the value, and of the containers within it. Pointers are not followed."""
    found: list[Storage] = []
    waiting, seen = [whole], 0
    while waiting:
        value = waiting.pop()
        if not _may_have_contents(value):
            continue
        if span := _text(symbols, value, frame) or _scalars(symbols, value):
            found += [span] if span.start != value.address else []
            continue
        for part in _parts(symbols, value):
            if (seen := seen + 1) > MAX_PARTS:
                if not found:  # plain data
                    return []
                raise BacksliceError(f"`{whole.name}` has over {MAX_PARTS:,} parts: name one.")
            if part.address is not None and not _is_within(part, value):
                found.append(Storage.memory(part.address, part.size))
            waiting.append(part)
    return found


def _may_have_contents(value: Value) -> bool:
    if not value.available or value.truth is not None:
        return False
    return "std::" in value.type or not value.type.endswith("]")


def _is_within(part: Value, whole: Value) -> bool:
    return whole.address is not None and 0 <= (part.address or 0) - whole.address < whole.size


def _text(symbols: Symbols, value: Value, frame: Frame) -> Storage | None:
    if value.expandable or not value.expression:
        return None
    for members in (("_M_dataplus._M_p", "_M_string_length"), ("_M_str", "_M_len")):
        try:
            start, length, unit = (
                symbols.evaluate(form.format(f"({value.expression})", *members), frame).number
                for form in ("{0}.{1}", "{0}.{2}", "sizeof(*{0}.{1})")
            )
        except EvaluationError:
            continue
        return Storage.memory(start, length * unit) if start and length and unit else None
    return None


def _scalars(symbols: Symbols, value: Value) -> Storage | None:
    """The numbers or pointers in an array or a vector, which may be too many to list."""
    first = next(iter(symbols.children(value, 0, 1)), None) if value.indexed else None
    if not value.indexed or first is None or first.truth is None or first.address is None:
        return None
    if first.address != value.address and not value.text.startswith("std::vector"):
        return None
    return Storage.memory(first.address, first.size * value.indexed)


def _parts(symbols: Symbols, value: Value) -> Iterator[Value]:
    for start in count(0, MAX_CHILDREN):
        yield from (page := symbols.children(value, start))
        if len(page) < MAX_CHILDREN:
            return
