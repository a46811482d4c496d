"""`backslice debug`: the console on a recording."""

import re
from typing import Annotated

import typer

from backslice.cli.options import ProcessOption, RecordingArgument
from backslice.errors import BacksliceError
from backslice.workspace import find_workspace, latest_recording

_SIZE = re.compile(r"\s*([0-9]{1,15}(?:\.[0-9]{1,9})?)\s*(?:([KMGT])I?)?B?\s*", re.IGNORECASE)


def debug(
    folder: RecordingArgument = None,
    commands: Annotated[
        list[str] | None,
        typer.Option(
            "-c", "--command", metavar="COMMAND", help="Run this and leave. May be repeated."
        ),
    ] = None,
    at: Annotated[
        str | None,
        typer.Option(
            metavar="LOC", help="Open just before FILE:LINE[#N], by default its last run."
        ),
    ] = None,
    start: Annotated[bool, typer.Option("--start", help="Open at the start of `main`.")] = False,
    memory: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="The memory for checkpoints, like 500M. Default: 2G."),
    ] = None,
    process: ProcessOption = None,
) -> None:
    """Debug a recording in the console, forward and backward.

    It opens where the run ended. `help` lists the commands.
    """
    from backslice.cli.console import Console
    from backslice.session import DEFAULT_BUDGET, Debugger, parse_location

    if at is not None and start:
        raise BacksliceError("Give either --at or --start, not both.")
    location = None if at is None else parse_location(at)
    budget = DEFAULT_BUDGET if memory is None else _parse_size(memory)
    console = Console()
    folder = folder or latest_recording(find_workspace())
    with Debugger.open(folder, process=process, budget=budget, listener=console) as debugger:
        if location is not None:
            console.open(debugger, lambda: debugger.goto_location(location))
        else:
            console.open(debugger, debugger.run_to_main if start else debugger.goto_end)
        if commands:
            console.run_all(debugger, commands)
        else:
            console.converse(debugger)


def _parse_size(text: str) -> int:
    match = _SIZE.fullmatch(text)
    if match is None:
        raise BacksliceError(f"`{text}` is not a size. Write it like 500M or 4G.")
    return int(float(match[1]) * 1024 ** " KMGT".index((match[2] or " ").upper()))
