"""Runs a program under the tool, and records it with all the processes that it starts."""

import errno
import os
import resource
import shutil
import threading
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from backslice.errors import ProgramError, RecordingError
from backslice.format.layout import C
from backslice.format.locking import in_use
from backslice.format.manifest import FILES, FORMAT, Manifest, ProcessEntry, Segment, StopCause
from backslice.format.processes import default_process
from backslice.format.recording import Recording
from backslice.format.sharing import share_with_workspace
from backslice.format.writer import check_unused, create_folder, remove_partial_copies
from backslice.model import Closing
from backslice.record.admission import Executable, resolve_program
from backslice.record.capture import Capture
from backslice.record.catalogue import Catalogue
from backslice.record.channel import Channel
from backslice.record.family import Family
from backslice.record.launch import Launch, recording_argv
from backslice.record.spawn import Command, Spawn, spawn_here
from backslice.record.stalls import REFUSALS, StallWatch
from backslice.record.toolchain import Tool, build_tool

__all__ = ["Launch", "Recorder", "check_unused", "create_folder"]

_QUIET_LINGER_SECONDS = 1.0
_STALL_POLL_SECONDS = 0.5


class Recorder(Closing):
    """Records one launch. With `paused`, its first program runs only as a `Timeline` tells it."""

    def __init__(
        self, launch: Launch, folder: Path, *, paused: bool = False, spawn: Spawn | None = None
    ) -> None:
        program = resolve_program(launch.argv[0], launch.argv, launch.cwd, launch.env)
        tool = build_tool()
        create_folder(folder)
        self.status: int | None = None
        """Of the first process, as `subprocess` gives it."""
        self.finished = threading.Event()
        """Every process has ended, and the folder is written."""
        self._launch = launch
        self._problem: str | None = None
        self._exited = threading.Event()
        self._impatient = threading.Event()
        self._resources = ExitStack()
        self._resources.enter_context(in_use(folder))
        try:
            self._start(program, folder, tool, paused, spawn or spawn_here)
        except BaseException as error:
            self._resources.close()
            shutil.rmtree(folder, ignore_errors=True)
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise RecordingError(
                    f"Cannot start recording in {folder} ({error.strerror}): free some space, or "
                    "choose another disk with -o."
                ) from error
            if isinstance(error, OSError | ValueError):
                raise RecordingError(f"Cannot start recording in {folder}: {error}.") from error
            raise
        self._capturing = [_started(self._capture_first), _started(self._listen)]
        self._threads = [_started(self._supervise), _started(self._catalogue.sources.work)]
        if not paused:
            self._threads.append(_started(self._watch_for_stall))

    @property
    def problem(self) -> str | None:
        """Why the recording of the first process is incomplete, for the user."""
        return self.first.problem or self._problem

    def wait(self, lingering: Callable[[list[Recording]], None] | None = None) -> Recording:
        """Returns the default process. `lingering` is told of those that outlive the first."""
        self._exited.wait()
        quick = self.finished.wait(_QUIET_LINGER_SECONDS)
        if lingering and not quick and (running := self._family.running()):
            lingering([each.recording for each in running])
        for thread in self._threads:
            thread.join()
        self.check_started()
        if self.problem or default_process(self.recording.processes).id == self.recording.process:
            return self.recording
        chosen = self._resources.enter_context(Recording.open(self.recording.folder))
        chosen.notices = self.recording.notices
        return chosen

    def check_started(self) -> None:
        if self.first.finished.is_set() and not self.first.started:
            self.finished.wait()
            shutil.rmtree(self.recording.folder, ignore_errors=True)
            raise ProgramError(self.problem or "The program was killed before it started.")

    def send_signal(self, number: int, has_it: bool = False) -> None:
        """To the first process, unless it `has_it`. After its end, a signal ends all the others."""
        if self._exited.is_set():
            self._impatient.set()
        elif not has_it:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def stop(self, cause: StopCause | None = None, pid: int | None = None) -> None:
        """Kills every process. With a cause, that of `pid`, or the newest, ends because of it."""
        exited = self._exited.is_set()
        running = [
            each
            for each in self._family.running()
            if not (exited and each.process is self.first.process)
        ]
        for each in running:
            each.abandoned = True
        if cause and (blamed := [each for each in running if each.process.pid == pid] or running):
            blamed[-1].stopped = cause
        if pid == self.pid and not exited:
            self._child.kill()  # Before the end of a child can wake it.
        self._family.end()
        if not exited:
            self._child.kill()

    def close(self) -> None:
        """Kills whatever still runs."""
        self.stop()
        for thread in self._threads:
            thread.join()
        self._resources.close()

    def _start(
        self, program: Executable, folder: Path, tool: Tool, paused: bool, spawn: Spawn
    ) -> None:
        keep, launch = self._resources, self._launch
        argv = [os.fsencode(word) for word in program.argv]
        cwd = os.fsencode((launch.cwd or Path()).absolute())
        segment = Segment("1-1.log", argv, cwd, program=os.fsencode(program.file))
        process = ProcessEntry([segment])
        manifest = Manifest(FORMAT, uuid.uuid4().hex, tool.valgrind_version, [process])
        self._catalogue = Catalogue(folder, manifest, launch.on_warning)
        self.first = Capture(self._catalogue, process, segment)
        keep.callback(self.first.close)
        self.recording = keep.enter_context(self.first.recording)
        self.recording.notices = self._catalogue.notices
        if paused:  # A replay will trail the program.
            for stream in range(C.STREAM_COUNT):
                self.recording.spool(stream)
        self.channel = Channel()
        keep.callback(self.channel.close)
        self._family = Family(self._catalogue, tool, launch, self._settle)
        keep.callback(self._family.close)
        self._family.found(self.first)

        stack, _ = resource.getrlimit(resource.RLIMIT_STACK)
        options = recording_argv(tool, launch, "live" if paused else "record", stack)
        with self.channel.far_end as control, self._family.far_end as family, ExitStack() as passed:
            files = os.open(folder / FILES, os.O_RDONLY | os.O_DIRECTORY)
            passed.callback(os.close, files)
            log, messages = self.first.shared.descriptor, self.first.messages
            command = Command(
                argv=[*options, f"--name={launch.argv[0]}", "--", program.path, *program.argv[1:]],
                env={**(os.environ if launch.env is None else launch.env), **tool.environment},
                cwd=launch.cwd,
                descriptors=[messages, control.fileno(), log, files, family.fileno()],
                stdio=(launch.stdin, launch.stdout, launch.stderr),
            )
            self._child = spawn(command)
        self.pid = process.pid = self._child.pid

    def _capture_first(self) -> None:
        try:
            self.first.pump(self.channel.near_end, self._child.kill)
            self._settle(self.first)
        finally:
            self.first.close()

    def _listen(self) -> None:
        try:
            self._family.listen()
        finally:
            self._impatient.set()

    def _settle(self, capture: Capture) -> None:
        if capture is not self.first and capture.is_blank():
            return  # The tool could not be started, or was killed at once.
        is_first_process = capture.process is self.first.process
        if capture.was_succeeded():
            status = None
        elif is_first_process:
            self._exited.wait()
            status = self.status
        else:
            status = capture.seen_status()
        capture.finish(status)
        if capture.problem and is_first_process:
            self._problem = self._problem or capture.problem
        elif capture.problem:
            self._catalogue.warn(f"`{capture.recording.argv[0]}`: {capture.problem}")

    def _supervise(self) -> None:
        try:
            try:
                self.status = self._child.wait()
            finally:
                self._exited.set()
            self._await_the_others()
            self.stop()
            for thread in self._capturing:
                thread.join()
            self._catalogue.save()
            share_with_workspace(self.recording.folder, self.recording.manifest)
        except OSError as error:
            self._problem = self._problem or (
                f"The recording {self.recording.folder} is incomplete, because its manifest could "
                f"not be written ({error.strerror}): free some space, and record again."
            )
        finally:
            remove_partial_copies(self.recording.folder)
            self._catalogue.sources.end()
            self.finished.set()

    def _watch_for_stall(self) -> None:
        watch = StallWatch(self.pid, self._catalogue.warn)
        while not self._exited.wait(_STALL_POLL_SECONDS):
            if REFUSALS & self._catalogue.limits_met and watch.is_hopeless(self._family.running()):
                self.stop("deadlock", self.pid)
                return

    def _await_the_others(self) -> None:
        if not self._impatient.wait(min(threading.TIMEOUT_MAX, self._launch.linger)):
            left = [each for each in self._family.running() if each.process.parent is not None]
            if left:
                self._catalogue.warn(
                    f"`{left[-1].recording.argv[0]}` still ran {self._launch.linger:g} s after the "
                    "first process had ended, and was killed. For longer, record with --linger."
                )


def _started(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, name=work.__name__, daemon=True)
    thread.start()
    return thread
