"""The `info` command of the command line, which says what a recording holds."""

import shlex
import textwrap
from typing import Any

from msgspec.structs import asdict

from backslice.commands import CommandLine, Context, Group, Nothing, Record, Result, standalone
from backslice.commands.views.recordings import collect_warnings, describe_ending, ending_text
from backslice.commands.views.text import columns
from backslice.format import processes
from backslice.format.manifest import Ending
from backslice.format.recording import Recording
from backslice.model import signal_name

_LONGEST_COMMAND = 200


class ProcessEnding(Record, kw_only=True):
    exit: int | None = None
    signal: str | None = None
    """The fatal signal's name."""
    stopped: str | None = None
    """`deadlock` or `time limit`, if the recorder ended the run."""
    complete: bool = False
    """False if the recording was cut short."""


class EarlierProgram(Record):
    id: int
    argv: list[str]


class Process(ProcessEnding):
    id: int
    argv: list[str]
    parent: int | None
    pid: int | None
    earlier: list[EarlierProgram]
    """What it ran before each `exec`."""


class RecordingFacts(ProcessEnding):
    recording: str
    format: int
    process: int
    argv: list[str]
    cwd: str
    instructions: int
    threads: int
    processes: list[Process]
    default_process: int
    """The one that opens without `--process`."""
    warnings: list[str]


@standalone("info", Group.RECORDING, CommandLine())
def info(context: Context, arguments: Nothing) -> Result[RecordingFacts]:
    """Describe a recording."""
    recording = context.recording()
    facts = RecordingFacts(
        str(recording.folder.absolute()),
        recording.format,
        recording.process,
        list(recording.argv),
        recording.cwd,
        recording.end - recording.start,
        recording.thread_count,
        [_process(each) for each in recording.processes],
        processes.default_process(recording.processes).id,
        collect_warnings(recording),
        **ending_fields(recording.segment.ending),
    )
    incomplete = "no: it was cut short, and holds the run up to its last whole chunk"
    table = [
        ("recording", facts.recording),
        ("format", facts.format),
        (f"process {facts.process}", shlex.join(facts.argv)),
        ("ran in", facts.cwd),
        ("instructions", f"{facts.instructions:,}"),
        ("threads", facts.threads),
        ("ending", describe_ending(recording)),
        ("complete", "yes" if recording.complete else incomplete),
        *(("warning", warning) for warning in facts.warnings),
    ]
    rows = columns((), table)
    if len(recording.manifest.segments()) > 1:
        heading = ("process", "parent", "before exec", "ending", "command")
        rows += ["", *columns(heading, (_tree_row(recording, p) for p in recording.processes))]
    return Result(facts, rows)


def _process(process: processes.Process) -> Process:
    parent = process.parent.id if process.parent else None
    earlier = [EarlierProgram(each.id, list(each.argv)) for each in process.earlier]
    ending = ending_fields(process.ending)
    return Process(process.id, list(process.argv), parent, process.pid, earlier, **ending)


def ending_fields(ending: Ending | None) -> dict[str, Any]:
    """Those of `ProcessEnding`."""
    if ending is None:
        return {}
    name = signal_name(ending.signal) if ending.signal else None
    return asdict(
        ProcessEnding(
            exit=ending.exit, signal=name, stopped=ending.stopped, complete=ending.complete
        )
    )


def _tree_row(recording: Recording, process: processes.Process) -> tuple[object, ...]:
    return (
        f"{process.id}{' *' * (process.id == recording.process)}",
        process.parent.id if process.parent else "",
        ", ".join(str(each.id) for each in process.earlier),
        ending_text(process.ending),
        textwrap.shorten(shlex.join(process.argv), _LONGEST_COMMAND, placeholder=" ..."),
    )
