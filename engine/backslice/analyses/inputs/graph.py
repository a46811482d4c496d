"""The instructions on the way from the inputs to the value, as native/slicing/graph.h has them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from backslice.analyses.inputs.input_reads import Catalog, Input
from backslice.analyses.slicing.rules import Step
from backslice.analyses.slicing.walk import Walked
from backslice.analyses.slicing.walker_protocol import W
from backslice.model import Range, ThreadId, Time


class Node(NamedTuple):
    """A NodeRecord: one execution of an instruction."""

    number: int
    clock: Time
    thread: ThreadId
    pc: int
    line: int
    """0 in a library."""
    labels: int
    kind: int
    start: int
    size: int


class Reading(NamedTuple):
    """A node used a byte of input, which may have been copied on the way."""

    node: int
    input: Input
    offset: int
    compared: bool


def _rows(walked: Walked, table: int, record: str) -> Iterator[tuple[int, ...]]:
    words = iter(memoryview(walked.tables[table]).cast("Q"))
    return zip(*[words] * (W[record].size // 8), strict=True)


class Graph:
    def __init__(self, walked: Walked, catalog: Catalog) -> None:
        rows = _rows(walked, W.TABLE_NODES, "NodeRecord")
        self.nodes = {row[0]: Node._make(row) for row in rows}
        self.complete = len(self.nodes) < W.MAX_NODES
        """Otherwise it has only the latest instructions."""
        self.controllers: dict[int, int] = {}
        """The branch or call that let each node run."""
        self.equalities: dict[int, int] = {}
        """For a branch that found equality: its comparison."""
        self.operands: dict[int, list[int]] = defaultdict(list)
        """For a comparison: where its operands began."""
        for user, source, step in _rows(walked, W.TABLE_LINKS, "LinkRecord"):
            if step == Step.CONTROL:
                self.controllers.setdefault(user, source)
            elif step == Step.EQUAL:
                self.equalities[user] = source
            elif source not in self.operands[user]:
                self.operands[user].append(source)
        self.readings = [
            Reading(user, found, span.start, step == Step.COMPARE)
            for user, clock, address, step in _rows(walked, W.TABLE_READERS, "ReaderRecord")
            for found, span in catalog.locate(clock, Range(address, address + 1))
        ]

    def controller(self, node: Node) -> Node | None:
        return self.nodes.get(self.controllers.get(node.number, 0))
