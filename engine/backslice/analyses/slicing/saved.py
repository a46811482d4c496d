"""Slices on disk, beside the recording whose clocks they hold."""

import json
import os
import re
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec
import zstandard

from backslice.analyses.slicing.answers import Slice
from backslice.errors import BacksliceError
from backslice.format.recording import Recording

FORMAT = 1
_MAX_SIZE = 4 << 30


class SavedSlices:
    """Several debuggers may have the recording open, so the folder alone says what exists."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._folder = recording.folder / "slices" / str(recording.process)

    def numbers(self) -> list[int]:
        try:
            names = [path.name for path in self._folder.iterdir()]
        except OSError:
            return []
        return sorted(
            int(name[:-6]) for name in names if re.fullmatch(r"[1-9]\d{0,8}\.slice", name)
        )

    def load(self, number: int) -> Slice:
        path = self._path(number)
        try:
            data = path.read_bytes()
            if zstandard.frame_content_size(data) > _MAX_SIZE:
                raise ValueError("it is too large")
            stored = json.loads(zstandard.decompress(data))
            if stored["format"] > FORMAT:
                raise BacksliceError(f"Slice {number} was saved by a newer Backslice: upgrade.")
            if stored["recording"] != self._recording.id:
                raise ValueError("it is of another recording")
            return msgspec.convert(stored["slice"], Slice)
        except (OSError, ValueError, KeyError, TypeError, RecursionError, zstandard.ZstdError) as e:
            raise BacksliceError(
                f"Slice {number} is damaged ({path}): `sdelete {number}`, and compute it again."
            ) from e

    def save(self, number: int, found: Slice, *, new: bool) -> int:
        """Returns its number: a later one if a new slice's is taken. May raise OSError."""
        stored = {
            "format": FORMAT,
            "recording": self._recording.id,
            "slice": msgspec.to_builtins(replace(found, branches=())),
        }
        data = zstandard.ZstdCompressor(write_checksum=True).compress(json.dumps(stored).encode())
        self._folder.parent.mkdir(exist_ok=True)
        self._folder.mkdir(exist_ok=True)
        descriptor, name = tempfile.mkstemp(dir=self._folder)
        draft = Path(name)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(data)
            while new and not _claim(draft, self._path(number)):
                number += 1
            draft.replace(self._path(number))
        finally:
            draft.unlink(missing_ok=True)
        return number

    def delete(self, number: int) -> None:
        """May raise OSError."""
        with suppress(FileNotFoundError):
            self._path(number).unlink()

    def _path(self, number: int) -> Path:
        return self._folder / f"{number}.slice"


def _claim(draft: Path, path: Path) -> bool:
    """Another debugger on the same recording may want the same number."""
    try:
        path.hardlink_to(draft)
    except OSError:  # It is taken, or the file system has no links.
        return not os.path.lexists(path)
    return True
