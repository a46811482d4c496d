"""The values that every layer shares."""

import math
import signal
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, NewType, Self

Time = NewType("Time", int)
"""A clock value: how many instructions ran before this moment, over all threads."""

Address = NewType("Address", int)

ThreadId = NewType("ThreadId", int)
"""Threads are numbered from 1 in order of creation, and a number is never reused."""

Progress = Callable[[int, int], None]
"""Told the work done and the total (0 when it is unknown), in any one unit."""


class Closing(ABC):
    """Something that a `with` statement closes."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Range(NamedTuple):
    """The addresses from `start` up to, but not including, `end`."""

    start: int
    end: int


# The order of the words in a register image: see `Registers` in native/format.h.
REGISTER_NAMES = (
    *("rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "rsp"),
    *("r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"),
    *("rip", "eflags", "fs_base", "gs_base", "mxcsr", "fctrl", "fstat", "ftag"),
)
_X87_OFFSET = 8 * len(REGISTER_NAMES)
_YMM_OFFSET = _X87_OFFSET + 8 * 8
DIRECTION_FLAG = 0x400
_EXPONENTS_OFFSET = _YMM_OFFSET + 16 * 32
REGISTERS_SIZE = _EXPONENTS_OFFSET + 8 * 2


def ymm_offset(index: int) -> int:
    return _YMM_OFFSET + 32 * index


def _extended(number: float) -> bytes:
    """The x87's 80-bit form."""
    sign = 0x8000 if math.copysign(1, number) < 0 else 0
    if not math.isfinite(number):
        return struct.pack("<QH", (3 if math.isnan(number) else 2) << 62, sign | 0x7FFF)
    fraction, exponent = math.frexp(abs(number))
    return struct.pack("<QH", int(fraction * 2**64), sign | (exponent + 16382 if number else 0))


@dataclass(frozen=True)
class Registers:
    """One thread's architectural registers."""

    image: bytes

    def __getitem__(self, name: str) -> int:
        offset = 8 * REGISTER_NAMES.index(name)
        return int.from_bytes(self.image[offset : offset + 8], "little")

    @property
    def pc(self) -> Address:
        return Address(self["rip"])

    @property
    def sp(self) -> Address:
        return Address(self["rsp"])

    @property
    def has_exact_floats(self) -> bool:
        """In format 1, x87 registers are doubles, and no flags are kept."""
        return len(self.image) > _EXPONENTS_OFFSET

    def st(self, index: int) -> bytes:
        """The 80 bits of an x87 register, counted from the top of the stack."""
        physical = ((self["fstat"] >> 11) + index) % 8
        word = self.image[_X87_OFFSET + 8 * physical :][:8]
        if self.has_exact_floats:
            return word + self.image[_EXPONENTS_OFFSET + 2 * physical :][:2]
        return _extended(*struct.unpack("<d", word))

    def ymm(self, index: int) -> bytes:
        offset = ymm_offset(index)
        return self.image[offset : offset + 32]


@dataclass(frozen=True)
class Thread:
    id: ThreadId
    system_id: int
    """What `gettid` returned in the recorded run."""
    name: str


@dataclass(frozen=True)
class Module:
    """An ELF file while it is mapped: the program, the loader or a library."""

    path: str
    """Where the file was when the run was recorded."""
    copy: Path
    """The recording's own copy of it."""
    bias: int
    """What to add to an address in the file to get the address in memory."""
    span: Range
    is_program: bool


@dataclass(frozen=True)
class Output:
    """Bytes that the program wrote to its stdout (1) or stderr (2)."""

    clock: Time
    stream: int
    data: bytes


@dataclass(frozen=True)
class Signal:
    """A signal that reached a handler or ended the run."""

    clock: Time
    thread: ThreadId
    number: int
    code: int
    """`si_code`: positive when the kernel raised it, as for a fault."""
    address: Address | None
    """The address at fault, for the signals that have one."""


def signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"SIG{number}"  # Real-time signals have no names of their own.


def describe_signal(event: Signal) -> str:
    try:
        text = f"{signal.Signals(event.number).name} ({signal.strsignal(event.number)})"
    except ValueError:
        text = f"signal {event.number}"
    return text if event.address is None else f"{text} at address {event.address:#x}"
