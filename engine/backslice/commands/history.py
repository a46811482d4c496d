"""The `history` command, which lists every write to a variable."""

from collections.abc import Iterator
from typing import Annotated

from backslice.commands import (
    Argument,
    CommandLine,
    Group,
    Option,
    Record,
    Result,
    Row,
    Takes,
    command,
)
from backslice.commands.common import completers
from backslice.commands.common.locations import location_of, source_frame
from backslice.commands.common.paging import DEFAULT_LIMIT, Last, Limit, Skip, page_rows
from backslice.commands.views.frames import SourceScope, scope_text
from backslice.commands.views.text import FILE, columns
from backslice.session import Debugger
from backslice.session.activations import frame_at
from backslice.session.cursor import excursion
from backslice.symbols.errors import EvaluationError


class HistoryArguments(Record):
    expression: Annotated[
        str,
        Argument(
            "EXPR",
            "A variable, or anything else that lies in memory.",
            takes=Takes.TEXT,
            complete=completers.expressions,
        ),
    ]
    at: Annotated[
        str | None,
        Option(
            "LOC",
            "Take what EXPR means just before FILE:LINE[#N], by default its last execution. "
            "Without it, at the cursor, which on the command line is at the end of the run.",
            complete=completers.files,
        ),
    ] = None
    limit: Limit = DEFAULT_LIMIT
    skip: Skip = 0
    last: Last = False

    def needs_cursor(self) -> bool:
        return self.at is None


class Write(SourceScope):
    """The place is the user's own line, also where a library or the kernel wrote for it."""

    clock: int
    """Just before the write."""
    thread: int
    value: str
    """Just after it."""


class History(Record):
    expression: str
    address: int
    start: int
    """With `end`, the clocks between which it exists."""
    end: int
    count: int
    skipped: int
    writes: list[Write]
    notes: list[str]


@command(
    "history",
    Group.ASKING,
    command_line=CommandLine("Searching", needs_cursor=HistoryArguments.needs_cursor),
)
def history(debugger: Debugger, arguments: HistoryArguments) -> Result[History]:
    """List every write to a variable, with the value that it left.

    A local variable lasts for one call, and memory from `malloc` or `new` until it is freed.
    """
    from backslice.analyses.questions.history import history_of
    from backslice.analyses.questions.pages import Page

    expression, page = arguments.expression, Page(arguments.limit, arguments.skip, arguments.last)
    with excursion(debugger.timeline):
        at = None if arguments.at is None else location_of(debugger, arguments.at)
        frame = frame_at(debugger, at) if at else source_frame(debugger)
        try:
            found = history_of(debugger, expression, frame, page)
        except EvaluationError as error:
            if at or not str(error).startswith("No symbol"):
                raise
            remedy = "For a local variable, name a line of its function with --at FILE:LINE."
            raise EvaluationError(f"{error} {remedy}") from None
    listing, end = found.writes, min(found.clocks.end, debugger.recording.end)
    writes = [
        Write(site.file, site.line, site.function, each.clock, each.thread, each.value)
        for each in listing.items
        for site in [SourceScope.of(each.writer)]
    ]

    def rows() -> Iterator[Row]:
        many = debugger.recording.thread_count > 1
        lasts = f"It exists from clock {found.clocks.start} to {end}."
        if not listing.count:
            yield f"Nothing writes `{expression}`. {lasts} `why` tells where its value came from."
            return
        table = (
            (each.clock, *[each.thread] * many, scope_text(each.writer), each.value)
            for each in listing.items
        )
        heading = ("Clock", *["Thread"] * many, "Written at", expression)
        yield from columns(heading, table, ("", *[""] * many, FILE, ""))
        yield from page_rows(listing, "write", page.from_end)

    start, address = found.clocks.start, found.watched.span.start
    record = History(
        expression, address, start, end, listing.count, listing.skipped, writes, [*listing.notes]
    )
    return Result(record, rows())
