"""Alters the real program, at the end of a recording that is still being made."""

from collections.abc import Sequence

from backslice.errors import BacksliceError
from backslice.format.events import Event
from backslice.model import ThreadId
from backslice.record.channel import ToolGone
from backslice.replay.sandbox.alterations import Alteration, Substitute
from backslice.replay.sandbox.applying import Alterer
from backslice.replay.sandbox.branch_protocol import B, Segment, decode_segments
from backslice.replay.sandbox.past.history import history_of
from backslice.replay.timeline.live import LiveProgram
from backslice.replay.timeline.timeline import Timeline

_SETTLING_SECONDS = 0.1


class _RealProgram:
    def __init__(self, timeline: Timeline, program: LiveProgram) -> None:
        self._timeline = timeline
        self.thread = timeline.current_thread
        self.read_memory = timeline.read_memory
        self.ask = program.ask

    def emit(self, kind: int, thread: ThreadId, payload: bytes = b"") -> None:
        event = Event(self._timeline.clock, kind, thread, payload)
        if any(self.ask(B.BRANCH_APPLY, event.encode())):
            raise BacksliceError("The system does not let that memory of the program be written.")

    def segments(self) -> list[Segment]:
        return decode_segments(self.ask(B.BRANCH_SEGMENTS))


def at_live_end(timeline: Timeline) -> bool:
    """Whether the real program stands at the cursor. It does not while a system call blocks it."""
    program = timeline.program
    if program is None or timeline.clock != timeline.recording.end:
        return False
    if program.running and timeline.live:
        program.wait(_SETTLING_SECONDS)
    return timeline.live and not program.running and timeline.clock == timeline.recording.end


def alter_live(timeline: Timeline, alterations: Sequence[Alteration]) -> None:
    program = timeline.program
    if program is None or not at_live_end(timeline):
        raise BacksliceError(
            "The real program is not stopped at the cursor, so it cannot be altered here: start "
            "a branch, or run on to the end of the recording."
        )
    if any(isinstance(each, Substitute) for each in alterations):
        raise BacksliceError("The real program's input cannot be substituted: start a branch.")
    target = _RealProgram(timeline, program)
    try:
        try:
            alterer = Alterer(target, history_of(timeline.recording), timeline.clock)
            alterer.apply(alterations, [target.thread])
        finally:
            program.ask(B.BRANCH_COMMIT)
            timeline.refresh()
    except ToolGone:
        raise BacksliceError("The program ended before it could be altered.") from None
