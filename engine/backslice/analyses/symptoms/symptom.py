"""The things that a user can see to be wrong with a run."""

from dataclasses import dataclass
from enum import StrEnum

from backslice.analyses.slicing.answers import Branch, Criterion
from backslice.model import ThreadId, Time
from backslice.symbols.descriptions import Place


class SymptomKind(StrEnum):
    SIGNAL = "signal"
    ASSERTION = "assertion"
    EXCEPTION = "exception"
    ALLOCATOR_ABORT = "allocator-abort"
    ERROR_EXIT = "error-exit"
    TEST_CHECK = "test-check"
    DEADLOCK = "deadlock"
    HANG = "hang"
    PRINTED = "printed"
    WRONG_OUTPUT = "wrong-output"
    MISSING_OUTPUT = "missing-output"


@dataclass(frozen=True)
class Failure:
    """Something that went wrong, and the moment at which the user's own code shows it."""

    kind: SymptomKind
    message: str
    clock: Time
    thread: ThreadId
    place: Place | None
    function: str
    test: str = ""
    """The name of the test that was running, if any."""
    since: Time | None = None
    """When that test began."""


@dataclass(frozen=True, kw_only=True)
class Symptom(Failure):
    """A failure or a piece of output, with the values that are to blame for it."""

    criterion: Criterion
    """All that it depends on, for a slice."""
    values: tuple[Criterion, ...] = ()
    """Single values for chains to follow, the most telling first."""
    decision: Branch | None = None
    """The project's branch that chose the failure."""
