"""`backslice gdb`: plain gdb on a recording."""

from pathlib import Path
from typing import Annotated

from backslice.cli.running import Process
from backslice.commands import (
    Argument,
    CommandLine,
    Context,
    Group,
    Nothing,
    Record,
    Result,
    Takes,
    standalone,
)
from backslice.replay.timeline.timeline import Timeline
from backslice.symbols.interactive import run_gdb


class GdbArguments(Record):
    words: Annotated[
        tuple[str, ...],
        Argument(
            "[REC] GDB-ARGUMENT",
            "A recording's folder (default: the workspace's latest), then options for gdb.",
            takes=Takes.UNKNOWN,
        ),
    ] = ()
    process: Process = None


@standalone("gdb", Group.DEBUGGING, CommandLine(takes_recording=False))
def gdb(context: Context, arguments: GdbArguments) -> Result[Nothing]:
    """Run plain gdb on a recording, with reverse execution."""
    words, context.process = list(arguments.words), arguments.process
    if words and not words[0].startswith("-"):
        context.folder = Path(words.pop(0))
    with Timeline(context.recording()) as timeline:
        return Result(Nothing(), status=run_gdb(timeline, words))
