"""Compares a branch with the original, with the detectors' hits if they are wanted."""

from backslice.altering.branches import Branches, Node
from backslice.altering.comparison import Comparison, HitChanges
from backslice.debugger import Debugger


def compare(debugger: Debugger, node: Node, detect: bool | None = None) -> Comparison:
    original = debugger.state(Branches).original
    return Comparison(original.outcome, node.outcome, None)
