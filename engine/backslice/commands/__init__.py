"""The engine's commands. The console and the debug adapter are thin views of this one table.

A module adds its commands with `@command` and `@info_topic`, and is named in the import below.
"""

from backslice.commands import (
    altering,
    breakpoints,
    detecting,
    general,
    inputs,
    inspecting,
    listing,
    moments,
    moving,
    overview,
    projecting,
    reducing,
    scripting,
    searching,
    slices,
    stack,
    waiting,
)
from backslice.commands.table import (
    Command,
    Completions,
    Result,
    all_commands,
    command,
    complete,
    execute,
    find,
    info_topic,
)

MODULES = (
    moving,
    moments,
    overview,
    breakpoints,
    stack,
    waiting,
    inspecting,
    listing,
    slices,
    projecting,
    inputs,
    reducing,
    detecting,
    altering,
    searching,
    scripting,
    general,
)
"""In the order of `help`, which heads each one's commands with its docstring."""

__all__ = [
    "MODULES",
    "Command",
    "Completions",
    "Result",
    "all_commands",
    "command",
    "complete",
    "execute",
    "find",
    "info_topic",
]
