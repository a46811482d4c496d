"""The debugger itself"""

import sys
from itertools import groupby

from backslice.commands import arguments, render
from backslice.commands.table import (
    COMMANDS,
    INFO_TOPICS,
    Command,
    Completions,
    Result,
    command,
    split_word,
)
from backslice.session import Debugger


def _command_names(debugger: Debugger, text: str) -> Completions:
    return arguments.words(text, (INFO_TOPICS if " " in text else COMMANDS).words(""))


@command("info", "[TOPIC]", aliases=["i"], complete=INFO_TOPICS.complete)
def info(debugger: Debugger, argument: str) -> Result:
    """Show a topic, or list the topics."""
    if argument:
        return INFO_TOPICS.execute(debugger, argument)
    topics = sorted(INFO_TOPICS, key=lambda topic: topic.name)
    return Result(render.lines(map(_summary, topics)), {"commands": [*map(_data, topics)]})


@command("help", "[COMMAND]", aliases=["h"], complete=_command_names)
def help_(debugger: Debugger, argument: str) -> Result:
    """Explain a command, or list them all."""
    if not argument:
        return _overview()
    word, rest = split_word(argument)
    found = COMMANDS.require(word)
    if found.handler is info and rest:
        found = INFO_TOPICS.require(rest.strip())
    rows: list[render.Part] = [(found.usage, "bold"), found.help]
    if found.aliases:
        rows.append(f"Also: {', '.join(found.aliases)}")
    return Result(render.lines(rows), _data(found))


@command("quit", aliases=["q", "exit"])
def quit_(debugger: Debugger, argument: str) -> Result:
    """End the session."""
    return Result(quit=True)


def _overview() -> Result:
    from backslice.commands import MODULES

    order = [module.__name__ for module in MODULES]
    commands = sorted(COMMANDS, key=lambda each: order.index(each.handler.__module__))
    rows: list[render.Part] = []
    for module, group in groupby(commands, key=lambda each: each.handler.__module__):
        heading = (sys.modules[module].__doc__ or "").partition("\n")[0].rstrip(".")
        rows += [(heading, "bold"), *map(_summary, group), ""]
    rows.append("`help COMMAND` says more. Any unambiguous prefix names a command.")
    return Result(render.lines(rows), {"commands": [*map(_data, commands)]})


def _summary(entry: Command) -> render.Part:
    return render.text((f"  {entry.name:18}", render.NAME), entry.summary)


def _data(entry: Command) -> dict[str, object]:
    return {
        "name": entry.name,
        "aliases": list(entry.aliases),
        "usage": entry.usage,
        "help": entry.help,
    }
