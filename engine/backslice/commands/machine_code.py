"""The commands that show instructions, and the symbol at an address."""

from typing import Annotated

from backslice.commands import Argument, Group, Option, Record, Result, Row, Syntax, Takes, command
from backslice.commands.common import completers
from backslice.commands.common.locations import address_of
from backslice.commands.values import ExpressionArguments
from backslice.commands.views.frames import short_place, source_text
from backslice.commands.views.text import ADDRESS, FILE, FUNCTION, text
from backslice.errors import BacksliceError
from backslice.model import Range
from backslice.program.binaries import read_binary
from backslice.program.ranges import holds
from backslice.session import Debugger
from backslice.session.statements import source_lines
from backslice.symbols.descriptions import Instruction, Place
from backslice.symbols.symbols import MAX_INSTRUCTIONS

_DISASSEMBLE = Syntax(
    "[/sr] [ADDRESS[,END|,+LENGTH]]",
    r"(?:/(?=[rsm]+\b)(?=r*(?P<source>[sm])|)(?=[sm]*(?P<raw>r)|)\w+)?"
    r"(?P<start>(?:\([^()]*\)|'[^']*'|[^,])*)(?:,(?P<end>.+))?",
)


class DisassembleArguments(Record):
    start: Annotated[
        str, Argument("ADDRESS", takes=Takes.TEXT, complete=completers.files_and_functions)
    ] = ""
    end: Annotated[str, Argument("END")] = ""
    source: Annotated[bool, Option()] = False
    raw: Annotated[bool, Option()] = False


class ListedInstruction(Record):
    address: int
    code: str
    """Its bytes, in hexadecimal."""
    text: str


class Disassembly(Record):
    function: str | None
    instructions: list[ListedInstruction]


@command("disassemble", Group.VALUES, aliases=["disas", "disass"], syntax=_DISASSEMBLE)
def disassemble(debugger: Debugger, arguments: DisassembleArguments) -> Result[Disassembly]:
    """Show the instructions of a function, by default the selected frame's, or of a range.

    /s adds the source lines, and /r each instruction's bytes.
    """
    frame = debugger.frame
    address = address_of(debugger, arguments.start) if arguments.start else frame.pc
    if end := arguments.end:
        spans = [Range(address, address_of(debugger, end) + address * end.startswith("+"))]
    else:
        spans = _function_around(debugger, address - (not arguments.start and frame.level > 0))
    found = [each for span in spans for each in _instructions(debugger, span)]
    if not found or not found[0].code:
        raise (
            debugger.timeline.unreadable(address)
            if found
            else BacksliceError("That range is empty.")
        )
    name = found[0].symbol.name if found[0].symbol else None
    rows: list[Row] = [text((name, FUNCTION), ":")] if name else []
    place = None
    for each in found:
        if arguments.source and each.place and each.place != place:
            rows += _source_rows(debugger, each.place, place)
            place = each.place
        offset = f" <+{each.symbol.offset}>" if each.symbol else ""
        marker, code = "=> " if each.address == frame.pc else "   ", each.code.hex(" ")
        raw = f"{code:<24}" if arguments.raw else ""
        rows.append(text(marker, (f"{each.address:#x}", ADDRESS), f"{offset}:  ", raw, each.text))
    listed = [ListedInstruction(each.address, each.code.hex(), each.text) for each in found]
    return Result(Disassembly(name, listed), rows)


def _function_around(debugger: Debugger, address: int) -> list[Range]:
    module = next((each for each in debugger.timeline.modules() if holds(each.span, address)), None)
    if module and (function := debugger.symbols.code.function_at(address, module)):
        return list(function.ranges)
    if module and (span := read_binary(module.copy).function_around(address - module.bias)):
        return [Range(span.start + module.bias, span.end + module.bias)]
    raise BacksliceError(f"No function holds {address:#x}. Give a range: ADDRESS,+LENGTH.")


def _instructions(debugger: Debugger, span: Range) -> list[Instruction]:
    found: list[Instruction] = []
    address = span.start
    while address < span.end:
        if len(found) >= MAX_INSTRUCTIONS:
            raise BacksliceError(
                f"That is over {MAX_INSTRUCTIONS:,} instructions. Give a range: ADDRESS,+LENGTH."
            )
        found += debugger.symbols.disassemble(address, min((span.end - address) // 4 + 1, 500))
        address = found[-1].address + max(len(found[-1].code), 1)
    return [each for each in found if each.address < span.end]


def _source_rows(debugger: Debugger, place: Place, before: Place | None) -> list[Row]:
    lines = source_lines(debugger.symbols.code, place.file) or []
    rows: list[Row] = [source_text(place.line, each) for each in lines[place.line - 1 : place.line]]
    is_same_file = before is not None and before.file == place.file
    return rows if rows and is_same_file else [(short_place(place), FILE), *rows]


class SymbolAtAddress(Record):
    address: int
    name: str
    offset: int
    section: str
    module: str | None


@command("info symbol", Group.VALUES)
def info_symbol(debugger: Debugger, arguments: ExpressionArguments) -> Result[SymbolAtAddress]:
    """The function or variable at an address."""
    address = address_of(debugger, arguments.expression)
    if (symbol := debugger.symbols.symbol_at(address)) is None:
        raise BacksliceError(
            f"No symbol matches {arguments.expression}: only functions and statics have one."
        )
    module = next((each for each in debugger.timeline.modules() if holds(each.span, address)), None)
    section = debugger.symbols.section_at(address)
    said = f"{symbol.name}{f' + {symbol.offset}' if symbol.offset else ''} in section {section}"
    return Result(
        SymbolAtAddress(
            address, symbol.name, symbol.offset, section, module.path if module else None
        ),
        said + (f" of {module.path}" if module and not module.is_program else ""),
    )
