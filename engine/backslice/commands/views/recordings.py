"""Puts into words how a recorded process ended, and what is wrong with a recording."""

from typing import TYPE_CHECKING

from backslice.model import signal_name

if TYPE_CHECKING:
    from backslice.format.manifest import Ending
    from backslice.format.recording import Recording


def describe_ending(recording: "Recording") -> str:
    ending = recording.segment.ending
    if ending and ending.complete and ending.exit is None and ending.signal is None:
        return "went on as another program"
    return ending_text(ending)


def ending_text(ending: "Ending | None") -> str:
    if ending and ending.stopped:
        return "deadlocked" if ending.stopped == "deadlock" else "was stopped at the time limit"
    if ending and ending.signal is not None:
        return f"was killed by {signal_name(ending.signal)}"
    if ending and ending.exit is not None:
        return f"exited with status {ending.exit}"
    if ending and ending.complete:
        return "went on as a program that is not recorded"
    return "was still running where the recording ends"


def collect_warnings(recording: "Recording") -> list[str]:
    from backslice.format.saved_sources import source_warnings

    return [*recording.warnings, *source_warnings(recording.folder)]
