"""The commands that list a workspace's recordings, and delete old ones."""

import shlex
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from rich.filesize import decimal

from backslice.commands import (
    CommandLine,
    Context,
    Group,
    Nothing,
    Option,
    Record,
    Result,
    Row,
    standalone,
)
from backslice.commands.describe import ProcessEnding, ending_fields
from backslice.commands.views.text import clipped, columns
from backslice.errors import BacksliceError, RecordingError
from backslice.findings import store
from backslice.format.locking import unused
from backslice.format.manifest import MANIFEST, load_manifest
from backslice.format.processes import default_process, list_processes
from backslice.workspace import STATE_FOLDER, find_workspace, latest_recording

_DAY_SECONDS = 24 * 60 * 60
_LONGEST_COMMAND = 100
_NO_RECORDING = CommandLine(takes_recording=False)


class StoredRecording(ProcessEnding):
    """Its ending is that of the process that opens by default."""

    path: str
    argv: list[str]
    size: int
    """In bytes, with the libraries that it may share with others."""
    time: float
    """When it was last written, in seconds since 1970."""
    problem: str | None = None
    """Why it cannot be opened."""


class RecordingList(Record):
    recordings: list[StoredRecording]


@standalone("recordings", Group.RECORDING, _NO_RECORDING, in_console=True)
def recordings(context: Context, arguments: Nothing) -> Result[RecordingList]:
    """List the workspace's recordings, newest first.

    They are those in .backslice/recordings/, and the latest one wherever it is.
    """
    workspace = find_workspace()
    folders = _unnamed_folders(workspace)
    with suppress(RecordingError):
        folders.add(latest_recording(workspace))
    found = _newest_first(folders)
    return Result(RecordingList(found), _table(found) or f"There is no recording in {workspace}.")


class CleanArguments(Record):
    keep: Annotated[int, Option("N", "Keep the newest N.")] = 0
    older_than: Annotated[float, Option("DAYS", "Delete only those older than this.")] = 0
    yes: Annotated[bool, Option(help="Delete without asking.", typed_only=True)] = False


class Cleaned(Record):
    removed: list[str]
    chosen: list[str]
    """Those that the options select. One is left if it is in use, or the user did not agree."""


@standalone("clean", Group.RECORDING, _NO_RECORDING, in_console=True)
def clean(context: Context, arguments: CleanArguments) -> Result[Cleaned]:
    """Delete recordings from .backslice/recordings/: all, unless options spare some.

    It asks first. It never deletes one that is in use, or that is stored elsewhere with -o.
    """
    workspace, now = find_workspace(), time.time()
    older = _newest_first(_unnamed_folders(workspace))[arguments.keep :]
    days = arguments.older_than
    chosen = [each for each in older if not days or now - each.time > days * _DAY_SECONDS]
    paths = [each.path for each in chosen]
    if not chosen:
        return Result(Cleaned([], []), "There is nothing to delete.")
    if not (arguments.yes or context.confirm(f"Delete {_amount(chosen)}?")):
        advice = f"Nothing was deleted. Add --yes to delete {_amount(chosen)}."
        return Result(Cleaned([], paths), [*_table(chosen), advice])
    removed = []
    for done, each in enumerate(chosen):
        context.progress(done, len(chosen))
        try:
            with unused(Path(each.path)):
                shutil.rmtree(each.path)
            removed.append(each)
        except BlockingIOError:
            context.warn(f"{each.path} is in use, so it stays.")
        except OSError as error:
            context.warn(f"Cannot delete {each.path}: {error.strerror}.")
    _remove_findings(workspace, {Path(each.path) for each in removed})
    return Result(Cleaned([each.path for each in removed], paths), f"Deleted {_amount(removed)}.")


def _unnamed_folders(workspace: Path) -> set[Path]:
    """A link, or a folder without a manifest, was put there by someone else."""
    manifests = (workspace / STATE_FOLDER / "recordings").glob(f"*/{MANIFEST}")
    return {each.parent.resolve() for each in manifests if not each.parent.is_symlink()}


def _newest_first(folders: set[Path]) -> list[StoredRecording]:
    found = []
    for folder in folders:
        with suppress(FileNotFoundError):  # Another process is deleting it.
            found.append(_stored(folder))
    return sorted(found, key=lambda each: (each.time, each.path), reverse=True)


def _stored(folder: Path) -> StoredRecording:
    size = sum(each.lstat().st_size for each in folder.rglob("*") if each.is_file())
    written = (folder / MANIFEST).stat().st_mtime
    try:
        processes = list_processes(load_manifest(folder))
    except RecordingError as error:
        return StoredRecording(str(folder), [], size, written, str(error))
    ending = ending_fields(default_process(processes).ending)
    return StoredRecording(str(folder), list(processes[0].argv), size, written, **ending)


def _table(found: Sequence[StoredRecording]) -> list[Row]:
    rows = (
        (
            _from_here(Path(each.path)),
            time.strftime("%Y-%m-%d %H:%M", time.localtime(each.time)),
            decimal(each.size),
            each.stopped or each.signal or ("" if each.exit is None else f"exit {each.exit}"),
            each.problem or clipped(shlex.join(each.argv), _LONGEST_COMMAND),
        )
        for each in found
    )
    return columns(("Recording", "Written", "Size", "Ending", "Command"), rows)


def _from_here(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _amount(found: Sequence[StoredRecording]) -> str:
    size = decimal(sum(each.size for each in found))
    return f"{len(found):,} recording{'s' * (len(found) != 1)} ({size})"


def _remove_findings(workspace: Path, folders: set[Path]) -> None:
    """They quote the values and the source of their recordings."""
    for path in store.stored_paths(workspace):
        with suppress(BacksliceError):
            finding = store.load(path)
            if finding and finding.run and Path(finding.run.folder).resolve() in folders:
                store.remove(path)
