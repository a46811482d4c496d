"""`backslice record`: runs a program under the tool, and otherwise stays out of its way."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from backslice.cli.output import EXIT_ERROR, report_error
from backslice.cli.record_outcome import (
    EXIT_NOT_RECORDED,
    await_recording,
    exit_status,
    make_latest,
    summarise,
)
from backslice.cli.record_series import Series, record_series
from backslice.cli.signal_relay import SignalRelay
from backslice.errors import BacksliceError, RecordingError
from backslice.record.launch import LINGER_SECONDS, Launch
from backslice.workspace import find_workspace, new_recording_folder


class RecordCommand(TyperCommand):
    """Leaves the options after the program's name to the program, and fails with 125."""

    allow_interspersed_args = False

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except Exception as error:  # The type of a usage error is private to typer.
            if getattr(error, "exit_code", None) == EXIT_ERROR:
                vars(error)["exit_code"] = EXIT_NOT_RECORDED
            raise


def record(
    command: Annotated[
        list[str],
        typer.Argument(metavar="PROG ARGS", help="The program and its arguments."),
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--output",
            metavar="REC",
            help="The folder to create. Default: a new one in the workspace's .backslice/.",
        ),
    ] = None,
    chaos: Annotated[
        bool | None,
        typer.Option(
            "--chaos/--no-chaos",
            show_default=False,
            help="Hold threads back at random, and end the run at a deadlock. "
            "On by default with --until-failure or --seed.",
        ),
    ] = None,
    until_failure: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="Record up to N runs, and keep only the first that fails or gets stuck.",
        ),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="For the choices of --chaos. Default: a random one."),
    ] = None,
    time_limit: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="End a run that takes longer, or `inf`. With --until-failure, the default is 60 "
            "for the first run, then 20 times the longest so far, and at least 10.",
        ),
    ] = None,
    skip: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GLOB",
            help="Let programs with this name or path, and all that they start, run unrecorded.",
        ),
    ] = None,
    linger: Annotated[
        float,
        typer.Option(
            metavar="SECONDS",
            min=0,
            help="How long other processes may go on after the first has ended, or `inf`.",
        ),
    ] = LINGER_SECONDS,
) -> None:
    """Record one run of a program, with the processes that it starts.

    Exits as the program did (128 + the signal that killed it), or with 125 if recording failed.
    """
    try:
        series = Series.from_options(chaos, until_failure, seed, time_limit)
        status = _record(Launch(command, skip=skip or (), linger=linger), output, series)
    except (BacksliceError, OSError) as error:
        report_error(str(error))
        status = EXIT_NOT_RECORDED
    raise typer.Exit(status)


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
    with Recorder(launch, folder) as recorder:
        relay.connect(recorder.send_signal)
        make_latest(workspace, folder)  # At once, so that one that is cut short can be found too.
        summarise(await_recording(recorder), folder)
        return exit_status(recorder.status)
