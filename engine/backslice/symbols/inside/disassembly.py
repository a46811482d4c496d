"""Instructions around an address."""

from __future__ import annotations

import re
from typing import Any

import gdb

from .code import place_at, symbol_at

_LONGEST = 15
_FARTHEST_SYMBOL = 1 << 16
_ADDRESS_TAKEN = re.compile(r"lea .*\(%rip\).*# (0x[0-9a-f]+)|mov\w* +\$(0x[0-9a-f]+),")


def _decode(address: int) -> tuple[int, str | None]:
    """An instruction's length and text. Unreadable memory passes a byte at a time."""
    if 0 <= address < 1 << 63:
        try:
            (instruction,) = gdb.selected_inferior().architecture().disassemble(address)
            return instruction["length"], instruction["asm"]
        except gdb.MemoryError:
            pass
    return 1, None


def _walk(start: int, end: int) -> list[int] | None:
    """The instructions from `start`, if the last of them ends exactly at `end`."""
    found = []
    while start < end:
        found.append(start)
        start += _decode(start)[0]
    return found if start == end else None


def _just_before(address: int) -> list[int]:
    """Some instructions that lead up to `address`. Only a symbol makes their starts certain."""
    if _decode(address - 1)[1] is None and _decode(address - _LONGEST)[1] is None:
        return [address - 1]
    symbol = symbol_at(address - 1) if address > 0 else None
    known = [address - 1 - symbol[1]] if symbol and symbol[1] < _FARTHEST_SYMBOL else []
    # Decoding from a wrong start soon falls into step, so begin well before.
    for start in [*known, *range(address - 8 * _LONGEST, address)]:
        found = _walk(start, address)
        if found:
            return found if start in known else found[len(found) // 2 :]
    return [address - 1]


def disassemble(address: int, count: int, offset: int) -> list[list[Any]]:
    starts = [address]
    while len(starts) <= -offset:
        starts[:0] = _just_before(starts[0])
    if offset < 0:
        starts = starts[offset - 1 :]
    skip = max(offset, 0)
    while len(starts) <= skip + count:
        starts.append(starts[-1] + _decode(starts[-1])[0])
    return [_describe(starts[index], starts[index + 1]) for index in range(skip, skip + count)]


def _describe(address: int, end: int) -> list[Any]:
    length, text = _decode(address)
    if text is None:
        return [address, "", "??", None, None]
    code = bytes(gdb.selected_inferior().read_memory(address, end - address))
    if length != len(code):
        text = "(bad)"
    return [address, code.hex(), text.strip(), symbol_at(address), place_at(address)]


def addresses_taken(start: int, end: int) -> list[int]:
    """The constants that this code loads, among which are the addresses of functions."""
    found = set()
    while start < end:
        length, text = _decode(start)
        match = _ADDRESS_TAKEN.match(text or "")
        if match:
            found.add(int(match[1] or match[2], 16))
        start += length
    return sorted(found)
