"""Turns the walker's tables into slices."""

from collections.abc import Callable, Iterable, Sequence

from backslice.analyses.slicing.answers import (
    Branch,
    Criterion,
    Edge,
    EdgeKind,
    Instance,
    Kind,
    Slice,
    SliceLine,
    Use,
)
from backslice.analyses.slicing.code_map import CodeMap
from backslice.analyses.slicing.rules import Step
from backslice.analyses.slicing.walk import Walked, storage_at
from backslice.analyses.slicing.walker_protocol import W, records
from backslice.model import Address, ThreadId, Time
from backslice.symbols.descriptions import Place

_NEAREST = 255
_LATEST = 2000
"""So many instances keep their edges, beside each line's nearest."""
_DIRECTNESS = list(EdgeKind)
_EDGE_KINDS: dict[int, EdgeKind] = {
    Step.COPY: EdgeKind.COPY,
    Step.ADDRESS: EdgeKind.ADDRESS,
    Step.CONTROL: EdgeKind.CONTROL,
}


def build_slice(
    code_map: CodeMap, criterion: Criterion, kind: Kind, walked: Walked, *, begun: bool = False
) -> Slice:
    """`begun`: part of the criterion's line has run, so the walk may have counted it already."""
    instances = _instances(code_map, criterion, walked)
    totals = records("LineRecord", walked.tables[W.TABLE_LINES])[1:]
    lines = {
        found.place: SliceLine(
            found.place, found.function, _NEAREST - nearness, count, found.clock, found.thread
        )
        for _, count, nearness, record in totals
        if count and record and (found := instances[record - 1])
    }
    if own := instances[0] if instances else None:
        before = lines.pop(own.place, None)
        latest = next(filter(None, instances[1:]), None)
        was_walked = criterion.since is not None or criterion.target
        if begun and latest and (latest.place, latest.thread) == (own.place, own.thread):
            walked.starts.discard(latest.clock)
            was_walked = True
        count = before.count + (not was_walked) if before else 1
        lines[own.place] = SliceLine(own.place, own.function, 0, count, own.clock, own.thread)
        walked.starts.singles.add(own.clock)
    return Slice(
        criterion=criterion,
        kind=kind,
        lines=tuple(sorted(lines.values(), key=lambda line: (line.distance, -line.clock))),
        edges=_edges(walked, instances, {record for *_, record in totals}),
        branches=tuple(branches(code_map, walked)),
        uses=_uses(code_map, walked),
        marks=walked.starts,
        executed_lines=max(sum(executed for executed, *_ in totals), len(lines)),
        reached=walked.reached,
        partial=walked.cancelled,
    )


def branches(code_map: CodeMap, walked: Walked) -> list[Branch]:
    found = (
        Branch(
            Time(clock),
            ThreadId(thread),
            Address(pc),
            code_map.line(line).place,
            _NEAREST - nearness,
            bool(taken),
        )
        for pc, clock, thread, line, nearness, taken in records(
            "BranchRecord", walked.tables[W.TABLE_BRANCHES]
        )
    )
    return sorted(found, key=lambda branch: (branch.distance, -branch.clock))


def _instances(code_map: CodeMap, criterion: Criterion, walked: Walked) -> list[Instance | None]:
    """The first stands for the criterion. Library code that no line called has none."""
    found: list[Instance | None] = []
    for _, number, thread, start, clock, *_, pc, _ in records(
        "InstanceRecord", walked.tables[W.TABLE_INSTANCES]
    ):
        line = code_map.line(number, pc, clock) if number else None
        found.append(
            Instance(line.place, line.function, Time(start), ThreadId(thread)) if line else None
        )
    if criterion.place:
        clock = criterion.clock if criterion.since is None else criterion.since
        found[:1] = [Instance(criterion.place, criterion.function, clock, criterion.thread)]
    return found


def _use(words: Sequence[int], place: Place) -> Use:
    pc, clock, thread, _, space, start, size = words
    storage = None if space == W.IN_CONTROL else storage_at(space, start, size)
    return Use(place, Address(pc), Time(clock), ThreadId(thread), storage)


def _uses(code_map: CodeMap, walked: Walked) -> tuple[Use, ...]:
    found = records("UseRecord", walked.tables[W.TABLE_USES])
    by_operand = {(words[0], words[4], words[5] // 8): words for words in reversed(found)}
    return tuple(_use(words, code_map.line(words[3]).place) for words in by_operand.values())


def distinct(edges: Iterable[Edge], through: Callable[[Edge], object]) -> list[Edge]:
    """Where one thing reaches a line in several ways, the most direct stands for them all."""
    kept: dict[object, Edge] = {}
    for edge in edges:
        key = (edge.user, edge.source, through(edge))
        other = kept.setdefault(key, edge)
        if _DIRECTNESS.index(edge.kind) < _DIRECTNESS.index(other.kind):
            kept[key] = edge
    return list(kept.values())


def _edges(walked: Walked, instances: list[Instance | None], nearest: set[int]) -> tuple[Edge, ...]:
    edges, by_library = [], set()
    for user_record, source_record, step, *words in records(
        "EdgeRecord", walked.tables[W.TABLE_EDGES]
    ):
        if user_record > _LATEST and user_record not in nearest:
            continue
        user, source = instances[user_record - 1], instances[source_record - 1]
        if user is None or source is None or user_record == source_record or user == source:
            continue
        use = _use(words, user.place)
        edges.append(Edge(_EDGE_KINDS.get(step, EdgeKind.COMPUTE), user, source, use))
        if use.address and use.storage and not words[3]:
            by_library.add(use.address)
    # What a library reads of one line's work is one edge, however many words it has.
    return tuple(distinct(edges, lambda edge: edge.use.address in by_library or edge.use.storage))
