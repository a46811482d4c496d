"""The shape of a function's graph: its loops, its live registers, and where branches rejoin."""

from collections.abc import Collection
from functools import cached_property

import networkx as nx

from backslice.analyses.nulls import ir


def registers_in(step: ir.Instruction | ir.Exit) -> set[str]:
    return {each for each in ir.parts(ir.operands(step)) if isinstance(each, str)}


def assigned_by(step: ir.Instruction) -> str | None:
    return step.register if isinstance(step, ir.Assign | ir.Load | ir.Call) else None


class Control:
    def __init__(self, function: ir.Function) -> None:
        self._blocks = function.blocks
        self.successors = [block.successors for block in function.blocks]
        self.predecessors: list[list[int]] = [[] for _ in function.blocks]
        for index, targets in enumerate(self.successors):
            for target in targets:
                self.predecessors[target].append(index)
        self.loops: dict[int, frozenset[int]] = {}
        """The blocks of each loop, by its head. Every cycle passes a head, even with `goto`."""
        self.rank: dict[int, int] = {}
        """An order in which only edges to a head lead back, and a loop's blocks are together."""
        self._order(range(len(self._blocks)), None)

    def _order(self, blocks: Collection[int], head: int | None) -> None:
        """Bourdoncle's weak topological order."""
        waiting = dict.fromkeys(blocks, 0)
        edges = [(b, t) for b in blocks for t in self.successors[b] if t in waiting and t != head]
        for _, target in edges:
            waiting[target] += 1
        ready = [block for block in blocks if not waiting[block]]
        while ready:
            self.rank[block := ready.pop()] = len(self.rank)
            del waiting[block]
            for target in self.successors[block]:
                if target in waiting:
                    waiting[target] -= 1
                    ready += [target] * (not waiting[target])
        if not waiting:
            return
        graph: nx.DiGraph[int] = nx.DiGraph(edge for edge in edges if edge[0] in waiting)
        graph.add_nodes_from(waiting)
        components = nx.condensation(graph)
        for component in nx.topological_sort(components):
            members = frozenset(components.nodes[component]["members"])
            first = min(members)
            if len(members) > 1 or first in self.successors[first]:
                self.loops[first] = members
                self._order(sorted(members), first)
            else:
                self.rank[first] = len(self.rank)

    @cached_property
    def live(self) -> list[set[str]]:
        """The registers that may be read from the start of each block on."""
        live: list[set[str]] = []
        assigned: list[set[str | None]] = []
        for block in self._blocks:
            live.append(read := registers_in(block.exit))
            assigned.append(set(map(assigned_by, block.instructions)))
            for step in reversed(block.instructions):
                read.discard(assigned_by(step) or "")
                read |= registers_in(step)
        pending = dict.fromkeys(self.rank)
        while pending:
            index, _ = pending.popitem()
            for earlier in self.predecessors[index]:
                if more := live[index] - assigned[earlier] - live[earlier]:
                    live[earlier] |= more
                    pending[earlier] = None
        return live

    @cached_property
    def _post_dominators(self) -> dict[int, int]:
        graph: nx.DiGraph[int] = nx.DiGraph()
        graph.add_node(-1)
        for index, targets in enumerate(self.successors):
            returns = isinstance(self._blocks[index].exit, ir.Return)
            graph.add_edges_from((target, index) for target in ([-1] if returns else targets))
        return dict(nx.immediate_dominators(graph, -1))

    def is_unavoidable(self, block: int) -> bool:
        """Whether every run of the function gets there."""
        passed = 0
        while passed not in (block, -1):
            passed = self._post_dominators.get(passed, -1)
        return passed == block

    def region_from(self, start: int) -> tuple[set[int], int | None]:
        """The blocks from a branch or a loop's head up to where all its ways meet, and that.

        It is None if they meet only after the function.
        """
        end = self._post_dominators.get(start, -1)
        while end in self.loops.get(start, ()):
            end = self._post_dominators.get(end, -1)
        region, pending = {start}, [start]
        while pending:
            more = set(self.successors[pending.pop()]) - region - {end}
            region |= more
            pending += more
        return region, None if end < 0 else end
