"""What is known to be wrong in a run, and what is known to be right."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from backslice.analyses.explain.blame_protocol import B, bits_of
from backslice.analyses.slicing.answers import Criterion
from backslice.analyses.slicing.walker_protocol import W
from backslice.analyses.symptoms.expected_output import common_length
from backslice.format.recording import Recording
from backslice.model import ThreadId, Time
from backslice.replay.sandbox.past.history import history_of

AROUND = 1 << 14
"""So many bytes of output on each side of the first wrong one are weighed."""
_MOST_TOKENS = 1500
_TOKEN = re.compile(rb"\w+|.", re.DOTALL)
_BYTE = re.compile(rb".", re.DOTALL)


class Weight(NamedTuple):
    blame: float = 0
    echo: float = 0
    """Blame for a later symptom, which may have the same cause."""
    trust: float = 0


WRONG = Weight(blame=1)
ALSO_WRONG = Weight(echo=1)
RIGHT = Weight(trust=0.95)
PRESUMED_RIGHT = Weight(trust=0.7)


@dataclass(frozen=True)
class Stake:
    """A weight on some bytes, or on the way that a thread has come, just before `clock`."""

    clock: Time
    thread: ThreadId
    space: int
    weight: Weight
    start: int = 0
    size: int = 0

    def encode(self) -> bytes:
        weights = {name: bits_of(each) for name, each in self.weight._asdict().items()}
        where = {"space": self.space, "start": self.start, "size": self.size}
        return B["Stake"].pack(clock=self.clock, thread=self.thread, **where, **weights)


def on_value(value: Criterion, blame: float = 1) -> Iterator[Stake]:
    clock, thread, weight = value.clock, value.thread, Weight(blame)
    for each in value.storage:
        space = W.IN_REGISTER if each.in_register else W.IN_MEMORY
        yield Stake(clock, thread, space, weight, each.start, min(each.size, AROUND))
    for earlier in value.earlier:
        yield from on_value(earlier, blame)
    if value.control:
        yield Stake(clock, thread, W.IN_CONTROL, Weight(blame / 2 if value.storage else blame))
    if value.target:
        yield Stake(clock, thread, W.IN_TARGET, weight)


def on_instruction(clock: Time, thread: ThreadId, blame: float = 1) -> Stake:
    """What it decided, or the address that it used, was wrong."""
    return Stake(Time(clock + 1), thread, W.IN_TARGET, Weight(blame))


class Piece(NamedTuple):
    """Output, and where it lay when it was written."""

    clock: Time
    thread: ThreadId
    address: int
    data: bytes


def pieces(recording: Recording, stream: int) -> list[Piece]:
    named = history_of(recording).calls_named
    calls = {call.done: call for name in ("write", "writev") for call in named.get(name, ())}
    found = []
    for output in recording.output(-1):
        if output.stream != stream:
            continue
        data, call = output.data, calls.get(output.clock)
        for address, size in call.buffers() if call else ():
            assert call is not None
            found.append(Piece(Time(call.entered - 1), call.thread, address, data[:size]))
            data = data[size:]
        if data:
            found.append(Piece(output.clock, ThreadId(1), 0, data))
    return found


Span = tuple[int, int, Weight]
"""Offsets in a stream."""


def on_output(written: Sequence[Piece], spans: Iterable[Span]) -> Iterator[Stake]:
    """The spans are in order."""
    remaining = iter(
        zip(accumulate((len(each.data) for each in written), initial=0), written, strict=False)
    )
    offset, piece = 0, Piece(Time(0), ThreadId(0), 0, b"")
    for start, end, weight in spans:
        while start < end:
            while start >= offset + len(piece.data):
                offset, piece = next(remaining)
            size = min(end, offset + len(piece.data)) - start
            if piece.address:
                address = piece.address + start - offset
                yield Stake(piece.clock, piece.thread, W.IN_MEMORY, weight, address, size)
            start += size


def all_of(written: Sequence[Piece], weight: Weight) -> Iterator[Stake]:
    """Or of its end, if there is much."""
    size = sum(len(each.data) for each in written)
    return on_output(written, [(max(size - AROUND, 0), size, weight)])


def graded(actual: bytes, expected: bytes) -> Iterator[Span]:
    """Each part of the output near its first mistake. A word is wrong as a whole."""
    token = _BYTE if b"\0" in actual[:AROUND] + expected[:AROUND] else _TOKEN
    same = common_length(actual, expected)
    start = max(actual.rfind(b"\n", 0, same) + 1, same - _MOST_TOKENS // 4)
    yield max(start - AROUND, 0), start, RIGHT
    ours, theirs = (
        token.findall(each[start : start + AROUND])[:_MOST_TOKENS] for each in (actual, expected)
    )
    offsets = list(accumulate(map(len, ours), initial=start))
    mistakes = list(_mistakes(ours, theirs))
    done = 0
    for number, (low, high) in enumerate(mistakes):
        if low == high:  # Something is missing, which shows in what came instead.
            low, high = (low, low + 1) if low < len(ours) else (max(low - 1, 0), low)
        low = max(low, done)
        yield offsets[done], offsets[low], RIGHT
        if not number and low < high:
            yield offsets[low], offsets[low + 1], WRONG
            low += 1
        yield offsets[low], offsets[max(low, high)], ALSO_WRONG
        done = max(low, high)
    yield offsets[done], offsets[-1], RIGHT


def _mistakes(ours: list[bytes], theirs: list[bytes]) -> Iterator[tuple[int, int]]:
    """Where our tokens differ. Matching starts at the first difference, and skips lone matches."""
    same = next(
        (n for n, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b),
        min(len(ours), len(theirs)),
    )
    matcher = SequenceMatcher(None, ours[same:], theirs[same:], autojunk=False)
    start, other = 0, 0
    for low, their_low, size in matcher.get_matching_blocks():
        if size == 1 and same + low + 1 < len(ours) and low and their_low:
            continue
        if (low, their_low) != (start, other):
            yield same + start, same + low
        start, other = low + size, their_low + size
