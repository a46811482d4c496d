"""Chooses the symbolic blocks: infers, executes the functions along the warnings, and solves again.

Each round is sound by itself, so a warning is refuted as soon as one round does not have it.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from backslice.analyses.nulls import inference
from backslice.analyses.nulls.jobs import Jobs
from backslice.analyses.nulls.program import Program
from backslice.analyses.nulls.qualifiers import CELL, EVERYWHERE, Solution, Summary, is_site
from backslice.analyses.nulls.symbolic.blocks import MAKES_NULL, BlockExecutor, Precision

ALONE = Precision(paths=1, rounds=0, allowance=0)
WITH_CALLEES = Precision(paths=4, rounds=0, allowance=250)
THOROUGH = Precision(paths=16, rounds=4, allowance=1500, enters_all=True)
MOST_THOROUGH_BLOCKS = 40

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
            self._execute(functions, replace(ALONE, effort=effort))
        self._execute(self._with_callers(self._find_hot(), 1), replace(WITH_CALLEES, effort=effort))
        candidates = self._with_callers(self._find_hot(), 4)
        marked = [k for k in candidates if any(b.mode == "symbolic" for b in functions[k].blocks)]
        chosen = dict.fromkeys([*candidates[: MOST_THOROUGH_BLOCKS * effort], *marked])
        small = sum(map(self._program.size, candidates)) <= _SMALL_PROGRAM
        self._execute(chosen, replace(THOROUGH, effort=effort * (4 if small else 1)))

    def _find_hot(self) -> list[str]:
        """Notes what lies on a warning's path. Returns those blocks, the makers of nulls first."""
        self._hot = set()
        origins: Counter[str] = Counter()
        for edge in self.solution.edges_to_uses():
            self._hot.add(edge.source)
            origins[edge.block] += is_site(edge.source)
            if is_site(edge.source) or edge.target[0] == CELL or edge.target.endswith(">"):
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
        program = self._program
        blocks = [
            (key, precision)
            for key in keys
            if any(block.mode != "typed" for block in program.functions[key].blocks)
        ]
        for (key, _), summary in self._jobs.run(blocks, self._summarize, self._current).items():
            if summary:
                self.summaries[key] = summary
                if program.is_main(key) and key not in self._executed:
                    self.summaries[EVERYWHERE] = inference.everywhere(program, program.left_to_main)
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
