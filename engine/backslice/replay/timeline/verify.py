"""Replays a whole recording, to show that every check in it holds."""

from backslice.errors import BacksliceError
from backslice.format.recording import Recording
from backslice.model import Progress
from backslice.record.channel import ToolGone
from backslice.replay.timeline.driver import LEG
from backslice.replay.timeline.recorded_writes import recorded_writes
from backslice.replay.timeline.replay import Replay, Replays, other_input


def verify(recording: Recording, progress: Progress | None = None) -> None:
    """Replays to the end, and raises `Divergence` if that is not the recorded run."""
    replays = Replays(recording)
    try:
        replay = replays.start()
        for written in recorded_writes(recording) if recording.format == 1 else ():
            _run_to(replay, written.clock, recording, progress)
            if not written.is_in(replay):
                raise other_input(recording, written.clock, written.call)
        _run_to(replay, recording.end, recording, progress)
    except ToolGone:
        raise BacksliceError(
            "The replay process died, so the recording is unchecked: try again with more free "
            f"memory. Valgrind said: {replays.last_words() or 'nothing'}"
        ) from None
    finally:
        replays.close()


def _run_to(replay: Replay, clock: int, recording: Recording, progress: Progress | None) -> None:
    while replay.clock < clock:
        replay.run(min(replay.clock + LEG, clock))
        if progress:
            progress(replay.clock - recording.start, recording.end - recording.start)
