"""A condition or statement that can be altered, and the refusal of one that cannot."""

from dataclasses import dataclass
from enum import Enum

from backslice.errors import BacksliceError
from backslice.replay.sandbox import Rule
from backslice.replay.timeline.probes import CodeProbe

UNOPTIMISED = "Rebuild this file with -O0 and record again."


class Verb(Enum):
    SWITCH = "switch"
    SUPPRESS = "suppress"


class Refusal(BacksliceError):
    """The alteration might not mean what the same edit of the source would."""


@dataclass(frozen=True)
class Plan:
    """How to alter one copy of the code."""

    rules: tuple[tuple[Rule, ...], ...]
    """Each instance matches exactly one rule of each group."""
    probes: tuple[CodeProbe, ...]
    """Each instance hits exactly one, before any rule applies."""


@dataclass(frozen=True)
class Target:
    verb: Verb
    file: str
    line: int
    column: int
    function: str
    text: str
    plan: Plan
    notes: tuple[str, ...] = ()
    is_detour: bool = False
    """It is the condition of an `if`, after which the function goes on either way."""
