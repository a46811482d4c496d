"""The `list` command, which shows source as it was recorded."""

from dataclasses import dataclass
from typing import Annotated

from backslice.commands import Argument, Group, Option, Record, Result, Syntax, Takes, command
from backslice.commands.common import completers
from backslice.commands.common.locations import current_place, with_file
from backslice.commands.views.frames import source_text
from backslice.errors import BacksliceError
from backslice.session import Debugger
from backslice.session.branch_state import Feature
from backslice.session.locations import is_location, parse_location
from backslice.session.statements import source_lines
from backslice.symbols.descriptions import Place
from backslice.terminal import printable

_PAGE = 10


@dataclass
class _Bookmark(Feature):
    """Where the last listing ended. It holds until the cursor or the selection changes."""

    debugger: Debugger
    position: tuple[int, int, int] | None = None
    next: Place | None = None


class ListArguments(Record):
    where: Annotated[
        str, Argument("WHERE", takes=Takes.TEXT, complete=completers.files_and_functions)
    ] = ""
    last: Annotated[int | None, Argument("LAST", noun="the last line", least=1)] = None
    onward: Annotated[bool, Option()] = False


class ListedLine(Record):
    line: int
    text: str


class Listing(Record):
    file: str
    lines: list[ListedLine]


_LIST = Syntax("[WHERE[,LAST]]", r"(?P<where>[^,]*)(?P<onward>,(?P<last>.+)?)?")


@command("list", Group.VALUES, aliases=["l"], syntax=_LIST, whole=True)
def list_(debugger: Debugger, arguments: ListArguments) -> Result[Listing]:
    """Show the source around a line or a function, as it was when the run was recorded.

    Without an argument, it shows the current line, and then goes on from the last listing.
    """
    bookmark = debugger.state(_Bookmark)
    position = (debugger.clock, debugger.thread, debugger.frame_level)
    if arguments == ListArguments() and bookmark.next is not None and bookmark.position == position:
        file, first = bookmark.next.file, bookmark.next.line
    else:
        place = _find(debugger, arguments.where)
        file, first = (
            place.file,
            place.line if arguments.onward or arguments.last else max(place.line - _PAGE // 2, 1),
        )
    last = arguments.last or first + _PAGE - 1
    if last < first:
        raise BacksliceError(f"The last line must be {first} or more.")
    source = source_lines(debugger.symbols.code, file)
    if source is None:
        raise BacksliceError(f"`{file}` is neither in the recording nor on this machine.")
    if first > len(source):
        raise BacksliceError(f"`{file}` has only {len(source)} lines.")
    numbered = list(enumerate(source[first - 1 : last], first))
    bookmark.position, bookmark.next = position, Place(file, last + 1)
    here = debugger.frame.place
    rows = [
        source_text(number, line, "=> " if here == Place(file, number) else "   ")
        for number, line in numbered
    ]
    listed = [ListedLine(number, printable(line)) for number, line in numbered]
    return Result(Listing(file, listed), rows, repeat="list")


def _find(debugger: Debugger, where: str) -> Place:
    code = debugger.symbols.code
    if not where:
        try:
            return current_place(debugger)
        except BacksliceError:
            where = "main"
    where = with_file(debugger, where)
    if is_location(where):
        location = parse_location(where)
        return Place(code.resolve_file(location.file), location.line)
    place = code.resolve_function(where)[0].place
    if place is None:
        raise BacksliceError(f"`{where}` has no debug information: rebuild it with `-g`.")
    return place
