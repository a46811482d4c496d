"""Decodes machine code, and builds short pieces of it."""

from collections.abc import Callable, Iterable, Iterator

from iced_x86 import BlockEncoder, Code, Decoder, Instruction

from backslice.model import Module
from backslice.program.elf import read_module

LONGEST_INSTRUCTION = 15


def decode(module: Module, ranges: Iterable[tuple[int, int]]) -> Iterator[Instruction]:
    for start, end in sorted(ranges):
        yield from Decoder(64, read_module(module, start, end), ip=start)


def decode_at(read: Callable[[int, int], bytes], address: int) -> Instruction:
    """`read` takes an address and a size."""
    return Decoder(64, read(address, LONGEST_INSTRUCTION), ip=address).decode()


def assemble(instructions: Iterable[Instruction], address: int) -> bytes | None:
    """None if they cannot be encoded there. A jump among them never leads to another of them."""
    encoder = BlockEncoder(64)
    for each in instructions:
        placeless = each.copy()
        placeless.ip = 0
        encoder.add(placeless)
    try:
        return encoder.encode(address)
    except ValueError:
        return None


def jump_to(address: int) -> Instruction:
    return Instruction.create_branch(Code.JMP_REL32_64, address)


def negated(conditional: Instruction) -> Instruction:
    other = conditional.copy()
    other.negate_condition_code()
    return other
