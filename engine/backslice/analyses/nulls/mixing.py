"""Chooses the symbolic blocks: infers, executes the functions along the warnings, and solves again.

Each round is sound by itself, so a warning is refuted as soon as one round does not have it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

import networkx as nx

from backslice.analyses.nulls import inference, ir
from backslice.analyses.nulls.arguments import END_NODE
from backslice.analyses.nulls.jobs import Jobs
from backslice.analyses.nulls.program import Program
from backslice.analyses.nulls.qualifiers import CELL, EVERYWHERE, Solution, Summary, is_site
from backslice.analyses.nulls.symbolic.blocks import MAKES_NULL, BlockExecutor, Precision

ALONE = Precision(paths=1, rounds=0, allowance=0)
WITH_CALLEES = Precision(paths=4, rounds=0, allowance=250)
THOROUGH = Precision(paths=16, rounds=4, allowance=1500, enters_all=True)
MOST_THOROUGH_BLOCKS = 40
MOST_FOLLOWING_BLOCKS = 30
_MOST_BLOCKS_PER_NULL = 6
_FEWEST_WARNINGS = 3

_SMALL_PROGRAM = 800
"""With no more instructions along its warnings, it gets four times the last round's budget."""

_HOT = "?"


class Mix:
    def __init__(self, program: Program, jobs: Jobs) -> None:
        self._program, self._jobs = program, jobs
        self.summaries = {key: inference.typed_function(program, key) for key in program.functions}
        self.summaries[EVERYWHERE] = inference.everywhere(program)
        self.solution = Solution(self.summaries, program.functions)
        self.inferred = self.solution.uses
        """The warnings of inference alone."""
        self.warnings = set(self.inferred)
        self._executed: set[str] = set()
        self._hot: set[str] = set()

    def execute_marked(self, effort: int) -> None:
        functions = self._program.functions.values()
        marked = [f.key for f in functions if any(b.mode == "symbolic" for b in f.blocks)]
        self._find_hot()
        self._execute(marked, replace(THOROUGH, marked_only=True, effort=effort))

    def execute_along_warnings(self, effort: int) -> None:
        functions = self._program.functions
        if self.warnings:
            self.summaries[EVERYWHERE] = inference.everywhere(
                self._program, self._program.null_at_start
            )
            self._execute(functions, replace(ALONE, effort=effort))
        self._execute(self._with_callers(self._find_hot(), 1), replace(WITH_CALLEES, effort=effort))
        candidates = self._with_callers(self._find_hot(), 4)
        marked = [k for k in candidates if any(b.mode == "symbolic" for b in functions[k].blocks)]
        chosen = dict.fromkeys([*candidates[: MOST_THOROUGH_BLOCKS * effort], *marked])
        small = sum(map(self._program.size, candidates)) <= _SMALL_PROGRAM
        self._execute(chosen, replace(THOROUGH, effort=effort * (4 if small else 1)))
        self._follow_stored_nulls(effort)

    def _follow_stored_nulls(self, effort: int) -> None:
        """A constructor's null is often overwritten before any other code can read it."""
        self._find_hot()
        calls = self._program.calls
        origins: dict[str, set[str]] = defaultdict(set)
        routes: dict[str, set[str]] = defaultdict(set)
        for reached, origin, blocks in sorted(self.solution.stored_nulls(), reverse=True):
            near = blocks
            for _ in range(2):
                wider = {c for key in near for c in calls.predecessors(key)} & self.solution.live
                if len(wider.union(near)) <= _MOST_BLOCKS_PER_NULL:
                    near = sorted(wider.union(near))
            maker = ir.function_of(origin)
            is_full = len(origins.keys() | near) > MOST_FOLLOWING_BLOCKS * effort
            if (
                maker in calls
                and reached >= _FEWEST_WARNINGS
                and len(near) <= _MOST_BLOCKS_PER_NULL
                and not is_full
            ):
                for key in near:
                    origins[key].add(origin)
                    routes[key].update(nx.shortest_path(calls, key, maker))
        precision = replace(WITH_CALLEES, effort=effort)
        self._run(
            (key, replace(precision, follows=tuple(sorted(each)), route=tuple(sorted(routes[key]))))
            for key, each in origins.items()
        )

    def _find_hot(self) -> list[str]:
        """Notes what lies on a warning's path. Returns those blocks, the makers of nulls first."""
        self._hot = set()
        origins: Counter[str] = Counter()
        for edge in self.solution.edges_to_uses():
            self._hot.add(edge.source)
            origins[edge.block] += is_site(edge.source)
            makes_null = is_site(edge.source) or edge.source.startswith(END_NODE)
            if makes_null or edge.target[0] == CELL or edge.target.endswith(">"):
                self._hot.add(edge.block + MAKES_NULL)
        del origins[EVERYWHERE]
        return sorted(origins, key=lambda key: (not origins[key], self._program.size(key), key))

    def _with_callers(self, blocks: list[str], levels: int) -> list[str]:
        """A callee's nulls and conditions may be harmless in every context that it has."""
        found = dict.fromkeys(blocks)
        level = [key for key in blocks if key + MAKES_NULL in self._hot or levels > 1]
        for _ in range(levels):
            callers = {c for key in level for c in self._program.calls.predecessors(key)}
            level = sorted(callers & self.solution.live - found.keys())
            found |= dict.fromkeys(level)
        return list(found)

    def _execute(self, keys: Iterable[str], precision: Precision) -> None:
        self._run((key, precision) for key in keys)

    def _run(self, wanted: Iterable[tuple[str, Precision]]) -> None:
        program = self._program
        blocks = [
            (key, precision)
            for key, precision in wanted
            if any(block.mode != "typed" for block in program.functions[key].blocks)
        ]
        for (key, _), summary in self._jobs.run(blocks, self._summarize, self._current).items():
            if summary:
                self.summaries[key] = summary
                if program.is_main(key) and key not in self._executed:
                    self.summaries[EVERYWHERE] = inference.everywhere(
                        program, program.null_at_start, program.left_to_main
                    )
                self._executed.add(key)
        if blocks:
            self.solution = Solution(self.summaries, program.entries)
            self.warnings.intersection_update(self.solution.uses)

    def _summarize(self, block: tuple[str, Precision]) -> tuple[Summary | None, list[str]]:
        asked: set[str] = set()

        def is_hot(node: str) -> bool:
            asked.add(_HOT + node)
            return node in self._hot

        executor = BlockExecutor(self._program, *block, is_hot)
        return executor.run(), [*executor.consulted, *asked]

    def _current(self, name: str) -> object:
        return name[1:] in self._hot if name[0] == _HOT else self._program.fingerprint(name)

    def tested_uses(self) -> list[tuple[str, str]]:
        """With their blocks."""
        blocks = sorted(self.solution.live)
        return [
            (b, use) for b in blocks for use in sorted(self.summaries[b].tested & self.warnings)
        ]
