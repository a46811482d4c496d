"""`manifest.json`: what a recording's folder holds. docs/format.md describes it."""

import json
import threading
import zlib
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from backslice.errors import RecordingError

FORMAT = 2
"""The format of new recordings."""
OLDEST_FORMAT = 1
"""Every format from this one on is read as it is, and replayed by its own rules."""
MANIFEST = "manifest.json"
FILES = "files"
MAX_MANIFEST_SIZE = 64 << 20

_Count = Annotated[int, msgspec.Meta(ge=0, lt=1 << 62)]
_FileName = Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*\Z", max_length=100)]
_SAVING = threading.Lock()

StopCause = Literal["deadlock", "time limit"]


class Ending(msgspec.Struct, frozen=True):
    complete: bool
    log_size: _Count
    exit: int | None = None
    signal: int | None = None
    messages: tuple[str, ...] = ()
    """What Valgrind warned of."""
    stopped: StopCause | None = None
    """Why the recorder killed it."""


class StoredFile(msgspec.Struct, frozen=True):
    size: _Count
    crc32: int

    @classmethod
    def of(cls, path: Path) -> "StoredFile":
        size = checksum = 0
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                size, checksum = size + len(block), zlib.crc32(block, checksum)
        return cls(size, checksum)


class SavedSnapshot(msgspec.Struct, frozen=True):
    """Events that build the state at `clock`, from which a replay goes on at `offset`."""

    file: _FileName
    clock: _Count
    offset: _Count
    checksum: StoredFile


class Fork(msgspec.Struct, frozen=True):
    """A child's streams begin with this many bytes of its parent's, which its log leaves out."""

    segment: int
    clock: _Count
    sizes: Annotated[tuple[_Count, ...], msgspec.Meta(min_length=3, max_length=3)]


class Segment(msgspec.Struct):
    """One program's part of a process: there is a new one at each `exec`."""

    log: _FileName
    argv: Annotated[list[bytes], msgspec.Meta(min_length=1)]
    cwd: bytes
    start: _Count = 0
    ending: Ending | None = None
    """None while it is being recorded, and for ever if the recorder was killed."""
    excerpt: Literal["region", "slice"] | None = None
    """Set if it holds only that much of a run."""
    snapshots: list[SavedSnapshot] = []
    id: _Count = 1
    """What `--process` takes. Segments are numbered in the order of their starts."""
    program: bytes = b""
    """The path of the ELF file that ran, with links resolved."""
    fork: Fork | None = None


class ProcessEntry(msgspec.Struct):
    segments: Annotated[list[Segment], msgspec.Meta(min_length=1)]
    parent: int | None = None
    """The id of the segment that forked it."""
    pid: int | None = None


class Parent(msgspec.Struct, frozen=True):
    """The recording that this one was derived from, and the clock at which they part."""

    id: str
    process: int
    clock: _Count


class Manifest(msgspec.Struct):
    format: int
    id: str
    valgrind: str
    processes: Annotated[list[ProcessEntry], msgspec.Meta(min_length=1)]
    files: dict[int, StoredFile] = {}
    parent: Parent | None = None
    warnings: list[str] = []
    """What was left unrecorded, and why."""

    def segments(self) -> dict[int, Segment]:
        return {each.id: each for process in self.processes for each in process.segments}

    def save(self, folder: Path) -> None:
        draft = folder / f"{MANIFEST}.new"
        with _SAVING:
            document = json.loads(msgspec.json.encode(self))
            text = json.dumps({**document, "crc32": _checksum(document)})
            try:
                draft.write_text(msgspec.json.format(text) + "\n")
                draft.replace(folder / MANIFEST)
            finally:
                draft.unlink(missing_ok=True)


def _checksum(document: object) -> int:
    """Of the contents alone, so that the file may be reformatted."""
    return zlib.crc32(json.dumps(document, sort_keys=True).encode())


def damaged(folder: Path, cause: object) -> RecordingError:
    return RecordingError(
        f"The recording {folder} is damaged: {cause}. Use another copy of it, or record again."
    )


def load_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        if not path.is_file():
            raise RecordingError(
                f"{folder} is not a recording: "
                + (f"it has no {MANIFEST}" if folder.exists() else "there is no such folder")
                + ". Name a folder that `backslice record` made."
            )
        if path.stat().st_size > MAX_MANIFEST_SIZE:
            raise damaged(folder, f"{MANIFEST} is larger than {MAX_MANIFEST_SIZE >> 20} MB")
        document = json.loads(path.read_bytes())
        version = document.get("format") if isinstance(document, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise RecordingError(
                f"The recording {folder} has format {version}, which is newer than this "
                f"Backslice can read ({FORMAT}): upgrade Backslice."
            )
        if not isinstance(version, int) or version < OLDEST_FORMAT:
            raise damaged(folder, f"{MANIFEST} names no known format")
        if document.pop("crc32", None) != _checksum(document):
            raise damaged(folder, f"{MANIFEST} does not match its checksum")
        return msgspec.convert(document, Manifest, str_keys=True)
    except OSError as error:
        raise RecordingError(
            f"Cannot read the recording {folder} ({error.strerror}): check its permissions."
        ) from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise damaged(folder, f"{MANIFEST} cannot be read ({error})") from error
