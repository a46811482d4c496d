"""The `minimize` command, which shrinks an input that makes the program fail."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from backslice.analyses.slicing.wording import counted
from backslice.commands import CommandLine, Group, Option, Record, Result, Status, command
from backslice.errors import BacksliceError
from backslice.session import Debugger


class MinimizeArguments(Record, kw_only=True):
    input: Annotated[
        str | None,
        Option("FILE", "`-` is stdin, and `argv[N]` an argument. Default: the only input."),
    ] = None
    output: Annotated[Path, Option("OUT", "The file to write.", short="-o")]
    algorithm: Annotated[
        Literal["idthdd", "idthdd-star", "ddmin"],
        Option(
            "NAME",
            "idthdd-star takes more runs, and may get further.",
            complaint="There is no such algorithm.",
        ),
    ] = "idthdd"
    rule: Annotated[str | None, Option("RULE", "Keep this detector's first hit.")] = None
    check: Annotated[
        str | None,
        Option(
            "COMMAND",
            "A shell command that exits with 0 if a trial has the failure.",
            typed_only=True,
        ),
    ] = None
    jobs: Annotated[
        int | None, Option("N", "Trials at a time. Default: one for each core.", least=1, most=256)
    ] = None
    force: Annotated[bool, Option(help="Replace OUT if it exists.", typed_only=True)] = False

    def __post_init__(self) -> None:
        if self.rule and self.check:
            raise BacksliceError("Give `--rule` or `--check`, but not both.")


class Minimized(Record):
    source: str
    failure: str
    algorithm: str
    original_size: int
    size: int
    runs: int
    confirmed: bool
    """Whether a fresh run on the result had the failure."""
    interrupted: bool
    notes: list[str]
    output: str
    reduced: bool


@command("minimize", Group.SHRINKING, command_line=CommandLine("Minimising", needs_cursor=False))
def minimize(debugger: Debugger, arguments: MinimizeArguments) -> Result[Minimized]:
    """Shrink an input, and keep the failure: the same signal or rule at the same line.

    The trials are branches in the sandbox. Exits with 1 if a fresh run does not confirm the result.
    """
    from backslice.analyses.minimize.minimizer import Algorithm, Minimizer, Request

    request = Request(
        arguments.input,
        arguments.output,
        Algorithm(arguments.algorithm),
        arguments.rule,
        arguments.check,
        arguments.jobs,
        arguments.force,
    )
    found = Minimizer(debugger, request).run()
    fields = asdict(found)
    fields.update(algorithm=found.algorithm.value, notes=list(found.notes))
    minimized = Minimized(
        **fields,
        output=str(arguments.output.absolute()),
        reduced=found.size < found.original_size,
    )
    status = Status.SUCCESS if found.confirmed else Status.NO
    rows = [*_account(minimized, arguments.output), *found.notes]
    return Result(minimized, rows, status=Status.INTERRUPTED if found.interrupted else status)


def _account(found: Minimized, output: Path) -> Iterator[str]:
    size, runs = counted(found.size, "byte"), f"{counted(found.runs, 'run')} of {found.algorithm}"
    if found.interrupted:
        yield f"Interrupted after {runs}. {output} has the best so far: {size}, not yet confirmed."
        return
    if found.reduced:
        yield f"Reduced {found.source} from {found.original_size:,} to {size} in {runs}: {output}"
    else:
        yield f"{found.source} cannot be reduced: after {runs}, {output} still has all its {size}."
    if not found.confirmed:
        yield f"A fresh run on it did NOT have {found.failure}, though the trial had."
    elif not found.size:
        yield f"A fresh run confirms that {found.failure} needs none of this input."
    else:
        yield f"A fresh run on it confirms {found.failure}."
