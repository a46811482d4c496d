"""The whole analysis: read, link, infer, mix, confirm, report."""

import sys
from collections.abc import Sequence
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Literal

from backslice.analyses.nulls import ir
from backslice.analyses.nulls.cache import Cache
from backslice.analyses.nulls.confirming import Confirmer
from backslice.analyses.nulls.database import Source, compiler_headers, digest_of
from backslice.analyses.nulls.jobs import Jobs
from backslice.analyses.nulls.mixing import Mix
from backslice.analyses.nulls.program import Program
from backslice.analyses.nulls.reports import NullReport, Reporter
from backslice.analyses.nulls.workers import in_parallel
from backslice.errors import BacksliceError
from backslice.model import Progress

_ORIGINS_PER_USE = 8
_DEEPEST_PYTHON = 8000
"""Python frames, of which a level of C's nesting takes up to five."""


@dataclass(frozen=True)
class Settings:
    mix: Literal["auto", "marked", "none"] = "auto"
    allocation_fails: bool = False
    effort: int = 1
    uses_cache: bool = True


@dataclass(frozen=True)
class Problem:
    """Why a file, or part of it, was not analysed."""

    file: Path
    message: str


@dataclass(frozen=True)
class Analysis:
    confirmed: list[NullReport]
    unconfirmed: list[NullReport]
    inferred: int
    """How many warnings inference alone has."""
    refuted: int
    files: int
    problems: list[Problem]


def analyze(sources: Sequence[Source], settings: Settings, progress: Progress) -> Analysis:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _DEEPEST_PYTHON))
    stored = Cache([each.path for each in sources[:1]], is_used=settings.uses_cache)
    jobs = Jobs(stored, progress)
    try:
        units, problems = _read(sources, jobs)
        program = Program(units, is_whole=not problems, allocation_fails=settings.allocation_fails)
        return _check(program, jobs, settings, len(units), problems)
    except BrokenProcessPool:
        raise BacksliceError(
            "A process of the analysis died, perhaps for lack of memory. Name fewer files."
        ) from None
    finally:
        stored.save()


def _check(
    program: Program, jobs: Jobs, settings: Settings, files: int, problems: list[Problem]
) -> Analysis:
    mix, reporter = Mix(program, jobs), Reporter(program)
    if settings.mix == "auto":
        mix.execute_along_warnings(settings.effort)
    elif settings.mix == "marked":
        mix.execute_marked(settings.effort)
    flows = mix.solution.shortest_flows(_ORIGINS_PER_USE)
    flows = {use: flows[use] for use in sorted(mix.warnings)}
    witnesses = {}
    if settings.mix != "none":
        witnesses = Confirmer(program, jobs, settings.effort).confirm(flows, mix.tested_uses())
    confirmed = {reporter.identity(use): witnesses[use] for use in sorted(witnesses)}
    left = {reporter.identity(use): use for use in flows}
    unconfirmed = [left[each] for each in sorted(left.keys() - confirmed.keys())]
    inferred = len(set(map(reporter.identity, mix.inferred)))
    return Analysis(
        [reporter.confirmed(confirmed[each]) for each in sorted(confirmed)],
        [reporter.unconfirmed(use, flows[use][0]) for use in unconfirmed],
        inferred,
        inferred - len(left),
        files,
        problems,
    )


def _read(sources: Sequence[Source], jobs: Jobs) -> tuple[list[ir.Unit], list[Problem]]:
    current = cache(_digest_of_file)
    outcomes: dict[Source, ir.Unit | str | None] = {
        each: _obstacle(each) or jobs.cache.get(each, current) for each in sources
    }
    missing = [each for each in sources if outcomes[each] is None]
    if missing:
        from backslice.analyses.nulls.reading.units import read_unit

        work = partial(read_unit, compiler_headers=compiler_headers())
    batch = missing
    while missing:
        try:
            for source, outcome in zip(batch, in_parallel(work, batch), strict=True):
                outcomes[source] = outcome
                if isinstance(outcome, ir.Unit):
                    jobs.cache.put(source, outcome.inputs, outcome)
                jobs.tell(sum(each is not None for each in outcomes.values()), len(sources))
        except BrokenProcessPool:  # Which file made clang crash shows when each is read alone.
            if len(batch) == 1:
                outcomes[batch[0]] = "clang crashed on it. It may nest too deeply: simplify it."
        missing = [each for each in missing if outcomes[each] is None]
        batch = missing[:1]
    jobs.end_stage()
    units = []
    problems: list[Problem] = []
    for source, found in outcomes.items():
        if isinstance(found, ir.Unit):
            units.append(found)
            problems += (Problem(source.path, each) for each in found.problems)
        else:
            problems.append(Problem(source.path, f"Left out, since {found}"))
    return units, problems


def _obstacle(source: Source) -> str | None:
    if source.is_cpp:
        return "it is C++, and `analyze` reads only C. Record a run, and `check` that."
    if not source.path.is_file():
        return "it does not exist. Build the project, to generate it or to renew the database."
    return None


def _digest_of_file(path: str) -> bytes | None:
    try:
        return digest_of(Path(path).read_bytes())
    except OSError:
        return None
