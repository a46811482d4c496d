"""Scripts"""

import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from backslice.commands import render
from backslice.commands.table import Completions, Result, command, find, split_word
from backslice.errors import BacksliceError
from backslice.model import ThreadId, Time
from backslice.session import Debugger, Stopped
from backslice.session.locations import is_location

if TYPE_CHECKING:
    from backslice.script.console import ScriptConsole


class ScriptFile(NamedTuple):
    path: Path
    arguments: list[str]
    debug: bool


def _console(debugger: Debugger) -> "ScriptConsole":
    from backslice.script.console import ScriptConsole

    return debugger.state(ScriptConsole)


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
    completer = rlcompleter.Completer(_console(debugger).namespace)
    found = completer.attr_matches(name[0]) if "." in name[0] else completer.global_matches(name[0])
    return Completions(name.start(), sorted({word.rstrip("(): ") for word in found}))


@command("script", "FILE.py|PYTHON", complete=_names)
def script(debugger: Debugger, argument: str) -> Result:
    """Run a Python script, or one line of Python, over the whole run.

    `the_execution` is the run, and `here` a snapshot at the cursor. Names are kept from one use
    to the next, and `goto` takes an item: `goto the_execution.breakpoints("f").get_after(0)`.
    In an editor, `script --debug FILE.py` opens the script in a Python debugger.
    """
    file = parse_file(argument)
    if file and file.debug:
        raise BacksliceError(f"Outside an editor, run `backslice script --debug REC {file.path}`.")
    console = _console(debugger)
    output = console.run_file(file.path, file.arguments) if file else console.run_line(argument)
    return Result(render.text(output.removesuffix("\n")), {"output": output})


def goto_item(debugger: Debugger, source: str) -> Stopped:
    clock, thread = _console(debugger).locate(source)
    return debugger.goto(Time(clock), None if thread is None else ThreadId(thread))


def runs_python(debugger: Debugger, line: str) -> bool:
    """For lines that the user has not typed, such as a stored finding's."""
    found, (_, argument) = find(line), split_word(line.strip().removeprefix(":"))
    name = found.name if found else None
    return name == "script" or (name == "goto" and is_item(debugger, argument.strip()))


def is_item(debugger: Debugger, argument: str) -> bool:
    """Whether an argument of `goto` starts with a name that scripts know."""
    name = re.match(r"[^\W\d]\w*", argument)
    if name is None or is_location(argument):
        return False
    return name[0] == "here" or name[0] in _console(debugger).namespace
