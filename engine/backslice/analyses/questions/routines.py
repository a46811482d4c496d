"""A function's machine code, as far as it tells where a call begins and ends."""

from dataclasses import dataclass
from functools import cached_property

from iced_x86 import FlowControl, Instruction, Mnemonic, OpKind, Register

from backslice.model import Address, Module, Range
from backslice.program.binaries import read_binary
from backslice.program.flow import decode
from backslice.program.ranges import covers, merged
from backslice.symbols.agent import constant, operations, register
from backslice.symbols.code import Code
from backslice.symbols.descriptions import Function

SLOT_AT_ENTRY = register("rsp")
"""Where the return address lies, at a function's entry and at its `ret`."""

_CALLS = (FlowControl.CALL, FlowControl.INDIRECT_CALL)
_IMMEDIATES = (OpKind.IMMEDIATE8TO64, OpKind.IMMEDIATE32TO64)
_DIRECT_JUMPS = (FlowControl.UNCONDITIONAL_BRANCH, FlowControl.CONDITIONAL_BRANCH)


@dataclass(frozen=True, eq=False)
class Routine:
    name: str
    module: Module | None
    """None for generated code."""
    entry: Address
    body: Address
    """From here on its arguments can be read."""
    ranges: tuple[Range, ...]
    function: Function | None
    """None if it has no debug information."""

    @cached_property
    def _code(self) -> list[Instruction]:
        in_file = [Range(start - self._bias, end - self._bias) for start, end in self.ranges]
        return decode(read_binary(self.module.copy), in_file) if self.module else []

    @property
    def _bias(self) -> int:
        return self.module.bias if self.module else 0

    @cached_property
    def slot_in_body(self) -> bytes:
        """The code for the slot once the prologue has run."""
        base, depth, frame_depth, old_stack = "rsp", 0, 0, None
        for each in self._code:
            if not self.entry <= each.ip + self._bias < self.body:
                continue
            operands = (each.op0_register, each.op1_register)
            if each.mnemonic == Mnemonic.PUSH:
                depth += 8
                if base == "rbp" and each.op0_register == old_stack:
                    saved = _plus("rbp", frame_depth - depth) + operations("ref64")
                    return saved + constant(8) + operations("sub")
            elif each.mnemonic == Mnemonic.MOV and operands == (Register.RBP, Register.RSP):
                base, frame_depth = "rbp", depth
            elif each.mnemonic == Mnemonic.LEA and each.memory_base == Register.RSP:
                # Before gcc realigns the stack, it keeps the caller's in a register.
                old_stack = each.op0_register if base == "rsp" else old_stack
            elif each.op0_register == Register.RSP and each.op1_kind in _IMMEDIATES:
                sign = {Mnemonic.SUB: 1, Mnemonic.ADD: -1}.get(each.mnemonic, 0)
                depth += sign * each.immediate(1)
        if old_stack == Register.R10 and base == "rbp":
            return _plus("r10", -8)
        return _plus(base, frame_depth if base == "rbp" else depth)

    @cached_property
    def returns(self) -> list[Address]:
        found = (each for each in self._code if each.flow_control == FlowControl.RETURN)
        return [Address(each.ip + self._bias) for each in found]

    @cached_property
    def calls(self) -> list[Address]:
        return [Address(each.ip + self._bias) for each in self._code if each.flow_control in _CALLS]

    @cached_property
    def jumps(self) -> dict[Address, int]:
        """The target of each direct one."""
        bias = self._bias
        found = (each for each in self._code if each.flow_control in _DIRECT_JUMPS)
        return {Address(each.ip + bias): each.near_branch_target + bias for each in found}

    @cached_property
    def may_tail_call(self) -> bool:
        """Whether another function's `ret` may end a call of it."""
        return (
            self.function is None
            or not all(covers(self.ranges, target) for target in self.jumps.values())
            or any(each.flow_control == FlowControl.INDIRECT_BRANCH for each in self._code)
        )


def _plus(name: str, offset: int) -> bytes:
    return register(name) + constant(offset % 2**64) + operations("add")


def routine_at(code: Code, module: Module, address: int, name: str) -> Routine:
    """Without debug information, `address` is its entry and `name` its name."""
    if function := code.function_at(address, module):
        ranges = merged(function.ranges)
        body = function.body
        if body == function.entry and len(function.rows) > 1 and not code.is_optimised(function):
            body = Address(function.rows[1].span.start)  # It has no usual frame, yet a prologue.
        return Routine(function.name, module, function.entry, body, ranges, function)
    around = read_binary(module.copy).function_around(address - module.bias)
    ranges = (Range(address, around.end + module.bias),) if around else ()
    return Routine(name, module, Address(address), Address(address), ranges, None)
