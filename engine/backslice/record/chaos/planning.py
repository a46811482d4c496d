"""Chooses each run's schedule from what the passing runs have shown.

The idea is that of *Maple* (Yu, Narayanasamy, Pereira and Pokam): two accesses that conflicted in
one order may do so in the other, and an order that no run has had is where a bug can still hide.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice

from backslice.record.chaos.plan_protocol import Order, Plan, Report, Site, W

_FIRST_HORIZON = 1 << 27
"""Instructions. About a kernel's time slice on a busy machine, at native speed."""
_LONGEST_PATIENCE_SECONDS = 5.0
_SHARE_OF_PATIENT_RUNS = 0.5
"""Waiting for sleepers finds the bugs behind a sleep, and wastes time where threads only poll."""

_TURNS = (300, 3000, 30000, 200000)
_RARITIES = (3, 6, 12, 24)
_RARITIES_WHILE_FORCING = (12, 48, 192)
_UNSHARED_RARITY = 4
"""How much less often a thread is held at a site that is not known to share anything."""
_SITES_PER_RARITY = 500
"""A large program would otherwise use up its holds while it starts."""

_SHARE_OF_FORCING_RUNS = 0.75
_RUNS_PER_ROUND = 8
"""Enough sites are held in each run to try them all in about this many."""
_MOST_HOLDS = 24
_ORDERS_PER_HOLD = 3
_SHARE_OF_LONGEST_HOLDS = 0.3
"""These let all the other threads get as far as they can, as a lost wake-up needs."""
_NO_SITE = 0

_SEEN_WEIGHT = 0.1
"""An order that was harmless at one execution of its sites may not be at another."""
_RUNTIME_WEIGHT = 0.3
_UNACHIEVED_TRIES = 2
"""What an attempt counts for if the order did not come about. Synchronisation may forbid it."""

_Keys = tuple[int, int]


class Planner:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._weights: dict[_Keys, float] = {}
        self._seen: set[_Keys] = set()
        self._tries: Counter[_Keys] = Counter()
        self._executions: dict[int, int] = {}
        self._runs_with: Counter[int] = Counter()
        self._approaches: dict[int, tuple[Order, ...]] = {}
        """For each site, the orders that were forced in the last run that reached it."""
        self._site_count = 0
        self._instructions: list[int] = []
        self._seconds: list[float] = []
        self.forced: set[_Keys] = set()
        """The orders that were brought about on purpose."""

    def plan(self) -> Plan:
        forcing = bool(self._weights) and self._random.random() < _SHARE_OF_FORCING_RUNS
        rarity = self._random.choice(_RARITIES_WHILE_FORCING if forcing else _RARITIES)
        # The shortest run, since holds lengthen the others, and must not feed on that.
        seconds = min([*self._seconds, _LONGEST_PATIENCE_SECONDS])
        if self._seconds and self._random.random() >= _SHARE_OF_PATIENT_RUNS:
            seconds = 0
        rarity *= 1 + self._site_count // _SITES_PER_RARITY
        return Plan(
            perturb=True,
            seed=self._random.getrandbits(64),
            rarity=rarity,
            unshared_rarity=rarity * _UNSHARED_RARITY,
            turn=self._random.choice(_TURNS),
            horizon=max(_FIRST_HORIZON, 2 * min(self._instructions, default=0)),
            patience=int(seconds * 1e9),
            orders=self._choose_orders() if forcing else (),
        )

    def learn(
        self, plan: Plan, reports: Sequence[Report], instructions: int, seconds: float
    ) -> None:
        """From a run that passed."""
        self._instructions.append(instructions)
        self._seconds.append(seconds)
        achieved = {index for report in reports for index in report.forced()}
        served = {plan.orders[index].second for index in achieved}
        for index, order in enumerate(plan.orders):
            keys = (order.first, order.second)
            if index in achieved:
                self._tries[keys] += 1
                self.forced.add(keys)
            elif order.second not in served:
                self._tries[keys] += _UNACHIEVED_TRIES
        reached = {key for report in reports for key in self._learn_pairs(report)}
        self._runs_with.update(reached)
        self._approaches |= dict.fromkeys(reached, tuple(plan.orders[index] for index in achieved))

    def _learn_pairs(self, report: Report) -> set[int]:
        """Returns the sites that ran, of those in any pair so far."""
        sites = report.sites()
        self._site_count = max(self._site_count, len(sites))
        synchronising = {site.address for site in sites if site.flags & W.SITE_ATOMIC}

        def weight(site: Site) -> float:
            if site.flags & (W.SITE_IN_RUNTIME | W.SITE_ATOMIC) != W.SITE_IN_RUNTIME:
                return 1.0
            # What else such a call touches is the bookkeeping of its lock.
            return 0.0 if site.address in synchronising else _RUNTIME_WEIGHT

        for pair in report.pairs():
            earlier, later = sites[pair.earlier], sites[pair.later]
            if both := weight(earlier) * weight(later):
                self._weights[earlier.key, later.key] = self._weights[later.key, earlier.key] = both
                self._executions |= {earlier.key: earlier.runs, later.key: later.runs}
                if pair.adjacent:
                    self._seen.add((earlier.key, later.key))
        return {site.key for site in sites if site.runs and site.key in self._executions}

    def _choose_orders(self) -> tuple[Order, ...]:
        def wait_for_turn(keys: _Keys) -> float:
            weight = self._weights[keys] * (_SEEN_WEIGHT if keys in self._seen else 1.0)
            return self._random.expovariate(weight / (1 + self._tries[keys]) ** 2)

        # One hold serves all the orders that end at its site: whichever comes about first.
        by_second = defaultdict(list)
        for keys in sorted(self._weights, key=wait_for_turn):
            if keys[1] not in by_second or keys not in self._seen:
                by_second[keys[1]].append(keys[0])
        # Holds get in each other's way, so fewer is better.
        most = min(2 + len(by_second) // _RUNS_PER_ROUND, _MOST_HOLDS)
        orders = []
        for second in islice(by_second, self._random.randint((most + 1) // 2, most)):
            firsts = by_second[second][:_ORDERS_PER_HOLD]
            skip, attempts = self._choose_executions(second)
            awaited = [_NO_SITE] if self._random.random() < _SHARE_OF_LONGEST_HOLDS else firsts
            orders += [Order(first, second, skip, attempts) for first in awaited]
            # A site that only some runs reach may need an earlier order first.
            for site in (firsts[0], second):
                if self._random.randrange(len(self._instructions)) >= self._runs_with[site]:
                    orders += self._approaches.get(site, ())
        distinct = {(order.first, order.second): order for order in orders}
        return tuple(islice(distinct.values(), W.MAX_ORDERS))

    def _choose_executions(self, site: int) -> tuple[int, int]:
        """How many to skip, and how many to hold. Bugs favour a site's first and its last."""
        attempts = self._random.choice((1, 2, 4, 8, 16))
        latest = max(self._executions[site] - attempts, 0)
        return self._random.choice((0, latest, self._random.randint(0, latest))), attempts
