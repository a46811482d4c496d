"""The workspace's findings: one JSON file each in `.backslice/findings/`, replaced atomically."""

import hashlib
import os
import re
import stat
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from backslice.errors import BacksliceError
from backslice.findings.finding import FORMAT, Finding, Place, Run, Source
from backslice.findings.limits import MAX_FILE_BYTES, bounded
from backslice.findings.text import read_source
from backslice.workspace import STATE_FOLDER, state_folder

RecordedCopy = Callable[[str], Path | None]
"""Given a source file's path, the recording's copy of that file, if it has one."""


class FindingError(BacksliceError):
    """A finding cannot be written, or its file is damaged or too new."""


class _Stored(msgspec.Struct):
    format: int
    finding: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)


def private_folder(workspace: Path, name: str) -> Path:
    """Makes a folder under `.backslice/` that git ignores and only the user can enter."""
    folder = state_folder(workspace) / name
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def path_of(workspace: Path, run: Run | None, kind: str, name: str) -> Path:
    history = (run.recording, run.process, run.branch) if run else ()
    identity = ascii((*history, kind, name))
    digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
    label = re.sub(r"[^A-Za-z0-9]+", "-", f"{kind}-{name}")[:40]
    return workspace / STATE_FOLDER / "findings" / f"{label}-{digest}.json"


def publish(workspace: Path, finding: Finding, recorded: RecordedCopy | None = None) -> Path:
    """Stores the finding for editors to show, in place of any with its run, kind and name."""
    oldest_format = 1 if finding.run else FORMAT
    data = msgspec.json.encode({"format": oldest_format, "finding": _prepared(finding, recorded)})
    path = path_of(workspace, finding.run, finding.kind, finding.name)
    try:
        descriptor, draft = tempfile.mkstemp(".tmp", dir=private_folder(workspace, "findings"))
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(data)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
    except BacksliceError as error:
        raise FindingError(str(error)) from None
    except OSError as error:
        raise FindingError(
            f"Cannot write to {path.parent} ({error.strerror}), so the editor will not show this "
            "result. Make room there, or work in a folder that you can write to."
        ) from None
    return path


def withdraw(workspace: Path, run: Run | None, kind: str, name: str) -> None:
    remove(path_of(workspace, run, kind, name))


def remove(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise FindingError(
            f"Cannot delete {path} ({error.strerror}). Check the folder's permissions."
        ) from None


def stored_paths(workspace: Path) -> list[Path]:
    try:
        entries = (workspace / STATE_FOLDER / "findings").iterdir()
        return sorted(path for path in entries if path.suffix == ".json")
    except OSError:
        return []


def load(path: Path) -> Finding | None:
    """The finding in a file, or None if it has been withdrawn."""
    try:
        status = path.stat()
        if status.st_size > MAX_FILE_BYTES:
            raise _damaged(path, f"it is larger than {MAX_FILE_BYTES >> 20} MB")
        if not stat.S_ISREG(status.st_mode):
            raise _damaged(path, "it is not a file")
        stored = msgspec.json.decode(path.read_bytes(), type=_Stored)
        if stored.format > FORMAT:
            raise FindingError(
                f"{path} has format {stored.format}, and this Backslice reads up to {FORMAT}. "
                "Upgrade Backslice to see it."
            )
        return msgspec.json.decode(stored.finding, type=Finding)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise FindingError(
            f"Cannot read {path} ({error.strerror}). Check its permissions."
        ) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _damaged(path, str(error)) from None


def _damaged(path: Path, cause: str) -> FindingError:
    return FindingError(f"{path} is damaged ({cause}). Delete it and repeat the command.")


def _prepared(finding: Finding, recorded: RecordedCopy | None) -> Finding:
    sources = {source.file: source for source in finding.sources}

    @cache
    def lines_of(file: str) -> list[str]:
        copy = recorded(file) if recorded else None
        if copy is None or (text := read_source(copy)) is None:
            return []
        sources[file] = Source(file, str(copy.absolute()))
        return text.lines

    def with_text(place: Place) -> Place:
        lines = lines_of(place.file)
        if place.text is None and 0 < place.line <= len(lines):
            return replace(place, text=lines[place.line - 1])
        return place

    kept = bounded(finding, with_text)
    # JSON cannot hold a path that is not Unicode. Such a file is still followed by its lines' text.
    usable = (s for s in sources.values() if (s.file + s.copy).isprintable())
    return replace(kept, sources=tuple(usable))
