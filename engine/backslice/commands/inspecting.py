"""Values and memory"""

import re
import struct
from collections.abc import Iterator

from backslice.commands import arguments, render
from backslice.commands.table import Result, command, info_topic
from backslice.errors import BacksliceError, UnreadableMemory
from backslice.model import Address
from backslice.session import Debugger
from backslice.symbols.descriptions import Value
from backslice.terminal import printable_line

MAX_UNITS = 65_536
_LONGEST_STRING = 200
_UNIT_SIZES = {"b": 1, "h": 2, "w": 4, "g": 8}
_PRINT_LETTERS = "xduotzacfs"
_EXAMINE_LETTERS = "xduotacfsi"


@command("print", "[/F] EXPR", aliases=["p"], complete=arguments.expressions)
def print_(debugger: Debugger, argument: str) -> Result:
    """Show the value of an expression in the selected frame.

    F is one of gdb's formats: x hexadecimal, d signed, u unsigned, o octal, t binary,
    z padded hexadecimal, a address, c character, f floating point, s string.
    """
    letter, expression = _split_format(argument)
    if len(letter) > 1 or letter not in _PRINT_LETTERS:
        raise BacksliceError(
            f"`/{letter}` is not a format. Use one of {', '.join(_PRINT_LETTERS)}."
        )
    shown = debugger.symbols.format(expression, arguments.frame_for(debugger, expression), letter)
    return Result(
        render.text((expression, render.NAME), " = ", shown),
        {"expression": expression, "value": shown},
    )


@command("whatis", "EXPR", complete=arguments.expressions)
def whatis(debugger: Debugger, argument: str) -> Result:
    """Show the type of an expression."""
    name = debugger.symbols.evaluate(argument, arguments.frame_for(debugger, argument)).type
    return Result(render.text(f"type = {name}"), {"expression": argument, "type": name})


@command("x", "[/NFU] ADDRESS", complete=arguments.expressions)
def examine(debugger: Debugger, argument: str) -> Result:
    """Show N units of memory.

    F is x, d, u, o, t, a, c or f as for `print`, s for strings or i for instructions.
    U is b, h, w or g, for 1, 2, 4 or 8 bytes.
    """
    options, expression = _split_format(argument)
    match = re.fullmatch(rf"([0-9]{{0,9}})([{_EXAMINE_LETTERS}bhwg]{{0,2}})", options)
    if match is None:
        raise BacksliceError(f"`/{options}` is not a format. Write it like /4xw: see `help x`.")
    count = int(match[1] or 1)
    if not 1 <= count <= MAX_UNITS:
        raise BacksliceError(f"`x` shows from 1 to {MAX_UNITS:,} units.")
    letter = next((each for each in match[2] if each in _EXAMINE_LETTERS), "x")
    default = {"a": 8, "f": 8, "c": 1}.get(letter, 4)
    size = next((_UNIT_SIZES[each] for each in match[2] if each in _UNIT_SIZES), default)
    address = address_of(debugger, expression)
    if not debugger.timeline.read_memory(address, 1):
        raise UnreadableMemory(address)
    if letter == "i":
        instructions = debugger.symbols.disassemble(address, count)
        rows = [(each.address, [each.text], max(len(each.code), 1)) for each in instructions]
    elif letter == "s":
        rows = list(_strings(debugger, address, count))
    else:
        rows = list(_numbers(debugger, address, count, letter, size))
    shown = (
        render.text(render.address_text(debugger, at), ":  ", "  ".join(values))
        for at, values, _ in rows
    )
    return Result(
        render.lines(shown),
        {"address": address, "values": [value for _, values, _ in rows for value in values]},
        repeat=f"x/{options or 'x'} {rows[-1][0] + rows[-1][2]:#x}",
    )


@info_topic("locals")
def info_locals(debugger: Debugger, argument: str) -> Result:
    """The local variables of the selected frame."""
    return _values("locals", debugger.symbols.locals(arguments.source_frame(debugger)))


@info_topic("args")
def info_args(debugger: Debugger, argument: str) -> Result:
    """The arguments of the selected frame."""
    return _values("arguments", debugger.symbols.arguments(arguments.source_frame(debugger)))


@info_topic("registers", "[NAME]...", aliases=["r"])
def info_registers(debugger: Debugger, argument: str) -> Result:
    """The registers, as the selected frame sees them."""
    symbols, frame = debugger.symbols, debugger.frame
    registers = symbols.registers(frame)
    known = {each.name: each for each in registers}
    names = [name.removeprefix("$") for name in argument.split()]
    if unknown := [name for name in names if name not in known]:
        raise BacksliceError(
            f"`{unknown[0]}` is not in `info registers`. Try `print ${unknown[0]}`."
        )
    return _values("registers", [known[name] for name in names] or registers)


@info_topic("modules", aliases=["sharedlibrary", "shared"])
def info_modules(debugger: Debugger, argument: str) -> Result:
    """The program and the libraries that are loaded at the cursor."""
    code = debugger.symbols.code
    modules = [(each, code.has_debug_info(each)) for each in debugger.timeline.modules()]
    rows = (
        (f"{m.span.start:#x}", f"{m.span.end:#x}", "yes" if debug else "no", m.path)
        for m, debug in modules
    )
    data = [
        {"path": m.path, "start": m.span.start, "end": m.span.end, "debug_info": debug}
        for m, debug in modules
    ]
    return Result(render.columns(("From", "To", "Debug info", "Path"), rows), {"modules": data})


def address_of(debugger: Debugger, expression: str) -> Address:
    """A number or a pointer is an address; an array, a structure or a function has one."""
    value = debugger.symbols.evaluate(expression, arguments.frame_for(debugger, expression))
    address = value.address if value.number is None else value.number
    if address is None:
        raise BacksliceError(f"`{expression}` is not an address: it is {value.text}.")
    return Address(address % 2**64)


def _split_format(argument: str) -> tuple[str, str]:
    match = re.fullmatch(r"(?:/(\w*))?\s*(.*)", argument, re.DOTALL)
    assert match is not None
    if not match[2]:
        raise BacksliceError(f"An expression is missing after `{argument}`.")
    return match[1] or "", match[2]


def _values(kind: str, values: list[Value]) -> Result:
    rows = [render.text((value.name, render.NAME), " = ", value.text) for value in values]
    return Result(render.lines(rows or [f"No {kind}."]), {kind: [*map(render.value_data, values)]})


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
        raise UnreadableMemory(Address(address + len(data)))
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
            return render.address_text(debugger, number).plain
        case "c":
            return f"{number} '{printable_line(data[:1])}'"
        case "f" if len(data) == 4:
            return f"{struct.unpack('<f', data)[0]:.9g}"
        case "f":
            return repr(struct.unpack("<d", data)[0])
    return str(number)
