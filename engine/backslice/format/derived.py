"""Writes a recording that is made from another: a branch, a cut or an execution slice."""

import os
import shutil
import uuid
from collections.abc import Sequence
from pathlib import Path

from backslice.errors import RecordingError
from backslice.format.chunks import Frontier
from backslice.format.layout import C
from backslice.format.manifest import FILES, Manifest, Parent, ProcessEntry, Segment
from backslice.format.recording import Recording
from backslice.format.writer import CHUNK_SIZE, Writer, create_folder
from backslice.model import Time

ENDING_NOTES = frozenset((C.NOTE_END, C.NOTE_EXIT, C.NOTE_OUTCOME, C.NOTE_EXEC, C.NOTE_EXEC_FAILED))


class DerivedLog:
    """Writes a derived recording into a new folder, which is self-contained from the start."""

    def __init__(self, parent: Recording, clock: Time, folder: Path, segment: Segment) -> None:
        """`clock` is the parent's at which the two part."""
        create_folder(folder)
        self._buffers = [bytearray() for _ in range(C.STREAM_COUNT)]
        self._sizes = [0] * C.STREAM_COUNT
        self._writer: Writer | None = None
        segment.id, segment.program = parent.process, parent.segment.program
        manifest = Manifest(
            parent.format,  # It holds the parent's events, so it follows the same rules.
            uuid.uuid4().hex,
            parent.manifest.valgrind,
            [ProcessEntry([segment])],
            parent.stored_files(),
            Parent(parent.id, parent.process, clock),
        )
        self.recording = Recording(folder, manifest)
        try:
            share_files(parent, folder)
            self._writer = Writer(self.recording)
        except BaseException as error:
            self.discard()
            if isinstance(error, OSError):
                raise self._unwritable(error.strerror or error) from error
            raise

    def add(self, stream: int, data: bytes) -> None:
        self._buffers[stream] += data

    def reached(self, clock: Time | None) -> None:
        """A replay of what has been added arrives at `clock`. None: it may end anywhere."""
        if sum(map(len, self._buffers)) >= CHUNK_SIZE:
            self.hand_over(clock)

    def hand_over(self, clock: Time | None) -> None:
        assert self._writer is not None
        while any(self._buffers) or (clock is not None and self._uncommitted(clock)):
            parts = [bytes(buffer[:CHUNK_SIZE]) for buffer in self._buffers]
            for stream, part in enumerate(parts):
                del self._buffers[stream][:CHUNK_SIZE]
                self._sizes[stream] += len(part)
            frontier = self.recording.frontier
            if clock is not None and not any(self._buffers):
                frontier = Frontier(clock, tuple(self._sizes))
            self.recording.extend(frontier, parts)
            self._writer.add(parts)
        self._check()

    def end(
        self,
        clock: Time,
        *,
        complete: bool,
        exit: int | None,
        signal: int | None,
        messages: Sequence[str],
    ) -> None:
        assert self._writer is not None
        self.hand_over(clock)
        self._writer.finish(complete=complete, exit=exit, signal=signal, messages=messages)
        self._check()

    def discard(self) -> None:
        if self._writer:
            self._writer.close()
        self.recording.close()
        shutil.rmtree(self.recording.folder, ignore_errors=True)

    def _uncommitted(self, clock: Time) -> bool:
        return self.recording.frontier != Frontier(clock, tuple(self._sizes))

    def _check(self) -> None:
        if self._writer and self._writer.error:
            raise self._unwritable(self._writer.error)

    def _unwritable(self, cause: object) -> RecordingError:
        return RecordingError(
            f"Cannot write {self.recording.folder} ({cause}): free some space there."
        )


def share_files(parent: Recording, folder: Path) -> None:
    """The stored files and sources. They never change, so a hard link is as good as a copy."""
    for number in list(parent.notes.file_paths):  # Other processes' files are not its business.
        _link(f"{parent.folder}/{FILES}/{number}", f"{folder}/{FILES}/{number}")
    if (parent.folder / "sources").is_dir():
        shutil.copytree(parent.folder / "sources", folder / "sources", copy_function=_link)


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except FileNotFoundError:
        pass  # a draft, while a live program's sources are being saved
    except OSError:
        shutil.copyfile(source, target)
