"""Cuts a long text to a page, also where no terminal shows it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.text import Text

PAGE_LINES = 100
_LAST_LINES = 10
"""A result often ends with its conclusion."""


def cut_to_page(text: "Text", remedy: str) -> "Text":
    from backslice.commands.views.text import FAINT, lines

    rows = text.plain.split("\n")
    if len(rows) <= PAGE_LINES:
        return text
    first = PAGE_LINES - _LAST_LINES - 1
    head, tail = (len("\n".join(each)) for each in (rows[:first], rows[-_LAST_LINES:]))
    gap = f"... {len(rows) - first - _LAST_LINES:,} lines are left out here: {remedy}."
    return lines([text[:head], (gap, FAINT), text[len(text) - tail :]])
