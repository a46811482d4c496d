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
        self._jobs = jobs
        self._verdicts: dict[bytes, bool] = {}

    def first_failing(self, candidates: Iterable[bytes]) -> int | None:
        """Its index. That does not depend on the number of jobs, though `runs` does."""
        waiting: list[tuple[int, bytes]] = []
        untried: dict[bytes, bytes] = {}
        for index, data in enumerate(candidates):
            key = hashlib.sha256(data).digest()
            known = self._verdicts.get(key)
            if known is False:
                continue
            waiting.append((index, key))
            if known is None:
                untried[key] = data
            is_due = known or len(untried) == self._jobs
            if is_due and (found := self._settle(waiting, untried)) is not None:
                return found
        return self._settle(waiting, untried)

    def _settle(self, waiting: list[tuple[int, bytes]], untried: dict[bytes, bytes]) -> int | None:
        """Empties both."""
        batch = list(untried.values())
        verdicts = self._fails(batch) if batch else ()
        self.runs += len(batch)
        self._verdicts.update(zip(untried, verdicts, strict=True))
        found = next(((index, key) for index, key in waiting if self._verdicts[key]), None)
        data = untried.get(found[1]) if found else None
        if data is not None and (self.best is None or len(data) < len(self.best)):
            self.best = data
            self._improved(data)
        waiting.clear()
        untried.clear()
        return found[0] if found else None
