"""Builds styled text in which whatever the debugged program wrote stays inert."""

from collections.abc import Iterable, Sequence

from rich.text import Text

from backslice.commands import Row
from backslice.terminal import printable, printable_line

FUNCTION, FILE, NAME, ADDRESS, FAINT, BOLD = "yellow", "green", "cyan", "blue", "dim", "bold"


def text(*parts: Row) -> Text:
    """One line of several parts. None is read as markup, and controls are spelled out."""
    result = Text()
    for part in parts:
        if isinstance(part, Text):
            result.append_text(part)
        elif isinstance(part, str):
            result.append(printable(part))
        else:
            result.append(printable(part[0]), part[1])
    return result


def lines(rows: Iterable[Row]) -> Text:
    return Text("\n").join(text(row) for row in rows)


def columns(
    heading: Sequence[str], rows: Iterable[Sequence[object]], styles: Sequence[str] = ()
) -> list[Row]:
    """A table, or nothing if it has no rows. Only its last column may be wide."""
    body = [[printable_line(str(cell)) for cell in row] for row in rows]
    if not body:
        return []
    table = [heading, *body] if heading else body
    widths = [max(map(len, column)) + 2 for column in zip(*table, strict=True)]

    def line(cells: Sequence[str]) -> Text:
        row_styles = [BOLD] * len(cells) if cells is heading else styles or [""] * len(cells)
        result = text(*zip(map(str.ljust, cells, widths), row_styles, strict=True))
        result.rstrip()
        return result

    return [line(cells) for cells in table]


def clipped(value: str, limit: int) -> str:
    return value if len(value) <= limit else value[: limit - 3] + "..."
