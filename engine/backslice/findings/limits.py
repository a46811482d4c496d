"""Cuts a finding down to what is worth storing. Whatever is left out is counted in `omitted`."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from backslice.findings.finding import Chain, Finding, Mark, Place, Stack

MAX_FILE_BYTES = 32 << 20
MAX_MARKS = 20_000
MAX_DETAILS = 16
"""For each of a mark's values, dependences, chains, stacks and actions."""
MAX_HOPS = 200
MAX_FRAMES = 32
MAX_TEXT = 500
"""Characters in a message, a value or a recorded line."""

_NEVER_SHORTENED = frozenset({"file", "copy", "folder", "command", "on_clear", "recording"})

_R = TypeVar("_R")


def shorten(text: str) -> str:
    return text if len(text) <= MAX_TEXT else text[: MAX_TEXT - 1] + "…"


def bounded(finding: Finding, complete: Callable[[Place], Place]) -> Finding:
    """The finding within the limits, with each of its places passed through `complete`."""
    room = MAX_FILE_BYTES - (4 << 20)  # The rest is for the list of sources.
    marks = []
    for mark in finding.marks[:MAX_MARKS]:
        kept = _storable(_bounded_mark(mark), complete)
        room -= len(msgspec.json.encode(kept))
        if room < 0:
            break
        marks.append(kept)
    head = _storable(replace(finding, marks=(), actions=finding.actions[:MAX_DETAILS]), complete)
    omitted = finding.omitted + len(finding.marks) - len(marks)
    return replace(head, marks=tuple(marks), omitted=omitted)


def _bounded_mark(mark: Mark) -> Mark:
    details = (mark.values, mark.dependences, mark.chains, mark.stacks, mark.actions)
    return replace(
        mark,
        values=mark.values[:MAX_DETAILS],
        dependences=mark.dependences[:MAX_DETAILS],
        chains=tuple(map(_bounded_chain, mark.chains[:MAX_DETAILS])),
        stacks=tuple(map(_bounded_stack, mark.stacks[:MAX_DETAILS])),
        actions=mark.actions[:MAX_DETAILS],
        omitted=mark.omitted + sum(max(0, len(items) - MAX_DETAILS) for items in details),
    )


def _bounded_chain(chain: Chain) -> Chain:
    extra = len(chain.hops) - MAX_HOPS
    if extra <= 0:
        return chain
    hops = (*chain.hops[: MAX_HOPS - 1], chain.hops[-1])  # The origin matters most.
    return replace(chain, hops=hops, omitted=chain.omitted + extra)


def _bounded_stack(stack: Stack) -> Stack:
    extra = max(0, len(stack.frames) - MAX_FRAMES)
    return replace(stack, frames=stack.frames[:MAX_FRAMES], omitted=stack.omitted + extra)


def _storable(record: _R, complete: Callable[[Place], Place]) -> _R:
    """Shortens every text, and spells out undecodable bytes, which JSON cannot hold."""
    item: Any = complete(record) if isinstance(record, Place) else record
    fields = []
    for name in item.__struct_fields__:
        value = getattr(item, name)
        if isinstance(value, str):
            if not value.isascii():
                value = value.encode(errors="backslashreplace").decode()
            if name not in _NEVER_SHORTENED:
                value = shorten(value)
        elif isinstance(value, tuple | list):
            value = tuple(_storable(element, complete) for element in value)
        elif isinstance(value, msgspec.Struct):
            value = _storable(value, complete)
        fields.append(value)
    return type(record)(*fields)
