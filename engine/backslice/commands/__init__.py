"""The engine's commands: the only way in for a front end.

A command is one typed function. Every module of this package is searched for them, so a new one
needs no entry anywhere else. The names here are what a command and a front end need.
"""

from backslice.commands.framework.context import Context, SessionContext
from backslice.commands.framework.declaring import Command, CommandLine, Group, command, standalone
from backslice.commands.framework.parameters import Argument, Completions, Option, Takes
from backslice.commands.framework.parsing import Syntax
from backslice.commands.framework.results import Deleted, Nothing, Record, Result, Row, Status
from backslice.commands.framework.table import all_commands, complete, execute, find, resolve

__all__ = [
    "Argument",
    "Command",
    "CommandLine",
    "Completions",
    "Context",
    "Deleted",
    "Group",
    "Nothing",
    "Option",
    "Record",
    "Result",
    "Row",
    "SessionContext",
    "Status",
    "Syntax",
    "Takes",
    "all_commands",
    "command",
    "complete",
    "execute",
    "find",
    "resolve",
    "standalone",
]
