"""Treats characters as the string that they spell, rather than as bytes."""

from dataclasses import replace

from backslice.analyses.slicing.answers import Criterion, Storage
from backslice.replay.timeline.timeline import Timeline
from backslice.symbols.descriptions import Value
from backslice.terminal import printable_line

LONGEST_SHOWN = 200


def as_string(timeline: Timeline, criterion: Criterion, array: Value) -> Criterion:
    """What follows a string's end is left over from other uses, and the end is only a constant.

    An array that may hold binary data stays whole.
    """
    assert array.address is not None
    text, end, _ = timeline.read_memory(array.address, array.size).partition(b"\0")
    if not end or "signed" in array.type or not _is_readable(text):
        return criterion
    length = max(len(text), 1)
    # So few characters may as well be a number, so a slice keeps the rest.
    rest = 1 if length > 1 else array.size - length
    delimiters = (Storage.memory(array.address + length, rest),) if rest else ()
    return replace(
        criterion,
        storage=(*delimiters, Storage.memory(array.address, length)),
        header_parts=len(delimiters),
        value=quoted(text) if length > 1 else criterion.value,
    )


def string_around(timeline: Timeline, part: Storage, data: bytes, whole: bytes) -> bytes | None:
    """`whole`, if the memory `part`, which holds `data`, lies in a copy of it."""
    offsets = (index for index in range(len(whole)) if whole.startswith(data, index))
    copies = (timeline.read_memory(part.start - each, len(whole)) for each in offsets)
    return whole if not part.in_register and whole in copies else None


def quoted(data: bytes) -> str:
    data = data.partition(b"\0")[0]
    text = data[:LONGEST_SHOWN].decode(errors="backslashreplace")
    shown = printable_line(text.replace('"', '\\"').replace("\n", "\\n"))
    return f'"{shown}"' + "..." * (len(data) > LONGEST_SHOWN)


def _is_readable(data: bytes) -> bool:
    return "".join(data.decode(errors="surrogateescape").split()).isprintable()
