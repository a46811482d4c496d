"""The constraints between null qualifiers, as a graph, and their least solution.

A node is a qualifier variable: a register, a cell, a parameter or a result. A site is a node too:
the origin of a null if edges leave it, and a use that needs nonnull if edges enter it. Each block
adds its own edges, whether it was typed or executed. Solving them together is the fixed point
between blocks, recursive ones included.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import networkx as nx

CELL = "["
"""Starts the node of a cell."""
EVERYWHERE = ""
"""The block of the constraints that hold whichever functions run."""
_THROUGH_MEMORY = 6
"""What an edge into a cell costs: the two ends of such a flow may have nothing else in common."""


def parameter_node(key: str, index: int) -> str:
    return f"{key}>{index}"


def cell_nodes(cells: Iterable[str]) -> frozenset[str]:
    return frozenset(CELL + cell for cell in cells)


def is_site(node: str) -> bool:
    return node[0] != CELL and "#" in node


@dataclass
class Summary:
    """The constraints of one block. They hold in every calling context."""

    edges: dict[tuple[str, str], str] = field(default_factory=dict)
    """For each, the site at which the value flows."""
    calls: set[str] = field(default_factory=set)
    """The functions that it leaves to their own summaries."""
    tested: set[str] = field(default_factory=set)
    """Uses of a pointer that the block itself has found to be null."""

    def add(self, sources: Iterable[str], targets: Iterable[str], site: str) -> None:
        for target in targets:
            for source in sources:
                if source != target:
                    self.edges.setdefault((source, target), site)


class Edge(NamedTuple):
    source: str
    target: str
    site: str
    block: str


class Solution:
    """Which nodes may be null, given the summaries of the blocks that can run."""

    def __init__(self, summaries: Mapping[str, Summary], entries: Iterable[str]) -> None:
        self.live = {EVERYWHERE, *entries}
        pending = list(self.live)
        while pending:
            more = summaries[pending.pop()].calls - self.live
            self.live |= more
            pending += more
        leaving: dict[str, list[Edge]] = defaultdict(list)
        for block in sorted(self.live):
            for (source, target), site in summaries[block].edges.items():
                leaving[source].append(Edge(source, target, site, block))
        self.entering: dict[str, list[Edge]] = defaultdict(list)
        """Only the edges along which a null may flow."""
        pending = list(filter(is_site, leaving))
        while pending:
            for edge in leaving.pop(pending.pop(), ()):
                self.entering[edge.target].append(edge)
                pending.append(edge.target)
        self.uses = sorted(filter(is_site, self.entering))
        """The warnings."""

    def edges_to_uses(self) -> Iterator[Edge]:
        """All that lie on some warning's path."""
        pending, seen = list(self.uses), set(self.uses)
        while pending:
            for edge in self.entering.get(pending.pop(), ()):
                yield edge
                if edge.source not in seen:
                    seen.add(edge.source)
                    pending.append(edge.source)

    def stored_nulls(self) -> list[tuple[int, str, list[str]]]:
        """Each origin that is stored, after how many warnings it reaches, and with its blocks."""
        graph: nx.DiGraph[str] = nx.DiGraph()
        blocks: dict[str, set[str]] = defaultdict(set)
        for edge in self.edges_to_uses():
            graph.add_edge(edge.source, edge.target)
            if is_site(edge.source) and edge.target[0] == CELL:
                blocks[edge.source].add(edge.block)
        return [
            (sum(map(is_site, nx.descendants(graph, origin))), origin, sorted(each))
            for origin, each in blocks.items()
            if EVERYWHERE not in each
        ]

    def shortest_flows(self, most: int) -> dict[str, list[tuple[Edge, ...]]]:
        """For each use, the flows from its nearest few origins, each in the order of time."""
        leaving: dict[str, list[Edge]] = defaultdict(list)
        for edge in self.edges_to_uses():
            leaving[edge.source].append(edge)
        queue: list[tuple[int, str, str, tuple[Edge, ...]]] = [
            (0, node, node, ()) for node in sorted(filter(is_site, leaving))
        ]
        found: dict[str, dict[str, tuple[Edge, ...]]] = defaultdict(dict)
        while queue:
            cost, node, origin, flow = heapq.heappop(queue)
            if origin in found[node] or len(found[node]) >= most:
                continue
            found[node][origin] = flow
            for edge in leaving.get(node, ()):
                if len(found[edge.target]) < most:
                    more = _THROUGH_MEMORY if edge.target[0] == CELL else 1
                    heapq.heappush(queue, (cost + more, edge.target, origin, (*flow, edge)))
        return {use: list(found[use].values()) for use in self.uses}
