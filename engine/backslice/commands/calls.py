"""The `calls` command, which lists the calls of a function, or those that one call makes."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import msgspec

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
from backslice.commands.common.chosen_call import CallClock, CallLine, chosen_call
from backslice.commands.common.locations import function_named
from backslice.commands.common.paging import DEFAULT_LIMIT, Last, Limit, Skip, page_rows
from backslice.commands.views.frames import LONGEST_ARGUMENT, SourceScope, scope_text
from backslice.commands.views.text import FAINT, FILE, clipped, columns
from backslice.errors import BacksliceError
from backslice.session import Debugger
from backslice.session.cursor import excursion

if TYPE_CHECKING:
    from backslice.analyses.questions import call_details
    from backslice.analyses.questions.pages import Listing

_GDB_CONDITION = re.compile(r"(.*?)\s+if\b\s*(.+)", re.DOTALL)
_REST_OF_CONDITION = re.compile(r"([\w:.]+)(?<!operator)(\s+[-+*/%<>=!&|^].*)", re.DOTALL)


class CallsArguments(Record):
    function: Annotated[
        str,
        Argument(
            "FUNCTION",
            "Its name, or FILE:NAME.",
            takes=Takes.TEXT,
            complete=completers.files_and_functions,
        ),
    ] = ""
    condition: Annotated[
        str | None,
        Option("CONDITION", "Only calls that begin with this true, or end so, as in `ret < 0`."),
    ] = msgspec.field(default=None, name="if")
    call: CallClock = None
    at: CallLine = None
    limit: Limit = DEFAULT_LIMIT
    skip: Skip = 0
    last: Last = False

    def needs_cursor(self) -> bool:
        return not self.function and self.call is None and self.at is None


class ListedCall(Record):
    function: str
    clock: int
    """Its arguments are in place. `calls --call CLOCK` lists the calls that it makes."""
    thread: int
    caller: SourceScope
    arguments: dict[str, str]
    result: str | None
    """None if it has none, or did not return."""
    returned: int | None
    """The clock just after it returned."""


class Calls(Record):
    function: str | None
    """The one that was asked for, or the one that made these calls."""
    count: int
    skipped: int
    calls: list[ListedCall]
    notes: list[str]


@command(
    "calls",
    Group.ASKING,
    command_line=CommandLine("Searching", needs_cursor=CallsArguments.needs_cursor),
)
def calls(debugger: Debugger, arguments: CallsArguments) -> Result[Calls]:
    """List every call of a function, with its arguments, result and caller.

    Without FUNCTION: the calls that the selected frame makes, from its start to its end. Open any
    of them with --call and its clock.
    """
    from backslice.analyses.questions.call_tree import calls_from
    from backslice.analyses.questions.calls import calls_of
    from backslice.analyses.questions.pages import Page

    page = Page(arguments.limit, arguments.skip, arguments.last)
    name, condition = _split(arguments.function, arguments.condition)
    if name and (arguments.call is not None or arguments.at is not None):
        raise BacksliceError("--call and --at list what one call calls, so they take no FUNCTION.")
    if name:
        function: str | None = name
        found = calls_of(debugger, function_named(name), condition, page)
    elif condition:
        raise BacksliceError("A condition needs a function: `calls FUNCTION --if CONDITION`.")
    else:
        with excursion(debugger.timeline):
            frame = chosen_call(debugger, arguments.call, arguments.at)
            function, found = frame.function, calls_from(debugger, frame, page)
    listed = list(map(_record, found.items))

    def rows() -> Iterator[Row]:
        if not found.count:
            yield _nothing(function or "??", condition, is_caller=not name)
            yield from ((note, FAINT) for note in found.notes)
            return
        if not name:
            yield f"Calls made by `{function or '??'}`:"
        yield from _table(found, debugger.recording.thread_count > 1)
        yield from page_rows(found, "call", page.from_end)
        if listed and not name:
            yield "To open one, use `calls --call CLOCK`.", FAINT

    return Result(Calls(function, found.count, found.skipped, listed, [*found.notes]), rows())


def _split(function: str, condition: str | None) -> tuple[str, str | None]:
    """In a console, a condition may follow `if` as in gdb, or have blanks and no quotes."""
    if condition is None and (match := _GDB_CONDITION.fullmatch(function)):
        return match[1], match[2]
    if condition and (match := _REST_OF_CONDITION.fullmatch(function)):
        return match[1], condition + match[2]
    return function.strip("'\""), condition


def _record(call: "call_details.Call") -> ListedCall:
    caller = SourceScope.of(call.caller)
    name, returned = call.routine.name, call.returned
    return ListedCall(name, call.clock, call.thread, caller, call.arguments, call.result, returned)


def _nothing(function: str, condition: str | None, *, is_caller: bool) -> str:
    if is_caller:
        return f"This call of `{function}` calls nothing. Inlined calls do not show."
    if condition:
        return f"No call of `{function}` meets `{condition}`. Leave it out to see them all."
    return f"`{function}` was never called, unless it was inlined. `coverage` shows what ran."


def _table(found: "Listing[call_details.Call]", with_threads: bool) -> list[Row]:
    def described(call: "call_details.Call") -> str:
        values = (f"{k}={clipped(v, LONGEST_ARGUMENT)}" for k, v in call.arguments.items())
        is_known = call.arguments or (call.routine.function and call.is_set_up)
        text = f"{call.routine.name} ({', '.join(values) if is_known else '...'})"
        if call.returned is None:
            return f"{text}, which did not return"
        return text if call.result is None else f"{text} = {call.result}"

    rows = (
        (each.clock, *[each.thread] * with_threads, scope_text(each.caller), described(each))
        for each in found.items
    )
    heading = ("Clock", *["Thread"] * with_threads, "Caller", "Call")
    return columns(heading, rows, ("", *[""] * with_threads, FILE, ""))
