"""The arguments and options that several subcommands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from backslice.workspace import find_workspace, latest_recording

if TYPE_CHECKING:
    from backslice.format.recording import Recording

RecordingArgument = Annotated[
    Path | None,
    typer.Argument(
        metavar="[REC]", help="A recording's folder. Default: the workspace's latest recording."
    ),
]
ProcessOption = Annotated[
    int | None,
    typer.Option(
        "--process", metavar="ID", help="A process that `info` lists. Default: the one that failed."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def open_recording(folder: Path | None, process: int | None) -> "Recording":
    from backslice.format.recording import Recording

    return Recording.open(folder or latest_recording(find_workspace()), process)
