"""The commands that make a long recording shorter, or quicker to open."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import msgspec

from backslice.commands import CommandLine, Group, Option, Record, Result, Status, command
from backslice.commands.common import completers
from backslice.commands.common.features import slices_of
from backslice.commands.common.locations import location_of
from backslice.commands.framework.parameters import parse_number
from backslice.errors import BacksliceError
from backslice.format.writer import check_unused
from backslice.model import Range, Time
from backslice.session import Debugger


class NewRecording(Record, kw_only=True):
    output: Annotated[Path, Option("REC2", "The folder to create.", short="-o")]


class CutArguments(NewRecording):
    first: Annotated[
        str | None,
        Option(
            "LOC", "FILE:LINE[#N], a clock, `here`, `start` or `end`.", complete=completers.files
        ),
    ] = msgspec.field(default=None, name="from")
    to: Annotated[
        str | None, Option("LOC", "The same. Default: the end.", complete=completers.files)
    ] = None
    slice: Annotated[
        int | None,
        Option(
            "N", "Keep only what this slice ran. Without N, the slice that was used last.", bare=0
        ),
    ] = None

    def __post_init__(self) -> None:
        if (self.first is None) if self.slice is None else (self.first or self.to):
            raise BacksliceError("Say what to keep: either --from LOC [--to LOC], or --slice [N].")


class Cut(Record):
    recording: str
    first: int = msgspec.field(name="from")
    to: int
    instructions_before: int
    instructions_after: int


@command("cut", Group.SHRINKING, command_line=CommandLine("Cutting", needs_cursor=False))
def cut(debugger: Debugger, arguments: CutArguments) -> Result[Cut]:
    """Write a recording of one region, or of one slice.

    It is self-contained, and opens at once. That of a slice skips the code that is not in it.
    """
    from backslice.analyses.shrinking.excerpt import write_excerpt
    from backslice.analyses.shrinking.execution_slice import stretches_of

    folder, recording = arguments.output, debugger.recording
    check_unused(folder)
    if arguments.first is None:
        slices = slices_of(debugger)
        _, found = slices.use(arguments.slice or None)
        stretches = stretches_of(found, slices.slicer, recording.start)
    else:
        first, last = _clock(debugger, arguments.first), _clock(debugger, arguments.to or "end")
        if first >= last:
            raise BacksliceError(
                f"The region is empty: it would run from clock {first} to {last}. A LOC without "
                "#N is the line's last execution, so name an earlier one, such as FILE:LINE#1."
            )
        stretches = [Range(first, last)]
    kept = write_excerpt(
        debugger.timeline, stretches, folder, "region" if arguments.first else "slice"
    )
    total = recording.end - recording.start
    return Result(
        Cut(str(folder.absolute()), stretches[0].start, stretches[-1].end, total, kept),
        f"Wrote {folder}, with {kept:,} of the run's {total:,} instructions.",
    )


def _clock(debugger: Debugger, text: str) -> Time:
    recording = debugger.recording
    named = {"start": recording.start, "end": recording.end, "here": debugger.clock}
    if text in named:
        return named[text]
    if re.fullmatch(r"[0-9][0-9,_]*", text):
        clock = Time(parse_number(text, "a clock"))
        debugger.timeline.check_clock(clock)
        return clock
    return debugger.executions.find(location_of(debugger, text)).clock


class SnapshotArguments(Record):
    count: Annotated[int, Option("COUNT", "How many.", positional=True, least=1, most=64)] = 1


class Snapshots(Record):
    snapshots: list[int]
    """Their clocks."""


@command("snapshot", Group.SHRINKING, command_line=CommandLine("Replaying", needs_cursor=False))
def snapshot(debugger: Debugger, arguments: SnapshotArguments) -> Result[Snapshots]:
    """Save snapshots in the recording, so that it reopens without replaying from the start.

    One is saved near the end. Any others are spread evenly before it.
    """
    from backslice.analyses.shrinking.snapshots import save_snapshots

    clocks = save_snapshots(debugger.timeline, arguments.count)
    saved = "a snapshot at clock" if arguments.count == 1 else "snapshots at"
    return Result(Snapshots(list(clocks)), f"Saved {saved} {', '.join(map(str, clocks))}.")


class FastForwarded(Record):
    recording: str
    events_before: int
    events_after: int
    instructions_before: int
    instructions_after: int
    trials: int
    traced: bool
    interrupted: bool


_FAST_FORWARDING = CommandLine("Fast-forwarding", needs_cursor=False)


@command("fast-forward", Group.SHRINKING, aliases=["ff"], command_line=_FAST_FORWARDING)
def fast_forward(debugger: Debugger, arguments: NewRecording) -> Result[FastForwarded]:
    """Write a much shorter recording with the same failure.

    It leaves out the rounds of the program's input loop that the failure does not need. If it is
    interrupted, it writes the shortest that it has found.
    """
    from backslice.analyses.shrinking.fast_forward import fast_forward as reduce

    folder = arguments.output
    check_unused(folder)
    if debugger.timeline.live:
        raise BacksliceError("The program is still running: continue until it fails.")
    done = reduce(debugger, folder)
    factor = done.instructions_before / done.instructions_after
    lines = [
        f"Wrote {folder}, which fails in the same way.",
        f"Events: {done.events_before:,} before, {done.events_after:,} after.",
        f"Instructions: {done.instructions_before:,} before, {done.instructions_after:,} after "
        f"({factor:,.1f} times fewer).",
    ]
    if done.interrupted:
        lines.append("The search was interrupted, so there may be a shorter run.")
    status = Status.INTERRUPTED if done.interrupted else Status.SUCCESS
    return Result(FastForwarded(str(folder.absolute()), **asdict(done)), lines, status=status)
