"""The input decomposition tree: a spanning tree of the dependences, with input at its leaves.

A byte hangs from the instruction that last used it, and an instruction from the branch or call
that let it run. For a parser, that comes close to the syntax tree. Wang's thesis spans the
dependences breadth first, which does not give a parser's own nesting.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from backslice.analyses.inputs.graph import Graph, Node
from backslice.analyses.inputs.input_reads import Input
from backslice.analyses.slicing.walker_protocol import W
from backslice.model import Range
from backslice.program.ranges import merged

_ROOT = 0
_LONGEST_LOOP_BODY = 200
"""In nested branches."""


@dataclass(eq=False)
class Part:
    """Some bytes of the input. A leaf may have many, where the graph does not know them."""

    spans: list[Range]
    children: "list[Part]" = field(default_factory=list)


def decompose(graph: Graph, source: Input, kept: Iterable[Range]) -> Part:
    """The tree of the bytes in `kept`, in which no part has just one child."""
    users = _last_users(graph, source)
    parents = _Parents(graph)
    below: dict[int, list[Part]] = defaultdict(list)
    for span, user in _leaves(kept, users):
        below[parents.of(user) if user else _ROOT].append(Part([span]))
    pending = list(below)
    for number in pending:
        if number != _ROOT and (parent := parents.of(graph.nodes[number])) not in below:
            below[parent] = []
            pending.append(parent)
    # A node runs after its parent, so the latest come first.
    for number in sorted(below.keys() - {_ROOT}, key=lambda each: -graph.nodes[each].clock):
        below[parents.of(graph.nodes[number])].append(_joined(below[number]))
    return _joined(below[_ROOT])


def _last_users(graph: Graph, source: Input) -> dict[int, Node]:
    """Earlier uses are mostly peeks from outside. A library counts only for want of better."""

    def preference(node: Node) -> tuple[bool, int]:
        return not node.line, -node.clock

    users: dict[int, Node] = {}
    for reading in graph.readings:
        if reading.input is source and (node := graph.nodes.get(reading.node)):
            users[reading.offset] = min(node, users.get(reading.offset, node), key=preference)
    return users


def _leaves(kept: Iterable[Range], users: dict[int, Node]) -> Iterator[tuple[Range, Node | None]]:
    """Bytes that nothing used go with the byte before them."""
    offsets = iter(sorted(users))
    upcoming, user = next(offsets, None), None
    for start, end in kept:
        edges = {start, end}
        while upcoming is not None and upcoming < end:
            if upcoming >= start:
                edges |= {upcoming, upcoming + 1}
            upcoming = next(offsets, None)
        for low, high in pairwise(sorted(edges)):
            user = users.get(low, user)
            yield Range(low, high), user


class _Parents:
    """Each turn of a loop depends on the turn before it. Here they are siblings instead."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._parents: dict[int, int] = {}

    def of(self, node: Node) -> int:
        unknown = []
        ancestor: Node | None = node
        while ancestor and ancestor.number not in self._parents:
            unknown.append(ancestor)
            ancestor = self._graph.controller(ancestor)
        for each in reversed(unknown):
            self._parents[each.number] = self._find(each)
        return self._parents[node.number]

    def _find(self, node: Node) -> int:
        ancestor = controller = self._graph.controller(node)
        for _ in range(_LONGEST_LOOP_BODY if node.kind == W.NODE_BRANCH else 0):
            if ancestor is None or ancestor.kind == W.NODE_CALL:
                break
            if ancestor.pc == node.pc:
                return self._parents[ancestor.number]
            ancestor = self._graph.nodes.get(self._parents[ancestor.number])
        return controller.number if controller else _ROOT


def _joined(children: list[Part]) -> Part:
    if len(children) == 1:
        return children[0]
    children.sort(key=lambda child: child.spans[0])
    return Part(list(merged(span for child in children for span in child.spans)), children)
