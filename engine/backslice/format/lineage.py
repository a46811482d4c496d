"""Reads a segment's streams. A forked child's begin in the logs of its ancestors."""

from collections.abc import Iterator
from pathlib import Path

from backslice.format.chunks import Chunk, DamagedChunk, read_chunks
from backslice.format.manifest import Manifest, Segment


def named_chunks(folder: Path, name: str) -> Iterator[Chunk]:
    """A log's chunks, with errors that say which file is at fault."""
    try:
        yield from read_chunks(folder / name)
    except DamagedChunk as error:
        raise DamagedChunk(f"in {name}, {error}") from error


def own_parts(folder: Path, name: str, stream: int) -> Iterator[bytes]:
    return (chunk.stream(stream) for chunk in named_chunks(folder, name))


def inherited_parts(
    folder: Path, manifest: Manifest, segment: Segment, stream: int
) -> Iterator[bytes]:
    """The stream up to the fork that made this process."""
    taken = 0
    for log, size in reversed(list(_ancestors(manifest, segment, stream))):
        parts = own_parts(folder, log, stream)
        while taken < size:
            if (part := next(parts, None)) is None:
                raise DamagedChunk(f"{log} ends before a fork that it should hold")
            yield part[: size - taken]
            taken = min(taken + len(part), size)


def _ancestors(manifest: Manifest, segment: Segment, stream: int) -> Iterator[tuple[str, int]]:
    segments = manifest.segments() if segment.fork else {}
    while fork := segment.fork:
        parent = segments.get(fork.segment)
        if parent is None or parent.id >= segment.id:
            raise DamagedChunk(f"the parent of process {segment.id} is missing")
        yield parent.log, fork.sizes[stream]
        segment = parent
