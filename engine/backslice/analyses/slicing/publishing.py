"""Slices and chains in the form that editors show."""

import re
from collections.abc import Callable
from functools import cache

from msgspec.structs import replace

from backslice.analyses.slicing import wording
from backslice.analyses.slicing.answers import Branch, Chain, Edge, Slice, SliceLine
from backslice.findings import finding as stored
from backslice.symbols.descriptions import Place
from backslice.symbols.source_paths import Sources

_MAX_PRUNE_ACTIONS = 3
_Placer = Callable[[Place | None, str], stored.Place]


def _placer(sources: Sources) -> _Placer:
    @cache
    def path(file: str) -> str:
        source = sources.find(file)
        return str(source.path) if source.path and source.path != source.saved else file

    def place(where: Place | None, function: str) -> stored.Place:
        file, line = (path(where.file), where.line) if where else ("", 0)
        return stored.Place(file, line, function=function)

    return place


def stored_chain(chain: Chain, sources: Sources, title: str = "") -> stored.Chain:
    place = _placer(sources)
    hops = tuple(
        stored.Hop(place(hop.place, hop.function), hop.variable, hop.value, hop.clock, hop.thread)
        for hop in chain.hops
        if hop.place
    )
    end = f"{chain.end.value}, {chain.detail}" if chain.detail else chain.end.value
    return stored.Chain(hops, end, title, chain.omitted)


def chain_finding(run: stored.Run, subject: str, chain: Chain, sources: Sources) -> stored.Finding:
    shown = stored_chain(chain, sources)
    title = f"Why {subject}: {wording.counted(len(shown.hops), 'hop')}, {chain.end.value}"
    marks = tuple(
        stored.Mark(use.place, title, clock=use.clock, thread=use.thread, chains=(shown,))
        for use in shown.hops[:1]
    )
    return stored.Finding(run, "chain", "why", title, marks)


def slice_finding(run: stored.Run, number: int, found: Slice, sources: Sources) -> stored.Finding:
    place = _placer(sources)
    edges: dict[tuple[Place, int], list[Edge]] = {}
    for edge in found.edges:
        edges.setdefault((edge.user.place, edge.user.clock), []).append(edge)
    subject = wording.subject(found.criterion)
    jumps = {jump.place: jump for jump in reversed(found.branches)}  # the nearest of each line
    marks = tuple(
        _with_switch(
            _mark(number, subject, line, edges.get((line.place, line.clock), []), place),
            jumps.get(line.place),
        )
        for line in found.lines
    )
    actions = [
        stored.Action("Next", f"snext {number}"),
        stored.Action("Previous", f"sprev {number}"),
    ]
    if (origin := found.marks.after(-1)) is not None:
        actions.insert(0, stored.Action("Go to origin", f"goto {origin}"))
    return stored.Finding(
        run,
        "slice",
        str(number),
        wording.title(number, found),
        marks,
        tuple(actions),
        partial=found.partial,
        on_clear=f"sdelete {number}",
    )


def _with_switch(mark: stored.Mark, jump: Branch | None) -> stored.Mark:
    if jump is None:
        return mark
    switch = stored.Action("Switch", f"switch {jump.place.file}:{jump.place.line} @{jump.clock}")
    return replace(mark, actions=(switch, *mark.actions))


def _mark(
    number: int, subject: str, line: SliceLine, edges: list[Edge], place: _Placer
) -> stored.Mark:
    values = {edge.variable: edge.value for edge in edges if edge.variable and edge.value}
    names = [name for name in values if re.fullmatch(r"[A-Za-z_]\w*", name)]
    where = f"at distance {line.distance}" if line.distance else "as its criterion"
    return stored.Mark(
        place(line.place, line.function),
        f"In slice {number} of {subject}, {where} ({wording.counted(line.count, 'execution')})",
        distance=line.distance,
        count=line.count,
        clock=line.clock,
        thread=line.thread,
        values=tuple(stored.Value(name, value) for name, value in values.items()),
        dependences=tuple(
            stored.Dependence(
                edge.kind.value,
                place(edge.source.place, edge.source.function),
                edge.variable,
                edge.value,
                edge.source.clock,
                edge.source.thread,
            )
            for edge in edges
        ),
        actions=tuple(
            stored.Action(f"Prune {name}", f"prune {number} {name}")
            for name in names[:_MAX_PRUNE_ACTIONS]
        ),
    )
