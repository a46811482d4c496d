"""The files of an index. They are a cache: one that cannot be trusted counts as missing.

docs/format.md describes them.
"""

import os
import shutil
import struct
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO, Self, TypeVar

import msgspec
import zstandard

from backslice.format.recording import Recording
from backslice.model import Closing

VERSION = 1
_MAGIC = b"BSLI"
_TAIL = struct.Struct("<QQI4sI")
"""The offset and size of the contents, the version, the magic, and the CRC-32 of all before it."""
_CRC_SIZE = 4

T = TypeVar("T")


class DamagedIndex(Exception):
    """The file changed after it was opened."""


class Part(msgspec.Struct, frozen=True, array_like=True):
    """Where a Zstandard frame lies."""

    offset: int
    size: int


class _Contents(msgspec.Struct, frozen=True):
    run: str
    value: msgspec.Raw


def _identity(recording: Recording) -> str:
    return f"{recording.id} {recording.process} {recording.start} {recording.end}"


def _path(recording: Recording, kind: str) -> Path:
    return recording.folder / "index" / f"{recording.process}.{kind}"


class IndexFile(Closing):
    """Parts that are read one at a time, and then one value that says what they are."""

    def __init__(self, file: IO[bytes] | None = None) -> None:
        """A new one has no name until it is saved, so it also serves a read-only recording."""
        self._file = file or tempfile.TemporaryFile()  # noqa: SIM115
        self._packer = zstandard.ZstdCompressor(1, write_checksum=True)
        self._unpacker = zstandard.ZstdDecompressor()

    @classmethod
    def load(cls, recording: Recording, kind: str, shape: type[T]) -> tuple[Self, T] | None:
        path = _path(recording, kind)
        try:
            stored = cls(path.open("rb")) if path.is_file() else None
        except OSError:
            return None
        if stored:
            with suppress(OSError, DamagedIndex, struct.error, msgspec.DecodeError):
                return stored, msgspec.msgpack.decode(stored._value(recording), type=shape)
            stored.close()
        return None

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()

    def add(self, data: bytes) -> Part:
        part = Part(self._file.tell(), self._file.write(self._packer.compress(data)))
        self._file.flush()
        return part

    def read(self, part: Part) -> bytes:
        try:
            return self._unpacker.decompress(os.pread(self._file.fileno(), part.size, part.offset))
        except (OSError, OverflowError, MemoryError, zstandard.ZstdError) as error:
            raise DamagedIndex from error

    def save(self, recording: Recording, kind: str, value: object) -> None:
        """Does nothing if the recording's folder cannot be written."""
        contents = _Contents(_identity(recording), msgspec.Raw(msgspec.msgpack.encode(value)))
        path = _path(recording, kind)
        with suppress(OSError):
            part = self.add(msgspec.msgpack.encode(contents))
            self._file.write(_TAIL.pack(part.offset, part.size, VERSION, _MAGIC, 0)[:-_CRC_SIZE])
            self._file.write(self._checksum(self._file.tell()).to_bytes(_CRC_SIZE, "little"))
            self._file.seek(0)
            path.parent.mkdir(exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent) as draft:  # gone, once replaced
                shutil.copyfileobj(self._file, draft)
                draft.flush()
                Path(draft.name).replace(path)

    def _value(self, recording: Recording) -> msgspec.Raw:
        end = self._file.seek(-_TAIL.size, os.SEEK_END) + _TAIL.size
        offset, size, *marks = _TAIL.unpack(self._file.read())
        if marks != [VERSION, _MAGIC, self._checksum(end - _CRC_SIZE)]:
            raise DamagedIndex
        contents = msgspec.msgpack.decode(self.read(Part(offset, size)), type=_Contents)
        if contents.run != _identity(recording):
            raise DamagedIndex
        return contents.value

    def _checksum(self, size: int) -> int:
        self._file.seek(0)
        checksum = 0
        while block := self._file.read(min(size - self._file.tell(), 1 << 20)):
            checksum = zlib.crc32(block, checksum)
        return checksum
