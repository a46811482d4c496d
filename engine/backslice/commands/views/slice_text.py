"""Slices, chains and edges as text for people."""

import re
from collections.abc import Callable, Sequence
from functools import cache

from rich.text import Text

from backslice.analyses.slicing import wording
from backslice.analyses.slicing.answers import Chain, Edge, Instance, Slice
from backslice.commands import render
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
        return _clipped(printable_line(line.expandtabs().strip()), _LONGEST_SOURCE)

    return read


def _short_function(name: str) -> str:
    """One long name would push every row's source off the screen. Its end tells the most."""
    while len(name) > _LONGEST_FUNCTION and _TEMPLATE_ARGUMENTS.search(name):
        name = _TEMPLATE_ARGUMENTS.sub("", name)
    return name if len(name) <= _LONGEST_FUNCTION else f"...{name[3 - _LONGEST_FUNCTION :]}"


def slice_text(debugger: Debugger, number: int, found: Slice, most: int | None = None) -> Text:
    read, shown = source_reader(debugger), found.lines[:most]
    table = _table(
        ("Rank", "Distance", "Count", "Line", "Function", "Source"),
        (render.FAINT, "", "", render.FILE, render.FUNCTION, ""),
        [
            (
                *(str(rank), str(line.distance), f"{line.count:,}"),
                *(wording.short(line.place), _short_function(line.function), read(line.place)),
            )
            for rank, line in enumerate(shown, 1)
        ],
    )
    rows: list[render.Part] = [(printable_line(wording.title(number, found)), "bold"), *table]
    if more := len(found.lines) - len(shown):
        rows.append((f"... and {more:,} more. `info slice {number}` lists them all.", render.FAINT))
    if found.partial:
        rows.append(f"Cancelled at clock {found.reached}: what ran before that is missing.")
    return render.lines(rows)


def chain_text(debugger: Debugger, chain: Chain) -> Text:
    read = source_reader(debugger)
    rows = _table(
        ("Line", "Function", "Value", "Thread", "Clock", "Source"),
        (render.FILE, render.FUNCTION, render.NAME, "", render.FAINT, ""),
        [
            (
                wording.short(hop.place) if hop.place else "-",
                _short_function(hop.function),
                _binding(hop.variable, hop.value),
                *(str(hop.thread), str(hop.clock), read(hop.place) if hop.place else ""),
            )
            for hop in chain.hops
        ],
    )
    if chain.omitted:
        rows.insert(-1, render.text((f"... {chain.omitted:,} more copies", render.FAINT)))
    return render.lines([*rows, (wording.ending(chain), "bold")])


def edges_text(debugger: Debugger, edges: Sequence[Edge]) -> Text:
    read = source_reader(debugger)
    rows = _table(
        ("Num", "Kind", "Through", "From", "Thread", "Clock", "Source"),
        (render.FAINT, "", render.NAME, render.FILE, "", render.FAINT, ""),
        [
            (
                *(str(number), edge.kind.value, _binding(edge.variable, edge.value)),
                *(wording.short(edge.source.place), str(edge.source.thread)),
                *(str(edge.source.clock), read(edge.source.place)),
            )
            for number, edge in enumerate(edges, 1)
        ],
    )
    return render.lines(rows or ["The line depends on no other."])


def instances_text(debugger: Debugger, instances: Sequence[Instance]) -> Text:
    read = source_reader(debugger)
    rows = _table(
        ("Clock", "Thread", "Line", "Source"),
        (render.FAINT, "", render.FILE, ""),
        [
            (str(each.clock), str(each.thread), wording.short(each.place), read(each.place))
            for each in instances
        ],
    )
    return render.lines(rows or ["There are no more instances."])


def _table(heading: Sequence[str], styles: Sequence[str], rows: list[Sequence[str]]) -> list[Text]:
    if not rows:
        return []
    table = [heading, *([printable_line(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) + 2 for column in zip(*table, strict=True)]
    widths[-1] = 0
    return [
        render.text(*zip(map(str.ljust, row, widths), row_styles, strict=True))
        for row in table
        for row_styles in [["bold"] * len(heading) if row is heading else styles]
    ]


def _binding(variable: str, value: str | None) -> str:
    return " = ".join(filter(None, [variable, _clipped(value or "", _LONGEST_VALUE)]))


def _clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."
