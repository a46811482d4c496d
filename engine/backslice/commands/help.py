"""The commands about the console itself."""

from itertools import groupby
from typing import Annotated, Self

from backslice.commands import (
    Argument,
    Command,
    Group,
    Nothing,
    Record,
    Result,
    Row,
    Takes,
    command,
    complete,
    resolve,
)
from backslice.commands.framework.explaining import parameter_lines
from backslice.commands.framework.table import table
from backslice.commands.views.text import BOLD, NAME, text
from backslice.session import Debugger


class CommandHelp(Record):
    name: str
    aliases: list[str]
    usage: str
    help: str

    @classmethod
    def of(cls, entry: Command) -> Self:
        return cls(entry.name, list(entry.aliases), entry.usage, entry.help)


class CommandList(Record):
    commands: list[CommandHelp]


@command("info", Group.GENERAL, aliases=["i"])
def info(debugger: Debugger, arguments: Nothing) -> Result[CommandList]:
    """Show a topic, as in `info locals`, or list the topics."""
    topics = sorted(table("info"), key=lambda topic: topic.name)
    return Result(CommandList([*map(CommandHelp.of, topics)]), [*map(_summary, topics)])


class HelpArguments(Record):
    command: Annotated[str, Argument("COMMAND", takes=Takes.TEXT, complete=complete)] = ""


@command("help", Group.GENERAL, aliases=["h"])
def help_(debugger: Debugger, arguments: HelpArguments) -> Result[CommandHelp | CommandList]:
    """Explain a command, or list them all."""
    rows: list[Row] = []
    if not arguments.command:
        for group, members in groupby(table(), key=lambda each: each.group):
            rows += [(group.value, BOLD), *map(_summary, members), ""]
        rows.append("`help COMMAND` says more. Any unambiguous prefix names a command.")
        return Result(CommandList([*map(CommandHelp.of, table())]), rows)
    found, _ = resolve(arguments.command)
    rows += [(found.usage, BOLD), found.help, *parameter_lines(found.parameters)]
    rows += (_summary(each, each.usage) for each in table(found.name))
    if found.aliases:
        rows.append(f"Also: {', '.join(found.aliases)}")
    return Result(CommandHelp.of(found), rows)


@command("quit", Group.GENERAL, aliases=["q", "exit"])
def quit_(debugger: Debugger, arguments: Nothing) -> Result[Nothing]:
    """End the session."""
    return Result(Nothing(), quit=True)


def _summary(entry: Command, usage: str = "") -> Row:
    return text((f"  {usage or entry.name:{24 if usage else 17}} ", NAME), entry.summary)
