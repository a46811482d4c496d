"""`backslice minimize`: a small input with the same failure."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from backslice.cli.options import JsonOption, ProcessOption, RecordingArgument
from backslice.cli.question import asking, print_result
from backslice.errors import Cancelled
from backslice.workspace import find_workspace, latest_recording


class AlgorithmOption(StrEnum):
    IDTHDD = "idthdd"
    IDTHDD_STAR = "idthdd-star"
    DDMIN = "ddmin"


def minimize(
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="OUT", help="The file to write.")
    ],
    folder: RecordingArgument = None,
    source: Annotated[
        str | None,
        typer.Option("--input", metavar="FILE|-", help="- is stdin. Default: the only input."),
    ] = None,
    algorithm: Annotated[
        AlgorithmOption, typer.Option(help="idthdd-star takes more runs, and may get further.")
    ] = AlgorithmOption.IDTHDD,
    rule: Annotated[
        str | None, typer.Option("--rule", metavar="RULE", help="Keep this detector's first hit.")
    ] = None,
    check: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="A shell command that exits with 0 if a run fails."),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Trials at a time. Default: one for each core.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace OUT if it exists.")] = False,
    process: ProcessOption = None,
    as_json: JsonOption = False,
) -> None:
    """Shrink an input, and keep the failure: the same signal or rule at the same line."""
    from backslice.commands import execute

    options = {"--input": source, "--output": output, "--algorithm": algorithm}
    options |= {"--rule": rule, "--check": check, "--jobs": None if jobs is None else str(jobs)}
    words = [f"{name}={value}" for name, value in options.items() if value is not None]
    folder = folder or latest_recording(find_workspace())
    with asking(folder, process, "Minimising", at_end=False) as debugger:
        result = execute(debugger, shlex.join(["minimize", *words, *["--force"] * force]))
    print_result(result, as_json)
    if result.data["interrupted"]:
        raise Cancelled
    if not result.data["confirmed"]:
        raise typer.Exit(1)
