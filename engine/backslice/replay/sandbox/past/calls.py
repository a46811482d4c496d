"""System calls, signals and turns, as they were recorded."""

import errno
import mmap
import os
import socket
import struct
from abc import ABC, abstractmethod
from bisect import bisect_right
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from backslice.model import ThreadId, Time

if TYPE_CHECKING:
    from backslice.replay.sandbox.past.open_files import Opening, Source
    from backslice.replay.sandbox.past.recorded_tree import Effects

AT_FDCWD = -100
_CONTROL_HEAD = struct.Struct("<Q2i")
_LARGEST_CONTROL = 1 << 16


def as_int(word: int) -> int:
    """A C `int` argument. The rest of its register may hold anything."""
    word &= 0xFFFFFFFF
    return word - (1 << 32) if word >> 31 else word


class Position(NamedTuple):
    """How far a thread has come. Unlike a clock, this still means something after an alteration."""

    calls: int
    distance: int
    """Instructions since the last of them."""


class Written(NamedTuple):
    """Bytes that went into memory, and where the log has them."""

    address: int
    offset: int
    size: int


class Arguments(ABC):
    """What recorded calls and a branch's have in common."""

    __slots__ = ()
    name: str
    args: tuple[int, ...]

    @abstractmethod
    def read(self, address: int, size: int) -> bytes: ...

    @abstractmethod
    def string(self, address: int) -> str: ...

    def unpack(self, layout: str, address: int) -> tuple[int, ...]:
        return struct.unpack(layout, self.read(address, struct.calcsize(layout)))

    def buffers(self) -> list[tuple[int, int]]:
        """The addresses and sizes that a call like `read` or `writev` fills or sends."""
        address, count = self.args[1:3]
        if self.name in ("recvmsg", "sendmsg"):
            address, count = self.unpack("<2Q", address + 16)
        elif not self.name.endswith(("v", "v2")):
            return [(address, count)]
        if count > 1024:
            raise OSError(errno.EINVAL, "too many buffers")
        return list(struct.iter_unpack("<2Q", self.read(address, 16 * count)))


def _overlay(parts: list[tuple[int, bytes]], address: int, size: int) -> bytes:
    data = bytearray(size)
    for start, part in parts:
        low, high = max(start, address), min(start + len(part), address + size)
        if low < high:
            data[low - address : high - address] = part[low - start : high - start]
    return bytes(data)


@dataclass(slots=True, eq=False)
class Call(Arguments):
    log: mmap.mmap
    thread: ThreadId
    number: int
    name: str
    args: tuple[int, ...]
    entered: Time
    executed: int
    """By its thread, up to and including this call."""
    inputs: list[tuple[int, bytes]] = field(default_factory=list)
    digests: list[bytes] = field(default_factory=list)
    """The payloads of its `DIGEST` events."""
    writes: list[Written] = field(default_factory=list)
    mappings: list[tuple[int, bytes]] = field(default_factory=list)
    """The kind and payload of each event that changed the address space."""
    descriptors: list[tuple[tuple[int, ...], str]] = field(default_factory=list)
    result: int | None = None
    """None if it never returned, or was restarted."""
    done: Time | None = None
    deferred: bool = False
    """Another thread ran before it returned."""
    interrupted: bool = False
    registers: tuple[Time, bytes] | None = None
    """The event that gave its thread the result."""
    child: ThreadId | None = None
    source: "Source | None" = None
    """What it acted on."""
    created: "tuple[Source, ...]" = ()
    opening: "Opening | None" = None
    effects: "Effects | None" = None
    path: str | None = None
    offset: int | None = None

    def read(self, address: int, size: int) -> bytes:
        """Zeros stand for what the log does not have."""
        return _overlay(self.inputs, address, size)

    def logged(self, address: int) -> bytes:
        """What the log has of the argument that starts there."""
        return next((part for start, part in self.inputs if start == address), b"")

    def string(self, address: int) -> str:
        return os.fsdecode(self.logged(address).partition(b"\0")[0])

    def contents(self, parts: list[Written]) -> bytes:
        return b"".join([self.log[part.offset : part.offset + part.size] for part in parts])

    def left_at(self, address: int, size: int) -> bytes:
        """Like `read`, but once it had returned."""
        written = [(part.address, self.contents([part])) for part in self.writes]
        return _overlay(self.inputs + written, address, size)

    def passed_descriptors(self) -> list[int]:
        """Those that a `recvmsg` brought."""
        if self.name != "recvmsg":
            return []
        address, size = struct.unpack("<2Q", self.left_at(self.args[1] + 32, 16))
        control, found = self.left_at(address, min(size, _LARGEST_CONTROL)), []
        while len(control) >= _CONTROL_HEAD.size:
            length, *kind = _CONTROL_HEAD.unpack_from(control)
            if kind == [socket.SOL_SOCKET, socket.SCM_RIGHTS]:
                found += memoryview(control[_CONTROL_HEAD.size : length & -4]).cast("i").tolist()
            control = control[max(length + 7 & -8, _CONTROL_HEAD.size) :]
        return found

    @property
    def data(self) -> bytes:
        """What a call like `read` delivered."""
        return self.contents(self.received())

    @property
    def starts_a_process(self) -> bool:
        return self.name in ("clone", "fork", "vfork") and self.child is None

    def done_by(self, clock: Time) -> bool:
        return self.done is not None and self.done <= clock

    def received(self) -> list[Written]:
        """The data that a call like `read` delivered, in order."""
        parts, left = [], max(self.result or 0, 0)
        for start, size in self.buffers():
            end = start + min(size, left)
            left -= end - start
            for address, offset, length in sorted(self.writes):
                low, high = max(address, start), min(address + length, end)
                if low < high:
                    parts.append(Written(low, offset + low - address, high - low))
                    start = high
        return parts


@dataclass(slots=True, eq=False)
class Delivery:
    """A signal that reached a handler, or ended the run."""

    thread: ThreadId
    clock: Time
    position: Position
    number: int
    code: int
    frame: list[Written] = field(default_factory=list)
    fatal: bool = False


class Surprise(NamedTuple):
    """What an instruction such as `rdtsc` or `cpuid` gave."""

    clock: Time
    position: Position
    change: bytes


class Turn(NamedTuple):
    thread: ThreadId
    start: Time
    end: Time
    position: Position
    """The thread's, at the end."""


@dataclass(eq=False)
class Script:
    """All that one thread did."""

    thread: ThreadId
    system_id: int
    start: Time
    end: Time | None = None
    calls: list[Call] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)
    surprises: list[Surprise] = field(default_factory=list)
    executed: int = 0
    runs: list[tuple[Time, int]] = field(default_factory=list)
    """For each turn: the clock at its start, and how much the thread had executed by then."""

    def position_at(self, clock: Time) -> Position:
        index = bisect_right(self.runs, clock, key=lambda run: run[0])
        executed = 0
        if index:
            start, before = self.runs[index - 1]
            after = self.runs[index][1] if index < len(self.runs) else self.executed
            executed = min(before + clock - start, after)
        calls = bisect_right(self.calls, clock, key=lambda call: call.entered)
        return Position(calls, executed - (self.calls[calls - 1].executed if calls else 0))

    def resumption(self, call: Call) -> Time:
        """When the thread ran on after a call that returned."""
        index = bisect_right(self.runs, call.executed, key=lambda run: run[1])
        return max(self.runs[index - 1][0] if index else call.entered, call.done or call.entered)

    def before_last_call(self) -> Position:
        """Where its `syscall` instruction has run, but the kernel has done nothing yet."""
        start = self.calls[-2].executed if len(self.calls) > 1 else 0
        return Position(len(self.calls) - 1, self.calls[-1].executed - start)

    def position(self) -> Position:
        last = self.calls[-1].executed if self.calls else 0
        return Position(len(self.calls), self.executed - last)
