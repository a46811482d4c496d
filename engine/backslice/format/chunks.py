"""A log file: checksummed, compressed chunks, each with the next part of the three streams."""

import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import zstandard

from backslice.format.layout import C
from backslice.model import Time

_MAGIC = b"BSLC"
_PREFIX = struct.Struct("<4sI")  # and the checksum of all that follows in the chunk
_HEADER = struct.Struct("<Q3Q3I3I")  # clock; committed, raw and compressed sizes

MAX_PART = 64 << 20
"""No part of a chunk is larger, so a damaged size cannot make us allocate more."""

_MOST_NOTES_PER_BYTE = 2000
"""Notes are kept in memory. Each has a clock of its own, so real ones never compress so well."""


class DamagedChunk(Exception):
    pass


@dataclass(frozen=True)
class Frontier:
    """A replay can reach `clock` with this many bytes of each stream."""

    clock: Time
    sizes: tuple[int, ...]

    @property
    def events(self) -> int:
        return self.sizes[C.STREAM_EVENTS]


NOTHING = Frontier(Time(0), (0, 0, 0))


@dataclass(frozen=True)
class Chunk:
    frontier: Frontier
    """It may lag behind the data, which is cut at any byte."""
    raw_sizes: tuple[int, ...]
    parts: tuple[bytes, ...]
    end_offset: int

    def stream(self, stream: int) -> bytes:
        size = self.raw_sizes[stream]
        if not size:
            return b""
        if stream == C.STREAM_NOTES and size > _MOST_NOTES_PER_BYTE * len(self.parts[stream]):
            raise DamagedChunk("a chunk claims more notes than it can hold")
        try:
            with zstandard.ZstdDecompressor().stream_reader(self.parts[stream]) as reader:
                data = reader.read(size + 1)
        except zstandard.ZstdError as error:
            raise DamagedChunk("a chunk cannot be decompressed") from error
        if len(data) != size:
            raise DamagedChunk("a chunk has the wrong size")
        return data


def encode_chunk(frontier: Frontier, streams: Sequence[bytes]) -> bytes:
    compressor = zstandard.ZstdCompressor(level=1)
    parts = [compressor.compress(data) if data else b"" for data in streams]
    header = _HEADER.pack(frontier.clock, *frontier.sizes, *map(len, streams), *map(len, parts))
    body = b"".join([header, *parts])
    return _PREFIX.pack(_MAGIC, zlib.crc32(body)) + body


def read_chunks(path: Path) -> Iterator[Chunk]:
    """The whole chunks of the file. One that the file's end cuts short is left out."""
    with path.open("rb") as file:
        while (chunk := _read_chunk(file)) is not None:
            yield chunk


def _read_chunk(file: BinaryIO) -> Chunk | None:
    offset = file.tell()
    start = file.read(_PREFIX.size + _HEADER.size)
    if len(start) < _PREFIX.size + _HEADER.size:
        return None
    magic, expected = _PREFIX.unpack_from(start)
    clock, *sizes = _HEADER.unpack_from(start, _PREFIX.size)
    committed, raw, compressed = sizes[:3], sizes[3:6], sizes[6:]
    if magic != _MAGIC or max(*raw, *compressed) > MAX_PART:
        raise DamagedChunk(f"no chunk starts at byte {offset}")
    parts = tuple(file.read(size) for size in compressed)
    if [len(part) for part in parts] != compressed:
        return None
    checksum = zlib.crc32(start[_PREFIX.size :])
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    if checksum != expected:
        raise DamagedChunk(f"the chunk at byte {offset} fails its checksum")
    return Chunk(Frontier(clock, tuple(committed)), tuple(raw), parts, file.tell())
