"""Shorter recordings"""

import re
import shlex
from dataclasses import asdict
from pathlib import Path

from backslice.commands import arguments, render
from backslice.commands.table import Result, command
from backslice.errors import BacksliceError
from backslice.model import Range, Time
from backslice.session import Debugger, parse_location

_CUT_USAGE = "--from LOC [--to LOC] -o FOLDER | --slice [N] -o FOLDER"
_MOST_SNAPSHOTS = 64


@command("cut", _CUT_USAGE, complete=arguments.files)
def cut(debugger: Debugger, argument: str) -> Result:
    """Write a recording of one region, or of one slice.

    It is self-contained, and opens at once. LOC may also be a clock, `here`, `start` or `end`;
    --to is the end by default. The recording of a slice skips the code that is not in the slice.
    """
    from backslice.analyses.shrinking.excerpt import write_excerpt
    from backslice.analyses.shrinking.execution_slice import stretches_of
    from backslice.analyses.slicing.session import Slices

    options = _options(argument, "--from", "--to", "--slice", "-o")
    folder, recording = _output(options), debugger.recording
    if ("--slice" in options) == ("--from" in options) or {"--slice", "--to"} <= options.keys():
        raise BacksliceError(f"Say what to keep: cut {_CUT_USAGE}")
    if "--slice" in options:
        slices, given = debugger.state(Slices), options["--slice"]
        _, found = slices.use(arguments.parse_number(given, "a slice's number") if given else None)
        stretches = stretches_of(found, slices.slicer, recording.start)
    else:
        first, last = (_clock(debugger, options.get(each, "end")) for each in ("--from", "--to"))
        if first >= last:
            raise BacksliceError(
                f"The region is empty: it would run from clock {first} to {last}. A LOC without "
                "#N is the line's last execution, so name an earlier one, such as FILE:LINE#1."
            )
        stretches = [Range(first, last)]
    kept = write_excerpt(
        debugger.timeline, stretches, folder, "slice" if "--slice" in options else "region"
    )
    total = recording.end - recording.start
    return Result(
        render.text(f"Wrote {folder}, with {kept:,} of the run's {total:,} instructions."),
        {
            "recording": str(folder.absolute()),
            "from": stretches[0].start,
            "to": stretches[-1].end,
            "instructions_before": total,
            "instructions_after": kept,
        },
    )


@command("snapshot", "[COUNT]")
def snapshot(debugger: Debugger, argument: str) -> Result:
    """Save snapshots in the recording, so that it reopens without replaying from the start.

    One is saved near the end. Any others are spread evenly before it.
    """
    from backslice.analyses.shrinking.snapshots import save_snapshots

    count = arguments.parse_number(argument, "a number of snapshots", default=1, least=1)
    if count > _MOST_SNAPSHOTS:
        raise BacksliceError(f"Save at most {_MOST_SNAPSHOTS} snapshots at a time.")
    clocks = save_snapshots(debugger.timeline, count)
    listed = ", ".join(map(str, clocks))
    sentence = (
        f"Saved a snapshot at clock {listed}" if count == 1 else f"Saved snapshots at {listed}"
    )
    return Result(render.text(f"{sentence}."), {"snapshots": clocks})


@command("fast-forward", "-o FOLDER", aliases=["ff"])
def fast_forward(debugger: Debugger, argument: str) -> Result:
    """Write a much shorter recording with the same failure.

    It leaves out the rounds of the program's input loop that the failure does not need. If it is
    interrupted, it writes the shortest that it has found.
    """
    from backslice.analyses.shrinking.fast_forward import fast_forward as reduce

    folder = _output(_options(argument, "-o"))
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
    return Result(render.lines(lines), {"recording": str(folder.absolute()), **asdict(done)})


def _options(argument: str, *known: str) -> dict[str, str]:
    try:
        words = shlex.split(argument)
    except ValueError:
        raise BacksliceError("A quotation mark is not closed.") from None
    options: dict[str, str] = {}
    while words:
        name = words.pop(0)
        if name not in known:
            raise BacksliceError(f"`{name}` is not an option here. There is: {', '.join(known)}.")
        options[name] = words.pop(0) if words and words[0] not in known else ""
        if not options[name] and name != "--slice":
            raise BacksliceError(f"`{name}` needs a value.")
    return options


def _output(options: dict[str, str]) -> Path:
    from backslice.format.writer import check_unused

    if "-o" not in options:
        raise BacksliceError("Name the new recording's folder with -o.")
    folder = Path(options["-o"])
    check_unused(folder)
    return folder


def _clock(debugger: Debugger, text: str) -> Time:
    recording = debugger.recording
    named = {"start": recording.start, "end": recording.end, "here": debugger.clock}
    if text in named:
        return named[text]
    if re.fullmatch(r"[0-9][0-9,_]*", text):
        clock = Time(arguments.parse_number(text, "a clock"))
        debugger.timeline.check_clock(clock)
        return clock
    return debugger.executions.find(parse_location(text)).clock
