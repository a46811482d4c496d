"""`backslice info`: what a recording holds."""

import shlex
import signal
from typing import TYPE_CHECKING

from backslice.cli.options import JsonOption, ProcessOption, RecordingArgument, open_recording
from backslice.cli.output import print_json, print_table

if TYPE_CHECKING:
    from backslice.recording.recording import Recording


def info(
    folder: RecordingArgument = None, process: ProcessOption = None, as_json: JsonOption = False
) -> None:
    """Describe a recording."""
    with open_recording(folder, process) as recording:
        if as_json:
            print_json(_document(recording))
        else:
            print_table(_rows(recording))


def describe_ending(recording: "Recording") -> str:
    if recording.fatal_signal is not None:
        return f"was killed by {_signal_name(recording.fatal_signal.number)}"
    if recording.exit_code is not None:
        return f"exited with status {recording.exit_code}"
    return "was still running where the recording ends"


def collect_warnings(recording: "Recording") -> list[str]:
    from backslice.recording.sources import saved_sources

    edited = [s.path for s in saved_sources(recording.folder) if s.newer_than_binary]
    if not edited:
        return list(recording.warnings)
    others = f" (as were {len(edited) - 1} more source files)" if len(edited) > 1 else ""
    return [
        *recording.warnings,
        f"{edited[0]} was changed after the build{others}, so the lines shown may not be those "
        "that ran: rebuild, and record again.",
    ]


def _document(recording: "Recording") -> dict[str, object]:
    fatal = recording.fatal_signal
    return {
        "recording": str(recording.folder.absolute()),
        "format": recording.format,
        "process": recording.process,
        "argv": recording.argv,
        "cwd": recording.cwd,
        "instructions": recording.end - recording.start,
        "threads": recording.thread_count,
        "exit": recording.exit_code,
        "signal": None if fatal is None else _signal_name(fatal.number),
        "complete": recording.complete,
        "processes": [{"id": each.id, "argv": list(each.argv)} for each in recording.processes],
        "warnings": collect_warnings(recording),
    }


def _rows(recording: "Recording") -> list[tuple[str, str]]:
    incomplete = "no: it was cut short, and holds the run up to its last whole chunk"
    return [
        ("recording", str(recording.folder.absolute())),
        ("format", str(recording.format)),
        *((f"process {each.id}", shlex.join(each.argv)) for each in recording.processes),
        ("ran in", recording.cwd),
        ("instructions", f"{recording.end - recording.start:,}"),
        ("threads", str(recording.thread_count)),
        ("ending", describe_ending(recording)),
        ("complete", "yes" if recording.complete else incomplete),
        *(("warning", warning) for warning in collect_warnings(recording)),
    ]


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"SIG{number}"  # Real-time signals have no names of their own.
