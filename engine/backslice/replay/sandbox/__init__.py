"""Alters the past: runs on from any clock, changed, in a sandbox. It knows nothing of source."""

from backslice.replay.sandbox.alterations import (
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
from backslice.replay.sandbox.branch import Branch, create_branch
from backslice.replay.sandbox.live import alter_live, at_live_end
from backslice.replay.sandbox.outcome import Ending, Limits, Outcome, outcome_of
from backslice.replay.sandbox.past.history import alterations_in
from backslice.replay.sandbox.scratch import Scratch
from backslice.replay.sandbox.trials import Trials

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
