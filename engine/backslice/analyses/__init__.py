"""The questions that can be asked of a run. Each returns records, and knows nothing of editors."""

from importlib import import_module
from typing import TYPE_CHECKING

_FOR_SCRIPTS = ("Race", "one_lock", "set_tracing", "stack_corruption")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Scripts know their ready-made analyses by this package's name."""
        if name not in _FOR_SCRIPTS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("backslice.script.analyses"), name)
