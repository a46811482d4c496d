"""What it means for a shorter run to fail as the original did."""

from dataclasses import dataclass, replace
from typing import Self

from backslice.model import ThreadId, Time
from backslice.replay.sandbox import Outcome, outcome_of
from backslice.replay.timeline.replay import Replay
from backslice.replay.timeline.timeline import Timeline
from backslice.session import Debugger
from backslice.session.cursor import excursion, seek, walk_stack
from backslice.session.own_frames import in_project
from backslice.symbols.descriptions import Place

_DEEPEST_LIBRARY_STACK = 1 << 16


@dataclass(frozen=True)
class Caller:
    """The call from the user's code into the library in which a run ended."""

    place: Place | None
    height: int
    """Of the return address, above the stack pointer."""
    return_address: bytes

    @classmethod
    def at(cls, debugger: Debugger, clock: Time, thread: ThreadId | None) -> Self | None:
        timeline, symbols = debugger.timeline, debugger.symbols
        with excursion(timeline):
            seek(timeline, clock)
            thread, base = thread or timeline.current_thread, None
            for frame in walk_stack(symbols, thread):
                if in_project(symbols, frame):
                    height = -1 if base is None else base - 8 - timeline.registers(thread).sp
                    if base is None or not 0 <= height < _DEEPEST_LIBRARY_STACK:
                        return None
                    return cls(frame.place, height, timeline.read_memory(base - 8, 8))
                base = frame.cfa
        return None

    def is_under(self, outcome: Outcome, replay: Replay) -> bool:
        """Whether a trial, whose last state that is, ended in the same call."""
        top = replay.registers(outcome.signal.thread if outcome.signal else replay.thread).sp
        return replay.read_memory(top + self.height, 8) == self.return_address


def original_outcome(timeline: Timeline) -> Outcome:
    """With the instruction at which a signal ended it, which takes a replay to the end."""
    outcome = outcome_of(timeline.recording)
    if outcome.signal is None:
        return outcome
    replay = timeline.copy_at(timeline.recording.end)
    try:
        return replace(outcome, pc=replay.registers(outcome.signal.thread).pc)
    finally:
        replay.close()


def has_failed(outcome: Outcome) -> bool:
    return outcome.signal is not None or bool(outcome.exit_code)


def is_same_failure(original: Outcome, other: Outcome) -> bool:
    """The same signal from the same instruction, or the same exit status.

    Every `abort` and every `exit` is at one instruction of the C library, so those must also have
    the same last words, apart from the numbers in them.
    """
    if original.signal is None or other.signal is None:
        same = other.signal is original.signal and other.exit_code == original.exit_code
        return same and other.finished and _last_words(original) == _last_words(other)
    if (original.signal.number, original.pc) != (other.signal.number, other.pc):
        return False
    return original.signal.address is not None or _last_words(original) == _last_words(other)


def _last_words(outcome: Outcome) -> bytes:
    return outcome.stderr.rstrip().rpartition(b"\n")[2].translate(None, b"0123456789")
