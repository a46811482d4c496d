"""Temporary folders that go away however this process ends, even by `kill -9`."""

import fcntl
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from backslice.model import Closing

_PREFIX = "backslice-scratch-"
_REMOVE_AT_END_OF_INPUT = 'trap "" HUP INT TERM; read _; exec rm -rf -- "$1"'
_YOUNG_SECONDS = 60
"""Another process may have made its folder, and not locked it yet."""


class ScratchFolder(Closing):
    """A private folder in `home`, or else in the system's temporary folder.

    No handler of ours runs after SIGKILL, so a shell waits for our end of a pipe to close, and then
    removes the folder. If that shell is killed along with us, the folder's lock is released, and
    the next scratch folder in the same home sweeps it away.
    """

    def __init__(self, home: Path | None = None) -> None:
        home = home or Path(tempfile.gettempdir())
        _sweep(home)
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=home)).absolute()
        try:
            self._remover = subprocess.Popen(
                ["/bin/sh", "-c", _REMOVE_AT_END_OF_INPUT, "backslice-scratch", self.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath},
                start_new_session=True,  # A signal to our process group must not reach it.
            )
        except BaseException:
            self.path.rmdir()
            raise
        self._lock = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
        with suppress(OSError):  # Where there are no locks, nothing is swept either.
            fcntl.flock(self._lock, fcntl.LOCK_EX)

    def close(self) -> None:
        if self._lock >= 0:
            shutil.rmtree(self.path, ignore_errors=True)
            self._remover.kill()
            self._remover.communicate()
            os.close(self._lock)
            self._lock = -1


def _sweep(home: Path) -> None:
    """Removes this user's scratch folders that no process holds."""
    for folder in home.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                status = os.fstat(descriptor)
                if status.st_uid == os.getuid() and time.time() - status.st_mtime > _YOUNG_SECONDS:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)
            finally:
                os.close(descriptor)
