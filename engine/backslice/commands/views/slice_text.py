"""Slices, chains and edges as text for people."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from backslice.analyses.slicing import wording
from backslice.analyses.slicing.answers import Chain, Edge, Instance, Slice
from backslice.commands import Row
from backslice.commands.views.text import BOLD, FAINT, FILE, FUNCTION, NAME, clipped, columns
from backslice.session import Debugger
from backslice.session.statements import source_lines
from backslice.symbols.descriptions import Place
from backslice.terminal import printable_line

_LONGEST_SOURCE = 120
_LONGEST_VALUE = 60
_LONGEST_FUNCTION = 50
_TEMPLATE_ARGUMENTS = re.compile(r"(?<!operator)(?<!operator<)<[^<>]*>")


def source_reader(debugger: Debugger) -> Callable[[Place], str]:
    lines_of = cache(lambda file: source_lines(debugger.symbols.code, file) or [])

    def read(place: Place) -> str:
        line = b"".join(lines_of(place.file)[place.line - 1 : place.line])
        return clipped(printable_line(line.expandtabs().strip()), _LONGEST_SOURCE)

    return read


def _short_function(name: str) -> str:
    """One long name would push every row's source off the screen. Its end tells the most."""
    while len(name) > _LONGEST_FUNCTION and _TEMPLATE_ARGUMENTS.search(name):
        name = _TEMPLATE_ARGUMENTS.sub("", name)
    return name if len(name) <= _LONGEST_FUNCTION else f"...{name[3 - _LONGEST_FUNCTION :]}"


def slice_rows(debugger: Debugger, number: int, found: Slice, most: int | None) -> Iterator[Row]:
    read, shown = source_reader(debugger), found.lines[:most]
    rows = (
        (
            rank,
            line.distance,
            f"{line.count:,}",
            line.place.short,
            _short_function(line.function),
            read(line.place),
        )
        for rank, line in enumerate(shown, 1)
    )
    yield printable_line(wording.title(number, found)), BOLD
    heading = ("Rank", "Distance", "Count", "Line", "Function", "Source")
    yield from columns(heading, rows, (FAINT, "", "", FILE, FUNCTION, ""))
    if more := len(found.lines) - len(shown):
        remedy = f"`--limit {len(found.lines)}`, or `info slice {number}` in a console"
        yield f"... and {more:,} more. For all of them, use {remedy}.", FAINT
    if found.partial:
        yield f"Cancelled at clock {found.reached}: what ran before that is missing."


def chain_rows(debugger: Debugger, chain: Chain) -> list[Row]:
    read = source_reader(debugger)
    hops = (
        (
            hop.place.short if hop.place else "-",
            _short_function(hop.function),
            _binding(hop.variable, hop.value),
            hop.thread,
            hop.clock,
            read(hop.place) if hop.place else "",
        )
        for hop in chain.hops
    )
    heading = ("Line", "Function", "Value", "Thread", "Clock", "Source")
    rows = columns(heading, hops, (FILE, FUNCTION, NAME, "", FAINT, ""))
    if chain.omitted:
        rows.insert(-1, (f"... {chain.omitted:,} more copies", FAINT))
    return [*rows, (wording.ending(chain), BOLD)]


def edge_rows(debugger: Debugger, edges: Sequence[Edge]) -> list[Row]:
    read = source_reader(debugger)
    rows = (
        (
            number,
            edge.kind.value,
            _binding(edge.variable, edge.value),
            edge.source.place.short,
            edge.source.thread,
            edge.source.clock,
            read(edge.source.place),
        )
        for number, edge in enumerate(edges, 1)
    )
    heading = ("Num", "Kind", "Through", "From", "Thread", "Clock", "Source")
    return columns(heading, rows, (FAINT, "", NAME, FILE, "", FAINT, ""))


def instance_rows(debugger: Debugger, instances: Sequence[Instance]) -> list[Row]:
    read = source_reader(debugger)
    rows = ((at.clock, at.thread, at.place.short, read(at.place)) for at in instances)
    return columns(("Clock", "Thread", "Line", "Source"), rows, (FAINT, "", FILE, ""))


def _binding(variable: str, value: str | None) -> str:
    return " = ".join(filter(None, [variable, clipped(value or "", _LONGEST_VALUE)]))
