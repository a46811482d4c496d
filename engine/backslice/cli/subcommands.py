"""Lists and finds the subcommands without importing them all, which would take half a second.

`subcommands.txt` is generated from their declarations. It only saves time: a command that it
lacks is still found.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from backslice.commands import Command

INDEX = Path(__file__).with_name("subcommands.txt")

_OVERVIEW = """\
Usage: backslice COMMAND [ARGUMENTS]...

Record one run of a C or C++ program, then debug it forward and backward.

{commands}

`backslice COMMAND --help` explains one, and `backslice --version` shows the version.
For shell completion in bash, zsh or fish, see `backslice completion --help`."""


def indexed() -> list[list[str]]:
    """The name, the module and the summary of each."""
    return [line.split("\t") for line in INDEX.read_text(encoding="utf-8").splitlines()]


def overview() -> str:
    rows = (f"  {name:14}{summary}" for name, _, summary in indexed())
    return _OVERVIEW.format(commands="\n".join(rows))


def every_command() -> list["Command"]:
    """Those of the command line and those of the consoles."""
    from backslice.commands.framework.table import declared_in

    return declared_in("backslice.commands", "backslice.cli")


def find_subcommand(name: str) -> "Command | None":
    from backslice.commands.framework.declaring import DECLARED

    modules = [import_module(module) for listed, module, _ in indexed() if listed == name]
    candidates = DECLARED if modules else every_command()
    return next((each for each in candidates if each.command_line and each.name == name), None)
