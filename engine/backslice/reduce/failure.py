"""What it means for a shorter run to fail as the original did."""

from dataclasses import replace

from backslice.branching import Outcome, outcome_of
from backslice.timeline.timeline import Timeline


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
