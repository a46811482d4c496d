"""The memory that one instruction touches."""

from collections.abc import Callable
from dataclasses import dataclass

from backslice.model import REGISTER_NAMES, Registers

_LONGEST_INSTRUCTION = 15

Reader = Callable[[int, int], bytes]


@dataclass(frozen=True)
class Operand:
    address: int
    width: int
    writes: bool
    base: str | None
    index: str | None
    scale: int


def memory_operands(registers: Registers, read: Reader) -> list[Operand]:
    """Those of the instruction that is about to run, implicit ones too."""
    import iced_x86 as x86

    names = {getattr(x86.Register, name.upper()): name for name in REGISTER_NAMES[:16]}
    segments = {x86.Register.FS: "fs_base", x86.Register.GS: "gs_base"}
    reads = (x86.OpAccess.READ, x86.OpAccess.COND_READ)
    code = read(registers.pc, _LONGEST_INSTRUCTION)
    instruction = x86.Decoder(64, code, ip=registers.pc).decode()
    operands = []
    for used in x86.InstructionInfoFactory().info(instruction).used_memory():
        base, index = names.get(used.base), names.get(used.index)
        if (used.base and not base) or (used.index and not index):  # a gather, or 32 bits wide
            continue
        parts = ((segments.get(used.segment), 1), (base, 1), (index, used.scale))
        address = used.displacement + sum(registers[name] * scale for name, scale in parts if name)
        width = x86.MemorySizeExt.size(used.memory_size or instruction.memory_size) or 1
        writes = used.access not in reads
        operands.append(Operand(address % 2**64, width, writes, base, index, used.scale))
    return operands
