"""What `record` does and says when a run is over."""

import shlex
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from backslice.cli.output import report, report_warning
from backslice.commands.views.recordings import collect_warnings, describe_ending
from backslice.errors import RecordingError
from backslice.workspace import remember_latest

if TYPE_CHECKING:
    from backslice.format.recording import Recording
    from backslice.record.recorder import Recorder

EXIT_NOT_RECORDED = 125
"""Our own failures must not look like the program's exit status. `env` and `timeout` do this."""


def make_latest(workspace: Path, folder: Path) -> None:
    try:
        remember_latest(workspace, folder)
    except RecordingError as error:
        report_warning(f"Other commands will need this recording's name. {error}")


def await_recording(recorder: "Recorder") -> "Recording":
    recording = recorder.wait(_report_lingering)
    if recorder.problem is not None:
        raise RecordingError(recorder.problem)
    return recording


def _report_lingering(running: list["Recording"]) -> None:
    others = f" and {len(running) - 1} more" if len(running) > 1 else ""
    report(f"Waiting for `{running[-1].argv[0]}`{others} to end. Ctrl-C ends the recording now.")


def summarise(recording: "Recording", folder: Path, told: Container[str] = ()) -> None:
    """Leaves out the warnings that the user has been `told` already."""
    from backslice.format.saved_sources import has_own_code

    if not has_own_code(recording.folder):
        report_warning(f"`{recording.argv[0]}` has no debug information: rebuild it with `-g`.")
    for warning in collect_warnings(recording):
        if warning not in told:
            report_warning(warning)
    if not recording.complete:
        report_warning("The recording is incomplete: it may lack the run's last moments.")
    with suppress(ValueError, OSError):
        folder = folder.relative_to(Path.cwd())
    subject = "The program"
    if (count := len(recording.processes)) > 1:
        report(f"Recorded {count:,} processes: `backslice info` lists them.")
        subject = f"Process {recording.process}, `{recording.argv[0]}`,"
    advice = "Debug it with: backslice debug"
    if recording.exit_code != 0:
        advice = "Find the cause with: backslice explain"
    report(
        f"{subject} {describe_ending(recording)} after {recording.end - recording.start:,} "
        f"instructions. {advice} {shlex.quote(str(folder))}"
    )


def exit_status(status: int | None) -> int:
    if status is None:
        return EXIT_NOT_RECORDED
    return 128 - status if status < 0 else status
