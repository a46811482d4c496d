"""Constant mappings: `if (c == 'S') tag = FRAMESET;` makes the constant stand for the input."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from backslice.analyses.inputs.graph import Graph, Node
from backslice.analyses.inputs.input_reads import Input
from backslice.analyses.inputs.labels import Role, label, labels_of
from backslice.analyses.slicing.walker_protocol import W

_CONSTANTS = (W.NODE_REGISTER_CONSTANT, W.NODE_MEMORY_CONSTANT)
_LONGEST = 16
_MOST_CALLS = 64


class Mapped(NamedTuple):
    input: Input
    offset: int
    labels: int
    """What the byte inherits from the last constant."""
    constants: tuple[Node, ...]
    """Each stands for the one before it, and the first for the byte."""


def find_mappings(graph: Graph) -> list[Mapped]:
    """The longest chain of constants that stands for each byte, in each of its roles."""
    compared: dict[int, list[tuple[Input, int]]] = defaultdict(list)
    for reading in graph.readings:
        if reading.compared:
            compared[reading.node].append((reading.input, reading.offset))
    tested = {source for each in graph.equalities.values() for source in graph.operands[each]}
    best: dict[tuple[Input, int, int], Mapped] = {}
    for node in graph.nodes.values():
        if node.kind not in _CONSTANTS or not node.line:
            continue
        inherited = [node.labels & labels_of(Role.DERIVED)]
        if node.number in tested:
            inherited.append(node.labels & label(Role.CONTROL, True))
        for labels in filter(None, inherited):
            for comparison, constants in _chains(graph, node):
                for found, offset in compared.get(comparison, ()):
                    known = best.get((found, offset, labels))
                    if known is None or len(known.constants) < len(constants):
                        best[found, offset, labels] = Mapped(found, offset, labels, constants)
    return list(best.values())


def _chains(graph: Graph, last: Node) -> Iterator[tuple[int, tuple[Node, ...]]]:
    """Each comparison whose equality led to the constant, with the constants in between."""
    pending: list[tuple[int, tuple[Node, ...]]] = []
    seen = set()
    if first := _deciding_comparison(graph, last):
        pending.append((first, (last,)))
    while pending:
        comparison, constants = pending.pop()
        if comparison in seen or len(constants) > _LONGEST:
            continue
        seen.add(comparison)
        yield comparison, constants
        for source in filter(None, map(graph.nodes.get, graph.operands.get(comparison, ()))):
            if source.kind not in _CONSTANTS:  # perhaps `strcmp`, whose result is tested
                pending.append((source.number, constants))
            elif earlier := _deciding_comparison(graph, source):
                pending.append((earlier, (source, *constants)))


def _deciding_comparison(graph: Graph, constant: Node) -> int | None:
    """A constant that a function always sets is decided where the function is called."""
    branch = graph.controller(constant)
    for _ in range(_MOST_CALLS):
        if branch and branch.kind == W.NODE_CALL:
            branch = graph.controller(branch)
    return graph.equalities.get(branch.number) if branch else None
