"""Writes a branch's folder: its parent's past, and then its own events."""

import shutil
from contextlib import suppress
from pathlib import Path

import msgspec

from backslice.errors import RecordingError
from backslice.format.chunks import DamagedChunk, read_chunks
from backslice.format.derived import ENDING_NOTES, DerivedLog, share_files
from backslice.format.events import Event
from backslice.format.layout import C
from backslice.format.manifest import (
    MANIFEST,
    Segment,
)
from backslice.format.recording import Recording
from backslice.format.writer import CHUNK_SIZE, create_folder
from backslice.model import ThreadId, Time
from backslice.replay.sandbox.outcome import Outcome, StoredOutcome
from backslice.replay.sandbox.past.history import History


class BranchLog(DerivedLog):
    def __init__(self, parent: Recording, history: History, clock: Time, folder: Path) -> None:
        old = parent.segment
        super().__init__(parent, clock, folder, Segment(old.log, old.argv, old.cwd, old.start))
        try:
            for stream in range(C.STREAM_COUNT):
                self.recording.spool(stream)
            self._copy_past(parent, history, clock)
        except BaseException:
            self.discard()
            raise

    def finish(self, outcome: Outcome) -> None:
        signal = outcome.signal
        info = C["SignalInfo"].pack(
            number=signal.number if signal else 0,
            code=signal.code % (1 << 64) if signal else 0,
            address=signal.address or 0 if signal else 0,
        )
        stored = StoredOutcome(
            outcome.ending, outcome.message, outcome.pc, outcome.fired, outcome.notes
        )
        for kind, payload in (C.NOTE_OUTCOME, msgspec.json.encode(stored)), (C.NOTE_END, info):
            thread = signal.thread if signal else ThreadId(0)
            self.add(C.STREAM_NOTES, Event(outcome.end, kind, thread, payload).encode())
        self.end(
            outcome.end,
            complete=outcome.finished,
            exit=outcome.exit_code,
            signal=signal.number if signal else None,
            messages=[outcome.message] if outcome.message else [],
        )

    def _copy_past(self, parent: Recording, history: History, clock: Time) -> None:
        notes = parent.spool(C.STREAM_NOTES).events(0, parent.frontier.sizes[C.STREAM_NOTES])
        for _, note in notes:
            if note.kind == C.NOTE_FILE:  # The branch may map it too.
                self.add(C.STREAM_NOTES, note._replace(clock=min(note.clock, clock)).encode())
            elif note.clock <= clock and note.kind not in ENDING_NOTES:
                self.add(C.STREAM_NOTES, note.encode())
        for part in parent.output(-1, clock):
            payload = C["Output"].pack(stream=part.stream) + part.data
            self.add(
                C.STREAM_OUTPUT, Event(part.clock, C.NOTE_OUTPUT, ThreadId(0), payload).encode()
            )
        size = history.size_at(clock)
        if parent.segment.fork is None:  # A child's file lacks what came before the fork.
            self._reuse_chunks(parent.folder / parent.segment.log, clock, size)
        for start in range(0, size, CHUNK_SIZE):
            self.add(C.STREAM_EVENTS, history.data[start : min(start + CHUNK_SIZE, size)])
            self.hand_over(None)
        self.hand_over(clock)

    def _reuse_chunks(self, log: Path, clock: Time, events: int) -> None:
        """Compressing a long past again would take longer than a branch near its end runs."""
        assert self._writer is not None
        shared = [len(buffer) for buffer in self._buffers]
        shared[C.STREAM_EVENTS] = events
        sizes, end = [0] * C.STREAM_COUNT, 0
        with suppress(DamagedChunk, OSError):  # We have the streams themselves.
            for chunk in read_chunks(log):
                grown = [size + more for size, more in zip(sizes, chunk.raw_sizes, strict=True)]
                notes = self._buffers[C.STREAM_NOTES][sizes[C.STREAM_NOTES] : grown[C.STREAM_NOTES]]
                fits = all(size <= most for size, most in zip(grown, shared, strict=True))
                if (
                    not fits
                    or chunk.frontier.clock > clock
                    or chunk.stream(C.STREAM_NOTES) != notes
                ):
                    break
                sizes, end = grown, chunk.end_offset
        if end:
            self._writer.begin_with(log, end, sizes)


def copy_recording(recording: Recording, folder: Path) -> None:
    create_folder(folder)
    try:
        share_files(recording, folder)
        snapshots = (each.file for each in recording.segment.snapshots)
        for name in (recording.segment.log, *snapshots, MANIFEST):
            shutil.copyfile(recording.folder / name, folder / name)
    except OSError as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise RecordingError(
            f"Cannot save the branch in {folder} ({error.strerror or error}): choose another place."
        ) from error
