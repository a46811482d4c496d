"""`backslice cut`, `snapshot` and `fast-forward`: views of the commands of the same names."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from backslice.cli.options import JsonOption, ProcessOption, RecordingArgument
from backslice.cli.question import asking, print_result
from backslice.errors import Cancelled
from backslice.workspace import find_workspace, latest_recording

_Output = Annotated[
    Path, typer.Option("-o", "--output", metavar="REC2", help="The folder to create.")
]


def cut(
    output: _Output,
    folder: RecordingArgument = None,
    first: Annotated[
        str | None, typer.Option("--from", metavar="LOC", help="FILE:LINE[#N], or a clock.")
    ] = None,
    last: Annotated[
        str | None, typer.Option("--to", metavar="LOC", help="Default: the end of the run.")
    ] = None,
    number: Annotated[
        int | None, typer.Option("--slice", metavar="N", help="Keep this saved slice instead.")
    ] = None,
    process: ProcessOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a self-contained recording of one region, or of one slice."""
    options = {"--from": first, "--to": last, "--slice": number, "-o": output}
    words = [str(word) for pair in options.items() if pair[1] is not None for word in pair]
    _run("Cutting", ["cut", *words], folder, process, as_json)


def snapshot(
    folder: RecordingArgument = None,
    count: Annotated[int, typer.Option(help="How many, spread evenly.")] = 1,
    process: ProcessOption = None,
    as_json: JsonOption = False,
) -> None:
    """Save a snapshot in a long recording, so that it reopens at its end at once."""
    _run("Replaying", ["snapshot", str(count)], folder, process, as_json)


def fast_forward(
    output: _Output,
    folder: RecordingArgument = None,
    process: ProcessOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a much shorter recording with the same failure."""
    _run("Fast-forwarding", ["fast-forward", "-o", str(output)], folder, process, as_json)


def _run(
    label: str, words: list[str], folder: Path | None, process: int | None, as_json: bool
) -> None:
    from backslice.commands import execute

    folder = folder or latest_recording(find_workspace())
    with asking(folder, process, label, at_end=False) as debugger:
        result = execute(debugger, shlex.join(words))
    print_result(result, as_json)
    if result.data.get("interrupted"):
        raise Cancelled
