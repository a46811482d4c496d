"""Names the places of a result by the files that are on this machine today."""

from collections.abc import Callable
from functools import cache

from backslice.analyses.slicing.answers import Chain, End
from backslice.findings import finding as stored
from backslice.symbols.descriptions import Place
from backslice.symbols.source_paths import Sources

Placer = Callable[[Place | None, str], stored.Place]


def placer(sources: Sources) -> Placer:
    @cache
    def path(file: str) -> str:
        source = sources.find(file)
        return str(source.path) if source.path and source.path != source.saved else file

    def place(where: Place | None, function: str) -> stored.Place:
        file, line = (path(where.file), where.line) if where else ("", 0)
        return stored.Place(file, line, function=function)

    return place


def stored_chain(chain: Chain, sources: Sources, title: str = "") -> stored.Chain:
    place = placer(sources)
    hops = tuple(
        stored.Hop(place(hop.place, hop.function), hop.variable, hop.value, hop.clock, hop.thread)
        for hop in chain.hops
        if hop.place
    )
    end = f"{chain.end.value}, {chain.detail}" if chain.detail else chain.end.value
    if chain.changed_at and chain.end is not End.COMPUTED:
        end += f"; changed at {', '.join(each.short for each in chain.changed_at)}"
    return stored.Chain(hops, end, title, chain.omitted)
