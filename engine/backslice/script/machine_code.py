"""What a script's sources need to know of the instructions in a module's file."""

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from backslice.model import Module, Range
from backslice.program.elf import read_module
from backslice.symbols.descriptions import Function

if TYPE_CHECKING:
    from iced_x86 import Instruction

_POP_RBP, _LEAVE = b"\x5d", b"\xc9"


@lru_cache(maxsize=4096)
def ends_frame_before(module: Module, ranges: tuple[Range, ...], address: int) -> bool:
    """Whether the instruction before a `ret` gives the caller its frame pointer back."""
    if read_module(module, address - 1, address) not in (_POP_RBP, _LEAVE):
        return False
    return any(instruction.ip == address - 1 for instruction in _instructions(module, ranges))


def loops_back_to(function: Function, address: int) -> bool:
    return any(
        instruction.near_branch_target == address and not instruction.is_call_near
        for instruction in _instructions(function.module, function.ranges)
    )


def _instructions(module: Module, ranges: tuple[Range, ...]) -> Iterator["Instruction"]:
    from backslice.program.assembly import decode

    return decode(module, ranges)
