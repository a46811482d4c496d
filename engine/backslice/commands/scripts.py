"""The `script` command of the consoles, and the items of scripts that `goto` takes."""

import re
import shlex
from pathlib import Path
from typing import Annotated, NamedTuple

from backslice.commands import Argument, Completions, Group, Record, Result, Takes, command
from backslice.commands.common.features import scripts_of
from backslice.errors import BacksliceError
from backslice.model import ThreadId, Time
from backslice.session import Debugger, Stopped
from backslice.session.locations import is_location


class ScriptFile(NamedTuple):
    path: Path
    arguments: list[str]
    debug: bool


def parse_file(argument: str) -> ScriptFile | None:
    """None if the argument is Python, and names no file."""
    try:
        words = shlex.split(argument)
    except ValueError:
        return None
    debug = "--debug" in words[:2]
    if debug:
        words.remove("--debug")
    if words and words[0].endswith(".py") and "=" not in words[0]:
        return ScriptFile(Path(words[0]).expanduser(), words[1:], debug)
    if debug:
        raise BacksliceError("`--debug` needs a file: script --debug FILE.py")
    return None


def _names(debugger: Debugger, text: str) -> Completions:
    import rlcompleter

    name = re.search(r"[\w.]*$", text)
    assert name is not None
    completer = rlcompleter.Completer(scripts_of(debugger).namespace)
    found = completer.attr_matches(name[0]) if "." in name[0] else completer.global_matches(name[0])
    return Completions(name.start(), sorted({word.rstrip("(): ") for word in found}))


class ScriptArguments(Record):
    source: Annotated[str, Argument("FILE.py|PYTHON", takes=Takes.TEXT, complete=_names)]


class ScriptOutput(Record):
    output: str


@command("script", Group.PAGES)
def script(debugger: Debugger, arguments: ScriptArguments) -> Result[ScriptOutput]:
    """Run a Python script, or one line of Python, over the whole run.

    `the_execution` is the run, and `here` a snapshot at the cursor. Names are kept from one use
    to the next, and `goto` takes an item: `goto the_execution.breakpoints("f").get_after(0)`.
    In an editor, `script --debug FILE.py` opens the script in a Python debugger.
    """
    source = arguments.source
    file = parse_file(source)
    if file and file.debug:
        raise BacksliceError(f"Outside an editor, run `backslice script --debug REC {file.path}`.")
    console = scripts_of(debugger)
    output = console.run_file(file.path, file.arguments) if file else console.run_line(source)
    return Result(ScriptOutput(output), output.removesuffix("\n"))


def goto_item(debugger: Debugger, source: str) -> Stopped:
    clock, thread = scripts_of(debugger).locate(source)
    return debugger.goto(Time(clock), None if thread is None else ThreadId(thread))


def is_script_item(debugger: Debugger, argument: str) -> bool:
    """Whether an argument of `goto` starts with a name that scripts know."""
    name = re.match(r"[^\W\d]\w*", argument)
    if name is None or is_location(argument):
        return False
    return name[0] == "here" or name[0] in scripts_of(debugger).namespace
