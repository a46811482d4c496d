"""How far each point of a route's functions is from a goal, to steer the search for a path."""

import heapq
from collections.abc import Collection, Iterator
from math import inf

from backslice.analyses.nulls import ir
from backslice.analyses.nulls.program import Program
from backslice.analyses.nulls.symbolic.path_state import Frame, Path

_CALL = 15
"""What a call is taken to cost, in instructions."""
_FAILURE = 150
"""Added for a block that yields null. The shortest way out of a function is most often an error."""
_DEAD_END = 40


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
        self._scans: dict[str, list[tuple[float, float]]] = {}

    def avoid(self, key: str, block: int) -> None:
        if scans := self._scans.get(key):
            scans[block] = scans[block][0] + _DEAD_END, scans[block][1] + _DEAD_END
            self._distances.pop(key, None)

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
        if key not in self._scans:
            self._scans[key] = [self._scan(key, b, 0) for b in self._program.functions[key].blocks]
        scans = self._scans[key]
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
        if not self._goals and isinstance(block.exit, ir.Return):
            cost += _FAILURE * any(sites_in(block.exit))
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


class Guide:
    """Leads a path to the origin of a null and then to a use, and learns from dead ends."""

    def __init__(
        self, program: Program, origin: str, uses: Collection[str], route: Collection[str]
    ) -> None:
        self._program, self._route = program, route
        self._to_return = Compass(program, (), ())
        self._to_origin = Compass(program, [origin], route)
        self._nearest = {False: inf, True: inf}
        self.aim_at(uses)

    def aim_at(self, uses: Collection[str]) -> None:
        self._to_use = Compass(self._program, set(uses), self._route)
        self._after_return: dict[tuple[object, ...], float] = {}
        self._nearest[True] = inf

    def distance(self, path: Path, block: int) -> float:
        compass, key = self._to_use if path.has_null else self._to_origin, path.frame.function.key
        by_return = self._to_return.of_blocks(key)[block] + self._onward(compass, path.frame)
        return min(compass.of_blocks(key)[block], by_return)

    def is_progress(self, path: Path) -> bool:
        """Whether it is nearer to its goal than any path has been."""
        distance = self.distance(path, path.frame.block)
        if distance >= self._nearest[path.has_null]:
            return False
        self._nearest[path.has_null] = distance
        return True

    @property
    def came_to_use(self) -> bool:
        return self._nearest[True] < _CALL

    def avoid(self, key: str, block: int) -> None:
        self._to_return.avoid(key, block)

    def _onward(self, compass: Compass, frame: Frame) -> float:
        """The distance to the goal once this frame has returned."""
        if (caller := frame.caller) is None:
            return inf
        if (known := self._after_return.get(memo := (compass, frame.callers))) is None:
            point = caller.function.key, caller.block, caller.index + 1
            by_return = self._to_return.from_point(*point) + self._onward(compass, caller)
            known = self._after_return[memo] = min(compass.from_point(*point), by_return)
        return known
