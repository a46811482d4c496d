"""`backslice record`: runs a program under the tool, and otherwise stays out of its way."""

import os
import shlex
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from backslice.cli.info import collect_warnings, describe_ending
from backslice.cli.output import EXIT_ERROR, report, report_error, report_warning
from backslice.errors import BacksliceError, RecordingError
from backslice.recording.launch import LINGER_SECONDS, Launch
from backslice.workspace import find_workspace, new_recording_folder, remember_latest

if TYPE_CHECKING:
    from backslice.recording.recording import Recording

EXIT_NOT_RECORDED = 125
"""Our own failures must not look like the program's exit status. `env` and `timeout` do this."""

_KEYBOARD_SIGNALS = (signal.SIGINT, signal.SIGQUIT)
_RELAYED_SIGNALS = (
    *_KEYBOARD_SIGNALS,
    signal.SIGTERM,
    signal.SIGHUP,
    signal.SIGUSR1,
    signal.SIGUSR2,
)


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
        status = _record(Launch(command, skip=skip or (), linger=linger), output)
    except (BacksliceError, OSError) as error:
        report_error(str(error))
        status = EXIT_NOT_RECORDED
    raise typer.Exit(status)


def _record(launch: Launch, output: Path | None) -> int:
    from backslice.recording.program import check_program
    from backslice.recording.recorder import Recorder
    from backslice.recording.toolchain import build_tool

    workspace = find_workspace()
    launch = replace(launch, env=_original_environment())
    check_program(launch.argv[0], None, launch.env)
    if output is not None and os.path.lexists(output):
        raise RecordingError(f"{output} already exists: remove it, or give -o another name.")
    build_tool()  # Before signals are relayed, so that Ctrl-C still cancels a first build.

    folder = output or new_recording_folder(workspace, launch.argv[0])
    relay = _SignalRelay()
    with Recorder(launch, folder) as recorder:
        relay.connect(recorder.send_signal)
        try:  # At once, so that a recording that is cut short can be found too.
            remember_latest(workspace, folder)
        except RecordingError as error:
            report_warning(f"Other commands will need this recording's name. {error}")
        recording = recorder.wait(_report_lingering)
        if recorder.problem is not None:
            raise RecordingError(recorder.problem)
        _summarise(recording, folder)
        return _exit_status(recorder.status)


def _original_environment() -> dict[str, str]:
    """The environment as the shell gave it. Python adds LC_CTYPE to its own in the C locale."""
    entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    pairs = (os.fsdecode(entry).partition("=") for entry in entries)
    return {name: value for name, separator, value in pairs if name and separator}


def _report_lingering(running: list["Recording"]) -> None:
    others = f" and {len(running) - 1} more" if len(running) > 1 else ""
    report(f"Waiting for `{running[-1].argv[0]}`{others} to end. Ctrl-C ends the recording now.")


def _summarise(recording: "Recording", folder: Path) -> None:
    from backslice.recording.program import has_debug_info

    program = next((each for each in recording.modules() if each.is_program), None)
    if program and not has_debug_info(program.copy, Path(program.path)):
        report_warning(f"`{recording.argv[0]}` has no debug information: rebuild it with `-g`.")
    for warning in collect_warnings(recording):
        report_warning(warning)
    if not recording.complete:
        report_warning("The recording is incomplete: it may lack the run's last moments.")
    with suppress(ValueError, OSError):
        folder = folder.relative_to(Path.cwd())
    subject = "The program"
    if (count := len(recording.processes)) > 1:
        report(f"Recorded {count:,} processes: `backslice info` lists them.")
        subject = f"Process {recording.process}, `{recording.argv[0]}`,"
    report(
        f"{subject} {describe_ending(recording)} after {recording.end - recording.start:,} "
        f"instructions. Debug it with: backslice debug {shlex.quote(str(folder))}"
    )


def _exit_status(status: int | None) -> int:
    if status is None:
        return EXIT_NOT_RECORDED
    return 128 - status if status < 0 else status


class _SignalRelay:
    """Hands our signals to the program, so that it decides whether to end, and we see it end."""

    def __init__(self) -> None:
        self._send: Callable[[int, bool], None] | None = None
        self._early: list[int] = []
        for number in _RELAYED_SIGNALS:
            # The program inherits an ignored signal (as from `nohup`), but not a handler.
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, self._receive)

    def connect(self, send: Callable[[int, bool], None]) -> None:
        self._send = send
        while self._early:
            send(self._early.pop(0), False)

    def _receive(self, number: int, _frame: object) -> None:
        if self._send is None:
            self._early.append(number)
        else:
            self._send(number, number in _KEYBOARD_SIGNALS and _in_foreground())


def _in_foreground() -> bool:
    """Whether the terminal sends Ctrl-C to our process group, and so to the program as well."""
    try:
        with Path("/dev/tty").open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
