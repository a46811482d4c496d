"""Tries candidate inputs: each only once, and several at a time."""

import hashlib
from collections.abc import Callable, Iterable, Sequence


class Tester:
    """`fails` judges a batch. `improved` is told of each smaller input that has the failure."""

    def __init__(
        self,
        fails: Callable[[Sequence[bytes]], Sequence[bool]],
        improved: Callable[[bytes], None],
        jobs: int = 1,
    ) -> None:
        self.runs = 0
        self.best: bytes | None = None
        self._fails = fails
        self._improved = improved
        self.jobs = jobs
        self._verdicts: dict[bytes, bool] = {}

    def first_failing(self, candidates: Iterable[bytes]) -> int | None:
        """Its index. That does not depend on the number of jobs, though `runs` does."""
        batch: dict[bytes, int] = {}
        for index, data in enumerate(candidates):
            known = self._verdicts.get(_key(data))
            if known is not False:
                batch.setdefault(data, index)
            if known or len(batch) == self.jobs:
                if (found := self._first_of(batch)) is not None:
                    return found
                batch = {}
        return self._first_of(batch)

    def _first_of(self, batch: dict[bytes, int]) -> int | None:
        if untried := [data for data in batch if _key(data) not in self._verdicts]:
            self._verdicts.update(zip(map(_key, untried), self._fails(untried), strict=True))
            self.runs += len(untried)
        data = next((data for data in batch if self._verdicts[_key(data)]), None)
        if data is None:
            return None
        if self.best is None or len(data) < len(self.best):
            self.best = data
            self._improved(data)
        return batch[data]


def _key(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
