"""A signal handler's frame, laid out as Valgrind's is, so that either can be returned through."""

import struct
from typing import NamedTuple

from backslice.model import REGISTER_NAMES, Registers
from backslice.replay.sandbox.kernel import saved_floats

CONTEXT = 8
INFO = 312
INFO_SIZE = 128
_FLOATS = INFO + INFO_SIZE
LEAST_SIZE = 1024

_STACK = CONTEXT + 16
_GENERAL = CONTEXT + 40
_FAULT_ADDRESS, _VECTORS, _MASK = CONTEXT + 216, CONTEXT + 224, CONTEXT + 296
_CHANGEABLE_FLAGS = 0xCD5
_ORDER = (
    *("r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"),
    *("rdi", "rsi", "rbp", "rbx", "rdx", "rax", "rcx", "rsp", "rip"),
)


class Stack(NamedTuple):
    """A `stack_t`, for `sigaltstack`."""

    base: int = 0
    flags: int = 2
    size: int = 0

    def holds(self, sp: int) -> bool:
        return 0 <= sp - self.base < self.size


def fill_frame(
    frame: bytearray,
    address: int,
    registers: Registers,
    restorer: int,
    stack: Stack,
    mask: int,
    info: bytes,
) -> None:
    general = [registers[name] for name in (*_ORDER, "eflags")]
    struct.pack_into("<Q", frame, 0, restorer)
    struct.pack_into("<3Q", frame, _STACK, *stack)
    struct.pack_into(f"<{len(general)}Q", frame, _GENERAL, *general)
    struct.pack_into("<Q", frame, _VECTORS, address + _FLOATS)
    struct.pack_into("<Q", frame, _MASK, mask)
    frame[_FAULT_ADDRESS:_VECTORS] = info[16:24]
    frame[INFO : INFO + INFO_SIZE] = info
    if registers.has_exact_floats:
        frame[_FLOATS : _FLOATS + saved_floats.SIZE] = saved_floats.save(registers)


def floats_address(frame: bytes) -> int:
    return int.from_bytes(frame[_VECTORS : _VECTORS + 8], "little")


def read_frame(frame: bytes) -> tuple[dict[int, int], int]:
    """The general registers, which the handler may have changed, and the signal mask."""
    values = struct.unpack_from(f"<{len(_ORDER)}Q", frame, _GENERAL)
    words = {REGISTER_NAMES.index(name): value for name, value in zip(_ORDER, values, strict=True)}
    return words, struct.unpack_from("<Q", frame, _MASK)[0]


def restored_flags(frame: bytes, interrupted: int) -> int:
    """A handler may change the arithmetic flags and the direction, but no others."""
    saved: int = struct.unpack_from("<Q", frame, _GENERAL + 8 * len(_ORDER))[0]
    return interrupted & ~_CHANGEABLE_FLAGS | saved & _CHANGEABLE_FLAGS


def make_info(number: int, code: int, detail: int) -> bytes:
    """A `siginfo_t`. `detail` is the address at fault, or the sender."""
    return struct.pack("<iii4xQ", number, 0, code, detail).ljust(INFO_SIZE, b"\0")
