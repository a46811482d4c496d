"""The `x` command, which shows memory as gdb's does."""

import re
import struct
from collections.abc import Iterator
from typing import Annotated

from backslice.commands import Argument, Group, Record, Result, Syntax, Takes, command
from backslice.commands.common import completers
from backslice.commands.common.locations import address_of
from backslice.commands.views.frames import address_text
from backslice.commands.views.text import text
from backslice.errors import BacksliceError
from backslice.model import Address, Range
from backslice.session import Debugger
from backslice.symbols.descriptions import with_age
from backslice.terminal import printable_line

MAX_UNITS = 65_536
_LONGEST_STRING = 200
_UNIT_SIZES = {"b": 1, "h": 2, "w": 4, "g": 8}
_EXAMINE_LETTERS = "xduotacfsi"


class ExamineArguments(Record):
    address: Annotated[str, Argument("ADDRESS", takes=Takes.TEXT, complete=completers.expressions)]
    format: Annotated[str, Argument("NFU")] = ""


class Memory(Record):
    address: int
    values: list[str]


@command(
    "x",
    Group.VALUES,
    syntax=Syntax("[/NFU] ADDRESS", r"(?:/(?P<format>\w*))?(?P<address>.*)"),
    whole=True,
)
def examine(debugger: Debugger, arguments: ExamineArguments) -> Result[Memory]:
    """Show N units of memory.

    F is x, d, u, o, t, a, c or f as for `print`, s for strings or i for instructions.
    U is b, h, w or g, for 1, 2, 4 or 8 bytes.
    """
    options = arguments.format
    match = re.fullmatch(rf"([0-9]{{0,9}})([{_EXAMINE_LETTERS}bhwg]{{0,2}})", options)
    if match is None:
        raise BacksliceError(f"`/{options}` is not a format. Write it like /4xw: see `help x`.")
    count = int(match[1] or 1)
    if not 1 <= count <= MAX_UNITS:
        raise BacksliceError(f"`x` shows from 1 to {MAX_UNITS:,} units.")
    letter = next((each for each in match[2] if each in _EXAMINE_LETTERS), "x")
    default = {"a": 8, "f": 8, "c": 1}.get(letter, 4)
    size = next((_UNIT_SIZES[each] for each in match[2] if each in _UNIT_SIZES), default)
    address = address_of(debugger, arguments.address)
    if not debugger.timeline.read_memory(address, 1):
        raise debugger.timeline.unreadable(address)
    if letter == "i":
        instructions = debugger.symbols.disassemble(address, count)
        rows = [(each.address, [each.text], max(len(each.code), 1)) for each in instructions]
    elif letter == "s":
        rows = list(_strings(debugger, address, count))
    else:
        rows = list(_numbers(debugger, address, count, letter, size))
    lines = []
    for at, values, taken in rows:
        stale = debugger.recording.outside_writes.may_be_stale(
            Range(at, at + taken), debugger.clock
        )
        lines.append(text(address_text(debugger, at), ":  ", with_age("  ".join(values), stale)))
    return Result(
        Memory(address, [value for _, values, _ in rows for value in values]),
        lines,
        repeat=f"x/{options or 'x'} {rows[-1][0] + rows[-1][2]:#x}",
    )


_Row = tuple[Address, list[str], int]
"""An address, the values shown on its line, and the bytes that they take."""


def _strings(debugger: Debugger, address: Address, count: int) -> Iterator[_Row]:
    for _ in range(count):
        data = debugger.timeline.read_memory(address, _LONGEST_STRING)
        if not data:
            return
        string, end, _ = data.partition(b"\0")
        size = len(string) + len(end)
        escaped = printable_line(string.replace(b"\\", b"\\\\").replace(b'"', b'\\"'))
        yield address, [f'"{escaped}"' + ("" if end else "...")], size
        address = Address(address + size)


def _numbers(
    debugger: Debugger, address: Address, count: int, letter: str, size: int
) -> Iterator[_Row]:
    if letter == "f" and size < 4:
        raise BacksliceError("A floating-point number has 4 or 8 bytes: use /fw or /fg.")
    data = debugger.timeline.read_memory(address, count * size)
    if len(data) < count * size:
        raise debugger.timeline.unreadable(address + len(data))
    width = min(16, 8 * size)
    for offset in range(0, len(data), width):
        row = data[offset : offset + width]
        units = [row[at : at + size] for at in range(0, len(row), size)]
        yield Address(address + offset), [_unit(debugger, u, letter) for u in units], len(row)


def _unit(debugger: Debugger, data: bytes, letter: str) -> str:
    number = int.from_bytes(data, "little", signed=letter in "dc")
    match letter:
        case "x":
            return f"0x{number:0{2 * len(data)}x}"
        case "o":
            return f"0{number:o}"
        case "t":
            return f"{number:0{8 * len(data)}b}"
        case "a":
            return address_text(debugger, number).plain
        case "c":
            return f"{number} '{printable_line(data[:1])}'"
        case "f" if len(data) == 4:
            return f"{struct.unpack('<f', data)[0]:.9g}"
        case "f":
            return repr(struct.unpack("<d", data)[0])
    return str(number)
