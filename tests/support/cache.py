"""Folders that are filled once and then shared, also between processes that run at once."""

import fcntl
import hashlib
import shutil
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = (ROOT / ".cache").resolve()


def digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@contextmanager
def locked(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(path.name + ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def filled_once(folder, fill):
    """Calls `fill(folder)` on an empty folder, unless an earlier call finished doing so.

    The folder is filled in place, since debug information holds absolute paths.
    """
    done = folder.with_name(folder.name + ".done")
    with locked(folder):
        if not (done.exists() and folder.exists()):
            done.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            done.touch()
    return folder
