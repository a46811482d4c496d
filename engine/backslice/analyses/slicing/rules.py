"""Which dependences a walk follows, and how the labels of a live byte change along each."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

from backslice.analyses.slicing.answers import Kind, Use
from backslice.analyses.slicing.walker_protocol import W
from backslice.model import Range


class Step(IntEnum):
    COPY = W.STEP_COPY
    """Always followed, and keeps the labels."""
    OFFSET = W.STEP_OFFSET
    COMPARE = W.STEP_COMPARE
    EQUAL = W.STEP_EQUAL
    COMPUTE = W.STEP_COMPUTE
    ADDRESS = W.STEP_ADDRESS
    CONTROL = W.STEP_CONTROL


class CodeClass(IntEnum):
    PROJECT = W.CODE_PROJECT
    LIBRARY = W.CODE_LIBRARY
    SUMMARISED = W.CODE_SUMMARISED
    """The loader, the allocator and `Rules.summarised`. Its branches are not known."""
    CONVERTER = W.CODE_CONVERTER
    """`Rules.converters`."""


Follow = Callable[[CodeClass, Step, int], int]
"""Given the labels of a result, those of an operand. With 0, the dependence is not followed."""


@dataclass(frozen=True)
class Rules:
    follow: Follow
    start: int = 1
    """The criterion's labels: any of six bits."""
    text: int = 0
    """Those of the text that a library reads for a line that is the criterion. If they share no
    bit with `start`, the walk keeps out of that library's own state."""
    flags: int = 0
    """WalkFlags of native/slicing/protocol.h."""
    summarised: frozenset[str] = frozenset()
    """Library functions whose code, with all that it calls, is `CodeClass.SUMMARISED`."""
    converters: frozenset[str] = frozenset()
    """Likewise for `CodeClass.CONVERTER`, which holds even within summarised code."""
    contracts: bytes = b""
    """With WALK_GRAPH: the Contracts of native/slicing/protocol.h."""
    inputs: bool = True
    members: bool = False
    pruned: tuple[Use, ...] = ()
    regions: tuple[Range, ...] = ()
    """Stretches of clocks, in order. If there are any, nothing outside them joins the slice."""

    def table(self) -> bytes:
        return bytes(
            labels and self.follow(code, step, labels) & (W.LABEL_VALUES - 1)
            for code in CodeClass
            for step in Step
            for labels in range(W.LABEL_VALUES)
        )

    def follows_control(self, code: CodeClass) -> bool:
        return any(self.follow(code, Step.CONTROL, labels) for labels in range(1, W.LABEL_VALUES))


def following(kind: Kind) -> Follow:
    def follow(code: CodeClass, step: Step, labels: int) -> int:
        if step < Step.ADDRESS:
            return labels
        if code is CodeClass.SUMMARISED or kind is Kind.VALUE:
            return 0
        # To its caller, what `strcmp` decides by branching is data like any other.
        is_data = step is Step.ADDRESS or code is CodeClass.LIBRARY
        return labels if is_data or kind is Kind.FULL else 0

    return follow


def only_copies(code: CodeClass, step: Step, labels: int) -> int:
    return labels if step is Step.COPY else 0


def only_control(code: CodeClass, step: Step, labels: int) -> int:
    return labels if step is Step.CONTROL and code is CodeClass.PROJECT else 0
