"""One process of a recording, opened for reading. It may still be growing."""

import os
import struct
import threading
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Self

from backslice.errors import RecordingError
from backslice.format.chunks import NOTHING, DamagedChunk, Frontier
from backslice.format.events import Event
from backslice.format.layout import C
from backslice.format.lineage import inherited_parts, named_chunks, own_parts
from backslice.format.manifest import (
    FILES,
    Manifest,
    SavedSnapshot,
    Segment,
    StoredFile,
    damaged,
    load_manifest,
)
from backslice.format.notes import Notes
from backslice.format.outside_writes import OutsideWrites
from backslice.format.processes import Process, default_process, list_processes
from backslice.format.saved_sources import check_copies
from backslice.format.spool import Spool
from backslice.model import Closing, Module, Output, Signal, Thread, ThreadId, Time

_MALFORMED_NOTE = (ValueError, TypeError, KeyError, StopIteration, struct.error)
_MOST_CRASHES_NAMED = 3


class Recording(Closing):
    def __init__(self, folder: Path, manifest: Manifest, segment: Segment | None = None) -> None:
        """An empty recording, for the recorder to fill. To read one, use `open`."""
        self.folder = folder.absolute()
        self.manifest = manifest
        self.segment = segment or manifest.processes[0].segments[0]
        self.process = self.segment.id
        self.id = manifest.id
        self.format = manifest.format
        self.argv = [os.fsdecode(word) for word in self.segment.argv]
        self.cwd = os.fsdecode(self.segment.cwd)
        self.start = Time(self.segment.start)
        self.frontier = NOTHING
        self.notices: list[str] = []
        """Warnings from the recorder that are not stored."""
        self.notes = Notes(self.folder / FILES, Path(self.argv[0]).name if self.argv else "")
        self._spools: dict[int, Spool] = {}
        self._may_grow = True
        self._lock = threading.RLock()
        self._output_clocks = array("Q")
        self._output_offsets = array("Q", [0])

    @classmethod
    def open(cls, folder: Path, process: int | None = None) -> Self:
        """Checks every checksum, so that damage is refused here and not met later."""
        manifest = load_manifest(folder)
        if process is None:
            process = default_process(list_processes(manifest)).id
        if (segment := manifest.segments().get(process)) is None:
            raise RecordingError(
                f"The recording {folder} has no process {process}: `backslice info` lists them."
            )
        recording = cls(folder, manifest, segment)
        recording._may_grow = False
        try:
            recording._read_index()
            check_copies(folder)
        except DamagedChunk as error:
            raise damaged(folder, error) from error
        except OSError as error:
            raise damaged(folder, f"{error.filename} cannot be read ({error.strerror})") from error
        except _MALFORMED_NOTE as error:
            raise damaged(folder, "its index is malformed") from error
        return recording

    def close(self) -> None:
        with self._lock:
            while self._spools:
                self._spools.popitem()[1].close()

    @property
    def processes(self) -> list[Process]:
        """All those in the folder."""
        return list_processes(self.manifest)

    @property
    def end(self) -> Time:
        return self.frontier.clock

    @property
    def complete(self) -> bool:
        return self.segment.ending is not None and self.segment.ending.complete

    @property
    def exit_code(self) -> int | None:
        return self.segment.ending.exit if self.segment.ending else None

    @property
    def fatal_signal(self) -> Signal | None:
        number = self.segment.ending.signal if self.segment.ending else None
        if number is None:
            return None
        if self.notes.end is not None and self.notes.end.number == number:
            return self.notes.end
        # The tool sees neither SIGKILL nor what happens after an `exec`.
        alive = self.threads_at(self.end)
        return Signal(self.end, alive[0].id if alive else ThreadId(1), number, 0, None)

    @property
    def unseen_writes(self) -> str | None:
        """A warning, if memory may have changed in ways that the recording lacks."""
        if self.format == 1 and self.notes.shared:
            return (
                "The program had writable shared memory, and this recording's format lacks what "
                "another process or a second mapping wrote there. Values that came from it may be "
                "shown wrongly: record the run again."
            )
        return None

    @property
    def warnings(self) -> list[str]:
        found = [*self.notices, *filter(None, [self.notes.unsupported, self.unseen_writes])]
        if self.segment.excerpt == "slice":
            found.append(
                "This recording holds one slice of a run. It skips all other code, so the cursor "
                "jumps, and executions are counted only where they were kept."
            )
        if self.segment.ending:
            found += [*filter(None, [self._describe_exec()]), *self.segment.ending.messages]
        crashed = [each for each in self.processes if each.crashed and each.id != self.process]
        found += (
            f"Process {each.id} of this recording, `{each.argv[0]}`, crashed: open it to see why."
            for each in crashed[:_MOST_CRASHES_NAMED]
        )
        return found + self.manifest.warnings

    @property
    def auxv(self) -> bytes:
        return self.notes.auxv

    @property
    def thread_count(self) -> int:
        return self.notes.thread_count

    def stored_files(self) -> dict[int, StoredFile]:
        """Those that this process mapped."""
        files = self.manifest.files
        return {number: files[number] for number in list(self.notes.file_paths) if number in files}

    def threads_at(self, clock: Time) -> list[Thread]:
        return self.notes.threads_at(clock)

    def thread_start(self, thread: ThreadId) -> Time:
        return self.notes.thread_start(thread)

    def modules_at(self, clock: Time) -> list[Module]:
        return self.notes.modules(clock)

    def modules(self) -> list[Module]:
        """Every module that was ever mapped."""
        return self.notes.modules()

    def module_changes(self) -> list[Time]:
        """The clocks at which `modules_at` changes."""
        return self.notes.module_changes()

    def signals(self) -> list[Signal]:
        """Those that reached a handler."""
        return self.notes.signals()

    def output(self, start: int = 0, end: int | None = None) -> list[Output]:
        """What was written to stdout and stderr after `start`, up to and including `end`."""
        with self._lock:
            spool, clocks = self.spool(C.STREAM_OUTPUT), self._output_clocks
            offsets = self._output_offsets
            for offset, event in spool.events(offsets[-1], self.frontier.sizes[C.STREAM_OUTPUT]):
                clocks.append(event.clock)
                offsets.append(offset)
            last = len(clocks) if end is None else bisect_right(clocks, end)
            events = spool.events(offsets[bisect_right(clocks, start)], offsets[last])
            size = C["Output"].size
            return [
                Output(event.clock, int.from_bytes(payload[:size], "little"), payload[size:])
                for _, event in events
                for payload in [event.payload]
            ]

    @cached_property
    def outside_writes(self) -> OutsideWrites:
        return OutsideWrites(self)

    def events(self) -> Iterator[Event]:
        """Every event, as native/format.h defines them. This reads the whole log."""
        return (event for _, event in self.spool(C.STREAM_EVENTS).events(0, self.frontier.events))

    def spool(self, stream: int) -> Spool:
        """The stream, unpacked on first use."""
        with self._lock:
            if stream not in self._spools:
                parts = chain(
                    inherited_parts(self.folder, self.manifest, self.segment, stream),
                    own_parts(self.folder, self.segment.log, stream),
                )
                size = self.frontier.sizes[stream]
                needed = parts if self._may_grow else _covering(parts, size)
                self._spools[stream] = self._unpack(needed, size)
            return self._spools[stream]

    def unpack_snapshot(self, saved: SavedSnapshot) -> Spool:
        """For the caller to close."""
        with suppress(OSError):  # `_unpack` reports it
            if StoredFile.of(self.folder / saved.file) != saved.checksum:
                raise damaged(self.folder, f"{saved.file} fails its checksum")
        return self._unpack(own_parts(self.folder, saved.file, C.STREAM_EVENTS), 0)

    def extend(self, frontier: Frontier, streams: Sequence[bytes]) -> None:
        """For the recorder: the next bytes of each stream."""
        with self._lock:
            for stream, spool in self._spools.items():
                spool.append(streams[stream])
            self.notes.add(streams[C.STREAM_NOTES], frontier.sizes[C.STREAM_NOTES])
            self.frontier = frontier

    def _describe_exec(self) -> str | None:
        if self.notes.exec_path is None:
            return None
        start = (
            f"The recording ends where the program replaced itself with `{self.notes.exec_path}`"
        )
        for process in self.processes:
            if any(each.id == self.process for each in process.earlier):
                return f"{start}: for what followed, open process {process.id}."
        return f"{start}, which ran unrecorded."

    def _unpack(self, parts: Iterator[bytes], size: int) -> Spool:
        spool = Spool()
        with ExitStack() as unwanted:
            unwanted.callback(spool.close)
            try:
                spool.check_room(size)
                for part in parts:
                    spool.append(part)
                if spool.size < size:
                    raise DamagedChunk("some of it is missing")
            except (DamagedChunk, OSError) as error:
                raise damaged(self.folder, error) from error
            unwanted.pop_all()
        return spool

    def _read_index(self) -> None:
        if not (self.folder / self.segment.log).is_file():
            raise damaged(self.folder, f"{self.segment.log} is missing")
        if fork := self.segment.fork:
            notes = inherited_parts(self.folder, self.manifest, self.segment, C.STREAM_NOTES)
            self.notes.add(b"".join(notes), fork.sizes[C.STREAM_NOTES])
            self.frontier = Frontier(Time(fork.clock), fork.sizes)
        size = 0
        for chunk in named_chunks(self.folder, self.segment.log):
            self.notes.add(chunk.stream(C.STREAM_NOTES), chunk.frontier.sizes[C.STREAM_NOTES])
            self.frontier, size = chunk.frontier, chunk.end_offset
        log, ending = self.segment.log, self.segment.ending
        if ending and size != ending.log_size:
            raise DamagedChunk(f"in {log}, {size} of {ending.log_size} bytes are whole chunks")
        for number, expected in self.stored_files().items():
            if StoredFile.of(self.folder / FILES / str(number)) != expected:
                raise damaged(self.folder, f"{FILES}/{number} fails its checksum")
        if not self.thread_count or self.end < self.start:
            raise RecordingError(
                f"The recording {self.folder} is incomplete, and was cut short before it held "
                "anything: record again."
            )


def _covering(parts: Iterator[bytes], size: int) -> Iterator[bytes]:
    """As many as hold the first `size` bytes."""
    while size > 0 and (part := next(parts, None)) is not None:
        yield part
        size -= len(part)
