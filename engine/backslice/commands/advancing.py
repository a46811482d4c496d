"""The commands that run to a place, unless the frame ends first."""

from typing import Annotated

from backslice.commands import Argument, Group, Record, Result, Takes, command
from backslice.commands.breakpoint_commands import with_breakpoint_commands
from backslice.commands.breakpoints import parse_where
from backslice.commands.common import completers
from backslice.commands.views.frames import Moved, stop_result
from backslice.session import Debugger

_WHERE = Argument("WHERE", takes=Takes.TEXT, complete=completers.files_and_functions)


class AdvanceArguments(Record):
    where: Annotated[str, _WHERE]


@command("advance", Group.MOVING, moves=True)
def advance(debugger: Debugger, arguments: AdvanceArguments) -> Result[Moved]:
    """Run to a place as `break` takes it, or until the selected frame returns."""
    before = debugger.frame
    stopped = debugger.run_to(parse_where(debugger, arguments.where), in_calls=True)
    return with_breakpoint_commands(debugger, stop_result(debugger, stopped, before))


class UntilArguments(Record):
    where: Annotated[str, _WHERE] = ""


@command("until", Group.MOVING, moves=True, repeats=True)
def until(debugger: Debugger, arguments: UntilArguments) -> Result[Moved]:
    """Like `next`, but never go back to an earlier line, so that a loop is left.

    With WHERE, it is like `advance`, but does not stop within a call.
    """
    before = debugger.frame
    if arguments.where:
        stopped = debugger.run_to(parse_where(debugger, arguments.where), in_calls=False)
    else:
        stopped = debugger.step_past()
    return with_breakpoint_commands(debugger, stop_result(debugger, stopped, before))
