"""Turns what one process of the tool logs into one segment of a recording."""

import os
import select
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from signal import SIGKILL

from backslice.errors import BacksliceError
from backslice.format.chunks import Frontier
from backslice.format.layout import C
from backslice.format.manifest import ProcessEntry, Segment, StopCause
from backslice.format.recording import Recording
from backslice.format.writer import Writer
from backslice.linux import memory_file
from backslice.record.catalogue import Catalogue
from backslice.record.limits import describe_limit
from backslice.record.messages import last_words, read_messages
from backslice.record.shared_log import SharedLog

_BUSY_POLL_SECONDS = 0.01
"""The rings hold 4 MB, so at this rate only a program that reads 400 MB a second has to wait."""
_IDLE_POLL_SECONDS = 0.1


class Capture:
    def __init__(self, catalogue: Catalogue, process: ProcessEntry, segment: Segment) -> None:
        self.process = process
        self.recording = Recording(catalogue.folder, catalogue.manifest, segment)
        self.problem: str | None = None
        """Why the segment is incomplete, for the user."""
        self.successor: Capture | None = None
        """That of the program which an `exec` is starting in this one's place."""
        self.stopped: StopCause | None = None
        self.abandoned = False
        self.finished = threading.Event()
        self._settled = threading.Event()
        self._catalogue = catalogue
        self._notes = bytearray()
        self._limits_told = 0
        self._lock = threading.RLock()
        with ExitStack() as resources:
            self._writer = Writer(self.recording, lambda: catalogue.changed(segment))
            resources.callback(self._writer.close)
            self.shared = SharedLog()
            resources.callback(self.shared.close)
            self.messages = memory_file("valgrind-messages")
            resources.callback(os.close, self.messages)
            self._resources = resources.pop_all()

    @property
    def started(self) -> bool:
        return self.recording.thread_count > 0

    def is_blank(self) -> bool:
        return not self.started and not read_messages(self.messages)

    def continue_from(self, parent: "Capture", fork: Frontier) -> None:
        """For a forked child, before it logs anything."""
        self._notes += parent._notes[: fork.sizes[C.STREAM_NOTES]]
        self.recording.extend(fork, [b"", bytes(self._notes), b""])
        self.shared.start_at(fork)

    def hold(self, wanted: bool) -> None:
        """Asks a program that was started paused to stop before its next instruction."""
        with self._lock:
            if not self.finished.is_set():
                self.shared.hold(wanted)

    def handled_signals(self) -> int:
        """A bit for each signal that the program has given a handler, and one for any timer."""
        with self._lock:
            return 0 if self.finished.is_set() else self.shared.handled_signals()

    def drain(self) -> int:
        """Brings `recording` up to date with the tool, and returns how many bytes were new."""
        with self._lock:
            if self.finished.is_set():
                return 0
            frontier, streams = self.shared.take()
            self._notes += streams[C.STREAM_NOTES]
            # Notes count once they are committed, which may be after their bytes were taken.
            noted = self.recording.frontier.sizes[C.STREAM_NOTES]
            if self.problem is None:
                try:
                    self.recording.extend(frontier, streams)
                    self._writer.add(streams)
                except (BacksliceError, OSError) as error:
                    self.problem = f"The recording is incomplete. {error}"
            if self.started and not self._settled.is_set():
                self._catalogue.enter(self.process, self.recording.segment)
                self._settled.set()
            for limit in self.recording.notes.limits[self._limits_told :]:
                self._catalogue.warn(describe_limit(*limit))
                self._catalogue.limits_met.add(limit[0])
                self._limits_told += 1
            if frontier.sizes[C.STREAM_NOTES] != noted and self.recording.auxv:
                self._catalogue.sources.add(self.recording.modules())
            return sum(map(len, streams))

    def flush(self) -> bool:
        """Puts all that is logged so far on disk, for a child's log to rest on."""
        with self._lock:
            if not self.finished.is_set():
                self.drain()
                self._writer.flush()
            return self.problem is None and self._writer.error is None

    def pump(self, control: socket.socket, kill: Callable[[], None]) -> None:
        """Until the tool's process has ended, or has become another program."""
        poller = select.poll()
        poller.register(control, select.POLLRDHUP)
        pause = 0.0
        while not poller.poll(pause * 1000):
            taken = self.drain()
            if self.problem is not None:
                self.abandoned = True
                kill()
            if taken:
                pause = _BUSY_POLL_SECONDS if taken < C.RING_SIZE // 4 else 0
            else:  # A large tree is mostly processes that wait.
                pause = min(max(1.1 * pause, _BUSY_POLL_SECONDS), _IDLE_POLL_SECONDS)
        self.drain()

    def was_succeeded(self) -> bool:
        """After `pump`: whether the process goes on as another recorded program."""
        if self.successor is None:
            return False
        self.successor._settled.wait()
        return self.successor.started

    def seen_status(self) -> int | None:
        """How the process ended, as far as the tool can tell."""
        notes = self.recording.notes
        if notes.end is not None:
            return -notes.end.number if notes.end.number else notes.exit_status
        # Nothing else makes the tool vanish without a word.
        return -SIGKILL if notes.exec_path is None and not read_messages(self.messages) else None

    def finish(self, status: int | None) -> None:
        """`status` is as `subprocess` gives it; None if the process goes on, or is not known."""
        with self._lock:
            try:
                self._write_ending(status)
            finally:
                self.close()

    def close(self) -> None:
        with self._lock:
            if self.finished.is_set():
                return
            self._resources.close()
            if not self.started:
                with suppress(OSError):
                    (self.recording.folder / self.recording.segment.log).unlink()
            self.finished.set()
            self._settled.set()

    def _write_ending(self, status: int | None) -> None:
        notes = self.recording.notes
        ended = notes.end is not None or notes.exec_path is not None
        stopped = None if notes.end else self.stopped
        complete = self.problem is None and (ended or stopped is not None)
        known = complete or (status == -SIGKILL and not self.abandoned)
        told = (-SIGKILL if stopped else status) if known else None
        self._writer.finish(
            complete=complete,
            exit=told if told is not None and told >= 0 else None,
            signal=-told if told is not None and told < 0 else None,
            stopped=stopped,
        )
        if self._writer.error:
            saved = self._writer.holds_something
            rest = (
                "It opens up to its last whole chunk" if saved else "Nothing of the run was saved"
            )
            self.problem = (
                f"The recording {self.recording.folder} is incomplete, because it could not be "
                f"written ({self._writer.error}). {rest}. For the "
                "whole run, free some space or choose another disk with -o, and record again."
            )
        elif not known and not self.abandoned:
            self.problem = (
                "The recording is incomplete, because Valgrind could not run the program to its "
                f"end. It said: {last_words(self.messages) or f'nothing (status {status})'}"
            )
