"""What a `variablesReference` stands for."""

from collections.abc import Callable
from dataclasses import dataclass, field

from backslice.symbols.descriptions import Frame, Value


@dataclass(frozen=True)
class _InFrame:
    frame: Frame
    shown: dict[str, Value] = field(default_factory=dict, kw_only=True)
    """The variables sent so far, by name, for `dataBreakpointInfo`."""


@dataclass(frozen=True)
class ScopeContainer(_InFrame):
    fetch: Callable[[bool], list[Value]]
    """Takes whether numbers are wanted in hexadecimal."""
    returned: str | None = None
    """The result of the call that was just stepped out of."""


@dataclass(frozen=True)
class ValueContainer(_InFrame):
    value: Value
    skipped: int = 0
    """How many children come before the first of this container."""


Container = ScopeContainer | ValueContainer
