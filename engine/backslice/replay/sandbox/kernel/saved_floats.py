"""The `fxsave` area of a signal frame, as native/float/frames.c fills and reads it."""

import struct

from backslice.format.layout import C
from backslice.model import Registers

SIZE = 512

_HEADER = struct.Struct("<HHB19xII")
_STACK_END = _HEADER.size + 8 * 16
_EMPTY = 3


def save(registers: Registers) -> bytes:
    tags = sum((registers["ftag"] >> 2 * each & 3 != _EMPTY) << each for each in range(8))
    header = _HEADER.pack(registers["fctrl"], registers["fstat"], tags, registers["mxcsr"], 0xFFFF)
    stack = b"".join(registers.st(index).ljust(16, b"\0") for index in range(8))
    vectors = b"".join(registers.ymm(index)[:16] for index in range(16))
    return (header + stack + vectors).ljust(SIZE, b"\0")


def words_in(area: bytes) -> dict[int, int]:
    """The words of `Registers` that the area, or its first part, holds."""
    control, status, tags, mxcsr, _ = _HEADER.unpack_from(area)
    words = {C.REG_FCTRL: control, C.REG_FSTAT: status, C.REG_MXCSR: mxcsr & 0xFFFF}
    words[C.REG_FTAG] = sum(_EMPTY << 2 * each for each in range(8) if not tags >> each & 1)
    exponents = [0, 0]
    for index, parts in enumerate(struct.iter_unpack("<QH6x", area[_HEADER.size : _STACK_END])):
        physical = ((status >> 11) + index) % 8
        words[C.REG_X87 + physical] = parts[0]
        exponents[physical // 4] |= parts[1] << physical % 4 * 16
    words.update(enumerate(exponents, C.REG_X87_EXPONENTS))
    for index, word in enumerate(memoryview(area)[_STACK_END : _STACK_END + 256].cast("Q")):
        words[C.REG_YMM + index // 2 * 4 + index % 2] = word
    return words


HANDLER_START = words_in(_HEADER.pack(0x37F, 0, 0, 0x1F80, 0).ljust(_STACK_END, b"\0"))
