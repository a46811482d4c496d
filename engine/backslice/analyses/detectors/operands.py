"""The memory that one instruction touches."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from backslice.model import REGISTER_NAMES, Registers

if TYPE_CHECKING:
    from iced_x86 import Instruction

Reader = Callable[[int, int], bytes]


@dataclass(frozen=True)
class Operand:
    address: int
    width: int
    writes: bool
    base: str | None
    index: str | None
    scale: int


def _decode(registers: Registers, read: Reader) -> "Instruction":
    from backslice.program.assembly import decode_at

    return decode_at(read, registers.pc)


def _general_registers() -> dict[object, str]:
    from iced_x86 import Register

    return {getattr(Register, name.upper()): name for name in REGISTER_NAMES[:16]}


def is_return(registers: Registers, read: Reader) -> bool:
    from iced_x86 import FlowControl

    return bool(_decode(registers, read).flow_control == FlowControl.RETURN)


def jump_target(registers: Registers, read: Reader) -> tuple[int, str | None] | None:
    """Where a return or an indirect call or jump is about to go, and any register that says so."""
    instruction = _decode(registers, read)
    is_indirect = instruction.is_call_near_indirect or instruction.is_jmp_near_indirect
    if not is_indirect and not is_return(registers, read):
        return None
    if name := _general_registers().get(instruction.op0_register):
        return registers[name], name
    loads = (each for each in memory_operands(registers, read) if not each.writes)
    return next(((int.from_bytes(read(each.address, 8), "little"), None) for each in loads), None)


def memory_operands(registers: Registers, read: Reader) -> list[Operand]:
    """Those of the instruction that is about to run, implicit ones too."""
    import iced_x86 as x86

    names = _general_registers()
    segments = {x86.Register.FS: "fs_base", x86.Register.GS: "gs_base"}
    reads = (x86.OpAccess.READ, x86.OpAccess.COND_READ)
    instruction = _decode(registers, read)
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
