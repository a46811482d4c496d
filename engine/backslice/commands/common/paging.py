"""The options with which a command lists one page of many items, and the line under that page."""

from typing import TYPE_CHECKING, Annotated, Any

from backslice.commands import Option, Row
from backslice.commands.views.text import FAINT

if TYPE_CHECKING:
    from backslice.analyses.questions.pages import Listing

DEFAULT_LIMIT = 1000

Limit = Annotated[int, Option("N", "List at most so many.", most=100_000)]
Skip = Annotated[int, Option("N", "Leave out the first so many, or with --last the last.")]
Last = Annotated[bool, Option(help="List the last ones instead of the first.")]


def page_rows(listing: "Listing[Any]", noun: str, from_end: bool) -> list[Row]:
    """The total, how to see more, and the notes."""
    count, first, end = listing.count, listing.skipped, listing.skipped + len(listing.items)
    total = f"{count:,} {noun}{'s' * (count != 1)}"
    if listing.items and len(listing.items) < count:
        total += f", of which these are {first + 1:,} to {end:,}"
        if from_end and first:
            total += f". For earlier ones, add --skip {count - first}"
        elif not from_end and end < count:
            total += f". For more, add --skip {end} or --last"
    return [f"{total}.", *((note, FAINT) for note in listing.notes)]
