"""The `find` command, which leads from printed text to the call that printed it."""

import os
import re
from itertools import islice
from pathlib import PurePath
from typing import Annotated

from backslice.analyses.questions.pages import Listing, Page
from backslice.commands import (
    Argument,
    CommandLine,
    Group,
    Option,
    Record,
    Result,
    Row,
    Status,
    command,
)
from backslice.commands.common.locations import goto_own_line
from backslice.commands.common.paging import Last, Limit, Skip, page_rows
from backslice.commands.views.frames import stop_result
from backslice.commands.views.text import FAINT, FILE, FUNCTION, clipped, columns
from backslice.errors import BacksliceError
from backslice.model import ThreadId, Time
from backslice.session import Debugger
from backslice.session.cursor import excursion

_CONTEXT = 100
_LONGEST_TEXT = 1000
_LONGEST_FUNCTION = 40


class FindArguments(Record):
    text: Annotated[tuple[str, ...], Argument("TEXT", "Quotes keep its blanks and backslashes.")]
    regex: Annotated[bool, Option(help="TEXT is a regular expression, as Python has them.")] = False
    go: Annotated[bool, Option(help="Go to the first that is listed. A console does.")] = True
    limit: Limit = 40
    skip: Skip = 0
    last: Last = False

    @property
    def page(self) -> Page:
        return Page(self.limit, self.skip, self.last)

    def pattern(self) -> re.Pattern[bytes]:
        text = os.fsencode(" ".join(self.text))
        if not text:
            raise BacksliceError("Say which text to find.")
        try:
            return re.compile(text if self.regex else re.escape(text), re.MULTILINE)
        except (re.error, RecursionError, OverflowError) as error:
            raise BacksliceError(
                f"That is not a regular expression: {error}. Without --regex, it is plain text."
            ) from None


class Printing(Record):
    """Its file and line are null if none of the user's code was running."""

    file: str | None
    line: int | None
    function: str
    clock: int
    thread: int
    stream: str
    text: str
    context: str
    """The line of output that holds it."""
    flushed: bool
    """False if a signal ended the run while the text was still in the buffer."""


class Printings(Record):
    count: int
    matches: list[Printing]


_FINDING = CommandLine("Finding", needs_cursor=False, defaults={"go": False})


@command("find", Group.ASKING, moves=True, command_line=_FINDING)
def find(debugger: Debugger, arguments: FindArguments) -> Result[Printings]:
    """Find the calls that printed some text, on stdout or stderr.

    Each is the line of your own code that printed the text's first character, however long that
    then stayed in a buffer. Exits with 1 if nothing matches.
    """
    with excursion(debugger.timeline):
        found = _printings(debugger, arguments)
    if not found.count:
        hint = "" if arguments.regex else " Capitals and blanks count: try less of it, or --regex."
        return Result(found, f"The run printed no such text.{hint}", status=Status.NO)
    rows = _rows(found, arguments.page)
    if not (arguments.go and found.matches):
        return Result(found, rows)
    before, first = debugger.frame, found.matches[0]
    stopped = goto_own_line(debugger, Time(first.clock), ThreadId(first.thread))
    moved = stop_result(debugger, stopped, before)
    return Result(found, [*rows, moved.text], moved.stopped)


def _printings(debugger: Debugger, arguments: FindArguments) -> Printings:
    from backslice.analyses.symptoms.print_calls import PrintCalls
    from backslice.analyses.symptoms.printed_text import STREAM_NAMES

    pattern, calls = arguments.pattern(), debugger.state(PrintCalls)
    count = calls.text.count(pattern)
    wanted = arguments.page.among(count)
    page = list(islice(calls.text.matches(pattern), wanted.start, wanted.stop)) if wanted else []
    listed = []
    for number, name in STREAM_NAMES.items():
        ends = dict(each.span for each in page if each.stream == number)
        text = calls.text.stream(number).text
        for start, at in calls.callers(number, ends):
            before = text[max(start - _CONTEXT, 0) : start].rpartition(b"\n")[2]
            matched = text[start : min(ends[start], start + _LONGEST_TEXT)]
            line = before + text[start : start + _CONTEXT].partition(b"\n")[0]
            listed.append(
                Printing(
                    at.place.file if at.place else None,
                    at.place.line if at.place else None,
                    at.function,
                    at.clock,
                    at.thread,
                    name,
                    matched.decode(errors="backslashreplace"),
                    line.decode(errors="backslashreplace"),
                    not calls.is_unflushed(number, start),
                )
            )
    return Printings(count, sorted(listed, key=lambda each: each.clock))


def _rows(found: Printings, page: Page) -> list[Row]:
    table = (
        (
            each.clock,
            each.thread,
            f"{PurePath(each.file).name}:{each.line}" if each.file else "-",
            clipped(each.function, _LONGEST_FUNCTION),
            each.stream if each.flushed else "unflushed",
            each.context,
        )
        for each in found.matches
    )
    heading = ("Clock", "Thread", "Line", "Function", "Stream", "Output")
    rows = columns(heading, table, (FAINT, "", FILE, FUNCTION, "", ""))
    if len(found.matches) < found.count:
        listing = Listing(found.count, page.among(found.count).start, found.matches)
        rows += page_rows(listing, "printing", page.from_end)
    return rows
