"""Replays a whole recording, to show that every register check in it holds."""

from backslice.errors import BacksliceError
from backslice.format.recording import Recording
from backslice.model import Progress
from backslice.record.channel import ToolGone
from backslice.replay.timeline.driver import LEG
from backslice.replay.timeline.replay import Replays


def verify(recording: Recording, progress: Progress | None = None) -> None:
    """Raises `Divergence` if the replay is not the recorded run."""
    replays = Replays(recording)
    try:
        replay = replays.start()
        while replay.clock < recording.end:
            replay.run(min(replay.clock + LEG, recording.end))
            if progress:
                progress(replay.clock - recording.start, recording.end - recording.start)
    except ToolGone:
        raise BacksliceError(
            "The replay process died, so the recording is unchecked: try again with more free "
            f"memory. Valgrind said: {replays.last_words() or 'nothing'}"
        ) from None
    finally:
        replays.close()
