"""Runs a program under the tool, and turns what the tool logs into a recording."""

import os
import resource
import shutil
import threading
import uuid
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from backslice.errors import BacksliceError, ProgramError, RecordingError
from backslice.recording.channel import Channel, tool_argv
from backslice.recording.layout import C
from backslice.recording.manifest import FILES, FORMAT, Manifest, ProcessEntry, Segment
from backslice.recording.messages import last_words, read_messages, warnings_in
from backslice.recording.program import check_program
from backslice.recording.recording import Recording
from backslice.recording.shared_log import SharedLog
from backslice.recording.sources import save_sources
from backslice.recording.spawn import Command, Spawn, spawn_here
from backslice.recording.toolchain import Tool, build_tool
from backslice.recording.writer import Writer

MAX_THREADS = 2000
MAX_MAIN_STACK = 1 << 30

_POLL_SECONDS = 0.01
"""The rings hold 4 MB, so at this rate only a program that reads 400 MB a second has to wait."""


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    cwd: Path | None = None
    env: Mapping[str, str] | None = None
    """None to inherit, as with the three descriptors."""
    stdin: int | None = None
    stdout: int | None = None
    stderr: int | None = None


class Recorder:
    """With `paused`, the program runs only as a `Timeline` tells it to."""

    def __init__(
        self, launch: Launch, folder: Path, *, paused: bool = False, spawn: Spawn | None = None
    ) -> None:
        check_program(launch.argv[0], launch.cwd, launch.env)
        tool = build_tool()
        create_folder(folder)
        self.problem: str | None = None
        """Why the recording is incomplete, for the user."""
        self.finished = threading.Event()
        self._abandoned = False
        self._exited = threading.Event()
        self._status = 0
        self._lock = threading.Lock()
        self._resources = ExitStack()
        try:
            self._start(launch, folder, tool, paused, spawn or spawn_here)
        except BaseException as error:
            self._resources.close()
            shutil.rmtree(folder, ignore_errors=True)
            if isinstance(error, OSError | ValueError):
                raise RecordingError(f"Cannot start recording in {folder}: {error}.") from error
            raise
        self._threads = [
            threading.Thread(target=work, name=work.__name__, daemon=True)
            for work in (self._await_exit, self._pump, self._save_sources)
        ]
        for thread in self._threads:
            thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wait(self) -> Recording:
        for thread in self._threads:
            thread.join()
        self.check_started()
        return self.recording

    def check_started(self) -> None:
        if self.finished.is_set() and not self.recording.thread_count:
            shutil.rmtree(self.recording.folder, ignore_errors=True)
            raise ProgramError(self.problem or "The program was killed before it started.")

    def close(self) -> None:
        """Kills the program if it still runs."""
        self._abandon()
        for thread in self._threads:
            thread.join()
        self._resources.close()

    def hold(self, wanted: bool) -> None:
        """Asks a program that was started paused to stop before its next instruction."""
        self._shared.hold(wanted)

    def drain(self) -> int:
        """Brings `recording` up to date with the tool, and returns how many bytes were new."""
        with self._lock:
            if self.finished.is_set():
                return 0
            frontier, streams = self._shared.take()
            if self.problem is None:
                try:
                    self.recording.extend(frontier, streams)
                    self._writer.add(streams)
                except (BacksliceError, OSError) as error:
                    self.problem = f"The recording is incomplete. {error}"
                    self._abandon()
            return sum(map(len, streams))

    def _start(self, launch: Launch, folder: Path, tool: Tool, paused: bool, spawn: Spawn) -> None:
        keep = self._resources
        segment = Segment(
            log="1-1.log",
            argv=[os.fsencode(word) for word in launch.argv],
            cwd=os.fsencode((launch.cwd or Path()).absolute()),
        )
        processes = [ProcessEntry(1, [segment])]
        manifest = Manifest(FORMAT, uuid.uuid4().hex, tool.valgrind_version, processes)
        self.recording = keep.enter_context(Recording(folder, manifest))
        self._writer = Writer(self.recording)
        if paused:  # A replay will trail the program.
            for stream in range(C.STREAM_COUNT):
                self.recording.spool(stream)
        self._shared = SharedLog()
        keep.callback(self._shared.close)
        self.channel = Channel()
        keep.callback(self.channel.close)
        self._messages = os.memfd_create("valgrind-messages")
        keep.callback(os.close, self._messages)

        files = os.open(folder / FILES, os.O_RDONLY | os.O_DIRECTORY)
        try:
            descriptors = [self._messages, self.channel.far_end.fileno(), self._shared.descriptor]
            self._child = spawn(_command(launch, tool, paused, [*descriptors, files]))
        finally:
            os.close(files)
            self.channel.far_end.close()
        self.pid = self._child.pid

    def _abandon(self) -> None:
        if not self._exited.is_set():
            self._abandoned = True
            self._child.kill()

    def _await_exit(self) -> None:
        try:
            self._status = self._child.wait()
        finally:
            self._exited.set()

    def _pump(self) -> None:
        try:
            while not self._exited.is_set():
                if self.drain() < C.RING_SIZE // 4:
                    self._exited.wait(_POLL_SECONDS)
            self.drain()
            with self._lock:
                self._finish()
        finally:
            with self._lock:
                self.finished.set()

    def _finish(self) -> None:
        notes, status = self.recording.notes, self._status
        complete = self.problem is None and (notes.end is not None or notes.exec_path is not None)
        killed = not complete and not self._abandoned and status == -9
        known = complete or killed
        self._writer.finish(
            complete=complete,
            exit=status if known and status >= 0 else None,
            signal=-status if known and status < 0 else None,
            messages=warnings_in(read_messages(self._messages)),
        )
        if self._writer.error:
            self.problem = (
                f"The recording {self.recording.folder} is incomplete, because it could not be "
                f"written ({self._writer.error}). It opens up to its last whole chunk. For the "
                "whole run, free some space or choose another disk with -o, and record again."
            )
        elif not known and not self._abandoned:
            self.problem = (
                "The recording is incomplete, because Valgrind could not run the program to its "
                f"end. It said: {last_words(self._messages) or f'nothing (status {status})'}"
            )

    def _save_sources(self) -> None:
        """As soon as each module appears, since the user may edit the sources during the run."""
        seen = 0
        while True:
            last_round = self.finished.is_set()
            if self.recording.auxv and len(modules := self.recording.modules()) > seen:
                seen = len(modules)
                try:
                    save_sources(self.recording.folder, modules)
                except RecordingError as error:
                    self.recording.notices.append(str(error))
                    return
            if last_round:
                return
            self.finished.wait(10 * _POLL_SECONDS)


def check_unused(folder: Path) -> None:
    if os.path.lexists(folder):
        raise RecordingError(f"{folder} already exists: remove it, or choose another name.")


def create_folder(folder: Path) -> None:
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        folder.mkdir(mode=0o700)  # It will hold the program's environment and input.
        (folder / FILES).mkdir()
    except OSError as error:
        if isinstance(error, FileExistsError):
            check_unused(folder)
        raise RecordingError(
            f"Cannot create {folder} ({error.strerror}): choose a folder that you can write to."
        ) from error


def _command(launch: Launch, tool: Tool, paused: bool, descriptors: list[int]) -> Command:
    stack, _ = resource.getrlimit(resource.RLIMIT_STACK)
    if not 0 <= stack <= MAX_MAIN_STACK:
        stack = MAX_MAIN_STACK
    options = [f"--max-threads={MAX_THREADS + 1}", f"--main-stacksize={stack}", "--fair-sched=yes"]
    return Command(
        argv=[*tool_argv(tool, "live" if paused else "record"), *options, "--", *launch.argv],
        env={**(os.environ if launch.env is None else launch.env), **tool.environment},
        cwd=launch.cwd,
        descriptors=descriptors,
        stdio=(launch.stdin, launch.stdout, launch.stderr),
    )
