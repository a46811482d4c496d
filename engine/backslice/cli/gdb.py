"""`backslice gdb`: plain gdb on a recording."""

from pathlib import Path
from typing import Annotated

import typer

from backslice.cli.options import ProcessOption, open_recording

# gdb's long options have one dash, so `-h` would be found within `-batch`.
CONTEXT_SETTINGS = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


def gdb(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[REC] [GDB ARGUMENTS]...",
            help="A recording's folder (default: the workspace's latest), then options for gdb.",
        ),
    ] = None,
    process: ProcessOption = None,
) -> None:
    """Run plain gdb on a recording, with reverse execution."""
    from backslice.replay.timeline.timeline import Timeline
    from backslice.symbols.interactive import run_gdb

    arguments = list(words or ())
    folder = Path(arguments.pop(0)) if arguments and not arguments[0].startswith("-") else None
    with open_recording(folder, process) as recording, Timeline(recording) as timeline:
        status = run_gdb(timeline, arguments)
    raise typer.Exit(status)
