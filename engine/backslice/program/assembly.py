"""Builds short pieces of machine code."""

from collections.abc import Iterable

from iced_x86 import BlockEncoder, Code, Instruction

LONGEST_INSTRUCTION = 15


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
