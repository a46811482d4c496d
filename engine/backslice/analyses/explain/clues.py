"""Evidence that points straight at a line."""

from dataclasses import dataclass

from backslice.model import ThreadId, Time
from backslice.symbols.descriptions import Place


@dataclass(frozen=True)
class Clue:
    place: Place
    function: str
    clock: Time
    thread: ThreadId
    strength: float
    """With 1, it counts as much as all the blame of a walk."""
    reason: str
