"""Source"""

from dataclasses import dataclass

from backslice.commands import arguments, render
from backslice.commands.table import Result, command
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


@command("list", "[WHERE[,LAST]]", aliases=["l"], complete=arguments.files_and_functions)
def list_(debugger: Debugger, argument: str) -> Result:
    """Show the source around a line or a function, as it was when the run was recorded.

    Without an argument, it shows the current line, and then goes on from the last listing.
    """
    bookmark = debugger.state(_Bookmark)
    position = (debugger.clock, debugger.thread, debugger.frame_level)
    where, comma, end = (part.strip() for part in argument.partition(","))
    if not argument and bookmark.next is not None and bookmark.position == position:
        file, first = bookmark.next.file, bookmark.next.line
    else:
        place = _find(debugger, where)
        file, first = place.file, place.line if comma else max(place.line - _PAGE // 2, 1)
    last = arguments.parse_number(end, "the last line", first + _PAGE - 1, least=first)
    source = source_lines(debugger.symbols.code, file)
    if source is None:
        raise BacksliceError(f"`{file}` is neither in the recording nor on this machine.")
    if first > len(source):
        raise BacksliceError(f"`{file}` has only {len(source)} lines.")
    numbered = list(enumerate(source[first - 1 : last], first))
    bookmark.position, bookmark.next = position, Place(file, last + 1)
    here = debugger.frame.place
    rows = (
        render.source_text(number, line, "=> " if here == Place(file, number) else "   ")
        for number, line in numbered
    )
    data = [{"line": number, "text": printable(line)} for number, line in numbered]
    return Result(render.lines(rows), {"file": file, "lines": data}, repeat="list")


def _find(debugger: Debugger, where: str) -> Place:
    code = debugger.symbols.code
    if not where:
        try:
            return arguments.current_place(debugger)
        except BacksliceError:
            where = "main"
    where = arguments.with_file(debugger, where)
    if is_location(where):
        location = parse_location(where)
        return Place(code.resolve_file(location.file), location.line)
    place = code.resolve_function(where)[0].place
    if place is None:
        raise BacksliceError(f"`{where}` has no debug information: rebuild it with `-g`.")
    return place
