"""Writes a branch's folder: its parent's past, and then its own events."""

import os
import shutil
import uuid
from pathlib import Path

import msgspec

from backslice.branching.outcome import Outcome, StoredOutcome
from backslice.branching.past.history import History
from backslice.errors import RecordingError
from backslice.model import ThreadId, Time
from backslice.recording.chunks import Frontier
from backslice.recording.events import Event
from backslice.recording.layout import C
from backslice.recording.manifest import (
    FILES,
    FORMAT,
    MANIFEST,
    Manifest,
    Parent,
    ProcessEntry,
    Segment,
)
from backslice.recording.recorder import create_folder
from backslice.recording.recording import Recording
from backslice.recording.writer import CHUNK_SIZE, Writer

_ENDING_NOTES = (C.NOTE_END, C.NOTE_OUTCOME, C.NOTE_EXEC, C.NOTE_EXEC_FAILED)


class BranchLog:
    """The folder must not exist. It is self-contained from the start."""

    def __init__(self, parent: Recording, history: History, clock: Time, folder: Path) -> None:
        create_folder(folder)
        self._buffers = [bytearray() for _ in range(C.STREAM_COUNT)]
        self._sizes = [0] * C.STREAM_COUNT
        self.recording = Recording(folder, _manifest(parent, clock))
        try:
            _share_files(parent, folder)
            self._writer = Writer(self.recording)
            for stream in range(C.STREAM_COUNT):
                self.recording.spool(stream)
            self._copy_past(parent, history, clock)
        except BaseException as error:
            self.discard()
            if isinstance(error, OSError):
                raise self._unwritable(error.strerror or error) from error
            raise

    def add(self, stream: int, data: bytes) -> None:
        self._buffers[stream] += data

    def reached(self, clock: Time) -> None:
        """A replay of what has been added arrives at `clock`."""
        if sum(map(len, self._buffers)) >= CHUNK_SIZE:
            self._hand_over(clock)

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
        self._hand_over(outcome.end)
        self._writer.finish(
            complete=outcome.finished,
            exit=outcome.exit_code,
            signal=signal.number if signal else None,
            messages=[outcome.message] if outcome.message else [],
        )
        if self._writer.error:
            raise self._unwritable(self._writer.error)

    def discard(self) -> None:
        if writer := getattr(self, "_writer", None):
            writer.close()
        self.recording.close()
        shutil.rmtree(self.recording.folder, ignore_errors=True)

    def _hand_over(self, clock: Time | None) -> None:
        """Without a clock, the bytes may end in the middle of an event."""
        while any(self._buffers) or (clock is not None and clock != self.recording.end):
            parts = [bytes(buffer[:CHUNK_SIZE]) for buffer in self._buffers]
            for stream, part in enumerate(parts):
                del self._buffers[stream][:CHUNK_SIZE]
                self._sizes[stream] += len(part)
            frontier = self.recording.frontier
            if clock is not None and not any(self._buffers):
                frontier = Frontier(clock, tuple(self._sizes))
            self.recording.extend(frontier, parts)
            self._writer.add(parts)
        if self._writer.error:
            raise self._unwritable(self._writer.error)

    def _copy_past(self, parent: Recording, history: History, clock: Time) -> None:
        notes = parent.spool(C.STREAM_NOTES).events(0, parent.frontier.sizes[C.STREAM_NOTES])
        for _, note in notes:
            if note.kind == C.NOTE_FILE:  # The branch may map it too.
                self.add(C.STREAM_NOTES, note._replace(clock=min(note.clock, clock)).encode())
            elif note.clock <= clock and note.kind not in _ENDING_NOTES:
                self.add(C.STREAM_NOTES, note.encode())
        for part in parent.output(-1, clock):
            payload = C["Output"].pack(stream=part.stream) + part.data
            self.add(
                C.STREAM_OUTPUT, Event(part.clock, C.NOTE_OUTPUT, ThreadId(0), payload).encode()
            )
        size = history.size_at(clock)
        for start in range(0, size, CHUNK_SIZE):
            self.add(C.STREAM_EVENTS, history.data[start : min(start + CHUNK_SIZE, size)])
            self._hand_over(None)
        self._hand_over(clock)

    def _unwritable(self, cause: object) -> RecordingError:
        return RecordingError(
            f"Cannot write the branch in {self.recording.folder} ({cause}): free some space there."
        )


def _manifest(parent: Recording, clock: Time) -> Manifest:
    old = parent.segment
    segment = Segment(old.log, old.argv, old.cwd, old.start)
    return Manifest(
        FORMAT,
        uuid.uuid4().hex,
        parent.manifest.valgrind,
        [ProcessEntry(parent.process, [segment])],
        dict(parent.manifest.files),
        Parent(parent.id, parent.process, clock),
    )


def _share_files(parent: Recording, folder: Path) -> None:
    """The stored files and sources. They never change, so a hard link is as good as a copy."""
    for entry in parent.folder.iterdir():
        if entry.is_dir() and entry.name in (FILES, "sources"):
            shutil.copytree(entry, folder / entry.name, copy_function=_link, dirs_exist_ok=True)


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except FileNotFoundError:
        pass  # a draft, while a live program's sources are being saved
    except OSError:
        shutil.copyfile(source, target)


def copy_recording(recording: Recording, folder: Path) -> None:
    create_folder(folder)
    try:
        _share_files(recording, folder)
        for name in (recording.segment.log, MANIFEST):
            shutil.copyfile(recording.folder / name, folder / name)
    except OSError as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise RecordingError(
            f"Cannot save the branch in {folder} ({error.strerror or error}): choose another place."
        ) from error
