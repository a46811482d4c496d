"""The files that a branch sees: its own writes, over the recorded bytes, over the real files.

This is the only part of the sandbox that looks outside, and it only reads, and only regular files.
"""

import errno
import os
import posixpath
import stat
import struct
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from backslice.format.layout import C
from backslice.model import Time
from backslice.replay.sandbox.branch_protocol import WRITE, forced_write
from backslice.replay.sandbox.kernel.world import World, fail
from backslice.replay.sandbox.past.calls import Call
from backslice.replay.sandbox.past.extents import Extent, Extents
from backslice.replay.sandbox.past.ledger import kind_of
from backslice.replay.sandbox.past.open_files import FAR, Kind, Source

DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
_NOT_THE_PROGRAMS = ("/proc/", "/dev/")
"""What is there describes the debugger's process, or is not a file."""

_STATUS = struct.Struct("<3Q3I4xQ3q72x")
_SIZE = struct.Struct("<q")
_SIZE_OFFSET = 48


class SharedMap(NamedTuple):
    address: int
    offset: int
    size: int
    protection: int


class File:
    def __init__(self, world: World, source: Source) -> None:
        self._world = world
        self.source = source
        self._extents, self.known_size = source.contents_at(world.start)
        self.dirty = False
        """Changed in the branch, so the recorded answers about it no longer hold."""
        self.maps: list[SharedMap] = []
        self.stored = world.history.stored_files.get(source.path)

    @property
    def size(self) -> int:
        if self.known_size is None:
            self.known_size = self._size_elsewhere()
        return self.known_size

    def read(self, offset: int, size: int) -> bytes:
        self.collect_mapped_writes()
        return self._read(offset, size)

    def write(self, offset: int, data: bytes) -> None:
        self._paint(offset, data)
        machine = self._world.machine
        for address, start, size, _ in self.maps:
            part = data[max(start - offset, 0) : max(start + size - offset, 0)]
            target = address + max(offset - start, 0)
            for kind, payload in forced_write(machine.segments(), target, part, C.CAUSE_MAPPING):
                machine.emit(kind, machine.thread, payload)

    def truncate(self, size: int) -> None:
        self._make_own()
        self._extents.paint(Extent(min(size, self.size) if size else 0, FAR, b""))
        self.known_size = size

    def substitute(self, data: bytes) -> None:
        self.truncate(0)
        self._paint(0, data)

    def collect_mapped_writes(self) -> None:
        for address, offset, size, protection in self.maps:
            if protection & WRITE:
                before = self._read(offset, size)
                if (now := self._world.machine.read_memory(address, len(before))) != before:
                    self._paint(offset, now)

    def _paint(self, offset: int, data: bytes) -> None:
        self._make_own()
        if self.known_size is not None:
            self._extents.paint(Extent(self.known_size, offset, b""))
        self._extents.paint(Extent(offset, offset + len(data), data))
        self.known_size = max(self.size, offset + len(data))

    def _make_own(self) -> None:
        if not self.dirty:
            self._extents, self.dirty = self._extents.copy(), True

    def _read(self, offset: int, size: int) -> bytes:
        end = offset + size if self.known_size is None else min(offset + size, self.known_size)
        return self._gather([self._extents, *(each for each, _ in self._inherited())], offset, end)

    def _gather(self, layers: list[Extents], start: int, end: int) -> bytes:
        if not layers:
            return self._read_real(start, end - start)
        parts = []
        for low, high, extent in layers[0].walk(start, end):
            known = extent and extent.data is not None
            parts.append(
                extent.contents() if extent and known else self._gather(layers[1:], low, high)
            )
            if len(parts[-1]) < high - low:
                if self.known_size is None:
                    break
                parts[-1] = parts[-1].ljust(high - low, b"\0")
        return b"".join(parts)

    def _inherited(self) -> Iterator[tuple[Extents, int | None]]:
        """What the branch's ancestors know of an input that nobody has written."""
        path, history = self.source.path, self._world.history
        is_stdin = self.source is history.ledger.stdin
        for ancestor in history.lineage(None if is_stdin else path):
            source = ancestor.ledger.initial.get(path)
            if source and source is not self.source and not (source.changes or self.source.changes):
                yield source.contents_at(self._world.start)

    def _size_elsewhere(self) -> int:
        for _, size in self._inherited():
            if size is not None:
                return size
        found = real_status(str(self.stored[1]) if self.stored else self.source.path)
        return found.st_size if found else 0

    def _read_real(self, offset: int, size: int) -> bytes:
        path = str(self.stored[1]) if self.stored else self.source.path
        found = real_status(path)
        if found and stat.S_ISREG(found.st_mode):
            with suppress(OSError):
                descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
                try:
                    data = os.pread(descriptor, min(size, max(found.st_size - offset, 0)), offset)
                finally:
                    os.close(descriptor)
                if not self.stored:
                    self._world.remark(
                        f"The branch read bytes of {path} that are not in the recording, from the "
                        "real file as it is now."
                    )
                return data
        self._world.remark(
            f"The branch read bytes of {path} that are not in the recording, and the real file "
            "cannot be read: it got zeros, or the end of the file."
        )
        return b""


def real_status(path: str) -> os.stat_result | None:
    if path.startswith(_NOT_THE_PROGRAMS) and path not in DEVICES:
        return None
    try:
        found = Path(path).stat()
    except (OSError, ValueError):
        return None
    is_plain = kind_of(found.st_mode) is not Kind.STREAM
    return found if is_plain or path in DEVICES else None


class FileSystem(Mapping[str, bytes | None]):
    """As a mapping, it is the overlay: what the branch has written, and None for a deletion."""

    def __init__(self, world: World) -> None:
        self._world = world
        ledger = world.history.ledger
        self.cwd = [path for clock, path in ledger.directories if clock <= world.start][-1]
        self._names = {
            each.path: each.source for each in ledger.namings if each.clock <= world.start
        }
        self._real: dict[str, Source | None] = {}
        self._certain: set[str] = set()
        self._files: dict[Source, File] = {}
        self.renamed: set[str] = set()
        """The paths that the branch has created, removed or substituted."""
        self.links: dict[str, str] = {}
        """What each symbolic link that the branch has made says."""
        self.substituted: set[Source] = set()

    def file(self, source: Source) -> File:
        if source not in self._files:
            self._files[source] = File(self._world, source)
        return self._files[source]

    def mapped_files(self) -> list[File]:
        return [file for file in self._files.values() if file.maps]

    def is_as_recorded(self, call: Call) -> bool:
        """Whether neither run has changed the call's file or path since the two parted."""
        file = self._files.get(call.source) if call.source else None
        if call.path in self.renamed or (file and (file.dirty or file.maps)):
            return False
        folders = Path(call.path).parents if call.path and call.result == -errno.ENOENT else ()
        if any(str(each) in self.renamed for each in folders):
            return False
        named_at = self._world.history.ledger.named_at.get(call.path or "", [])
        return all(
            bisect_right(clocks, self._world.start) >= bisect_right(clocks, Time(call.entered - 1))
            for clocks in (named_at, call.source.changes if call.source else [])
        )

    def find(self, path: str) -> Source | None:
        if path in self._names:
            return self._names[path]
        for history in self._world.history.lineage(path):
            if path in history.ledger.initial:
                return history.ledger.initial[path]
        if path not in self._real:
            found = real_status(path)
            self._real[path] = found and Source(kind_of(found.st_mode), path, found.st_mode)
            if not found and (path.startswith(_NOT_THE_PROGRAMS) or os.path.exists(path)):  # noqa: PTH110
                self._world.remark(
                    f"The branch was told that {path} does not exist: the recording does not have "
                    "it, and the sandbox shows only ordinary files."
                )
        return self._real[path]

    def doubt(self, path: str, creates: bool = False) -> None:
        """The log does not say whether an `open` that may create a file did so."""
        since = self._world.history.ledger.perhaps_created.get(path, 0)
        if creates:
            self._certain.add(path)
        elif since > self._world.start and path not in self._certain and path not in self._names:
            self._world.remark(
                f"The branch was told that {path} exists, though the original may have created it."
            )

    def consult(self, path: str | None) -> Source:
        """For a call whose answer is what we find."""
        source = self.require(path)
        if self._real.get(source.path) is source:
            self._world.remark(
                f"The branch asked about {path}, which the recording does not know, and was told "
                "of the real one as it is now."
            )
        return source

    def require(self, path: str | None) -> Source:
        return (self.find(path) if path else None) or fail(errno.ENOENT)

    def name(self, path: str, source: Source | None) -> None:
        self._names[path] = source
        self.renamed.add(path)
        self.links.pop(path, None)

    def changes_in(self, directory: str) -> dict[str, Source | None]:
        return {
            posixpath.basename(path): source
            for path, source in self._names.items()
            if posixpath.dirname(path) == directory
        }

    def status(self, source: Source) -> bytes:
        """A `struct stat`."""
        status = bytearray(source.status or self._invent_status(source))
        if source.kind is Kind.FILE:
            _SIZE.pack_into(status, _SIZE_OFFSET, self.file(source).size)
        return bytes(status)

    def _invent_status(self, source: Source) -> bytes:
        found = real_status(source.path) if source.path.startswith("/") else None
        if found is None:
            inode = int.from_bytes(os.fsencode(source.path), "little") % ((1 << 61) - 1)
            return _STATUS.pack(0, inode, 1, source.mode, os.getuid(), os.getgid(), 0, 0, 4096, 0)
        fields = _STATUS.pack(
            *(found.st_dev, found.st_ino, found.st_nlink, found.st_mode, found.st_uid),
            *(found.st_gid, found.st_rdev, found.st_size, found.st_blksize, found.st_blocks),
        )
        moments = (found.st_atime_ns, found.st_mtime_ns, found.st_ctime_ns)
        times = b"".join(struct.pack("<2q", *divmod(each, 10**9)) for each in moments)
        return fields[:72] + times + bytes(24)

    def _overlay(self) -> dict[str, File | None]:
        changed = {file.source for file in self._files.values() if file.dirty} - self.substituted
        paths = self.renamed | {source.path for source in changed}
        paths |= {path for path, source in self._names.items() if source in changed}
        return {
            path: self.file(source) if source else None
            for path in sorted(paths)
            for source in [self.find(path)]
            if source is None or (source.kind is Kind.FILE and source not in self.substituted)
        }

    def __getitem__(self, path: str) -> bytes | None:
        file = self._overlay()[path]
        if file is None:
            return None
        file.maps.clear()  # The branch is over.
        return file.read(0, file.size)

    def __iter__(self) -> Iterator[str]:
        return iter(self._overlay())

    def __len__(self) -> int:
        return len(self._overlay())
