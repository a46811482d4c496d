"""One replay process: stopped at some clock, able to run forward and to copy itself."""

import os
import signal
import subprocess
import threading
from collections.abc import Sequence
from contextlib import closing, suppress

from backslice.errors import BacksliceError, Divergence, SetupError
from backslice.format.layout import C
from backslice.format.manifest import FILES, SavedSnapshot, damaged
from backslice.format.recording import Recording
from backslice.format.spool import Spool
from backslice.linux import memory_file
from backslice.model import Range, Registers, ThreadId, Time
from backslice.record.channel import Channel, ToolGone, tool_argv
from backslice.record.messages import last_words
from backslice.record.spawn import Command
from backslice.record.toolchain import build_tool
from backslice.replay.timeline.lifeline import Lifeline
from backslice.replay.timeline.probe_protocol import (
    PLAIN,
    Report,
    Search,
    decode_report,
    encode_probes,
    encode_run,
)
from backslice.replay.timeline.syscall_names import syscall_name

_READ_SIZE = 1 << 20


class Replays:
    """The replay processes of one recording. They are all our children, and end with `close`.

    Each started process and its copies share a lifeline, so none outlives us.
    """

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.replayed = 0
        """Instructions, by all of them."""
        self.verified = recording.start
        """Up to this clock, replay is known to match the recorded run."""
        self._messages = memory_file("valgrind-messages")
        self._living: set[Replay] = set()
        self._dying: list[int] = []
        self._ending = threading.Lock()  # A trial's thread closes a replay that has died.
        self._lifelines: list[Lifeline] = []
        self._started: dict[int, subprocess.Popen[bytes]] = {}

    def start(self, snapshot: SavedSnapshot | None = None) -> "Replay":
        """A new process at the start of the recording, or at one of its snapshots."""
        tool, channel = build_tool(), Channel()
        events = self.recording.spool(C.STREAM_EVENTS).fileno()
        try:
            files = os.open(self.recording.folder / FILES, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            raise damaged(self.recording.folder, f"{FILES} cannot be opened") from error
        descriptors = [self._messages, channel.far_end.fileno(), events, files]
        options = tool_argv(tool, "replay", self.recording.format)
        argv = [*options, "--max-threads=2", str(tool.stub)]
        self._lifelines.append(lifeline := Lifeline())
        try:
            process = subprocess.Popen(
                Command(argv, {}, None, descriptors, (None, None, None)).full_argv(),
                env=tool.environment,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=self._messages,
                pass_fds=[*descriptors, lifeline.far_end],
                start_new_session=True,  # Ctrl-C is for the debugger.
            )
        except OSError as error:
            raise SetupError(f"Cannot start a replay process: {error.strerror}.") from error
        finally:
            os.close(files)
            channel.far_end.close()
        lifeline.attach(process.pid)
        self._started[process.pid] = process
        replay = Replay(self, process.pid, channel)
        channel.receive()
        if snapshot:
            replay.restore(snapshot)
        else:
            replay.clock = self.recording.start
            replay.run(replay.clock)
        return replay

    def last_words(self) -> str:
        return last_words(self._messages)

    def end_all(self) -> None:
        for replay in list(self._living):
            replay.close()
        self._reap(0)
        while self._lifelines:
            self._lifelines.pop().close()

    def close(self) -> None:
        self.end_all()
        if self._messages >= 0:
            os.close(self._messages)
            self._messages = -1

    def adopt(self, replay: "Replay") -> None:
        self._living.add(replay)

    def end(self, replay: "Replay") -> None:
        with self._ending:
            if replay in self._living:
                self._living.remove(replay)
                with suppress(ProcessLookupError):
                    os.kill(replay.pid, signal.SIGKILL)
                self._reap(os.WNOHANG)  # the earlier ones: a process takes milliseconds to die
                self._dying.append(replay.pid)

    def _reap(self, options: int) -> None:
        for pid in list(self._dying):
            with suppress(ChildProcessError):
                if os.waitpid(pid, options)[0] == 0:
                    continue
            self._dying.remove(pid)
            if process := self._started.pop(pid, None):
                process.returncode = -signal.SIGKILL


class Replay:
    """Every method raises `ToolGone` if the process has died, and closes it."""

    def __init__(self, family: Replays, pid: int, channel: Channel) -> None:
        self._family = family
        self._channel = channel
        self._search = PLAIN
        self.pid = pid
        self.clock = Time(0)
        self.origin = family.recording.start
        """Where it, or the process that it is a copy of, began to run."""
        self.thread = ThreadId(0)
        self.closed = False
        family.adopt(self)

    def close(self) -> None:
        self.closed = True
        self._channel.close()
        self._family.end(self)

    def ask(self, request: int, payload: bytes = b"", descriptors: Sequence[int] = ()) -> bytes:
        try:
            self._channel.send(request, payload, descriptors)
            return self._channel.receive()
        except BaseException:  # After KeyboardInterrupt too, we no longer know its state.
            self.close()
            raise

    def run(
        self,
        until: int,
        search: Search = PLAIN,
        *,
        flags: int = 0,
        step_state: Sequence[int] = (),
        frame_base: int = 0,
    ) -> Report:
        """Runs until `until`, or until the search stops it."""
        family = self._family
        if search is not self._search and (search.probes or self._search.probes):
            with suppress(ToolGone):  # the next request will find out
                self._channel.send(C.REQUEST_PROBES, encode_probes(search.probes))
        self._search = search
        if family.recording.segment.excerpt != "slice":  # It has the calls of code that it skips.
            flags |= C.RUN_CHECK_INPUTS
        request = encode_run(
            search,
            until,
            log_size=family.recording.frontier.events,
            flags=flags,
            step_state=step_state,
            frame_base=frame_base,
        )
        report = decode_report(self.ask(C.REQUEST_RUN, request), search.probes)
        family.replayed += report.clock - self.clock
        family.verified = max(family.verified, report.checked)
        self.clock, self.thread = report.clock, report.thread
        if report.reason >= C.STOP_DIVERGED:
            self.close()
            raise _failure(family.recording, report)
        return report

    def restore(self, snapshot: SavedSnapshot) -> None:
        """Only in a process that has not run yet."""
        recording = self._family.recording
        with closing(recording.unpack_snapshot(snapshot)) as spool:
            self._read_from(spool, 0)
            run = encode_run(PLAIN, snapshot.clock, log_size=spool.size)
            report = decode_report(self.ask(C.REQUEST_RUN, run), ())
        if (report.reason, report.checked) != (C.STOP_LIMIT, snapshot.clock):
            self.close()
            raise damaged(recording.folder, f"{snapshot.file} cannot be restored")
        self._read_from(recording.spool(C.STREAM_EVENTS), snapshot.offset)
        self.origin = report.clock
        self.clock, self.thread = report.clock, report.thread

    def _read_from(self, spool: Spool, offset: int) -> None:
        self.ask(C.REQUEST_READ_FROM, C["LogPosition"].pack(offset=offset), [spool.fileno()])

    def fork(self, family: Replays | None = None) -> "Replay":
        """With `family`, the copy is that one's to end."""
        channel = Channel()
        try:
            (pid,) = C["Forked"].words(self.ask(C.REQUEST_FORK, b"", [channel.far_end.fileno()]))
            if not pid:
                raise BacksliceError(
                    "The system refused to fork a replay process: free some memory, or raise "
                    "the limit on processes (`ulimit -u`)."
                )
        except BaseException:
            channel.close()
            raise
        channel.far_end.close()
        copy = Replay(family or self._family, pid, channel)
        copy.clock, copy.origin, copy.thread = self.clock, self.origin, self.thread
        copy._search = Search(self._search.probes)
        return copy

    def has_visited(self, code: Sequence[Range]) -> bool:
        """False if none of it has run since `origin`, and the next instruction is not in it."""
        ranges = b"".join(C["AddressRange"].pack(start=start, end=end) for start, end in code)
        return any(self.ask(C.REQUEST_VISITED, ranges))

    def registers(self, thread: ThreadId) -> Registers:
        image = self.ask(C.REQUEST_REGISTERS, C["ThreadQuery"].pack(thread=thread))
        if not image:
            raise BacksliceError(f"There is no thread {thread} at clock {self.clock}.")
        return Registers(image)

    def first_unrecorded(self, span: Range) -> Range | None:
        """The first part that is mapped but unknown, since the program has not touched it yet."""
        if not 0 <= span.start < span.end < 1 << 63:
            return None
        asked = C["Span"].pack(address=span.start, size=span.end - span.start)
        address, size = C["Span"].words(self.ask(C.REQUEST_UNRECORDED, asked))
        return Range(address, address + size) if size else None

    def read_memory(self, address: int, size: int) -> bytes:
        """The readable prefix."""
        parts = []
        end = min(address + size, 1 << 63) if address >= 0 else address
        while address < end:
            wanted = min(end - address, _READ_SIZE)
            parts.append(self.ask(C.REQUEST_READ, C["Span"].pack(address=address, size=wanted)))
            address = address + wanted if len(parts[-1]) == wanted else end
        return b"".join(parts)


def _failure(recording: Recording, report: Report) -> BacksliceError:
    if report.reason == C.STOP_DAMAGED:
        return damaged(recording.folder, f"an event at clock {report.clock} makes no sense")
    call = None if report.last_syscall is None else syscall_name(report.last_syscall)
    if report.reason == C.STOP_OTHER_INPUT:
        return other_input(recording, report.clock, call)
    cause = _likely_cause(recording)
    if report.wild_address:
        cause = (
            f"The program then used the wild pointer {report.wild_address:#x}, which reached the "
            "recorder's own memory. A native run would crash there, so the rest of this one cannot "
            f"be trusted. To see the access, use `debug --start` and then `goto {report.clock}`."
        )
    if report.reason == C.STOP_CANNOT_MAP:
        cause = "The program's memory could not be mapped: raise `ulimit -v`, or free some memory."
    return _divergence(report.clock, call, f"It is exact up to clock {report.checked}. {cause}")


def other_input(recording: Recording, clock: int, call: str | None) -> Divergence:
    """The error for a replay that gives a system call other bytes than the run did."""
    detail = "It gives the kernel other bytes than the run did, so earlier values may be wrong too."
    return _divergence(clock, call, f"{detail} {_likely_cause(recording)}")


def _divergence(clock: int, call: str | None, detail: str) -> Divergence:
    return Divergence(
        f"The replay diverged from the recorded run at clock {clock} "
        f"(last system call: {call or 'none'}). {detail}",
        Time(clock),
        call,
    )


def _likely_cause(recording: Recording) -> str:
    return recording.unseen_writes or (
        "Something changed the program's memory unseen, such as an unknown ioctl or "
        "asynchronous I/O: record a run that avoids it."
    )
