"""Saves snapshots in a recording, so that a replay can start from one instead of the start."""

from contextlib import suppress

from backslice.analyses.shrinking import state
from backslice.errors import BacksliceError, RecordingError
from backslice.format.chunks import NOTHING, encode_chunk
from backslice.format.events import HEADER_SIZE, applied_at
from backslice.format.layout import C
from backslice.format.manifest import SavedSnapshot, StoredFile
from backslice.format.recording import Recording
from backslice.model import Time
from backslice.replay.timeline.driver import LEG
from backslice.replay.timeline.timeline import Timeline

RUN_UP = LEG
"""The last one is this far before the end, so that going back from there needs no earlier one."""


def save_snapshots(timeline: Timeline, count: int = 1) -> list[Time]:
    """Spreads them evenly, and returns their clocks. Nothing that the recording held changes."""
    recording = timeline.recording
    if timeline.live:
        raise BacksliceError("The program is still running: save snapshots once it has ended.")
    length = recording.end - RUN_UP - recording.start
    if length < RUN_UP:
        raise BacksliceError("This run is so short that it opens at once: it needs no snapshot.")
    clocks = [Time(recording.start + length * n // count) for n in range(1, count + 1)]
    for clock, offset in zip(clocks, _offsets(recording, clocks), strict=True):
        if all(saved.clock != clock for saved in recording.segment.snapshots):
            _save(timeline, clock, offset)
    return clocks


def _offsets(recording: Recording, clocks: list[Time]) -> list[int]:
    """How much of the event stream a replay has applied at each clock."""
    offsets: list[int] = []
    for end, event in recording.spool(C.STREAM_EVENTS).events(0, recording.frontier.events):
        applied = applied_at(event.clock, event.kind)
        while len(offsets) < len(clocks) and applied > clocks[len(offsets)]:
            offsets.append(end - HEADER_SIZE - len(event.payload))
    return offsets + [recording.frontier.events] * (len(clocks) - len(offsets))


def _save(timeline: Timeline, clock: Time, offset: int) -> None:
    recording = timeline.recording
    path = recording.folder / f"{recording.process}-{clock}.snapshot"
    replay = timeline.copy_at(clock)
    try:
        timeline.driver.vouch_for(replay)
        with path.open("wb") as file:
            for piece in state.snapshot(recording, replay):
                timeline.driver.check_interrupt()
                file.write(encode_chunk(NOTHING, [piece, b"", b""]))
        saved = SavedSnapshot(path.name, clock, offset, StoredFile.of(path))
        recording.segment.snapshots.append(saved)
        recording.manifest.save(recording.folder)
    except BaseException as error:
        recording.segment.snapshots[:] = [
            each for each in recording.segment.snapshots if each.clock != clock
        ]
        with suppress(OSError):
            path.unlink()
        if isinstance(error, OSError):
            raise RecordingError(
                f"Cannot save a snapshot in {recording.folder} ({error.strerror}): "
                "free some space there, or copy the recording to where you can write."
            ) from error
        raise
    finally:
        replay.close()
