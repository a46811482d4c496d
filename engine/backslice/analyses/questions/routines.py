"""A function's machine code, as far as it tells where a call begins and ends."""

from dataclasses import dataclass
from functools import cached_property

from iced_x86 import FlowControl, Instruction

from backslice.model import Address, Module, Range
from backslice.program.binaries import read_binary
from backslice.program.flow import decode
from backslice.program.ranges import covers, merged
from backslice.symbols.agent import constant, operations, register
from backslice.symbols.code import Code
from backslice.symbols.descriptions import Function

SLOT_AT_ENTRY = register("rsp")
"""Where the return address lies, at a function's entry and at its `ret`."""
SLOT_IN_BODY = register("rbp") + constant(8) + operations("add")
"""Only a function that sets up a frame pointer has a body apart from its entry."""

_CALLS = (FlowControl.CALL, FlowControl.INDIRECT_CALL)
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


def routine_at(code: Code, module: Module, address: int, name: str) -> Routine:
    """Without debug information, `address` is its entry and `name` its name."""
    if function := code.function_at(address, module):
        ranges = merged(function.ranges)
        return Routine(function.name, module, function.entry, function.body, ranges, function)
    around = read_binary(module.copy).function_around(address - module.bias)
    ranges = (Range(address, around.end + module.bias),) if around else ()
    return Routine(name, module, Address(address), Address(address), ranges, None)
