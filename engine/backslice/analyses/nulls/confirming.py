"""Confirms warnings: picks where to search for a path, and checks it against the callers."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import networkx as nx

from backslice.analyses.nulls import ir
from backslice.analyses.nulls.jobs import Jobs
from backslice.analyses.nulls.program import Program
from backslice.analyses.nulls.qualifiers import CELL, EVERYWHERE, Edge
from backslice.analyses.nulls.symbolic.path_search import PathSearch, Search
from backslice.analyses.nulls.symbolic.witness import Witness

STEPS = 1500
"""The budget of a search. The most promising that use it up get `_SECOND_TRY` times as much,
or twice that if they are few."""
_SECOND_TRY = 6
_MOST_SECOND_TRIES = 28
_SECOND_TRIES_PER_ROOT = 3
_FARTHEST_CALLER = 5
_MOST_ROOTS = 2
_SEARCHES_PER_USE = 3
_THROUGH_MEMORY = 3
_FEWEST_SEARCHES = 100
_FUNCTIONS_PER_SEARCH = 8
_MOST_CALLERS = 4
_MOST_TARGETS = 8
"""A call with more targets says little about how each of them is called."""
_CHECKED_LEVELS = 1
"""How many levels of callers must allow a path that rests on what they leave in memory."""
_HIGHEST_LEVEL = 10
_CALLERS = "<"

Flow = tuple[Edge, ...]


class _Found(NamedTuple):
    witnesses: dict[str, Witness]
    is_done: bool
    was_turned_away: bool
    """It brought the null almost to the use. A larger budget seldom helps with that."""


class _Plan(NamedTuple):
    length: int
    use: str
    origin: str
    root: str
    route: set[str]


class Confirmer:
    def __init__(self, program: Program, jobs: Jobs, effort: int) -> None:
        self._program, self._jobs, self._effort = program, jobs, effort
        self._callers: nx.DiGraph[str] = nx.DiGraph()
        self._callers.add_nodes_from(program.functions)
        for key, function in program.functions.items():
            for step in function.instructions():
                if isinstance(step, ir.Call) and len(step.targets) <= _MOST_TARGETS:
                    own = (name for name in step.targets if name in program.functions)
                    self._callers.add_edges_from((name, key) for name in own)
        self._lasting = {
            each.initializer.key
            for name, (each, *_) in program.globals.items()
            if program.is_fixed(name, program.effects_of(each.initializer.instructions()).writes)
        }
        """The initial values that hold in any function, and not only at the start of `main`."""
        self._ways_up = cache(
            lambda key: nx.single_source_shortest_path(self._callers, key, _FARTHEST_CALLER)
        )

    def confirm(
        self, flows: Mapping[str, Sequence[Flow]], tested: Iterable[tuple[str, str]]
    ) -> dict[str, Witness]:
        found: dict[str, Witness] = {}
        searches = self._plan(flows, tested)
        for _ in range(2):
            outcomes = self._jobs.run(searches, self._work, self._current)
            for each in outcomes.values():
                found = each.witnesses | found
            unfinished = [search for search in searches if not outcomes[search].is_done]
            unfinished.sort(key=lambda search: outcomes[search].was_turned_away)
            searches = self._again(unfinished, found)
        return found

    def _again(self, searches: Iterable[Search], found: Container[str]) -> list[Search]:
        """One function that is hard to get through must not take all the second tries."""
        tries: Counter[str] = Counter()
        first: list[Search] = []
        last: list[Search] = []
        for search in searches:
            if left := tuple(use for use in search.uses if use not in found):
                tries[search.root] += 1
                is_fair = tries[search.root] <= _SECOND_TRIES_PER_ROOT * self._effort
                (first if is_fair else last).append(replace(search, uses=left))
        chosen = [*first, *last][: _MOST_SECOND_TRIES * self._effort]
        times = _SECOND_TRY * (2 if 2 * len(chosen) <= _MOST_SECOND_TRIES * self._effort else 1)
        return [replace(search, budget=search.budget * times) for search in chosen]

    def _plan(
        self, flows: Mapping[str, Sequence[Flow]], tested: Iterable[tuple[str, str]]
    ) -> list[Search]:
        """One search for each origin and root, the shortest routes first."""
        plans = [
            _Plan(len(route), use, "", root, route)
            for block, use in tested
            for root, route in self._roots({block, ir.function_of(use)})
        ]
        for use, alternatives in flows.items():
            ways = sorted(plan for flow in alternatives for plan in self._plans_for(use, flow))
            plans += ways[: _SEARCHES_PER_USE * self._effort]
        uses: dict[tuple[str, str], set[str]] = defaultdict(set)
        routes: dict[tuple[str, str], set[str]] = defaultdict(set)
        for _, use, origin, root, route in sorted(plans):
            uses[root, origin].add(use)
            routes[root, origin] |= route
        most = (
            _FEWEST_SEARCHES + len(self._program.functions) // _FUNCTIONS_PER_SEARCH
        ) * self._effort
        budget = STEPS * self._effort
        return [
            Search(*key, tuple(sorted(uses[key])), tuple(sorted(routes[key])), budget, self._effort)
            for key in list(uses)[:most]
        ]

    def _plans_for(self, use: str, flow: Flow) -> list[_Plan]:
        """A flow may have been found in a block that is further up than it needs."""
        origin, maker = flow[0].source, ir.function_of(flow[0].source)
        passed = {maker, *(ir.function_of(edge.site) for edge in flow if edge.site)}
        cells = sum(edge.target[0] == CELL for edge in flow)
        is_initial = maker in self._program.initializers
        roots = [] if is_initial else [way for way in self._roots(passed) if way[0] in passed]
        blocks = self._roots(passed | {edge.block for edge in flow} - {EVERYWHERE})
        roots += [way for way in blocks if way not in roots]
        near = [] if is_initial else [w for w in self._ways_up(maker).values() if len(w) == 2]
        return [
            _Plan(
                len(route) + _THROUGH_MEMORY * (cells + is_initial),
                *(use, origin, root),
                route | {w[1] for w in near if cells and self._callers.has_edge(w[1], root)},
            )
            for root, route in roots
        ]

    def _roots(self, involved: set[str]) -> list[tuple[str, set[str]]]:
        """The nearest functions that call all of these, each with the calls between."""
        ways = [self._ways_up(key) for key in sorted(involved) if key in self._program.functions]
        common = set(ways[0]).intersection(*ways[1:]) if ways else set()
        if (involved & self._program.initializers.keys()) - self._lasting:
            common = set(filter(self._program.is_main, common))
        nearest = sorted(common, key=lambda root: (sum(len(way[root]) for way in ways), root))
        roots: list[tuple[str, set[str]]] = []
        for root in nearest[:_MOST_ROOTS]:
            route = {key for way in ways for key in way[root]}
            if len(roots) == 0 or not all(roots[0][0] in way[root] for way in ways):
                roots.append((root, route))
        return roots

    def _current(self, name: str) -> object:
        if name[0] == _CALLERS:
            return name[1:] in self._callers and sorted(self._callers[name[1:]])
        return self._program.fingerprint(name)

    def _work(self, search: Search) -> tuple[_Found, set[str]]:
        executor = PathSearch(self._program, search)
        consulted, confirmed, is_done = executor.consulted, {}, True
        for use, witness in executor.run().items():
            if checked := self._with_callers(replace(search, uses=(use,)), witness, consulted):
                confirmed[use] = checked
            else:
                is_done = False
        is_done &= executor.steps <= executor.budget
        return _Found(confirmed, is_done, executor.guide.came_to_use), consulted

    def _with_callers(
        self, search: Search, witness: Witness, consulted: set[str]
    ) -> Witness | None:
        """Finds the path again from ever higher callers, which may never call it in that way."""
        passed = {search.root}
        for level in range(_HIGHEST_LEVEL):
            consulted.add(_CALLERS + search.root)
            callers = sorted(
                self._callers[search.root].keys() - passed,
                key=lambda key: (self._program.size(key), key),
            )
            consulted.update(callers)
            if not callers or self._program.is_main(search.root):
                return witness
            is_ruled_out = len(callers) <= _MOST_CALLERS
            for caller in callers[:_MOST_CALLERS]:
                higher = replace(search, root=caller, route=(*search.route, caller))
                executor = PathSearch(self._program, higher)
                found = executor.run()
                consulted |= executor.consulted
                is_ruled_out &= executor.is_exhaustive
                if found:
                    search, witness = higher, found[search.uses[0]]
                    passed.add(caller)
                    break
            else:
                is_checked = level >= _CHECKED_LEVELS or not witness.rests_on_memory
                is_likely = is_checked and not witness.rests_on_arguments
                return witness if is_likely and not is_ruled_out else None
        return None if witness.rests_on_arguments else witness
