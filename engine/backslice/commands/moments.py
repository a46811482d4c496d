"""Moments in time"""

import re
from dataclasses import replace

from backslice.commands import arguments, render, scripting
from backslice.commands.table import Completions, Result, command, info_topic
from backslice.errors import BacksliceError
from backslice.model import ThreadId, Time
from backslice.session import Debugger, Location, parse_location
from backslice.session.checkpoints import Checkpoint, Checkpoints
from backslice.session.cursor import callee_base
from backslice.session.executions import Execution


def _destinations(debugger: Debugger, text: str) -> Completions:
    return arguments.words(text, ["start", "end", *arguments.files(debugger, text).words])


def _checkpoint_names(debugger: Debugger, text: str) -> Completions:
    return arguments.words(text, [c.name or str(c.id) for c in debugger.state(Checkpoints)])


@command("when")
def when(debugger: Debugger, argument: str) -> Result:
    """Show the clock: how many instructions have run, over all threads."""
    clock, recording = debugger.clock, debugger.recording
    so_far = " so far" if debugger.timeline.live else ""
    return Result(
        render.text(f"Clock {clock} of {recording.end}{so_far}, in thread {debugger.thread}."),
        {"clock": clock, "start": recording.start, "end": recording.end, "thread": debugger.thread},
    )


@command("goto", "CLOCK [thread N]|LOC|ITEM|start|end", complete=_destinations, moves=True)
def goto(debugger: Debugger, argument: str) -> Result:
    """Jump to a clock, or to just before an execution of a line.

    LOC is FILE:LINE#N for the N-th execution, counted from 1 over all threads; #-1 is the last,
    and so is FILE:LINE alone. FILE:LINE:COLUMN picks one of several statements on the line.
    ITEM is Python for an item of a script's trace. Breakpoints are passed over.
    After a clock, `thread N` selects that thread, if it exists then, and not the one that runs.
    """
    before = debugger.frame
    if argument in ("start", "begin"):
        stopped = debugger.goto_start()
    elif argument == "end":
        stopped = debugger.goto_end()
    elif moment := re.fullmatch(r"(-?[0-9][0-9,_]*)(?:\s+thread\s+([0-9]{1,9}))?", argument):
        thread = ThreadId(int(moment[2])) if moment[2] else None
        stopped = debugger.goto(Time(arguments.parse_number(moment[1], "a clock")), thread)
    elif scripting.is_item(debugger, argument):
        stopped = scripting.goto_item(debugger, argument)
    else:
        stopped = debugger.goto_location(arguments.with_file(debugger, argument))
    return render.stop_result(debugger, stopped, before)


@command("instance", "[FILE:LINE]", complete=arguments.files)
def instance(debugger: Debugger, argument: str) -> Result:
    """Show which execution of a line this is, and how many there are.

    For another line than the current one, it is the number of executions that have begun.
    """
    executions = debugger.executions
    if argument:
        location = parse_location(arguments.with_file(debugger, argument))
        if location.instance is not None:
            raise BacksliceError(f"Leave out the `#`, or use `goto {argument}` to go there.")
    else:
        here = arguments.current_place(debugger)
        location = Location(here.file, here.line)
    place, _ = executions.code_of(location)
    total = executions.count(location)
    current = None if argument else _execution_of_frame(debugger, location)
    number = current.number if current else executions.count(location, debugger.clock)
    name = replace(location, file=render.short_place(place).rpartition(":")[0]).statement
    so_far = " so far" if debugger.timeline.live else ""
    if number:
        sentence = f"{name}#{number}: execution {number} of {total}{so_far}."
    elif total:
        sentence = f"{name} has not run yet: 0 of {total} executions{so_far}."
    else:
        sentence = f"{name} never ran{so_far}."
    data = {"place": render.place_data(place), "instance": number, "total": total}
    return Result(render.text(sentence), data)


def _execution_of_frame(debugger: Debugger, location: Location) -> Execution | None:
    symbols, thread, frame = debugger.symbols, debugger.thread, arguments.source_frame(debugger)
    base = callee_base(symbols, thread, frame.cfa) if frame.cfa else None
    sp = base or debugger.timeline.registers(thread).sp
    return debugger.executions.current(location, thread, sp)


@command("checkpoint", "[NAME]")
def checkpoint(debugger: Debugger, argument: str) -> Result:
    """Remember this moment, for `rollback`."""
    made = debugger.state(Checkpoints).add(argument or None)
    at = f", at {render.short_place(made.place)}" if made.place else ""
    return Result(render.text(f"Checkpoint {made.id}: clock {made.clock}{at}."), _data(made))


@command("rollback", "[N|NAME]", complete=_checkpoint_names, moves=True)
def rollback(debugger: Debugger, argument: str) -> Result:
    """Jump to a checkpoint: the newest, unless one is named."""
    checkpoints, before = debugger.state(Checkpoints), debugger.frame
    stopped = checkpoints.rollback(checkpoints.find(argument or None))
    return render.stop_result(debugger, stopped, before)


@command("cdelete", "N|NAME", complete=_checkpoint_names)
def cdelete(debugger: Debugger, argument: str) -> Result:
    """Delete a checkpoint."""
    checkpoints = debugger.state(Checkpoints)
    found = checkpoints.find(argument)
    checkpoints.delete(found)
    return Result(render.text(f"Deleted checkpoint {found.id}."), {"deleted": [found.id]})


@info_topic("checkpoints")
def info_checkpoints(debugger: Debugger, argument: str) -> Result:
    """The checkpoints made with `checkpoint`."""
    checkpoints = list(debugger.state(Checkpoints))
    rows = (
        (str(c.id), c.name or "", str(c.clock), render.short_place(c.place) if c.place else "")
        for c in checkpoints
    )
    table = render.columns(("Num", "Name", "Clock", "Where"), rows)
    return Result(
        table if checkpoints else render.text("No checkpoints."),
        {"checkpoints": [_data(each) for each in checkpoints]},
    )


def _data(checkpoint: Checkpoint) -> dict[str, object]:
    return {
        "id": checkpoint.id,
        "name": checkpoint.name,
        "clock": checkpoint.clock,
        "thread": checkpoint.thread,
        "place": render.place_data(checkpoint.place),
    }
