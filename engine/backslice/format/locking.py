"""Keeps `clean` away from a recording that some process is writing or reading."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def in_use(folder: Path) -> Iterator[None]:
    """A folder that cannot be locked, as on some network disks, is still used."""
    with ExitStack() as held:
        with suppress(OSError):
            held.enter_context(_locked(folder, fcntl.LOCK_SH))
        yield


@contextmanager
def unused(folder: Path) -> Iterator[None]:
    """Holds a recording for deletion. Raises `BlockingIOError` if it is in use."""
    with _locked(folder, fcntl.LOCK_EX):
        yield


@contextmanager
def _locked(folder: Path, kind: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
