"""Chooses each run's schedule from what the passing runs have shown.

The idea is that of *Maple* (Yu, Narayanasamy, Pereira and Pokam): two accesses that conflicted in
one order may do so in the other, and an order that no run has had is where a bug can still hide.
"""

import heapq
import random
from collections import Counter
from collections.abc import Sequence

from backslice.concurrency.wire import Order, Plan, Report, Site, W

_FIRST_HORIZON = 1 << 27
"""Instructions. About a kernel's time slice on a busy machine, at native speed."""
_LONGEST_PATIENCE_SECONDS = 5.0

_TURNS = (300, 3000, 30000, 200000)
_RARITIES = (3, 6, 12, 24)
_RARITIES_WHILE_FORCING = (12, 48, 192)
_SITES_PER_RARITY = 500
"""A large program would otherwise use up its holds while it starts."""

_SHARE_OF_FORCING_RUNS = 0.75
_RUNS_PER_ROUND = 12
"""Enough orders are forced at once to try them all in about this many runs."""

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
        return Plan(
            perturb=True,
            seed=self._random.getrandbits(64),
            rarity=rarity * (1 + self._site_count // _SITES_PER_RARITY),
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
        for index, order in enumerate(plan.orders):
            keys = (order.first, order.second)
            self._tries[keys] += 1 if index in achieved else _UNACHIEVED_TRIES
            if index in achieved:
                self.forced.add(keys)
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

        # Holds for different orders get in each other's way, so fewer is better.
        most = 2 + (len(self._weights) - len(self._seen)) // _RUNS_PER_ROUND
        count = self._random.randint(1, min(most, W.MAX_ORDERS))
        chosen = heapq.nsmallest(count, self._weights, key=wait_for_turn)
        orders = {keys: self._order(keys) for keys in chosen}
        # A site that only some runs reach may need an earlier order first.
        for site in (site for keys in chosen for site in keys):
            if self._random.randrange(len(self._instructions)) >= self._runs_with[site]:
                for order in self._approaches.get(site, ()):
                    orders.setdefault((order.first, order.second), order)
        return tuple(orders.values())[: W.MAX_ORDERS]

    def _order(self, keys: _Keys) -> Order:
        """Bugs favour a site's first executions and its last."""
        attempts = self._random.choice((1, 2, 4, 8))
        latest = max(self._executions[keys[1]] - attempts, 0)
        skip = self._random.choice((0, latest, self._random.randint(0, latest)))
        return Order(*keys, skip, attempts)
