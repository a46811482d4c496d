"""The `search` command, which looks for the conditions that decide whether a run fails."""

from pathlib import Path
from typing import Annotated, Literal

from backslice.commands import CommandLine, Group, Option, Record, Result, Status, command
from backslice.commands.alterations import InstructionLimit
from backslice.commands.common import completers
from backslice.commands.common.questions import Question
from backslice.session import Debugger


class SearchArguments(Record):
    expect_stdout: Annotated[
        Path | None, Option("FILE", "A run passes if it writes just this.")
    ] = None
    expect_exit: Annotated[int | None, Option("N", "A run passes if it exits with this.")] = None
    check: Annotated[
        str | None,
        Option(
            "COMMAND",
            "A run passes if this shell command, given its stdout, exits with 0.",
            typed_only=True,
        ),
    ] = None
    budget: Annotated[int, Option("N", "Stop after so many trials.", least=1)] = 10_000
    seconds: Annotated[int, Option("N", "Stop after so many seconds of trials.", least=1)] = 300
    first: Annotated[int | None, Option("N", "Stop at so many results.", least=1)] = None
    order: Annotated[
        Literal["slice", "latest"],
        Option(help="Try the failure's slice and the rarest conditions first, or go latest first."),
    ] = "slice"
    slice: Annotated[
        str,
        Option("EXPR", "Slice from this, not from the failure.", complete=completers.expressions),
    ] = ""
    at: Annotated[str | None, Option("LOC", "Where to slice from.", complete=completers.files)] = (
        None
    )
    max_instructions: InstructionLimit = None


class CriticalCondition(Record):
    file: str
    line: int
    column: int
    function: str
    condition: str
    instance: int
    clock: int
    thread: int
    rank: int
    """The trial that found it."""
    status: str
    command: str
    """The console line that switches it."""


class Searched(Record):
    critical: list[CriticalCondition]
    tried: int
    complete: bool
    refused: int
    notes: list[str]


_SEARCHING = CommandLine("Searching", needs_cursor=lambda arguments: bool(arguments.slice))


@command("search", Group.ALTERING, command_line=_SEARCHING)
def search(debugger: Debugger, arguments: SearchArguments) -> Result[Searched]:
    """Find the single evaluations of conditions whose switching makes a failing run pass.

    Unless more is expected, a run passes if it exits with 0, and has not just given up early.
    Exits with 1 if nothing is found.
    """
    from backslice.analyses.altering import search as analysis
    from backslice.analyses.altering.verdicts import Expectation
    from backslice.analyses.symptoms.expected_output import read_expected
    from backslice.commands.views import search as views

    stdout = read_expected(arguments.expect_stdout) if arguments.expect_stdout else None
    start = Question(arguments.slice, arguments.at)
    question = analysis.Question(
        Expectation(stdout, arguments.expect_exit, arguments.check),
        by_slice=arguments.order == "slice",
        trials=arguments.budget,
        seconds=arguments.seconds,
        first=arguments.first,
        instructions=arguments.max_instructions,
        criterion=None if start == Question() else start.criterion(debugger),
    )
    answer = analysis.search(debugger, question)
    views.show_in_editors(debugger, answer)
    critical = []
    for each in answer.critical:
        candidate, target = each.candidate, each.candidate.target
        where = (target.file, target.line, target.column, target.function, target.text)
        when = (each.instance, candidate.clock, candidate.thread)
        critical.append(
            CriticalCondition(*where, *when, each.rank, each.status, views.switch_command(each))
        )
    return Result(
        Searched(critical, answer.tried, answer.complete, answer.refused, answer.notes),
        views.as_lines(answer),
        status=Status.SUCCESS if critical else Status.NO,
    )
