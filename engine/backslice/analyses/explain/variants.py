"""Inputs near the failing one. Most of their runs work, and so show what is special about it."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from backslice.model import Time
from backslice.replay.sandbox.past.calls import Call
from backslice.replay.sandbox.past.history import History

_LARGEST_INPUT = 1 << 16
_MOST_VARIANTS = 160
_TOKEN = re.compile(rb"\w+|[^\w]", re.DOTALL)
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")


@dataclass(frozen=True)
class Input:
    clock: Time
    """Before it is first read."""
    descriptor: int
    data: bytes


def main_input(history: History, since: Time) -> Input | None:
    """Standard input if the run reads that, or else the file that it reads most of."""
    sources: dict[object, list[Call]] = defaultdict(list)
    for call in history.calls_named["read"]:
        if call.entered > since and (call.result or 0) > 0:
            sources[call.args[0], id(call.source)].append(call)

    def weight(calls: list[Call]) -> tuple[bool, int]:
        return calls[0].args[0] == 0, sum(each.result or 0 for each in calls)

    calls = max(sources.values(), key=weight, default=None)
    if calls is None or weight(calls)[1] > _LARGEST_INPUT:
        return None
    return Input(Time(calls[0].entered - 1), calls[0].args[0], b"".join(c.data for c in calls))


def variants(data: bytes) -> list[bytes]:
    """The same for the same data."""
    kinds = zip_longest(_by_lines(data), _by_tokens(data), _by_tokens(data, replaces=True))
    found = dict.fromkeys(chain([b""], *islice(kinds, _MOST_VARIANTS)))
    return [each for each in found if each not in (None, data)][:_MOST_VARIANTS]


def _shuffled(pattern: re.Pattern[bytes], data: bytes) -> list[re.Match[bytes]]:
    """Each line has its turn, however long it is."""
    chance = random.Random(len(data))
    lines = [list(pattern.finditer(data, *line.span())) for line in _LINE.finditer(data)]
    chance.shuffle(lines)
    for each in lines:
        chance.shuffle(each)
    return [part for turn in zip_longest(*lines[:_MOST_VARIANTS]) for part in turn if part]


def _by_lines(data: bytes) -> Iterator[bytes]:
    for line in _shuffled(_LINE, data):
        yield from (data[: line.start()] + data[line.end() :], data[: line.end()], line[0])


def _by_tokens(data: bytes, *, replaces: bool = False) -> Iterator[bytes]:
    """Without one or a few, or with another in the place of one."""
    tokens, chance = _shuffled(_TOKEN, data), random.Random(len(data))
    for token in tokens:
        if replaces:
            alike = [t[0] for t in tokens[:200] if t[0][:1].isalnum() == token[0][:1].isalnum()]
            yield data[: token.start()] + chance.choice([*alike, b"1"]) + data[token.end() :]
        else:
            yield data[: token.start()] + data[token.end() :]
            later = list(islice(_TOKEN.finditer(data, token.start()), chance.randint(2, 8)))
            yield data[: token.start()] + data[later[-1].end() :]
