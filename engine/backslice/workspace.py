"""The workspace, and its `.backslice/` folder of recordings and results.

`.backslice/recordings/` holds the recordings that were given no name. `.backslice/latest` is a
symbolic link to the newest recording, wherever that is.
"""

import os
import re
import secrets
import time
from pathlib import Path

import platformdirs

from backslice.errors import RecordingError

STATE_FOLDER = ".backslice"
_LONGEST_NAME = 40


def find_workspace(start: Path | None = None) -> Path:
    """The nearest folder upward with `.backslice/` or `.git`, else `start` itself."""
    try:
        here = (start or Path.cwd()).resolve()
    except FileNotFoundError:
        raise RecordingError("The current folder no longer exists: change to another.") from None
    for folder in (here, *here.parents):
        # os.path answers False where pathlib would raise, for a parent that we may not search.
        if os.path.isdir(folder / STATE_FOLDER) or os.path.exists(folder / ".git"):  # noqa: PTH110, PTH112
            return folder
    return here


def state_folder(workspace: Path) -> Path:
    """The workspace's `.backslice/`, made on first use. It ignores itself in git."""
    folder = workspace / STATE_FOLDER
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        ignore = folder / ".gitignore"
        # A full disk can leave it empty, and git would then take up the recordings.
        if not os.path.lexists(ignore) or not ignore.lstat().st_size:
            ignore.write_text("*\n")
    except OSError as error:
        raise _unwritable(folder, error) from error
    return folder


def new_recording_folder(workspace: Path, program: str) -> Path:
    """An unused path for a recording of `program`. The folder itself is not made."""
    recordings = state_folder(workspace) / "recordings"
    try:
        recordings.mkdir(exist_ok=True)
    except OSError as error:
        raise _unwritable(recordings, error) from error
    name = re.sub(r"[^\w.+-]", "_", Path(program).name, flags=re.ASCII)[:_LONGEST_NAME]
    # The random part keeps runs apart that start in the same second.
    return recordings / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"


def remember_latest(workspace: Path, recording: Path) -> None:
    """Makes `recording` the one that commands use when they are given none."""
    state = state_folder(workspace.resolve())
    target = recording.resolve()
    if target.is_relative_to(state.parent):  # A relative link survives a move of the workspace.
        target = Path(os.path.relpath(target, state.resolve()))
    draft = state / f"latest.{secrets.token_hex(4)}"
    try:
        draft.symlink_to(target)
        draft.replace(state / "latest")
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise _unwritable(state, error) from error


def latest_recording(workspace: Path) -> Path:
    """The recording that was last given to `remember_latest`."""
    link = workspace / STATE_FOLDER / "latest"
    if not link.is_symlink():
        raise RecordingError(
            f"There is no recording in the workspace {workspace}: "
            "name one, or make one with `backslice record -- PROGRAM`."
        )
    # An older recording is never taken instead: it would answer for a different run.
    folder = Path(os.path.realpath(link))
    if not folder.is_dir():
        raise RecordingError(
            f"The latest recording, {folder}, was moved or deleted: name the one to use."
        )
    return folder


def _unwritable(folder: Path, error: OSError) -> RecordingError:
    return RecordingError(
        f"Cannot write to {folder} ({error.strerror}): work in a folder that you can write to."
    )


def cache_folder() -> Path:
    return platformdirs.user_cache_path("backslice").absolute()
