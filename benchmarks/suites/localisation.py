"""How often `explain` has the line of a seeded fault among its first suspects."""

import math
from collections.abc import Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import Bench, Figure
from benchmarks.localisation import ranks
from benchmarks.localisation.faults import Fault, seeded
from benchmarks.localisation.mutations import OMISSIONS
from benchmarks.localisation.subjects import SUBJECTS, Subject
from tests.support import record

_TARGETS = {10: 85, 3: 60}
"""Percentages of the held-out half, by rank."""


@dataclass(frozen=True)
class Ranked:
    ranks: dict[str, float]
    is_omission: bool
    has_crashed: bool


def run(bench: Bench) -> Iterator[Figure]:
    """A scale below 1 takes that share of each program's faults."""
    for is_held_out in (False, True):
        with chdir(bench.scratch):
            ranked = [
                measure(subject, fault, bench.fresh_path())
                for subject in SUBJECTS
                if subject.is_held_out == is_held_out
                for fault in seeded(subject).faults[: math.ceil(subject.faults * bench.scale)]
            ]
        yield from figures(ranked, is_held_out)


def measure(subject: Subject, fault: Fault, folder: Path) -> Ranked:
    given, mutation, home = subject.inputs()[fault.failing], fault.mutation, Path(fault.folder)
    recorded = record(home / "program", *given.arguments, stdin=given.stdin, folder=folder)
    found = ranks.answers(recorded.folder, home / "expected")
    causes = {(mutation.file, mutation.line)}
    if causes.isdisjoint(found.ran):
        causes |= ranks.beside_gap((mutation.file, mutation.line), mutation.function, found.ran)
    coverage = seeded(subject).coverage
    by_method = {
        "explain": ranks.rank(causes, found.suspects),
        "slice": ranks.rank(causes, found.sliced),
        "Ochiai": ranks.ochiai_rank(causes, found.ran, (coverage[n] for n in fault.passing)),
    }
    shown = ", ".join(f"{method} {rank:.0f}" for method, rank in by_method.items())
    print(f"    {mutation.file}:{mutation.line}, {mutation.kind}: {shown}", flush=True)
    return Ranked(by_method, mutation.kind in OMISSIONS, found.has_crashed)


def figures(ranked: Sequence[Ranked], is_held_out: bool) -> Iterator[Figure]:
    half = "held out" if is_held_out else "tuned on"
    yield Figure(f"{half}: faults", len(ranked), "")
    yield Figure(f"{half}: omissions", sum(each.is_omission for each in ranked), "")
    yield Figure(f"{half}: crashes", sum(each.has_crashed for each in ranked), "")
    for method in ranked[0].ranks:
        for most, target in _TARGETS.items():
            share = 100 * sum(each.ranks[method] <= most for each in ranked) / len(ranked)
            least = target if is_held_out and method == "explain" else None
            yield Figure(f"{half}: {method}, in the first {most}", share, "%", at_least=least)
