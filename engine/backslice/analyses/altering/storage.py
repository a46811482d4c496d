"""The folder that holds one session's branches until they are saved or the session ends."""

import fcntl
import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from backslice.errors import RecordingError
from backslice.workspace import state_folder

_YOUNG_SECONDS = 60
"""Another session may have made its folder, and not locked it yet."""


class BranchStore:
    def __init__(self, workspace: Path) -> None:
        home: Path | None
        try:
            home = state_folder(workspace) / "branches"
            home.mkdir(exist_ok=True)
            _sweep(home)
            self.folder = Path(tempfile.mkdtemp(dir=home))
        except (RecordingError, OSError):
            self.folder = Path(tempfile.mkdtemp(prefix="backslice-branches-"))
        self._lock = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        os.close(self._lock)


def _sweep(home: Path) -> None:
    """Removes what sessions that were killed have left."""
    for folder in home.glob("tmp*"):
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if time.time() - os.fstat(descriptor).st_mtime > _YOUNG_SECONDS:
                    shutil.rmtree(folder)
            finally:
                os.close(descriptor)
