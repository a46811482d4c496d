"""The `commands` command, which gives a breakpoint commands to run when it stops the cursor."""

import re
from dataclasses import dataclass, field, replace
from typing import Annotated

from backslice.commands import (
    Argument,
    Group,
    Record,
    Result,
    Row,
    Syntax,
    Takes,
    command,
    execute,
    resolve,
)
from backslice.commands.views.frames import Moved, stop_result
from backslice.commands.views.text import lines
from backslice.errors import BacksliceError, Cancelled
from backslice.session import Debugger, Feature, Stopped

END = "end"
_SILENT = "silent"
_SYNTAX = Syntax("[N] COMMAND; COMMAND...", r"(?:(?P<id>[0-9]+)\b)?(?P<body>.*)")
_ONE_COMMAND = re.compile(r"""(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|[^;\n])+""")


@dataclass
class _Lists(Feature):
    spans_branches = True
    debugger: Debugger
    by_breakpoint: dict[int, list[str]] = field(default_factory=dict)
    is_running: bool = False

    def of(self, stopped: Stopped | None) -> list[str]:
        ids = stopped.breakpoints if stopped else ()
        return [line for id in ids for line in self.by_breakpoint.get(id, ())]


def commands_of(debugger: Debugger, breakpoint: int) -> list[str]:
    return debugger.state(_Lists).by_breakpoint.get(breakpoint, [])


class CommandsArguments(Record):
    id: Annotated[int | None, Argument("N", noun="a breakpoint's number", least=1)] = None
    body: Annotated[str, Argument("COMMAND", takes=Takes.TEXT, typed_only=True)] = ""


class BreakpointCommands(Record):
    id: int
    commands: list[str]


@command("commands", Group.BREAKPOINTS, syntax=_SYNTAX)
def commands(debugger: Debugger, arguments: CommandsArguments) -> Result[BreakpointCommands]:
    """Run commands whenever breakpoint N, or else the latest, stops the cursor.

    Put `;` between them. In a terminal they may instead follow on lines of their own, up to `end`.
    As in gdb, `silent` first hides the stop, and a motion such as `continue` ends the list.
    """
    latest = max((each.id for each in debugger.breakpoints), default=None)
    if (id := arguments.id or latest) is None:
        raise BacksliceError("There is no breakpoint yet: set one with `break`.")
    body = [each.strip() for each in _ONE_COMMAND.findall(arguments.body) if each.strip()]
    body = body[:-1] if body[-1:] == [END] else body
    for line in body[body[:1] == [_SILENT] :]:
        named, text = resolve(line)
        named.parse(text)
    debugger.state(_Lists).by_breakpoint[debugger.breakpoints[id].id] = body
    said = f"runs: {'; '.join(body)}" if body else "runs no commands."
    return Result(BreakpointCommands(id, body), f"Breakpoint {id} {said}")


def awaits_lines(line: str) -> bool:
    """Whether it is a `commands` whose list follows on the next lines."""
    try:
        named, text = resolve(line)
    except BacksliceError:
        return False
    return named.name == "commands" and not text.strip().strip("0123456789")


def with_breakpoint_commands(debugger: Debugger, result: Result[Moved]) -> Result[Moved]:
    """Runs those of the breakpoints that a motion has stopped at, and so on from there."""
    lists = debugger.state(_Lists)
    if lists.is_running:
        return result
    lists.is_running = True
    try:
        while body := lists.of(result.stopped):
            rows, moved = _run(debugger, body, [] if body[0] == _SILENT else [result.text])
            if moved is None:
                return replace(result, rows=rows)
            result = moved
    finally:
        lists.is_running = False
    return result


def after_breakpoint_commands(debugger: Debugger, stopped: Stopped) -> Stopped:
    """For a motion that was no command, as from an editor's button."""
    if not debugger.state(_Lists).of(stopped):
        return stopped
    result = with_breakpoint_commands(debugger, stop_result(debugger, stopped))
    _tell(debugger, [result.text])
    return result.stopped or stopped


def _run(
    debugger: Debugger, body: list[str], rows: list[Row]
) -> tuple[list[Row], Result[Moved] | None]:
    """What is still to show, and the result of the motion that ended the list, if one did."""
    for line in (each for each in body if each != _SILENT):
        if resolve(line)[0].moves:
            _tell(debugger, rows)
            rows = []
        try:
            result = execute(debugger, line)
        except Cancelled:
            return [*rows, "Interrupted."], None
        except BacksliceError as error:
            return [*rows, f"`{line}` failed: {error}"], None
        if result.stopped and isinstance(result.record, Moved):
            return [], Result(result.record, [result.text], result.stopped)
        if result.stopped:
            return [], replace(stop_result(debugger, result.stopped), rows=[result.text])
        rows += filter(None, [result.text])
    return rows, None


def _tell(debugger: Debugger, rows: list[Row]) -> None:
    for line in lines(rows).plain.splitlines():
        debugger.listener.log(line)
