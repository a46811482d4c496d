"""Runs the jobs of each stage: from the cache where it can, and else on all cores."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from backslice.analyses.nulls.cache import Cache
from backslice.analyses.nulls.workers import in_parallel
from backslice.model import Progress

_Job = TypeVar("_Job", bound=Hashable)
_Outcome = TypeVar("_Outcome")

_STAGES = 7
_STAGE = 1000


class Jobs:
    def __init__(self, cache: Cache, progress: Progress) -> None:
        self.cache = cache
        self._progress = progress
        self._stage = 0

    def tell(self, done: int, total: int) -> None:
        self._progress(
            min(self._stage, _STAGES - 1) * _STAGE + _STAGE * done // total, _STAGES * _STAGE
        )

    def end_stage(self) -> None:
        self._stage += 1

    def run(
        self,
        jobs: Sequence[_Job],
        work: Callable[[_Job], tuple[_Outcome, Iterable[str]]],
        current: Callable[[str], object],
    ) -> dict[_Job, _Outcome]:
        """`work` also names what its outcome depends on, and `current` describes such a thing."""
        outcomes: dict[_Job, _Outcome] = {}
        for job in jobs:
            if found := self.cache.get(job, current):
                (outcomes[job],) = found
        missing = [job for job in jobs if job not in outcomes]
        for job, (outcome, names) in zip(missing, in_parallel(work, missing), strict=True):
            outcomes[job] = outcome
            self.cache.put(job, {name: current(name) for name in names}, (outcome,))
            self.tell(len(outcomes), len(jobs))
        self.end_stage()
        return {job: outcomes[job] for job in jobs}
