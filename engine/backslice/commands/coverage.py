"""The `coverage` command, which tells how often each line ran."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from backslice.commands import CommandLine, Group, Option, Record, Result, Row, command
from backslice.commands.common import completers
from backslice.commands.common.chosen_call import CallClock, CallLine, chosen_call
from backslice.commands.common.output_files import LCOV, Force
from backslice.commands.views.frames import source_text
from backslice.commands.views.text import FAINT, FILE, columns
from backslice.errors import BacksliceError
from backslice.session import Debugger
from backslice.session.activations import lifetime
from backslice.session.cursor import excursion
from backslice.session.statements import source_lines
from backslice.terminal import printable_line

if TYPE_CHECKING:
    from backslice.analyses.questions.coverage import FileCounts


class CoverageArguments(Record):
    file: Annotated[
        str | None,
        Option("FILE", "Only this source file.", positional=True, complete=completers.files),
    ] = None
    frame: Annotated[bool, Option(help="Only the selected frame's call.")] = False
    call: CallClock = None
    at: CallLine = None
    lcov: Annotated[Path | None, Option("FILE", "Also write the counts there, for lcov.")] = None
    force: Force = False

    def needs_cursor(self) -> bool:
        return self.frame


class CoveredLine(Record):
    file: str
    line: int
    function: str
    count: int


class Coverage(Record):
    lines: list[CoveredLine]
    """Each that has code, even if it never ran. For one call, only in the functions that ran."""


@command(
    "coverage",
    Group.ASKING,
    command_line=CommandLine("Counting", needs_cursor=CoverageArguments.needs_cursor),
)
def coverage(debugger: Debugger, arguments: CoverageArguments) -> Result[Coverage]:
    """Count how often each line ran, in the whole run or during one call.

    A call includes all that it calls, and nothing of other threads.
    """
    from backslice.analyses.questions import coverage as counting

    if arguments.lcov:
        LCOV.check(arguments.lcov, arguments.force)
    wanted = arguments.file and debugger.symbols.code.resolve_file(arguments.file.rstrip(":"))
    counter = debugger.state(counting.Coverage)
    if arguments.frame or arguments.call is not None or arguments.at is not None:
        with excursion(debugger.timeline):
            frame = chosen_call(debugger, arguments.call, arguments.at)
            clocks = lifetime(debugger, frame, with_tail_call=True)
        files = counter.of_call(clocks, frame.thread)
    else:
        files = counter.of_run()
    if wanted and not (files := [each for each in files if each.file == wanted]):
        name = printable_line(Path(wanted).name)
        raise BacksliceError(
            f"No line of {name} is counted. Leave it out to see the files that are."
        )
    if arguments.lcov:
        LCOV.write(arguments.lcov, "".join(_lcov(files)), arguments.force)
    lines: list[CoveredLine] = []
    for each in files:
        lines += starmap(partial(CoveredLine, each.file), each.lines)
    return Result(Coverage(lines), _rows(debugger, files, arguments.lcov))


def _rows(debugger: Debugger, files: Sequence["FileCounts"], lcov: Path | None) -> Iterator[Row]:
    def share(some: Sequence["FileCounts"]) -> str:
        return f"{sum(each.ran for each in some):,} of {sum(len(each.lines) for each in some):,}"

    if len(files) == 1 and not lcov:
        source = source_lines(debugger.symbols.code, files[0].file) or []
        width = max(len(f"{count:,}") for *_, count in files[0].lines)
        for number, _, count in files[0].lines:
            text = source[number - 1] if number <= len(source) else b""
            yield source_text(number, text, f"{count:>{width},}  ")
    elif not lcov:
        table = ((share([each]), each.file) for each in files)
        yield from columns(("Lines run", "File"), table, ("", FILE))
    yield f"{share(files)} lines ran."
    if lcov:
        yield f"Wrote {lcov}."
    elif len(files) > 1:
        yield "For each line's count, add --file FILE.", FAINT


def _lcov(files: Sequence["FileCounts"]) -> Iterator[str]:
    """As geninfo(1) describes a trace file."""
    for each in files:
        names = [(function, printable_line(function.symbol)) for function in each.functions]
        yield f"TN:backslice\nSF:{printable_line(each.file)}\n"
        yield from (f"FN:{function.line},{name}\n" for function, name in names)
        yield from (f"FNDA:{function.count},{name}\n" for function, name in names)
        yield f"FNF:{len(names)}\nFNH:{sum(function.count > 0 for function, _ in names)}\n"
        yield from (f"DA:{number},{count}\n" for number, _, count in each.lines)
        yield f"LF:{len(each.lines)}\nLH:{each.ran}\n"
        yield "end_of_record\n"
