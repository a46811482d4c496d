"""Takes in the processes that a recorded program starts (native/record/family.h)."""

import os
import select
import signal
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from backslice.errors import ProgramError
from backslice.format.chunks import Frontier
from backslice.format.layout import Headers
from backslice.format.manifest import Fork, ProcessEntry, Segment
from backslice.format.processes import is_system_program
from backslice.model import Time
from backslice.record.admission import resolve_program
from backslice.record.capture import Capture
from backslice.record.catalogue import Catalogue
from backslice.record.launch import Launch, recording_argv
from backslice.record.toolchain import Tool

MAX_SEGMENTS = 10_000

_F = Headers("record/family.h")
_BUILD_TOOLS = (
    *("cc", "c++", "gcc", "g++", "gcc-[0-9]*", "g++-[0-9]*", "*-linux-gnu-*"),
    *("clang", "clang++", "clang-[0-9]*", "clang++-[0-9]*", "ccache"),
    *("as", "ld", "ld.*", "ar", "ranlib"),
)
"""`make check` builds first. Recording the system's compiler would take longer than all else."""


@dataclass(frozen=True, eq=False)
class _Arrival:
    control: socket.socket
    fields: dict[str, int]
    frontier: Frontier

    def kill(self) -> None:
        """The kernel does so when we hang up. Our end stays open to see the process go."""
        with suppress(OSError):
            # The first process of a namespace can be killed only from outside it.
            if self.fields["pid"] == 1 and self._is_alive():
                peer = self.control.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED)
                if peer > 0:
                    os.kill(peer, signal.SIGKILL)
            self.control.shutdown(socket.SHUT_WR)

    def _is_alive(self) -> bool:
        poller = select.poll()
        poller.register(self.control, select.POLLRDHUP)
        return not poller.poll(0)


class Family:
    """Gives each forked or started process a log of its own, and keeps track of those that run.

    `settle` writes the ending of a segment whose process has ended or been replaced.
    """

    def __init__(
        self, catalogue: Catalogue, tool: Tool, launch: Launch, settle: Callable[[Capture], None]
    ) -> None:
        self._socket, self.far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._catalogue = catalogue
        self._tool = tool
        self._launch = launch
        self._settle = settle
        self._captures: dict[int, Capture] = {}
        self._admitted: set[_Arrival] = set()
        self._threads: list[threading.Thread] = []
        self._process_count = 1
        self._lock = threading.RLock()
        self._ending = False

    def found(self, first: Capture) -> None:
        self._captures[first.recording.process] = first

    def running(self) -> list[Capture]:
        with self._lock:
            return [each for each in self._captures.values() if not each.finished.is_set()]

    def listen(self) -> None:
        """Until no recorded process is left, and all their segments are written."""
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        size = _F["Arrival"].size
        while True:
            self._catalogue.save_if_rested()
            if not poller.poll(250):
                continue
            message, descriptors, _, _ = socket.recv_fds(
                self._socket, size, 1, socket.MSG_CMSG_CLOEXEC
            )
            if not message:
                break
            if not descriptors:
                self._leave_unrecorded("too many files are open: raise `ulimit -n`")
                continue
            fields = _F["Arrival"].unpack(message)
            frontier = Frontier(Time(fields["clock"]), _F["Arrival"].array(message, "sizes", 3))
            arrival = _Arrival(socket.socket(fileno=descriptors[0]), fields, frontier)
            thread = threading.Thread(target=self._attend, args=(arrival,), daemon=True)
            self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
            thread.start()
        for thread in self._threads:
            thread.join()

    def end(self) -> None:
        """Kills all but the first program, and whatever arrives from now on."""
        with self._lock:
            self._ending = True
            for arrival in self._admitted:
                arrival.kill()

    def close(self) -> None:
        self._socket.close()
        self.far_end.close()

    def _attend(self, arrival: _Arrival) -> None:
        with arrival.control as control:
            try:
                admitted = self._admit(arrival)
            except OSError as error:
                self._leave_unrecorded(error.strerror or str(error))
                return
            if admitted is None:
                return
            capture, words = admitted
            try:
                self._welcome(arrival, capture, words)
                capture.pump(control, arrival.kill)
                self._settle(capture)
            finally:
                with self._lock:
                    self._admitted.discard(arrival)
                capture.close()

    def _admit(self, arrival: _Arrival) -> tuple[Capture, list[str]] | None:
        with self._lock:
            before = self._captures[arrival.fields["segment"]]
        if len(self._captures) >= MAX_SEGMENTS:
            self._leave_unrecorded(
                f"a recording holds at most {MAX_SEGMENTS:,} forks and programs: "
                "record a smaller part of the job, or leave some out with --skip"
            )
            return None
        whole = before.flush()
        if arrival.fields["kind"] == _F.ARRIVAL_EXEC:
            return self._admit_program(arrival, before)
        return (self._admit_child(arrival, before), []) if whole else None

    def _admit_child(self, arrival: _Arrival, parent: Capture) -> Capture:
        old, frontier = parent.recording.segment, arrival.frontier
        with self._lock:
            self._process_count += 1
            log = f"{self._process_count}-1.log"
            segment = Segment(log, old.argv, old.cwd, id=len(self._captures) + 1)
            segment.program, segment.fork = (
                old.program,
                Fork(old.id, frontier.clock, frontier.sizes),
            )
            process = ProcessEntry([], old.id, arrival.fields["pid"])
            capture = self._captures[segment.id] = Capture(self._catalogue, process, segment)
        try:
            capture.continue_from(parent, frontier)
        except OSError:
            capture.close()
            raise
        return capture

    def _admit_program(
        self, arrival: _Arrival, before: Capture
    ) -> tuple[Capture, list[str]] | None:
        size = arrival.fields["size"]
        with arrival.control.makefile("rb") as stream:
            if len(text := stream.read(size)) < size:
                return None  # It was killed.
        cwd, path, *argv = map(os.fsdecode, text.split(b"\0")[:-1])
        path = path if "/" in path else f"./{path}"
        if self._is_skipped(Path(cwd, path)):
            return None
        try:
            program = resolve_program(path, argv or [""], Path(cwd))
        except ProgramError as error:
            self._catalogue.warn(f"A program ran unrecorded, with all that it started. {error}")
            return None
        if before.successor:  # An earlier exec failed, and its log had the same name.
            before.successor.finished.wait()
        with self._lock:
            number, count = before.recording.segment.log.removesuffix(".log").split("-")
            words = [os.fsencode(word) for word in program.argv]
            segment = Segment(f"{number}-{int(count) + 1}.log", words, os.fsencode(cwd))
            segment.id, segment.program = len(self._captures) + 1, os.fsencode(program.file)
            capture = Capture(self._catalogue, before.process, segment)
            before.successor = self._captures[segment.id] = capture
        name, *arguments = program.argv
        return capture, [
            *recording_argv(self._tool, self._launch, "record", arrival.fields["stack_limit"]),
            f"--segment={segment.id}",
            f"--argv0={name}",
            "--",
            _lengthened(program.path, len(os.fsencode(name))),
            *arguments,
        ]

    def _welcome(self, arrival: _Arrival, capture: Capture, words: Sequence[str]) -> None:
        control = arrival.control
        text = b"".join(os.fsencode(word) + b"\0" for word in words)
        welcome = _F["Welcome"].pack(segment=capture.recording.process, size=len(text))
        with suppress(OSError):  # It was killed, as `pump` will find.
            descriptors = [capture.shared.descriptor, capture.messages]
            socket.send_fds(control, [welcome], descriptors, socket.MSG_NOSIGNAL)
            if text:
                control.sendall(text, socket.MSG_NOSIGNAL)
        with self._lock:
            self._admitted.add(arrival)
            if self._ending:
                capture.abandoned = True
                arrival.kill()

    def _is_skipped(self, path: Path) -> bool:
        names = (path.name, os.path.normpath(path))
        if any(fnmatchcase(name, pattern) for name in names for pattern in self._launch.skip):
            return True
        is_build_tool = any(fnmatchcase(path.name, pattern) for pattern in _BUILD_TOOLS)
        return is_build_tool and is_system_program(os.path.realpath(path))

    def _leave_unrecorded(self, reason: str) -> None:
        self._catalogue.warn(f"Some processes ran unrecorded ({reason}).")


def _lengthened(path: str, length: int) -> str:
    """The same path in at least that many bytes, since the tool writes argv[0] over it."""
    folder, _, name = path.rpartition("/")
    return folder + "/" * (1 + max(length - len(os.fsencode(path)), 0)) + name
