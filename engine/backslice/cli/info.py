"""`backslice info`: what a recording holds."""

import shlex
import signal
import textwrap
from typing import TYPE_CHECKING

from backslice.cli.options import JsonOption, ProcessOption, RecordingArgument, open_recording
from backslice.cli.output import print_json, print_table, print_text

if TYPE_CHECKING:
    from backslice.format.manifest import Ending
    from backslice.format.processes import Process
    from backslice.format.recording import Recording

_LONGEST_COMMAND = 200


def info(
    folder: RecordingArgument = None, process: ProcessOption = None, as_json: JsonOption = False
) -> None:
    """Describe a recording."""
    with open_recording(folder, process) as recording:
        if as_json:
            print_json(_document(recording))
        else:
            print_table(_rows(recording))
            if len(recording.manifest.segments()) > 1:
                print_text("")
                print_table(_tree(recording))


def describe_ending(recording: "Recording") -> str:
    ending = recording.segment.ending
    if ending and ending.complete and ending.exit is None and ending.signal is None:
        return "went on as another program"
    return _describe(ending)


def _describe(ending: "Ending | None") -> str:
    if ending and ending.stopped:
        return "deadlocked" if ending.stopped == "deadlock" else "was stopped at the time limit"
    if ending and ending.signal is not None:
        return f"was killed by {_signal_name(ending.signal)}"
    if ending and ending.exit is not None:
        return f"exited with status {ending.exit}"
    if ending and ending.complete:
        return "went on as a program that is not recorded"
    return "was still running where the recording ends"


def collect_warnings(recording: "Recording") -> list[str]:
    from backslice.format.saved_sources import source_warnings

    return [*recording.warnings, *source_warnings(recording.folder)]


def _document(recording: "Recording") -> dict[str, object]:
    from backslice.format.processes import default_process

    processes = recording.processes
    return {
        "recording": str(recording.folder.absolute()),
        "format": recording.format,
        "process": recording.process,
        "argv": recording.argv,
        "cwd": recording.cwd,
        "instructions": recording.end - recording.start,
        "threads": recording.thread_count,
        **_ending_fields(recording.segment.ending),
        "processes": [_process_fields(each) for each in processes],
        "default_process": default_process(processes).id,
        "warnings": collect_warnings(recording),
    }


def _process_fields(process: "Process") -> dict[str, object]:
    return {
        "id": process.id,
        "argv": process.argv,
        "parent": process.parent and process.parent.id,
        "pid": process.pid,
        **_ending_fields(process.ending),
        "earlier": [{"id": each.id, "argv": each.argv} for each in process.earlier],
    }


def _ending_fields(ending: "Ending | None") -> dict[str, object]:
    return {
        "exit": ending and ending.exit,
        "signal": _signal_name(ending.signal) if ending and ending.signal else None,
        "stopped": ending and ending.stopped,
        "complete": bool(ending and ending.complete),
    }


def _tree(recording: "Recording") -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = [("process", "parent", "before exec", "ending", "command")]
    for process in recording.processes:
        rows.append(
            (
                f"{process.id}{' *' * (process.id == recording.process)}",
                str(process.parent.id) if process.parent else "",
                ", ".join(str(each.id) for each in process.earlier),
                _describe(process.ending),
                textwrap.shorten(shlex.join(process.argv), _LONGEST_COMMAND, placeholder=" ..."),
            )
        )
    return rows


def _rows(recording: "Recording") -> list[tuple[str, str]]:
    incomplete = "no: it was cut short, and holds the run up to its last whole chunk"
    return [
        ("recording", str(recording.folder.absolute())),
        ("format", str(recording.format)),
        (f"process {recording.process}", shlex.join(recording.argv)),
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
