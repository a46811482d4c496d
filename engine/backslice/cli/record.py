"""`backslice record`: runs a program under the tool, and otherwise stays out of its way."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from backslice.cli.output import report_warning
from backslice.cli.record_outcome import (
    EXIT_NOT_RECORDED,
    await_recording,
    exit_status,
    make_latest,
    summarise,
)
from backslice.cli.record_series import Series, record_series
from backslice.cli.signal_relay import SignalRelay
from backslice.commands import (
    Argument,
    CommandLine,
    Context,
    Group,
    Nothing,
    Option,
    Record,
    Result,
    Takes,
    standalone,
)
from backslice.errors import RecordingError
from backslice.record.launch import LINGER_SECONDS, Launch
from backslice.workspace import find_workspace, new_recording_folder


class RecordArguments(Record):
    argv: Annotated[
        tuple[str, ...],
        Argument(
            "[--] PROG ARG",
            "The program and its arguments.",
            takes=Takes.REST,
            complaint="Missing argument: name the program, as in `backslice record -- ./app`.",
        ),
    ]
    output: Annotated[
        Path | None,
        Option("REC", "The folder to create. Default: a new one in .backslice/.", short="-o"),
    ] = None
    chaos: Annotated[
        bool | None,
        Option(
            help="Hold threads back at random, and end the run at a deadlock. "
            "On by default with --until-failure or --seed."
        ),
    ] = None
    until_failure: Annotated[
        int | None,
        Option("N", "Record up to N runs, and keep the first that fails or gets stuck.", least=1),
    ] = None
    seed: Annotated[
        int | None, Option("N", "For the choices of --chaos. Default: a random one.")
    ] = None
    time_limit: Annotated[
        float | None,
        Option(
            "SECONDS",
            "End a run that takes longer, or `inf`. With --until-failure, the default is 60 "
            "for the first run, then 20 times the longest so far, and at least 10.",
        ),
    ] = None
    skip: Annotated[
        tuple[str, ...],
        Option("GLOB", "Let programs with this name or path, and all they start, run unrecorded."),
    ] = ()
    linger: Annotated[
        float,
        Option("SECONDS", "How long other processes may outlive the first, or `inf`."),
    ] = LINGER_SECONDS


@standalone(
    "record", Group.RECORDING, CommandLine(takes_recording=False, error_status=EXIT_NOT_RECORDED)
)
def record(context: Context, arguments: RecordArguments) -> Result[Nothing]:
    """Record one run of a program, with the processes that it starts.

    Exits as the program did (128 + the signal that killed it), or with 125 if recording failed.
    """
    series = Series.from_options(
        arguments.chaos, arguments.until_failure, arguments.seed, arguments.time_limit
    )
    launch = Launch(list(arguments.argv), skip=arguments.skip, linger=arguments.linger)
    return Result(Nothing(), status=_record(launch, arguments.output, series))


def _record(launch: Launch, output: Path | None, series: Series) -> int:
    from backslice.record.admission import check_program
    from backslice.record.environment import inherited_environment
    from backslice.record.recorder import Recorder
    from backslice.record.toolchain import build_tool

    workspace = find_workspace()
    launch = replace(launch, env=inherited_environment())
    check_program(launch.argv[0], None, launch.env)
    if output is not None and os.path.lexists(output):
        raise RecordingError(f"{output} already exists: remove it, or give -o another name.")
    build_tool()  # Before signals are relayed, so that Ctrl-C still cancels a first build.

    folder = output or new_recording_folder(workspace, launch.argv[0])
    if series != Series():
        return record_series(launch, workspace, folder, series)
    relay = SignalRelay()
    with Recorder(replace(launch, on_warning=report_warning), folder) as recorder:
        relay.connect(recorder.send_signal)
        make_latest(workspace, folder)  # At once, so that one that is cut short can be found too.
        recording = await_recording(recorder)
        summarise(recording, folder, told=recording.manifest.warnings)
        return exit_status(recorder.status)
