"""The real files, wherever they are provably as they were during the recorded run.

This is the only part of the sandbox that looks outside, and it only reads. The proof is a file's
`ctime`, which every change sets and no program can set back.
"""

import os
import posixpath
import stat
import struct
from collections.abc import Callable
from pathlib import Path

from backslice.model import Time
from backslice.replay.sandbox.past.extents import Extent
from backslice.replay.sandbox.past.open_files import SECOND, Act, Kind, Source, Status, kind_of
from backslice.replay.sandbox.past.tree import DOTS, Place, Unknown

DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
ABOUT_THE_MACHINE = ("/sys/", "/proc/sys/", "/proc/cpuinfo/", "/proc/meminfo/", "/proc/stat/")
_NOT_FILES = ("/proc/", "/sys/", "/dev/")
_COARSEST_STAMP = 2 * SECOND


def is_special(path: str) -> bool:
    """Whether it is the kernel's view of a process or a device, rather than a stored file."""
    return f"{path}/".startswith(_NOT_FILES) and not f"{path}/".startswith("/dev/shm/")


def directory_entry(name: str, inode: int, mode: int) -> bytes:
    text = os.fsencode(name) + b"\0"
    size = (19 + len(text) + 7) & -8
    return (struct.pack("<QqHB", inode, 0, size, mode >> 12) + text).ljust(size, b"\0")


def _status(found: os.stat_result) -> Status:
    return Status(
        *(found.st_dev, found.st_ino, found.st_nlink, found.st_mode, found.st_uid, found.st_gid),
        *(found.st_rdev, found.st_size, found.st_blksize, found.st_blocks),
        *(found.st_atime_ns, found.st_mtime_ns, found.st_ctime_ns),
    )


def _look(path: str) -> Status | None:
    try:
        return _status(os.lstat(path))
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise Unknown(f"{path}, which is not in the recording and cannot be read") from error


class Disk:
    def __init__(self, final_path: Callable[[Source], str | None]) -> None:
        """`final_path` says where the run left a file."""
        self._final_path = final_path
        self.inodes: dict[tuple[int, int], Source] = {}
        self.started: int | None = None
        """When the run began. Format 1 does not say."""
        self.host = ""

    def entry(self, place: Place) -> Source | None:
        """What a name that the program did not change led to."""
        directory, name, _ = place
        if is_special(place.path) or place.path == "/dev/shm":
            return self._special(place)
        what = f"to know what {place.path} was"
        path, above = self._locate(directory, what)
        found = _look(path := posixpath.join(path, name))
        listed = (directory.listing or {}).get(name, b"")
        is_listed = found and listed[:8] == found.inode.to_bytes(8, "little")
        if not (
            self._has_its_names(directory, above) or (found and self.is_old(found)) or is_listed
        ):
            raise self._unproven(what, "it or its directory has changed since")
        if found is None:
            return None
        # All that can be told of a changed directory is that its names were the last to change.
        has_status = self.is_old(found) or (
            stat.S_ISDIR(found.mode) and found.changed == found.modified
        )
        if not has_status and found[:2] not in self.inodes:
            raise self._unproven(what, "it has changed since")
        return self.inodes.setdefault(found[:2], _node(place.path, path, found))

    def is_absent_now(self, place: Place) -> bool:
        try:
            return not _look(posixpath.join(self._locate(place.directory, "")[0], place.name))
        except Unknown:
            return False

    def listing(self, directory: Source) -> dict[str, bytes]:
        what = f"the names in {directory.path}"
        path, found = self._locate(directory, what)
        if not self._has_its_names(directory, found):
            raise self._unproven(what, "the directory has changed since")
        try:
            names = (*DOTS, *os.listdir(path))  # noqa: PTH208
            statuses = {name: os.lstat(posixpath.join(path, name)) for name in names}
        except OSError as error:
            raise self._unproven(what, "the directory cannot be read") from error
        return {name: directory_entry(name, s.st_ino, s.st_mode) for name, s in statuses.items()}

    def read(self, file: Source, offset: int, size: int) -> bytes:
        what = f"bytes {offset:,} to {offset + size:,} of {file.path}"
        path, found = self._locate(file, what)
        self._check(file, found, what)
        try:
            with open(path, "rb", buffering=0) as real:  # noqa: PTH123
                data = os.pread(real.fileno(), min(size, max(found.size - offset, 0)), offset)
                self._check(file, _status(os.fstat(real.fileno())), what)
        except OSError as error:
            raise self._unproven(what, "the real file cannot be read") from error
        return data

    def is_read_only(self, node: Source) -> bool:
        try:
            return bool(os.statvfs(node.path).f_flag & os.ST_RDONLY)
        except (OSError, ValueError):
            return False

    def is_old(self, status: Status) -> bool:
        """Whether nothing has changed it since before the run."""
        margin = 0 if status.changed % SECOND else _COARSEST_STAMP
        return self.started is not None and status.changed + margin < self.started

    def _has_its_names(self, directory: Source, now: Status) -> bool:
        """Whether they are as before the run, which may have moved it or changed its mode."""
        first, last = directory.status, directory.last_status
        if not first or not last or not self.is_old(first):
            return False
        return (now.modified, now.changed) == (first.modified, last.changed)

    def _check(self, file: Source, found: Status, what: str) -> Status:
        last = file.last_status
        if not last or (last.changed, last.size) != (found.changed, found.size):
            raise self._unproven(what, "the real file has changed since")
        return found

    def _locate(self, node: Source, what: str) -> tuple[str, Status]:
        if self.host and self.host != os.uname().nodename:
            raise self._unproven(what, f"it was made on another machine ({self.host})")
        if node.last_status is None or is_special(node.path):
            raise self._unproven(what, "it has no proof that the real one is unchanged")
        for path in filter(None, (self._final_path(node), node.path)):
            if (found := _look(path)) and found.inode == node.last_status.inode:
                return path, found
        raise self._unproven(what, f"{node.path} has been removed or replaced")

    def _unproven(self, what: str, reason: str) -> Unknown:
        if self.started is None:
            reason = "format 1 has no proof that the real one is unchanged"
        return Unknown(f"{what}. That is not in the recording, and {reason}")

    def _special(self, place: Place) -> Source | None:
        path = place.path
        is_about_machine = f"{path}/".startswith(ABOUT_THE_MACHINE)
        if not is_about_machine and path not in ("/proc", "/dev", "/dev/shm", *DEVICES):
            raise Unknown(f"{path}, which the recorded run did not use")
        if (found := _look(path)) is None:
            return None
        node = _node(path, path, found)
        if node.kind is Kind.FILE:
            try:
                data = Path(path).read_bytes()
            except OSError as error:
                raise Unknown(
                    f"{path}, which is not in the recording and cannot be read"
                ) from error
            node.learn(Time(0), Act.READ, Extent(0, len(data), data))
            node.learn(Time(0), Act.MEASURE, Extent(len(data), len(data), None))
        return node


def _node(name: str, path: str, found: Status) -> Source:
    node = Source(kind_of(found.mode), name, found.mode, status=found, last_status=found)
    if node.kind is Kind.LINK:
        node.target = os.readlink(path)  # noqa: PTH115 (`Path` would tidy it)
    return node
