"""`backslice script`: runs a Python script over a recording."""

import gc
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from backslice.cli.options import ProcessOption
from backslice.cli.output import report, report_warning
from backslice.cli.progress import progress_bar
from backslice.errors import BacksliceError
from backslice.workspace import find_workspace, latest_recording

_OBJECTS_PER_COLLECTION = 100_000
"""Traces keep most of what they allocate, so collecting at Python's usual 700 is wasted work."""


def script(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[REC] SCRIPT.py [-- ARGS...]",
            help="A recording's folder (default: the latest), a script, and its arguments.",
        ),
    ],
    debug: Annotated[
        bool, typer.Option("--debug", help="Wait for a Python debugger on 127.0.0.1 first.")
    ] = False,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port for --debug. Default: a free one.")
    ] = 0,
    process: ProcessOption = None,
) -> None:
    """Run a Python script over a recording, which it finds in `the_execution`."""
    from backslice.script import debugging, running
    from backslice.script.execution import Execution
    from backslice.session import Debugger, Listener

    names_recording = Path(words[0]).is_dir() or (
        len(words) > 1 and words[1].endswith(".py") and not words[0].endswith(".py")
    )
    folder, (file, *arguments) = (
        (Path(words[0]), words[1:] or [""]) if names_recording else (None, words)
    )
    if not file:
        raise BacksliceError("Name the script too: backslice script [REC] SCRIPT.py")
    code = running.compile_file(Path(file))
    folder = folder or latest_recording(find_workspace())

    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    with progress_bar("Replaying") as show_progress:

        class Reporter(Listener):
            def progress(self, done: int, total: int) -> None:
                show_progress(done, total)

            def message(self, text: str) -> None:
                report_warning(text)

        debugger = Debugger.open(folder, process=process, listener=Reporter())
        with Execution(debugger, owned=True) as execution:
            if debug:
                debugging.wait_for_debugger(port, report)
            try:
                running.run_file(code, running.namespace_for(execution), arguments)
            except BrokenPipeError:
                sys.exit(128 + signal.SIGPIPE)
