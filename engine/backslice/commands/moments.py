"""The commands that name a moment of the run, and jump to one."""

import re
from dataclasses import replace
from typing import Annotated, Self

from backslice.commands import (
    Argument,
    Completions,
    Deleted,
    Group,
    Nothing,
    Record,
    Result,
    Syntax,
    Takes,
    command,
    scripts,
)
from backslice.commands.common import completers
from backslice.commands.common.locations import current_place, location_of, source_frame
from backslice.commands.framework.parameters import parse_number
from backslice.commands.views.frames import Moved, SourceLine, short_place, stop_result
from backslice.commands.views.text import columns
from backslice.errors import BacksliceError
from backslice.model import ThreadId, Time
from backslice.session import Debugger, Location, checkpoints
from backslice.session.activations import execution_of
from backslice.session.checkpoints import Checkpoints

_CLOCK = r"-?[0-9][0-9,_]*"


class Now(Record):
    clock: int
    start: int
    end: int
    thread: int


@command("when", Group.MOMENTS)
def when(debugger: Debugger, arguments: Nothing) -> Result[Now]:
    """Show the clock: how many instructions have run, over all threads."""
    now = Now(debugger.clock, debugger.recording.start, debugger.recording.end, debugger.thread)
    so_far = " so far" if debugger.timeline.live else ""
    return Result(now, f"Clock {now.clock} of {now.end}{so_far}, in thread {now.thread}.")


def _destinations(debugger: Debugger, text: str) -> Completions:
    return Completions.of_last_word(text, ["start", "end", *completers.files(debugger, text).words])


class GotoArguments(Record):
    destination: Annotated[
        str, Argument("CLOCK|LOC|ITEM", takes=Takes.TEXT, complete=_destinations)
    ]
    thread: Annotated[int | None, Argument("N", noun="a thread's number")] = None


_GOTO = Syntax(
    "CLOCK [thread N]|LOC|ITEM|start|end", r"(?P<destination>.+?)(?:\sthread\s+(?P<thread>\d+))?"
)


@command("goto", Group.MOMENTS, syntax=_GOTO, moves=True)
def goto(debugger: Debugger, arguments: GotoArguments) -> Result[Moved]:
    """Jump to a clock, or to just before an execution of a line.

    LOC is FILE:LINE#N for the N-th execution, counted from 1 over all threads; #-1 is the last,
    and so is FILE:LINE alone. FILE:LINE:COLUMN picks one of several statements on the line.
    ITEM is Python for an item of a script's trace. Breakpoints are passed over.
    After a clock, `thread N` selects that thread, if it exists then, and not the one that runs.
    """
    before, destination = debugger.frame, arguments.destination
    if re.fullmatch(_CLOCK, destination):
        thread = ThreadId(arguments.thread) if arguments.thread else None
        stopped = debugger.goto(Time(parse_number(destination, "a clock")), thread)
    elif arguments.thread is not None:
        raise BacksliceError("`thread N` goes only with a clock.")
    elif destination in ("start", "begin"):
        stopped = debugger.goto_start()
    elif destination == "end":
        stopped = debugger.goto_end()
    elif scripts.is_script_item(debugger, destination):
        stopped = scripts.goto_item(debugger, destination)
    else:
        stopped = debugger.goto_location(location_of(debugger, destination))
    return stop_result(debugger, stopped, before)


class InstanceArguments(Record):
    line: Annotated[str, Argument("FILE:LINE", takes=Takes.TEXT, complete=completers.files)] = ""


class Executions(Record):
    place: SourceLine | None
    instance: int
    total: int


@command("instance", Group.MOMENTS)
def instance(debugger: Debugger, arguments: InstanceArguments) -> Result[Executions]:
    """Show which execution of a line this is, and how many there are.

    For another line than the current one, it is the number of executions that have begun.
    """
    executions, line = debugger.executions, arguments.line
    if line:
        location = location_of(debugger, line)
        if location.instance is not None:
            raise BacksliceError(f"Leave out the `#`, or use `goto {line}` to go there.")
    else:
        here = current_place(debugger)
        location = Location(here.file, here.line)
    place, _ = executions.code_of(location)
    total = executions.count(location)
    current = None if line else execution_of(debugger, source_frame(debugger))
    number = current.number if current else executions.count(location, debugger.clock)
    name = replace(location, file=short_place(place).rpartition(":")[0]).statement
    so_far = " so far" if debugger.timeline.live else ""
    if number:
        sentence = f"{name}#{number}: execution {number} of {total}{so_far}."
    elif total:
        sentence = f"{name} has not run yet: 0 of {total} executions{so_far}."
    else:
        sentence = f"{name} never ran{so_far}."
    return Result(Executions(SourceLine.of(place), number, total), sentence)


class Checkpoint(Record):
    id: int
    name: str | None
    clock: int
    thread: int
    place: SourceLine | None

    @classmethod
    def of(cls, made: checkpoints.Checkpoint) -> Self:
        return cls(made.id, made.name, made.clock, made.thread, SourceLine.of(made.place))


class CheckpointArguments(Record):
    name: Annotated[str | None, Argument("NAME", takes=Takes.TEXT)] = None


@command("checkpoint", Group.MOMENTS)
def checkpoint(debugger: Debugger, arguments: CheckpointArguments) -> Result[Checkpoint]:
    """Remember this moment, for `rollback`."""
    made = debugger.state(Checkpoints).add(arguments.name)
    at = f", at {short_place(made.place)}" if made.place else ""
    return Result(Checkpoint.of(made), f"Checkpoint {made.id}: clock {made.clock}{at}.")


def _checkpoint_names(debugger: Debugger, text: str) -> Completions:
    names = [each.name or str(each.id) for each in debugger.state(Checkpoints)]
    return Completions.of_last_word(text, names)


_CHECKPOINT = Argument("N|NAME", takes=Takes.TEXT, complete=_checkpoint_names)


class RollbackArguments(Record):
    checkpoint: Annotated[str | None, _CHECKPOINT] = None


@command("rollback", Group.MOMENTS, moves=True)
def rollback(debugger: Debugger, arguments: RollbackArguments) -> Result[Moved]:
    """Jump to a checkpoint: the newest, unless one is named."""
    kept, before = debugger.state(Checkpoints), debugger.frame
    return stop_result(debugger, kept.rollback(kept.find(arguments.checkpoint)), before)


class DeleteCheckpointArguments(Record):
    checkpoint: Annotated[str, _CHECKPOINT]


@command("cdelete", Group.MOMENTS)
def cdelete(debugger: Debugger, arguments: DeleteCheckpointArguments) -> Result[Deleted]:
    """Delete a checkpoint."""
    kept = debugger.state(Checkpoints)
    found = kept.find(arguments.checkpoint)
    kept.delete(found)
    return Result(Deleted([found.id]), f"Deleted checkpoint {found.id}.")


class CheckpointList(Record):
    checkpoints: list[Checkpoint]


@command("info checkpoints", Group.MOMENTS)
def info_checkpoints(debugger: Debugger, arguments: Nothing) -> Result[CheckpointList]:
    """The checkpoints made with `checkpoint`."""
    kept = list(debugger.state(Checkpoints))
    rows = ((c.id, c.name or "", c.clock, short_place(c.place) if c.place else "") for c in kept)
    table = columns(("Num", "Name", "Clock", "Where"), rows)
    return Result(CheckpointList([*map(Checkpoint.of, kept)]), table or "No checkpoints.")
