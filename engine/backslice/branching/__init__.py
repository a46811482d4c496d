"""Alters the past: runs on from any clock, changed, in a sandbox. It knows nothing of source."""

from backslice.branching.alterations import (
    Alteration,
    Applied,
    Divert,
    Invert,
    Jump,
    Lift,
    Redirect,
    Rule,
    SetMemory,
    SetRegisters,
    Substitute,
)
from backslice.branching.branch import Branch, create_branch
from backslice.branching.live import alter_live, at_live_end
from backslice.branching.outcome import Ending, Limits, Outcome, outcome_of
from backslice.branching.past.history import alterations_in
from backslice.branching.scratch import Scratch
from backslice.branching.trials import Trials

__all__ = [
    "Alteration",
    "Applied",
    "Branch",
    "Divert",
    "Ending",
    "Invert",
    "Jump",
    "Lift",
    "Limits",
    "Outcome",
    "Redirect",
    "Rule",
    "Scratch",
    "SetMemory",
    "SetRegisters",
    "Substitute",
    "Trials",
    "alter_live",
    "alterations_in",
    "at_live_end",
    "create_branch",
    "outcome_of",
]
