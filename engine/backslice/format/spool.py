"""An uncompressed stream in an unnamed file, which the tool can read at any offset."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from backslice.errors import RecordingError
from backslice.format.events import HEADER_SIZE, Event, parse_events
from backslice.workspace import cache_folder

_READ_SIZE = 1 << 20


class Spool:
    def __init__(self) -> None:
        self._file = _unnamed_file()
        self.size = 0

    def fileno(self) -> int:
        return self._file.fileno()

    def append(self, data: bytes) -> None:
        remaining = memoryview(data)
        try:
            while remaining:
                written = os.pwrite(self.fileno(), remaining, self.size)
                self.size += written
                remaining = remaining[written:]
        except OSError as error:
            raise _no_room(error.strerror) from error

    def check_room(self, size: int) -> None:
        """Refuses at once what would fill the disk and then fail."""
        disk = os.fstatvfs(self.fileno())
        if disk.f_blocks and size > disk.f_bavail * disk.f_frsize:  # Some tell no sizes.
            raise _no_room(f"it needs {size >> 20:,} MB")

    def events(self, start: int, end: int) -> Iterator[tuple[int, Event]]:
        """The events between two offsets, each with the offset at which it ends."""
        while start < end:
            before = start
            for event in parse_events(os.pread(self.fileno(), min(end - start, _READ_SIZE), start)):
                start += HEADER_SIZE + len(event.payload)
                yield start, event
            if start == before:
                raise RecordingError("The recording is damaged: an event is cut short.")

    def close(self) -> None:
        self._file.close()


def _no_room(cause: str | None) -> RecordingError:
    return RecordingError(
        f"Cannot unpack the recording in {cache_folder()} ({cause}): free some space there, or set "
        "XDG_CACHE_HOME to a larger disk."
    )


def _unnamed_file() -> BinaryIO:
    # /tmp is often in memory, and a stream can be as large as all that the program read.
    with suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryFile(dir=cache_folder(), buffering=0)
    return tempfile.TemporaryFile(buffering=0)
