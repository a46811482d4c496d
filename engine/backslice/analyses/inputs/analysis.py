"""One labelled walk from a value back to the inputs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

from backslice.analyses.inputs import labels
from backslice.analyses.inputs.contracts import find_contracts
from backslice.analyses.inputs.graph import Graph, Node
from backslice.analyses.inputs.input_reads import Catalog, Input
from backslice.analyses.inputs.labels import Role
from backslice.analyses.inputs.mappings import Mapped, find_mappings
from backslice.analyses.inputs.relevance import Relevance, Stretch
from backslice.analyses.slicing.answers import Criterion, Hop, Storage
from backslice.analyses.slicing.naming import Namer, show_bytes
from backslice.analyses.slicing.slicer import Slicer
from backslice.analyses.slicing.walk import read_storage
from backslice.analyses.slicing.walker_protocol import W
from backslice.errors import Cancelled
from backslice.model import Range
from backslice.session import Debugger
from backslice.session.cursor import excursion

_NAMED_CONSTANTS = 40
"""Naming one takes a visit with gdb. The others are given by their lines alone."""

_Mappings = dict[tuple[Input, int], dict[Role, tuple[Hop, ...]]]


class Analysis:
    """A cancelled walk leaves it with what was found by then."""

    def __init__(self, debugger: Debugger, catalog: Catalog, criterion: Criterion) -> None:
        self._debugger = debugger
        self._criterion = criterion
        self._slicer = debugger.state(Slicer.of)
        contracts = find_contracts(debugger.timeline, criterion.clock)
        rules = labels.rules(contracts, exact=not criterion.computed)
        walked = self._slicer.walk(criterion, rules)
        self.cancelled = walked.cancelled
        self.graph = Graph(walked, catalog)
        self._mapped = find_mappings(self.graph)
        self._labelled: dict[Input, list[tuple[Range, int]]] = defaultdict(list)
        for each in reversed([*walked.inputs, *walked.initial]):
            for found, span in catalog.locate(each.clock, each.span):
                self._labelled[found].append((span, each.labels))
        for mapped in self._mapped:
            span = Range(mapped.offset, mapped.offset + 1)
            self._labelled[mapped.input].append((span, mapped.labels))

    def stretches_of(self, found: Input) -> list[Stretch]:
        """Without their mappings."""
        return list(_sweep(found, self._labelled.get(found, ()), {}))

    def relevance(self) -> Relevance:
        mappings = self._mappings()
        stretches = (_sweep(found, spans, mappings) for found, spans in self._labelled.items())
        note = f"Constant mappings were sought only in the last {W.MAX_NODES:,} steps of the slice."
        return Relevance(
            self._criterion,
            tuple(each for of_input in stretches for each in of_input),
            self.cancelled,
            () if self.graph.complete else (note,),
        )

    def _mappings(self) -> _Mappings:
        def telling(mapped: Mapped) -> tuple[int, int]:
            return mapped.labels & -mapped.labels, -mapped.constants[-1].clock

        ranked = sorted(self._mapped, key=telling)
        hops = {node: self._hop(node) for mapped in ranked for node in mapped.constants}
        with excursion(self._debugger.timeline), suppress(Cancelled):
            for node in sorted(list(hops)[:_NAMED_CONSTANTS], key=lambda node: node.clock):
                hops[node] = self._hop(node, *self._name(node))
        mappings: _Mappings = defaultdict(dict)
        for mapped in ranked:
            role = labels.roles_in(mapped.labels)[0][0]
            chain = tuple(hops[node] for node in mapped.constants)
            mappings[mapped.input, mapped.offset].setdefault(role, chain)
        return mappings

    def _hop(self, node: Node, variable: str = "", value: str | None = None) -> Hop:
        line = self._slicer.place_of(node.line) if node.line else None
        place, function = (line.place, line.function) if line else (None, "")
        return Hop(place, function, node.clock, node.thread, variable, value)

    def _name(self, node: Node) -> tuple[str, str | None]:
        timeline = self._debugger.timeline
        storage = Storage(node.start, node.size, node.kind == W.NODE_REGISTER_CONSTANT)
        namer = Namer(timeline, self._debugger.symbols)
        name = namer.name(node.clock + 1, node.thread, self._hop(node).place, storage)
        data = read_storage(timeline, node.thread, storage)
        if storage.in_register and not storage.is_x87 and not any(data[4:]):
            data = data[:4]  # the upper half is cleared for an `int`
        return name.variable, name.value or show_bytes(data, storage)


def _sweep(found: Input, spans: Iterable[tuple[Range, int]], maps: _Mappings) -> Iterator[Stretch]:
    """A byte that was read more than once, or mapped, has the labels of all its spans."""
    changes: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for (start, end), bits in spans:
        changes[start].append((bits, 1))
        changes[end].append((bits, -1))
    depths: Counter[int] = Counter()
    last: Stretch | None = None
    for start, end in pairwise(sorted(changes)):
        for bits, change in changes[start]:
            depths[bits] += change
        depths, union = +depths, 0
        for bits in depths:
            union |= bits
        mappings = tuple(maps.get((found, start), {}).items())
        new = Stretch(found, start, end, labels.normalised(union), mappings)
        if last and (last.labels, last.mappings) == (new.labels, mappings):
            new = new._replace(start=last.start)
        elif last and last.labels:
            yield last
        last = new
    if last and last.labels:
        yield last
