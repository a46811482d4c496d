"""Decodes the instruction at the cursor, to find the operands that a question is about."""

import signal
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from iced_x86 import (
    Decoder,
    FlowControl,
    InstructionInfoFactory,
    MemorySizeExt,
    Mnemonic,
    OpAccess,
    Register,
    RegisterExt,
    UsedMemory,
)

from backslice.analyses.slicing.answers import Storage
from backslice.model import REGISTER_NAMES, Range, Signal, ThreadId
from backslice.replay.timeline.timeline import Timeline

if TYPE_CHECKING:
    from iced_x86._iced_x86_py import Register as Register_

_GENERAL = {getattr(Register, name.upper()): name for name in REGISTER_NAMES[:16]}
_READS = (OpAccess.READ, OpAccess.READ_WRITE, OpAccess.COND_READ)
_WIDEST_ACCESS = 64
_LONGEST_BRIDGE = 256
_LONGEST_CALL = 8
_CALLS = (FlowControl.CALL, FlowControl.INDIRECT_CALL)
_GOING_ON = (FlowControl.NEXT, FlowControl.CALL)


def register_name(register: "Register_") -> str | None:
    """Of the general register that it is a part of."""
    return _GENERAL.get(RegisterExt.full_register(register))


class _Operands:
    def __init__(self, timeline: Timeline, thread: ThreadId) -> None:
        self._registers = registers = timeline.registers(thread)
        code = timeline.read_memory(registers.pc, 15)
        self.instruction = Decoder(64, code, ip=registers.pc).decode()
        info = InstructionInfoFactory().info(self.instruction)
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

    def vectors(self) -> Iterable[Storage]:
        numbers = (RegisterExt.number(each) for each in self._read if RegisterExt.is_xmm(each))
        return (Storage.register(f"xmm{number}") for number in numbers)

    def _content(self, register: "Register_") -> int:
        name = register_name(register)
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


def divisor(timeline: Timeline, thread: ThreadId) -> tuple[Storage, ...]:
    """Of the instruction at the cursor. Empty unless that divides integers."""
    operands = _Operands(timeline, thread)
    if operands.instruction.mnemonic not in (Mnemonic.DIV, Mnemonic.IDIV):
        return ()
    in_register = _storage([operands.instruction.op0_register])
    return operands.values()[:1] if operands.accesses else in_register


def negated(timeline: Timeline, thread: ThreadId) -> tuple[Storage, ...]:
    """By the instruction at the cursor. Empty unless that is a negation."""
    operands = _Operands(timeline, thread)
    return operands.values() if operands.instruction.mnemonic == Mnemonic.NEG else ()


def index_scale(timeline: Timeline, thread: ThreadId) -> int | None:
    """None unless the instruction at the cursor makes one access, with an index."""
    accesses = _Operands(timeline, thread).accesses
    indexed = [each for each in accesses if register_name(each.index)]
    return indexed[0].scale if len(indexed) == 1 else None


def target_operand(timeline: Timeline, thread: ThreadId) -> tuple[Storage, ...]:
    """Where a jump, call or return takes its target from."""
    return _Operands(timeline, thread).values()[:1]


def values_read(timeline: Timeline, thread: ThreadId) -> tuple[Storage, ...]:
    """By the instruction at the cursor, with its vector registers."""
    operands = _Operands(timeline, thread)
    return (*operands.values(), *operands.vectors())


def follows_a_call(timeline: Timeline, address: int) -> bool:
    """Whether it can be a return address."""
    code = timeline.read_memory(address - _LONGEST_CALL, _LONGEST_CALL) if address >> 12 else b""
    found = (Decoder(64, code[start:], ip=start).decode() for start in range(len(code)))
    return any(each.flow_control in _CALLS and each.next_ip == _LONGEST_CALL for each in found)


def bridged(timeline: Timeline, pieces: Sequence[Range]) -> tuple[Range, ...]:
    """A line's code, with the instructions of other lines that the optimiser put within it."""
    joined = list(pieces[:1])
    for before, after in pairwise(pieces):
        is_near = after.start - before.start <= _LONGEST_BRIDGE
        code = timeline.read_memory(before.start, after.start - before.start) if is_near else b""
        flows = [
            each.flow_control
            for each in Decoder(64, code)
            if each.next_ip >= before.end - before.start
        ]
        if flows and all(flow == FlowControl.NEXT for flow in flows[1:]) and flows[0] in _GOING_ON:
            joined[-1] = Range(joined[-1].start, after.end)
        else:
            joined.append(after)
    return tuple(joined)


def _storage(registers: Iterable["Register_"]) -> tuple[Storage, ...]:
    named = ((register_name(each) or "rsp", each) for each in registers)
    return tuple(
        Storage.register(name, RegisterExt.size(each)) for name, each in named if name != "rsp"
    )
