"""Slices and chains in the form that editors show."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec.structs import replace

from backslice.analyses.slicing import wording
from backslice.analyses.slicing.answers import Branch, Chain, Edge, Slice, SliceLine
from backslice.analyses.slicing.local_places import Placer, placer, stored_chain
from backslice.commands.views import editors
from backslice.errors import BacksliceError
from backslice.findings import finding as stored
from backslice.session import Debugger
from backslice.symbols.descriptions import Place
from backslice.symbols.source_paths import Sources

if TYPE_CHECKING:
    from backslice.analyses.slicing.session import Slices, SoFar

_MAX_PRUNE_ACTIONS = 3


def show_chains(debugger: Debugger, subject: str, chains: Sequence[Chain]) -> None:
    sources = debugger.symbols.sources
    editors.publish(debugger, chain_finding(debugger.run, subject, chains, sources))


def show_slice(debugger: Debugger, number: int, found: Slice) -> None:
    editors.publish(debugger, slice_finding(debugger.run, number, found, debugger.symbols.sources))


def hide_slice(debugger: Debugger, number: int) -> None:
    editors.withdraw(debugger.run, "slice", str(number))


@contextmanager
def showing_progress(debugger: Debugger, slices: "Slices") -> Iterator["SoFar"]:
    """Shows a slow slice while it grows. If the work fails, editors go back to what is kept."""
    shown: set[int] = set()

    def show(number: int, found: Slice) -> None:
        shown.add(number)
        show_slice(debugger, number, found)

    try:
        yield show
    except BacksliceError:
        kept = dict(slices) if shown else {}
        for number in shown:
            if number in kept:
                show_slice(debugger, number, kept[number])
            else:
                hide_slice(debugger, number)
        raise


def chain_finding(
    run: stored.Run, subject: str, chains: Sequence[Chain], sources: Sources
) -> stored.Finding:
    """Each line that uses one of the values gets a mark."""
    by_use: dict[stored.Place, list[stored.Chain]] = {}
    for chain in chains:
        shown = stored_chain(chain, sources, chain.hops[0].variable * (len(chains) > 1))
        for use in shown.hops[:1]:
            by_use.setdefault(use.place, []).append(shown)
    summary = wording.counted(len(chains), "value")
    if len(chains) == 1:
        summary = f"{wording.counted(len(shown.hops), 'hop')}, {chain.end.value}"
    title = f"Why {subject}: {summary}"
    marks = tuple(
        stored.Mark(use.place, title, clock=use.clock, thread=use.thread, chains=tuple(group))
        for group in by_use.values()
        for use in group[0].hops[:1]
    )
    return stored.Finding(run, "chain", "why", title, marks)


def slice_finding(run: stored.Run, number: int, found: Slice, sources: Sources) -> stored.Finding:
    place = placer(sources)
    edges: dict[tuple[Place, int], list[Edge]] = {}
    for edge in found.edges:
        edges.setdefault((edge.user.place, edge.user.clock), []).append(edge)
    subject = wording.exact_subject(found.criterion)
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
        wording.title(number, found, wording.exact_subject),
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
    number: int, subject: str, line: SliceLine, edges: list[Edge], place: Placer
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
