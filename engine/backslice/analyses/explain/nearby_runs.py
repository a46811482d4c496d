"""Derives runs that work from the failing one, and finds the lines that few of them reach."""

import re
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing
from itertools import islice, pairwise, repeat, takewhile
from typing import NamedTuple

from backslice.analyses.explain.blame import Tally
from backslice.analyses.explain.code import Code
from backslice.analyses.explain.experiments import Experiment
from backslice.analyses.explain.variants import Input, variants
from backslice.replay.sandbox import Outcome
from backslice.replay.sandbox.sieve import OtherInputs, Sieve
from backslice.symbols.descriptions import Place

_MESSAGE = 200
_MOST_RETRIED = 24
_LEFT_OUT = 3
"""Instructions without a tally, such as a brace's, may lie within a block."""


class Reach(NamedTuple):
    """About what share of the different runs on other inputs reach the line's rarest part."""

    passing: float
    """Of those that succeed without the symptom."""
    refused: float
    """Of those that end in some other error."""
    is_special: bool
    """Several of them succeed, and none of those reaches it."""


class NearbyRuns:
    """Those that succeed without showing the symptom are presumed to be right."""

    def __init__(self) -> None:
        self.reaches: dict[Place, Reach] = {}
        self._inputs: OtherInputs | None = None
        self._passing: dict[int, Outcome] = {}

    def derive(
        self,
        sieve: Sieve,
        given: Input,
        heads: dict[Tally, int],
        expected: bytes | None,
        deadline: float,
    ) -> None:
        texts, watched = [given.data, *variants(given.data)], sorted(set(heads.values()))
        self._inputs = sieve.with_inputs(given.clock, given.descriptor, texts)
        if self._inputs is None:
            return
        with closing(self._inputs.census(watched)) as census:
            same, *runs = list(takewhile(lambda _: time.monotonic() < deadline, census)) or [None]
        if not same or same.outcome.stdout != sieve.unaltered.stdout:
            return
        fails_alike = _test_of_symptom(same.outcome, expected)
        others = {n: r for n, r in enumerate(runs, 1) if r and not fails_alike(r.outcome)}
        passing = {r.has_run: (n, r.outcome) for n, r in others.items() if r.outcome.exit_code == 0}
        refused = {each.has_run for each in others.values() if each.outcome.exit_code != 0}
        self._passing = dict(islice(passing.values(), _MOST_RETRIED))
        columns = zip(watched, same.has_run, _shares(passing), _shares(refused), strict=False)
        by_head = {head: shares if is_seen else [1, 1] for head, is_seen, *shares in columns}
        for tally, head in heads.items():
            one, other = map(min, self.reaches.get(tally.line.place, (1, 1)), by_head[head])
            is_special = len(passing) > 2 and one * len(passing) < 1
            self.reaches[tally.line.place] = Reach(one, other, is_special)

    def harm(self, experiment: Experiment) -> float | None:
        """About what share of the runs that work it changes. None if that is not known."""
        numbers = list(self._passing)
        outcomes = self._inputs.run(experiment.alterations, numbers) if self._inputs else []
        pairs = zip(outcomes, self._passing.values(), strict=False)
        changed = sum((new.exit_code, new.stdout) != (0, old.stdout) for new, old in pairs)
        return (changed + 0.5) / (len(outcomes) + 1) if outcomes else None


def _shares(runs: Collection[bytes]) -> Iterable[float]:
    """For each watched instruction. With few runs, none is near 0."""
    if not runs:
        return repeat(1.0)
    return [(sum(column) + 0.5) / (len(runs) + 0.5) for column in zip(*runs, strict=True)]


def block_heads(tallies: Iterable[Tally], code: Code) -> dict[Tally, int]:
    """For each instruction, the first of those that always run with it."""
    ordered: Sequence[Tally] = sorted(
        {each.address: each for each in tallies}.values(), key=lambda each: each.address
    )
    heads: dict[Tally, int] = {each: each.address for each in ordered[:1]}
    for before, each in pairwise(ordered):
        follows = before.total == each.total and 0 < each.since - before.since <= _LEFT_OUT
        is_within = follows and not code.at(before.address).flow_control
        heads[each] = heads[before] if is_within else each.address
    return heads


def _test_of_symptom(failing: Outcome, expected: bytes | None) -> Callable[[Outcome], bool]:
    """Whether a run on another input shows the same."""

    def message(outcome: Outcome) -> object:
        return outcome.exit_code, re.sub(rb"\d+", b"", outcome.stderr[:_MESSAGE])

    if failing.signal:
        return lambda other: other.signal is not None and other.pc == failing.pc
    if failing.exit_code and failing.stderr:
        return lambda other: message(other) == message(failing)
    right = set((failing.stdout if expected is None else expected).split(b"\n"))
    for line in failing.stdout.split(b"\n"):
        if line and line not in right:
            return lambda other: line in other.stdout.split(b"\n")
    return lambda other: (other.exit_code, other.stdout) == (failing.exit_code, failing.stdout)
