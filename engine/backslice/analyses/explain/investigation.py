"""Tries the most promising experiments in rounds: many in the sieve, and what that passes in the
sandbox."""

import heapq
import itertools
import math
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

from backslice.analyses.explain.blame import Tally
from backslice.analyses.explain.experiments import Experiment, Planner
from backslice.analyses.explain.leads import Lead
from backslice.analyses.explain.nearby_runs import NearbyRuns
from backslice.analyses.explain.ranking import Evidence
from backslice.analyses.explain.verdicts import Tester, Verdict

_LEAST_ROUND, _FIRST_ROUND, _LARGEST_ROUND = 32, 1024, 16384
_ROUND_INSTRUCTIONS = 10**10
_SIEVED_PER_TRIAL = 100
"""One trial in the sandbox takes about as long as so many in the sieve."""
_AFTER_A_MEND = 20_000
"""Trials in the sieve that follow the first mend of the code, for each line that mends it."""
_CHECKS_PER_LINE = 3
_RETRIED_LINES = 100
_SECOND_OPINIONS = 48

Weights = dict[tuple[int, bool], tuple[float, Tally]]
"""How much each instruction deserves trials, by its address and way. The greatest comes first."""


class Investigation:
    """Only the best `shown` lines get their results checked."""

    def __init__(
        self, evidence: Evidence, planner: Planner, tester: Tester, nearby: NearbyRuns, shown: int
    ) -> None:
        self._evidence, self._planner, self._tester = evidence, planner, tester
        self._nearby, self._shown = nearby, shown
        self._waiting: dict[tuple[int, bool], dict[Experiment, None]] = {}
        self._unsieved: dict[Experiment, None] = {}
        self._doubtful: list[Experiment] = []
        self._work = 0

    def run(self, budget: int, instructions: int) -> Generator[None]:
        """Yields after each trial in the sandbox, and after each round."""
        largest = min(
            max(_ROUND_INSTRUCTIONS // max(instructions, 1), _LEAST_ROUND), _LARGEST_ROUND
        )
        size, mended = min(_FIRST_ROUND, largest), math.inf
        leads = self._evidence.leads()
        self._planner.learn(each.tally for lead in leads for each in lead.suspicions)
        while self._evidence.trials < budget and self._work < self._enough(mended):
            weights = _weights(leads)
            batch = self._untried(weights, min(size, budget - self._evidence.trials))
            sieved = self._sieve(batch)
            slow = self._for_the_sandbox(weights, max(sieved // _SIEVED_PER_TRIAL, _LEAST_ROUND))
            yield from self._in_sandbox(slow[: budget - self._evidence.trials], is_new=True)
            leads = yield from self._check_the_best()
            if any(map(_is_mended, leads[:1])):
                mended = min(mended, self._work)
            elif self._doubtful:
                yield from self._in_sandbox(self._doubtful)
                leads = yield from self._check_the_best()
            self._doubtful.clear()
            size = min(2 * size, largest)
            if not (batch or slow):
                return
            yield

    def _enough(self, mended: float) -> float:
        """`mended` is the work that led to the first mend. A likelier one may still come."""
        return max(3 * mended, mended + _AFTER_A_MEND * min(self._evidence.menders(), 3))

    def _sieve(self, batch: Sequence[Experiment]) -> int:
        """The sieve's kernel is rough, so the first favourites that it rejects stay doubtful."""
        count, favourites = 0, set(() if self._work else batch[:_SECOND_OPINIONS])
        with closing(self._tester.sieve(batch)) as verdicts:
            for experiment, verdict in verdicts:
                if verdict is None:
                    self._unsieved[experiment] = None
                    continue
                count += 1
                self._evidence.add_trial(experiment, verdict)
                if verdict is Verdict.OTHER and experiment in favourites:
                    self._doubtful.append(experiment)
        self._work += count
        self._try_on_other_inputs()
        return count

    def _try_on_other_inputs(self) -> None:
        for lead in self._evidence.leads()[:_RETRIED_LINES]:
            cures = (e for e in lead.best_first() if lead.helpful[e] >= Verdict.AVOIDS)
            lasting = (each for each in cures if not each.edit.is_single)
            for each in itertools.islice(lasting, _CHECKS_PER_LINE):
                if each not in lead.harms:
                    lead.harms[each] = self._nearby.harm(each)

    def _in_sandbox(self, batch: Sequence[Experiment], *, is_new: bool = False) -> Iterator[None]:
        with closing(self._tester.run(batch)) as verdicts:
            for experiment, verdict in verdicts:
                if is_new:
                    del self._unsieved[experiment]
                    self._evidence.add_trial(experiment, verdict)
                    self._work += _SIEVED_PER_TRIAL
                self._evidence.add_check(experiment, verdict)
                yield

    def _check_the_best(self) -> Generator[None, None, list[Lead]]:
        """A check may change the order, and so bring up other lines."""
        while True:
            leads = self._evidence.leads()
            batch = [each for lead in leads[: self._shown] for each in self._unchecked(lead)]
            if not batch:
                return leads
            yield from self._in_sandbox(list(dict.fromkeys(batch)))

    def _unchecked(self, lead: Lead) -> Iterator[Experiment]:
        known, claims = lead.verdict, lead.best_first()
        firsts = [*claims[:1], *lead.switches()[:1]]
        if known < Verdict.MENDS and len(lead.checked) < _CHECKS_PER_LINE:
            hopeful = (each for each in claims if self._tester.may_yet_mend(each))
            firsts += itertools.islice((each for each in hopeful if each not in lead.checked), 1)
        return (each for each in firsts if each not in lead.checked)

    def _untried(self, weights: Weights, count: int) -> list[Experiment]:
        """The most promising."""
        best: list[tuple[float, int, Experiment]] = []
        numbers = itertools.count(step=-1)
        for key, (weight, tally) in weights.items():
            if len(best) == count and weight <= best[0][0]:
                break
            if key not in self._waiting:
                until = max(self._evidence.until, tally.executions[0].clock if tally.blame else 0)
                found = self._planner.experiments(tally)
                due = (
                    e
                    for e in found
                    if (e.clock or tally.since) <= until and self._tester.can_judge(e)
                )
                self._waiting[key] = dict.fromkeys(sorted(due, key=lambda each: -each.worth))
            for each in self._waiting[key]:
                if len(best) < count:
                    heapq.heappush(best, (weight * each.worth, next(numbers), each))
                elif weight * each.worth > best[0][0]:
                    heapq.heapreplace(best, (weight * each.worth, next(numbers), each))
                else:
                    break
        chosen = [each for *_, each in sorted(best, reverse=True)]
        for each in chosen:
            del self._waiting[_key(each.tally)][each]
        return chosen

    def _for_the_sandbox(self, weights: Weights, count: int) -> list[Experiment]:
        """The most promising of those that the sieve has turned down."""
        return heapq.nlargest(
            count, self._unsieved, key=lambda e: weights[_key(e.tally)][0] * e.odds
        )


def _key(tally: Tally) -> tuple[int, bool]:
    return tally.address, tally.taken


def _weights(leads: Sequence[Lead]) -> Weights:
    """The root spreads the trials more widely than the scores are spread."""
    weighed = [
        (math.sqrt(lead.score * each.score / lead.prior), each.tally)
        for lead in leads
        for each in lead.suspicions
    ]
    return {_key(pair[1]): pair for pair in sorted(weighed, key=lambda pair: -pair[0])}


def _is_mended(lead: Lead) -> bool:
    best = lead.experiment
    return best is not None and best.edit.is_replacement and lead.verdict is Verdict.MENDS
