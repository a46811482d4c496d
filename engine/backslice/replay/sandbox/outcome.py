"""How a run ended, and the limits that end a branch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

import msgspec

from backslice.format.layout import C
from backslice.format.recording import Recording
from backslice.model import Signal, Time


class Ending(Enum):
    EXITED = "exited"
    KILLED = "killed"
    ENDLESS = "endless"
    DEADLOCK = "deadlock"
    MEMORY = "memory"
    OUTPUT = "output"
    UNSUPPORTED = "unsupported"
    LOST = "lost"
    """The process that ran it died, or the recording was cut short."""


@dataclass(frozen=True)
class Limits:
    instructions: int | None = None
    """A system call counts as thousands. None allows several times what the original took."""
    memory: int = 1 << 30
    """Bytes mapped beyond what the original mapped."""
    output: int = 64 << 20
    """Bytes written beyond what the original wrote."""


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    end: Time
    exit_code: int | None = None
    signal: Signal | None = None
    pc: int | None = None
    message: str = ""
    """Why it did not finish."""
    stdout: bytes = b""
    stderr: bytes = b""
    """Both are the whole run's."""
    fired: tuple[int, ...] = ()
    """For each redirect that was asked for: how many instances it altered."""
    notes: tuple[str, ...] = ()
    """Where the sandbox had to go beyond the recording."""
    written: Mapping[str, bytes | None] = field(default_factory=dict, compare=False)
    """The files that the branch changed, and None for those that it deleted."""

    @property
    def finished(self) -> bool:
        return self.ending in (Ending.EXITED, Ending.KILLED)


class Ended(Exception):
    """Leaves the sandbox from wherever the run turns out to be over."""

    def __init__(
        self,
        ending: Ending,
        message: str = "",
        *,
        exit_code: int | None = None,
        signal: Signal | None = None,
    ) -> None:
        super().__init__(message)
        self.ending = ending
        self.message = message
        self.exit_code = exit_code
        self.signal = signal


class StoredOutcome(msgspec.Struct, frozen=True):
    """NOTE_OUTCOME: what a branch's manifest does not say."""

    ending: Ending
    message: str = ""
    pc: int | None = None
    fired: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()


def outcome_of(recording: Recording) -> Outcome:
    """Of an original run, or of a branch that has been opened again."""
    if recording.fatal_signal:
        stored = StoredOutcome(Ending.KILLED)
    elif recording.exit_code is not None:
        stored = StoredOutcome(Ending.EXITED)
    else:
        stored = StoredOutcome(Ending.LOST, "The recording stops before the program's end.")
    if recording.manifest.parent:
        size = recording.frontier.sizes[C.STREAM_NOTES]
        for _, note in recording.spool(C.STREAM_NOTES).events(0, size):
            if note.kind == C.NOTE_OUTCOME:
                stored = msgspec.json.decode(note.payload, type=StoredOutcome)
    output = recording.output(-1)
    return Outcome(
        end=recording.end,
        exit_code=recording.exit_code,
        signal=recording.fatal_signal,
        stdout=b"".join(part.data for part in output if part.stream == 1),
        stderr=b"".join(part.data for part in output if part.stream == 2),
        **msgspec.structs.asdict(stored),
    )
