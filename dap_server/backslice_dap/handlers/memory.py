"""Raw memory and machine code."""

import base64
import re

from backslice.errors import BacksliceError
from backslice.model import Address
from backslice.symbols.descriptions import Instruction

from backslice_dap.adapter import Adapter
from backslice_dap.handlers.table import handles
from backslice_dap.protocol.framing import Json
from backslice_dap.protocol.request import Arguments, Count, Offset, Request

MAX_READ_BYTES = 16 << 20
MAX_INSTRUCTIONS = 10_000

_PAGE_BYTES = 4096
_ADDRESS = re.compile(r"0[xX][0-9a-fA-F]{1,16}|[0-9]{1,20}")


class ReadArguments(Arguments, frozen=True):
    memory_reference: str
    count: Count
    offset: Offset = 0


class DisassembleArguments(Arguments, frozen=True):
    memory_reference: str
    instruction_count: Count
    offset: Offset = 0
    instruction_offset: Offset = 0


@handles("readMemory")
def read_memory(adapter: Adapter, request: Request) -> Json:
    arguments = request.parse(ReadArguments)
    address = parse_address(arguments.memory_reference, arguments.offset)
    if arguments.count > MAX_READ_BYTES:
        raise BacksliceError(f"Read at most {MAX_READ_BYTES >> 20} MiB of memory at a time.")
    count = min(arguments.count, 2**64 - address)
    data = adapter.debugger.timeline.read_memory(address, count) if count else b""
    body: Json = {"address": hex(address), "data": base64.b64encode(data).decode()}
    if len(data) < count:
        # The client skips these and asks again, and the next page may well be mapped.
        to_next_page = _PAGE_BYTES - (address + len(data)) % _PAGE_BYTES
        body["unreadableBytes"] = min(to_next_page, count - len(data))
    return body


@handles("disassemble")
def disassemble(adapter: Adapter, request: Request) -> Json:
    arguments = request.parse(DisassembleArguments)
    address = parse_address(arguments.memory_reference, arguments.offset)
    count, offset = arguments.instruction_count, arguments.instruction_offset
    if max(count, abs(offset)) > MAX_INSTRUCTIONS:
        raise BacksliceError(f"Disassemble at most {MAX_INSTRUCTIONS:,} instructions at a time.")
    instructions = adapter.debugger.symbols.disassemble(address, count, offset)
    places = {place: adapter.locate(place) for place in {each.place for each in instructions}}
    return {"instructions": [_describe(each, places[each.place]) for each in instructions]}


def parse_address(reference: str, offset: int = 0) -> Address:
    text = reference.strip()
    if _ADDRESS.fullmatch(text):
        address = int(text, 16 if text[:2].lower() == "0x" else 10) + offset
        if 0 <= address < 2**64:
            return Address(address)
    at = f" at offset {offset}" if offset else ""
    raise BacksliceError(f"{reference[:40]!r}{at} is not an address: write one like 0x401000.")


def _describe(instruction: Instruction, position: Json) -> Json:
    description: Json = {"address": hex(instruction.address), "instruction": instruction.text}
    if instruction.code:
        description["instructionBytes"] = instruction.code.hex(" ")
    else:
        description["presentationHint"] = "invalid"
    if instruction.symbol and instruction.symbol.offset == 0:
        description["symbol"] = instruction.symbol.name
    if position:
        description |= {"location": position["source"], "line": position["line"]}
    return description
