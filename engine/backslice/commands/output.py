"""The commands that list the run's lines of output, and go to the call that printed one."""

from typing import Annotated

from backslice.commands import Argument, Group, Record, Result, Row, command
from backslice.commands.common.locations import goto_own_line
from backslice.commands.common.paging import DEFAULT_LIMIT, Limit, Skip
from backslice.commands.views.frames import Moved, stop_result
from backslice.commands.views.text import FAINT, columns
from backslice.errors import BacksliceError
from backslice.session import Debugger
from backslice.session.cursor import excursion
from backslice.terminal import printable_line

_LONGEST_LINE = 500


class OutputArguments(Record):
    limit: Limit = DEFAULT_LIMIT
    skip: Skip = 0


class OutputLine(Record):
    number: int
    stream: str
    text: str


class OutputLines(Record):
    count: int
    lines: list[OutputLine]


@command("info output", Group.ASKING)
def info_output(debugger: Debugger, page: OutputArguments) -> Result[OutputLines]:
    """The lines of stdout and stderr, numbered in the order in which they were written."""
    from backslice.analyses.symptoms.print_calls import PrintCalls
    from backslice.analyses.symptoms.printed_text import LINE, STREAM_NAMES

    printed, lines = debugger.state(PrintCalls).text, []
    texts = {stream: printed.stream(stream).text for stream in STREAM_NAMES}
    for number, (_, stream, span) in enumerate(printed.lines(page.skip, page.limit), page.skip + 1):
        text = texts[stream][span.start : min(span.end, span.start + _LONGEST_LINE)]
        shown = printable_line(text.rstrip(b"\r\n").expandtabs())
        lines.append(OutputLine(number, STREAM_NAMES[stream], shown))
    count, end = printed.count(LINE), page.skip + page.limit
    rows: list[Row] = columns((), ((each.number, each.stream, each.text) for each in lines))
    if count > end:
        rows.append((f"There are {count:,} lines. For more, add `--skip {end}`.", FAINT))
    if lines:
        rows.append(("`printed N` goes to one, and `why --output-line N` asks about it.", FAINT))
    return Result(OutputLines(count, lines), rows or f"The run printed {count:,} lines.")


class PrintedArguments(Record):
    number: Annotated[int, Argument("N", noun="a line's number", least=1)]


@command("printed", Group.MOMENTS, moves=True)
def printed(debugger: Debugger, arguments: PrintedArguments) -> Result[Moved]:
    """Go to the call that began a line of `info output`."""
    from backslice.analyses.symptoms.print_calls import PrintCalls

    before, calls = debugger.frame, debugger.state(PrintCalls)
    line = calls.text.line(arguments.number)
    with excursion(debugger.timeline):
        [(_, call)] = calls.callers(line.stream, [line.span.start])
    if call.place is None:
        raise BacksliceError("None of your code was running when that line was printed.")
    return stop_result(debugger, goto_own_line(debugger, call.clock, call.thread), before)
