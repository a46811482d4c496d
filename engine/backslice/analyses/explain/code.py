"""The machine code of a run's functions, as far as experiments need to know it."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from iced_x86 import (
    FlowControl,
    Instruction,
    MemorySizeExt,
    Mnemonic,
    OpKind,
    Register,
    Register_,
)

from backslice.format.elf import PF_X, loaded_segments
from backslice.model import Module, Range
from backslice.program.assembly import decode, decode_at
from backslice.program.binaries import read_binary
from backslice.program.elf import read_module
from backslice.program.ranges import holds
from backslice.replay.sandbox.branch_protocol import page_up

_READS_ONLY = (Mnemonic.CMP, Mnemonic.TEST, Mnemonic.PUSH, Mnemonic.NOP)
_NO_ACCESS = (Mnemonic.LEA, Mnemonic.NOP, Mnemonic.CALL, Mnemonic.JMP)
_RESTORED = (Register.RSP, Register.RBP, Register.RBX, *range(Register.R12, Register.R15 + 1))


class Variable(NamedTuple):
    """A local, a global, or a field that is reached through a local."""

    base: Register_
    displacement: int
    size: int
    holder: int | None = None
    """For a field: the displacement of the local that points to its object."""


class Function:
    def __init__(self, module: Module, span: Range) -> None:
        self.start = span.start
        self.instructions = list(decode(module, [span]))
        self._addresses = [each.ip for each in self.instructions]
        end = _end_of_code(module.copy) + module.bias
        self.cave = Range(end, page_up(end))
        """The rest of the last page of its module's code, which nothing uses."""

    def after(self, address: int, count: int) -> list[Instruction]:
        """From the one at the address on."""
        index = bisect_left(self._addresses, address)
        return self.instructions[index : index + count]

    @cached_property
    def variables(self) -> dict[int, Variable]:
        """By the address of each instruction that reads or writes one."""
        return dict(self._accesses())

    @cached_property
    def locals(self) -> list[Variable]:
        return sorted({each for each in self.variables.values() if each.base == Register.RBP})

    def fields_like(self, field: Variable) -> list[Variable]:
        """The others of its size that the function reaches through the same local."""
        others = set(self.variables.values()) - {field}
        return sorted(e for e in others if (e.holder, e.size) == (field.holder, field.size))

    @cached_property
    def epilogue(self) -> int | None:
        """Where it begins to give its caller's registers back."""
        returns = [n for n, each in enumerate(self.instructions) if each.mnemonic == Mnemonic.RET]
        if len(returns) != 1:
            return None
        restoring = list(takewhile(_restores, reversed(self.instructions[: returns[0]])))
        return restoring[-1].ip if restoring else None

    def _accesses(self) -> Iterator[tuple[int, Variable]]:
        holders: dict[int, int] = {}
        for each in self.instructions:
            base, size = each.memory_base, size_of(each)
            is_plain = size and not each.memory_index and each.mnemonic not in _NO_ACCESS
            if is_plain and base in (Register.RBP, Register.RIP):
                yield each.ip, Variable(base, each.memory_displacement, size)
            elif is_plain and base in holders:
                yield each.ip, Variable(Register.R11, each.memory_displacement, size, holders[base])
            if each.flow_control != FlowControl.NEXT:
                holders.clear()
            holders.pop(each.op0_register, None)
            if each.mnemonic == Mnemonic.MOV and is_local(each) and each.op0_register and size == 8:
                holders[each.op0_register] = each.memory_displacement


class Code:
    def __init__(self, modules: Sequence[Module]) -> None:
        self._modules = modules
        self._decoded: dict[int, Instruction] = {}
        self._functions: dict[Range, Function] = {}

    def at(self, address: int) -> Instruction:
        if address not in self._decoded:
            self._decoded[address] = decode_at(self._read, address)
        return self._decoded[address]

    def function_around(self, address: int) -> Function:
        module = self._module(address)
        found = read_binary(module.copy).function_around(address - module.bias)
        span = Range(address, self.at(address).next_ip)
        span = Range(found.start + module.bias, found.end + module.bias) if found else span
        if span not in self._functions:
            function = self._functions[span] = Function(module, span)
            self._decoded.update((each.ip, each) for each in function.instructions)
        return self._functions[span]

    def _read(self, address: int, size: int) -> bytes:
        return read_module(self._module(address), address, address + size)

    def _module(self, address: int) -> Module:
        return next(each for each in self._modules if holds(each.span, address))


@cache
def _end_of_code(path: Path) -> int:
    """Some linkers put constants behind the code, in the same segment."""
    segments = (each for each in loaded_segments(path) if each.flags & PF_X)
    return max(each.address + each.memory_size for each in segments)


def is_local(decoded: Instruction) -> bool:
    return decoded.memory_base == Register.RBP and not decoded.memory_index


def size_of(decoded: Instruction) -> int:
    """Of the memory that it accesses."""
    return MemorySizeExt.size(decoded.memory_size)


def stores(decoded: Instruction) -> bool:
    is_plain = decoded.flow_control == FlowControl.NEXT and decoded.mnemonic not in _READS_ONLY
    return is_plain and decoded.op_count > 0 and decoded.op0_kind == OpKind.MEMORY


def _restores(decoded: Instruction) -> bool:
    if decoded.mnemonic == Mnemonic.MOV:
        return is_local(decoded) and decoded.op0_register in _RESTORED
    return (
        decoded.mnemonic in (Mnemonic.LEAVE, Mnemonic.POP) or decoded.op0_register == Register.RSP
    )
