"""Cuts a long result to a page in a console, and gives all of it on demand."""

from dataclasses import dataclass

from rich.text import Text

from backslice.commands import Command, Group, Nothing, Result, command
from backslice.commands.views.cutting import cut_to_page
from backslice.errors import BacksliceError
from backslice.session import Debugger, Feature


@dataclass
class _LastCut(Feature):
    spans_branches = True
    debugger: Debugger
    whole: Text | None = None


def in_console(debugger: Debugger, ran: Command | None, text: Text) -> Text:
    shown = cut_to_page(text, "`more` shows all") if ran and ran.may_be_cut else text
    if shown is not text:
        debugger.state(_LastCut).whole = text
    return shown


@command("more", Group.GENERAL)
def more(debugger: Debugger, arguments: Nothing) -> Result[Nothing]:
    """Show all of the last result that was cut to a page."""
    if (whole := debugger.state(_LastCut).whole) is None:
        raise BacksliceError("No result has been cut.")
    return Result(Nothing(), [whole])
