"""What the instruction at the cursor reads, where that is the criterion."""

import signal
from collections.abc import Iterable
from typing import TYPE_CHECKING

from iced_x86 import (
    Decoder,
    InstructionInfoFactory,
    MemorySizeExt,
    OpAccess,
    Register,
    RegisterExt,
    UsedMemory,
)

from backslice.model import REGISTER_NAMES, Signal, ThreadId
from backslice.slicing.records import Storage
from backslice.timeline.timeline import Timeline

if TYPE_CHECKING:
    from iced_x86._iced_x86_py import Register as Register_

_GENERAL = {getattr(Register, name.upper()): name for name in REGISTER_NAMES[:16]}
_READS = (OpAccess.READ, OpAccess.READ_WRITE, OpAccess.COND_READ)
_WIDEST_ACCESS = 64


class _Operands:
    def __init__(self, timeline: Timeline, thread: ThreadId) -> None:
        self._registers = registers = timeline.registers(thread)
        code = timeline.read_memory(registers.pc, 15)
        info = InstructionInfoFactory().info(Decoder(64, code, ip=registers.pc).decode())
        self.accesses = info.used_memory()
        self._read = [each.register for each in info.used_registers() if each.access in _READS]

    def address(self, access: UsedMemory) -> int:
        base, index = (self._content(each) for each in (access.base, access.index))
        return (access.displacement + base + index * access.scale) % (1 << 64)

    def values(self) -> tuple[Storage, ...]:
        """All that it reads, but for what only picks an address."""
        picking = [part for each in self.accesses for part in (each.base, each.index)]
        memory = (
            Storage.memory(self.address(each), MemorySizeExt.size(each.memory_size))
            for each in self.accesses
            if each.access in _READS
        )
        return (*memory, *_storage(each for each in self._read if each not in picking))

    def _content(self, register: "Register_") -> int:
        name = _GENERAL.get(RegisterExt.full_register(register))
        return self._registers[name] if name else 0


def operands_at_fault(timeline: Timeline, crash: Signal) -> tuple[Storage, ...]:
    """A division's operands, or the registers that made a bad address."""
    operands = _Operands(timeline, crash.thread)
    if crash.number == signal.SIGFPE:
        return operands.values()
    at_fault = [
        each
        for each in operands.accesses
        if 0 <= (crash.address or 0) - operands.address(each) < _WIDEST_ACCESS
    ]
    chosen = at_fault or operands.accesses
    return _storage(part for each in chosen for part in (each.base, each.index))


def target_operand(timeline: Timeline, thread: ThreadId) -> tuple[Storage, ...]:
    """Where a jump, call or return takes its target from."""
    return _Operands(timeline, thread).values()[:1]


def _storage(registers: Iterable["Register_"]) -> tuple[Storage, ...]:
    named = ((_GENERAL.get(RegisterExt.full_register(each), "rsp"), each) for each in registers)
    return tuple(
        Storage.register(name, RegisterExt.size(each)) for name, each in named if name != "rsp"
    )
