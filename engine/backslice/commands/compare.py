"""The `compare` command, which shows where two runs part."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from backslice.commands import Argument, CommandLine, Group, Option, Record, Result, Status, command
from backslice.commands.common.other_runs import open_beside
from backslice.session import Debugger


class CompareArguments(Record):
    other: Annotated[Path, Argument("REC2", "Another run of the program, or of another build.")]
    limit: Annotated[int, Option("N", "List so many differences.", least=1)] = 20
    values: Annotated[bool, Option(help="List only differences in control and in source.")] = True
    seconds: Annotated[int, Option("N", "Compare for about so long at most.", least=0)] = 60


class RunDifference(Record):
    kind: Literal["control", "value", "read", "source"]
    """`read` is for a value that came from another thread."""
    file: str
    line: int
    function: str
    thread: int
    clock: int
    other_line: int
    other_thread: int
    other_clock: int
    """This, `other_line` and `other_thread` are those of the second run."""
    message: str


class ComparedRuns(Record):
    differences: list[RunDifference]
    """The first of each kind on each line, earliest first."""
    more: bool
    complete: bool
    """False if a part of the runs was not compared. A note then says which."""
    notes: list[str]


@command("compare", Group.ASKING, command_line=CommandLine("Comparing", needs_cursor=False))
def compare(debugger: Debugger, arguments: CompareArguments) -> Result[ComparedRuns]:
    """Show where two runs part, in the lines that they run and in the values that they write.

    They may differ in their input, in the order of their threads, or slightly in their source.
    """
    from backslice.analyses.comparing import differences

    with open_beside(debugger, arguments.other) as other:
        found = differences.compare(
            debugger, other, arguments.limit, arguments.seconds, with_values=arguments.values
        )
    listed = [
        RunDifference(
            *(each.kind, ours.line.place.file, ours.line.place.line, ours.line.function),
            *(ours.thread, ours.clock, theirs.line.place.line, theirs.thread, theirs.clock),
            each.message,
        )
        for each in found.differences
        for ours, theirs in [(each.ours, each.theirs)]
    ]
    compared = ComparedRuns(listed, found.more, found.is_complete, found.notes)
    status = Status.INTERRUPTED if found.is_interrupted else Status.SUCCESS
    return Result(compared, _rows(compared, arguments.values), status=status)


def _rows(compared: ComparedRuns, with_values: bool) -> Iterator[str]:
    if not compared.differences and compared.complete:
        stores = ", which stores the same numbers" * with_values
        yield f"The runs go the same way through the program's own code{stores}."
    elif not compared.differences:
        yield "There is no difference in the part that was compared."
    has_threads = any(each.thread > 1 for each in compared.differences)
    for each in compared.differences:
        when = (
            f"thread {each.thread}, " * has_threads + f"clocks {each.clock} and {each.other_clock}"
        )
        yield f"{Path(each.file).name}:{each.line} in {each.function}: {each.message} ({when})"
    if compared.more:
        yield f"There are more. Raise --limit to list them{', or pass --no-values' * with_values}."
    yield from compared.notes
