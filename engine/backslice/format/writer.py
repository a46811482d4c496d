"""Writes a recording's folder as the run goes, so that it opens however the run ends."""

import errno
import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from backslice.errors import RecordingError
from backslice.format.chunks import NOTHING, encode_chunk
from backslice.format.layout import C
from backslice.format.manifest import FILES, Ending, StopCause, StoredFile
from backslice.format.recording import Recording

CHUNK_SIZE = 2 << 20
CHUNK_SECONDS = 0.25
"""At most this much of a run is lost when the recorder is killed."""


class Writer:
    """Writes one segment's log in chunks. After a failure it stops, and `error` says why."""

    def __init__(
        self, recording: Recording, save_manifest: Callable[[], None] | None = None
    ) -> None:
        self._recording = recording
        self._save_manifest = save_manifest or (lambda: recording.manifest.save(recording.folder))
        self._log = (recording.folder / recording.segment.log).open("xb", buffering=0)
        self._pending: list[list[bytes]] = [[] for _ in range(C.STREAM_COUNT)]
        self._pending_size = 0
        self._saved = NOTHING
        self._saved_at = float("-inf")
        self._size = 0
        self._stored = [0] * C.STREAM_COUNT
        """Of each stream's next bytes, this many are in the file already."""
        self.error: str | None = None
        self._save_manifest()

    def begin_with(self, log: Path, size: int, stream_sizes: Sequence[int]) -> None:
        """Copies the first chunks of a log whose streams begin as ours will."""
        try:
            with log.open("rb") as source:
                while self._size < size:
                    left = size - self._size
                    if not (sent := os.sendfile(self._log.fileno(), source.fileno(), None, left)):
                        raise OSError(errno.EIO, os.strerror(errno.EIO))
                    self._size += sent
        except OSError as error:
            self.error = error.strerror
        self._stored = list(stream_sizes)

    @property
    def holds_something(self) -> bool:
        return self._saved != NOTHING

    def add(self, streams: Sequence[bytes]) -> None:
        """Takes bytes that the recording has been extended with."""
        if self.error:
            return
        for stream, whole in enumerate(streams):
            data = whole[self._stored[stream] :]
            self._stored[stream] -= len(whole) - len(data)
            if data:
                self._pending[stream].append(data)
                self._pending_size += len(data)
        if self._pending_size >= CHUNK_SIZE or time.monotonic() >= self._saved_at + CHUNK_SECONDS:
            self._write_chunk()

    def flush(self) -> None:
        self._write_chunk()

    def finish(
        self,
        *,
        complete: bool,
        exit: int | None,
        signal: int | None,
        messages: Sequence[str] = (),
        stopped: StopCause | None = None,
    ) -> None:
        self._write_chunk()
        self._log.close()
        if self.error:  # How the program ended is not how this recording ends.
            complete, exit, signal, stopped = False, None, None, None
        self._recording.segment.ending = Ending(
            complete, self._size, exit, signal, tuple(messages), stopped
        )
        try:
            self._save_manifest()
        except OSError as error:
            self.error = self.error or error.strerror

    def close(self) -> None:
        """For a recording that is being thrown away."""
        self._log.close()

    def _write_chunk(self) -> None:
        frontier = self._recording.frontier
        if self.error or (frontier == self._saved and self._pending_size < CHUNK_SIZE):
            return
        chunk = memoryview(encode_chunk(frontier, [b"".join(parts) for parts in self._pending]))
        try:
            self._list_new_files()
            written = 0
            while written < len(chunk):
                written += self._log.write(chunk[written:])
        except OSError as error:
            self.error = error.strerror
            return
        self._size += len(chunk)
        self._pending, self._pending_size = [[] for _ in self._pending], 0
        self._saved, self._saved_at = frontier, time.monotonic()

    def _list_new_files(self) -> None:
        notes, manifest = self._recording.notes, self._recording.manifest
        if notes.file_error:
            raise OSError(notes.file_error, os.strerror(notes.file_error))
        new = notes.file_paths.keys() - manifest.files.keys()
        for number in sorted(new):
            manifest.files[number] = StoredFile.of(self._recording.folder / FILES / str(number))
        if new:
            self._save_manifest()


def check_unused(folder: Path) -> None:
    if os.path.lexists(folder):
        raise RecordingError(f"{folder} already exists: remove it, or choose another name.")


def create_folder(folder: Path) -> None:
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        folder.mkdir(mode=0o700)  # It will hold the program's environment and input.
        (folder / FILES).mkdir()
    except OSError as error:
        if isinstance(error, FileExistsError):
            check_unused(folder)
        raise RecordingError(
            f"Cannot create {folder} ({error.strerror}): choose a folder that you can write to."
        ) from error


def remove_partial_copies(folder: Path) -> None:
    """The tool copies a file to `NUMBER.PID` first, which a full disk or a kill leaves behind."""
    with suppress(OSError):
        for file in (folder / FILES).iterdir():
            if re.fullmatch(r"\d+\.\d+", file.name):
                file.unlink()
