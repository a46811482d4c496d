"""Backslice: record one run of a program, then ask what happened and why.

The names here are the scripting interface (docs/scripting.md). Each is imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from backslice.errors import BacksliceError
    from backslice.script import analyses
    from backslice.script.errors import (
        ScriptError,
        UnavailableValue,
        UnknownFunction,
        UnknownVariable,
    )
    from backslice.script.execution import READ, WRITE, Execution, open
    from backslice.script.hamt import edithamt
    from backslice.script.lazy import Lazy
    from backslice.script.snapshot import Snapshot, StackFrame
    from backslice.script.trace import Item, Trace
    from backslice.script.value import Value

__version__ = "0.1.0"

__all__ = [
    "READ",
    "WRITE",
    "BacksliceError",
    "Execution",
    "Item",
    "Lazy",
    "ScriptError",
    "Snapshot",
    "StackFrame",
    "Trace",
    "UnavailableValue",
    "UnknownFunction",
    "UnknownVariable",
    "Value",
    "analyses",
    "edithamt",
    "open",
]

_HOMES = {
    "errors": ("BacksliceError",),
    "script.errors": ("ScriptError", "UnavailableValue", "UnknownFunction", "UnknownVariable"),
    "script.execution": ("READ", "WRITE", "Execution", "open"),
    "script.hamt": ("edithamt",),
    "script.lazy": ("Lazy",),
    "script.snapshot": ("Snapshot", "StackFrame"),
    "script.trace": ("Item", "Trace"),
    "script.value": ("Value",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "analyses":
            return import_module("backslice.script.analyses")
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"backslice.{home}"), name)
        raise AttributeError(f"module 'backslice' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
