"""`backslice debug`: the console on a recording."""

import re
from typing import Annotated

from backslice.cli.console import Console
from backslice.cli.terminal_context import folder_of
from backslice.commands import (
    CommandLine,
    Context,
    Group,
    Nothing,
    Option,
    Record,
    Result,
    standalone,
)
from backslice.errors import BacksliceError
from backslice.session import DEFAULT_BUDGET, Debugger, parse_location

_SIZE = re.compile(r"\s*([0-9]{1,15}(?:\.[0-9]{1,9})?)\s*(?:([KMGT])I?)?B?\s*", re.IGNORECASE)


class DebugArguments(Record):
    command: Annotated[tuple[str, ...], Option("COMMAND", "Run this and leave.", short="-c")] = ()
    at: Annotated[
        str | None, Option("LOC", "Open just before FILE:LINE[#N], by default its last execution.")
    ] = None
    start: Annotated[bool, Option(help="Open at the start of `main`.")] = False
    memory: Annotated[
        str | None, Option("SIZE", "The memory for checkpoints, like 500M. Default: 2G.")
    ] = None


@standalone("debug", Group.DEBUGGING, CommandLine())
def debug(context: Context, arguments: DebugArguments) -> Result[Nothing]:
    """Debug a recording in the console, forward and backward.

    It opens where the run ended. `help` lists the commands.
    """
    at, start, memory = arguments.at, arguments.start, arguments.memory
    if at is not None and start:
        raise BacksliceError("Give either --at or --start, not both.")
    location = None if at is None else parse_location(at)
    budget = DEFAULT_BUDGET if memory is None else _parse_size(memory)
    console = Console()
    folder, process = folder_of(context), context.process
    with Debugger.open(folder, process=process, budget=budget, listener=console) as debugger:
        if location is not None:
            console.open(debugger, lambda: debugger.goto_location(location))
        else:
            console.open(debugger, debugger.run_to_main if start else debugger.goto_end)
        if arguments.command:
            console.run_all(debugger, arguments.command)
        else:
            console.converse(debugger)
    return Result(Nothing())


def _parse_size(text: str) -> int:
    match = _SIZE.fullmatch(text)
    if match is None:
        raise BacksliceError(f"`{text}` is not a size. Write it like 500M or 4G.")
    return int(float(match[1]) * 1024 ** " KMGT".index((match[2] or " ").upper()))
