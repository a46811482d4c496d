"""What all parts of the sandbox share: the threads, their system calls, and the limits."""

import errno
import mmap
import os
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NoReturn

from backslice.format.layout import C
from backslice.model import ThreadId, Time
from backslice.replay.sandbox.branch_protocol import overlaps
from backslice.replay.sandbox.machine import Machine
from backslice.replay.sandbox.outcome import Ended, Ending, Limits
from backslice.replay.sandbox.past.calls import Arguments, Call, Position, Script
from backslice.replay.sandbox.past.filters import FilterHistory
from backslice.replay.sandbox.past.history import History
from backslice.replay.sandbox.past.tree import fail

CHILDREN_AS_RECORDED = (
    "The program's child processes were not run again: what they did is as recorded."
)

_PATH_MAX = 4096
_MOST_NOTES = 20


@dataclass(eq=False)
class Thread:
    id: ThreadId
    system_id: int
    script: Script | None
    """Its counterpart in the recording."""
    calls: int = 0
    distance: int = 0
    """These two are its `Position` in the script."""
    request: "Request | None" = None
    """The system call that it is in."""
    is_astray: bool = False
    """Its last system call is not the recorded one, or does not end as that did."""

    @property
    def position(self) -> Position:
        return Position(self.calls, self.distance)


@dataclass(eq=False)
class World:
    machine: Machine
    history: History
    limits: Limits
    start: Time
    threads: dict[ThreadId, Thread] = field(default_factory=dict)
    """The living ones."""
    output: list[tuple[int, bytes]] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)
    written: int = 0
    is_altered: bool = False
    has_strayed: bool = False
    """Some thread has been astray."""
    latest_exit: int = 0
    """By when the threads that have ended did so in the recording."""
    pid: int = field(init=False)
    filters: FilterHistory = field(init=False)
    progress: Time = field(init=False)
    """The recording's clock at the latest of its calls that the branch has come to."""

    def __post_init__(self) -> None:
        self.pid = self.history.pid_at(self.start)
        self.filters = self.history.filters.copy_until(self.start)
        self.progress = self.start

    @property
    def logs_facts(self) -> bool:
        return self.machine.log is not None and self.history.format > 1

    @property
    def why_not_kept(self) -> str:
        if self.history.format == 1:
            return "format 1 keeps none: record the program again"
        return "it keeps 16 MB of a file and 64 MB in all, and not what other processes change"

    def past(self, *names: str) -> list[Call]:
        """The calls with these names that had succeeded when the branch began, in order."""
        calls = [
            call
            for name in names
            for call in self.history.calls_named.get(name, ())
            if call.done_by(self.start) and (call.result or 0) >= 0
        ]
        return sorted(calls, key=lambda call: call.entered) if len(names) > 1 else calls

    def stray(self, thread: Thread) -> None:
        thread.is_astray = self.has_strayed = True

    def is_as_at(self, clock: Time, apart_from: Thread | None = None) -> bool:
        """Whether each thread stands where it stood in the recording."""
        return self.latest_exit <= clock and all(
            each.script and not each.is_astray and each.position == each.script.position_at(clock)
            for each in self.threads.values()
            if each is not apart_from
        )

    def remark(self, note: str) -> None:
        if len(self.notes) < _MOST_NOTES:
            self.notes[note] = None

    def count_written(self, size: int) -> None:
        self.written += size
        if self.written > self.limits.output and (
            self.written - self.history.bytes_written > self.limits.output
        ):
            raise Ended(
                Ending.OUTPUT,
                f"The branch was stopped when it had written {self.limits.output >> 20} MB more "
                "than the original: it is probably in an endless loop.",
            )


class Request(Arguments):
    """A system call of the branch. Its handler returns None until it can be completed."""

    def __init__(
        self,
        world: World,
        thread: Thread,
        number: int,
        name: str,
        args: tuple[int, ...],
        hint: Call | None,
    ) -> None:
        self._machine = world.machine
        self._seen: dict[tuple[int, int], bytes] = {}
        self.thread = thread
        self.number = number
        self.name = name
        self.args = args
        self.hint = hint
        """The recorded call of the same name that stands at this place in the thread's script."""
        self.refusal: int | None = None
        """What the thread's seccomp filters returned, if they do not let the call be made."""
        self.attempts = 0
        self.has_turn = False
        """The schedule is asking. To give way to other threads now would look like waiting."""
        self.inherited = False
        """It began before the branch did."""
        self.deadline: int | None = None
        self.is_quiet = False
        """The recorded call timed out, so nothing comes from outside during this one."""
        self.woken = False
        self.returns = True
        self.descriptors: list[bytes] = []
        """The payloads of the events that describe its new descriptors."""
        self.facts: list[bytes] = []
        """Those of the events that tell what it did to files."""
        self.done = 0
        """How many bytes a write that has to wait has written so far."""
        self.afterwards: Callable[[], None] | None = None
        """Logs what the recorder logs after the result."""

    def same(self, *indexes: int) -> Call | None:
        """The hint, if it returned by itself and had the same values for these arguments."""
        hint = self.hint
        if hint is None or hint.result is None or hint.interrupted:
            return None
        return hint if all(hint.args[index] == self.args[index] for index in indexes) else None

    def writes_as_recorded(self) -> bool:
        """Whether a call like `pwrite` surely sends the hint's bytes to the hint's offset."""
        hint, machine = self.same(1, 2, *[3] * self.name.startswith("p")), self._machine
        if hint is None or len(hint.digests) < sum(not data for _, data in hint.inputs):
            return False
        return all(map(machine.has_digest, hint.digests)) and all(
            machine.read_memory(address, len(data)) == data for address, data in hint.inputs
        )

    def read_prefix(self, address: int, size: int, logged: int = C.MAX_ARGUMENT_BYTES) -> bytes:
        if (data := self._seen.get((address, size))) is None:
            data = self._seen[address, size] = self._machine.read_memory(address, size)
            self._log_read(address, data, logged)
        return data

    def read(self, address: int, size: int) -> bytes:
        data = self.read_prefix(address, size)
        return data if len(data) == size else fail(errno.EFAULT)

    def read_opaque(self, address: int, size: int, used: int) -> None:
        """The kernel only keeps what follows the first `used` bytes, so that need not be set."""
        data = self._seen[address, size] = self._machine.read_memory(address, size)
        if len(data) == size:
            span = struct.pack("<2Q", address, used)
            self._machine.record(C.EVENT_READ, self.thread.id, span + data)

    def string(self, address: int) -> str:
        data = self._machine.read_memory(address, mmap.PAGESIZE - address % mmap.PAGESIZE)
        if b"\0" not in data:  # Only then is the next page touched.
            data = self._machine.read_memory(address, _PATH_MAX)
        text, end, _ = data.partition(b"\0")
        if not end:
            fail(errno.ENAMETOOLONG if len(data) == _PATH_MAX else errno.EFAULT)
        self._log_read(address, text + end, _PATH_MAX)
        return os.fsdecode(text)

    def write(self, address: int, data: bytes) -> None:
        if not self._machine.can_write(address, len(data)):
            fail(errno.EFAULT)
        self._machine.write_memory(self.thread.id, address, data, C.CAUSE_SYSCALL)

    def pack(self, layout: str, address: int, *values: int) -> None:
        """Does nothing for a null pointer."""
        if address:
            self.write(address, struct.pack(layout, *values))

    def repeat(self, recorded: Call, *outputs: int) -> int:
        """Answers as the recording does. `outputs` are the arguments that point to results."""
        for part in recorded.writes:
            below = [index for index in outputs if 0 < recorded.args[index] <= part.address]
            index = max(below, key=recorded.args.__getitem__, default=None)
            if index is not None and self.args[index]:
                address = part.address - recorded.args[index] + self.args[index]
                self.write(address, recorded.contents([part]))
        return recorded.result or 0

    def repeat_in_place(self, recorded: Call) -> int:
        """For a call whose pointers are all as they were."""
        for part in recorded.writes:
            self.write(part.address, recorded.contents([part]))
        return recorded.result or 0

    def log_fact(self, kind: int, detail: int, tail: bytes) -> None:
        self.facts.append(C["FileFact"].pack(kind=kind, detail=detail) + tail)

    def repeat_mappings(self, recorded: Call) -> None:
        """For a call that maps memory in passing: the stack grows, or a child of `vfork` did it."""
        for kind, payload in recorded.mappings:
            address, size = C["Span"].words(payload)
            if kind == C.EVENT_MAP and overlaps(self._machine.segments(), address, address + size):
                self.unsupported(f"`{self.name}`, with its memory laid out otherwise")
            self._machine.emit(kind, self.thread.id, payload)

    def unsupported(self, what: str = "") -> NoReturn:
        raise Ended(
            Ending.UNSUPPORTED,
            f"The branch stopped at {what or f'the system call `{self.name}`'}, which the sandbox "
            "does not support and the recording has no answer for. To see what follows, make the "
            "change in the source, or in a live session.",
        )

    def _log_read(self, address: int, data: bytes, most: int) -> None:
        if data and self._machine.log:
            span = struct.pack("<2Q", address, len(data))
            self._machine.record(C.EVENT_READ, self.thread.id, span + data * (len(data) <= most))
