"""`backslice script`: runs a Python script over a recording."""

import signal
from pathlib import Path
from typing import Annotated

from backslice.cli.running import Process
from backslice.commands import (
    Argument,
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
from backslice.script import debugging, running
from backslice.script.execution import Execution


class RunScriptArguments(Record):
    words: Annotated[
        tuple[str, ...],
        Argument(
            "[REC] SCRIPT.py [--] ARG",
            "A recording's folder (default: the latest), a script, and its arguments.",
        ),
    ]
    debug: Annotated[bool, Option(help="Wait for a Python debugger on 127.0.0.1 first.")] = False
    port: Annotated[int, Option("N", "The port for --debug. Default: a free one.", most=65535)] = 0
    process: Process = None


@standalone("script", Group.PAGES, CommandLine("Replaying", takes_recording=False))
def script(context: Context, arguments: RunScriptArguments) -> Result[Nothing]:
    """Run a Python script over a recording, which it finds in `the_execution`."""
    words, context.process = list(arguments.words), arguments.process
    is_script_second = len(words) > 1 and words[1].endswith(".py") and not words[0].endswith(".py")
    if is_script_second or Path(words[0]).is_dir():
        context.folder = Path(words.pop(0))
    if not words:
        raise BacksliceError("Name the script too: backslice script [REC] SCRIPT.py")
    code = running.compile_file(Path(words[0]))
    interrupt = signal.getsignal(signal.SIGINT)
    with Execution(context.debugger(), owned=True) as execution:
        signal.signal(signal.SIGINT, interrupt)  # Ctrl-C must also end the script's own loops.
        if arguments.debug:
            debugging.wait_for_debugger(arguments.port, context.tell)
        running.run_file(code, running.namespace_for(execution), words[1:])
    return Result(Nothing())
