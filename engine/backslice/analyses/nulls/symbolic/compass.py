"""How far each point of a route's functions is from a goal, to steer the search for a path."""

import heapq
from collections.abc import Collection, Iterator
from math import inf

from backslice.analyses.nulls import ir
from backslice.analyses.nulls.program import Program

_CALL = 15
"""What a call is taken to cost, in instructions."""


def sites_in(step: ir.Instruction | ir.Exit) -> Iterator[str]:
    if isinstance(step, ir.Use | ir.Nullable | ir.Call | ir.Clear | ir.Branch | ir.Switch):
        yield step.site
    if not isinstance(step, ir.Use):
        yield from (
            e[1] for e in ir.parts(ir.operands(step)) if isinstance(e, tuple) and e[0] == "null"
        )


class Compass:
    """With no goals, it points to the function's `return`."""

    def __init__(self, program: Program, goals: Collection[str], route: Collection[str]) -> None:
        self._program, self._goals, self._route = program, goals, route
        self._holders = set(map(ir.function_of, goals))
        self._distances: dict[str, list[float]] = {}

    def of_blocks(self, key: str) -> list[float]:
        if key not in self._distances:
            blocks = self._program.functions[key].blocks
            found = self._distances[key] = [inf] * len(blocks)
            if not self._goals or key in self._route:
                self._spread(key, found)
        return self._distances[key]

    def from_point(self, key: str, block: int, index: int) -> float:
        direct, through = self._scan(key, self._program.functions[key].blocks[block], index)
        onward = (
            self.of_blocks(key)[each] for each in self._program.control(key).successors[block]
        )
        return min(direct, through + min(onward, default=inf))

    def _spread(self, key: str, found: list[float]) -> None:
        scans = [self._scan(key, block, 0) for block in self._program.functions[key].blocks]
        queue = [(direct, index) for index, (direct, _) in enumerate(scans) if direct < inf]
        heapq.heapify(queue)
        predecessors = self._program.control(key).predecessors
        while queue:
            distance, index = heapq.heappop(queue)
            if distance < found[index]:
                found[index] = distance
                for earlier in predecessors[index]:
                    heapq.heappush(queue, (distance + scans[earlier][1], earlier))

    def _scan(self, key: str, block: ir.Block, start: int) -> tuple[float, float]:
        """The distance to a goal inside the block, and to its end."""

        def is_goal(step: ir.Instruction | ir.Exit) -> bool:
            return key in self._holders and any(site in self._goals for site in sites_in(step))

        direct, cost = inf, 1.0
        for step in block.instructions[start:]:
            if is_goal(step):
                direct = min(direct, cost)
            if isinstance(step, ir.Call):
                for name in step.targets:
                    if self._goals and name in self._route:
                        direct = min(direct, cost + self.of_blocks(name)[0])
                stops = step.targets and self._program.never_return.issuperset(step.targets)
                cost += inf if stops else _CALL
            cost += 1
        if is_goal(block.exit) or (not self._goals and isinstance(block.exit, ir.Return)):
            direct = min(direct, cost)
        return direct, cost
