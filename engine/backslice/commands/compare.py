"""The `compare` command, which shows where two runs part."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from backslice.commands import Argument, CommandLine, Group, Option, Record, Result, command
from backslice.commands.common.other_runs import open_beside
from backslice.session import Debugger


class CompareArguments(Record):
    other: Annotated[Path, Argument("REC2", "Another run of the program, or of another build.")]
    limit: Annotated[int, Option("N", "List so many differences.", least=1)] = 20


class RunDifference(Record):
    kind: Literal["control", "value", "source"]
    file: str
    line: int
    function: str
    thread: int
    clock: int
    other_line: int
    other_clock: int
    """This and `other_line` are those of the second run."""
    message: str


class ComparedRuns(Record):
    differences: list[RunDifference]
    """The first of each kind on each line, earliest first."""
    more: bool
    notes: list[str]


@command("compare", Group.ASKING, command_line=CommandLine("Comparing", needs_cursor=False))
def compare(debugger: Debugger, arguments: CompareArguments) -> Result[ComparedRuns]:
    """Show where two runs part, in the lines that they run and in the values that they write.

    They may differ in their input, in the order of their threads, or slightly in their source.
    """
    from backslice.analyses.comparing import differences

    with open_beside(debugger, arguments.other) as other:
        found = differences.compare(debugger, other, arguments.limit)
    listed = [
        RunDifference(
            *(each.kind, each.place.file, each.place.line, each.function, each.thread, each.clock),
            *(each.other_place.line, each.other_clock, each.message),
        )
        for each in found.differences
    ]
    compared = ComparedRuns(listed, found.more, found.notes)
    return Result(compared, _rows(compared))


def _rows(compared: ComparedRuns) -> Iterator[str]:
    if not compared.differences:
        yield "The runs go the same way through the program's own code, and write the same values."
    has_threads = any(each.thread > 1 for each in compared.differences)
    for each in compared.differences:
        when = (
            f"thread {each.thread}, " * has_threads + f"clocks {each.clock} and {each.other_clock}"
        )
        yield f"{Path(each.file).name}:{each.line} in {each.function}: {each.message} ({when})"
    if compared.more:
        yield "There are more. Raise --limit to list them."
    yield from compared.notes
