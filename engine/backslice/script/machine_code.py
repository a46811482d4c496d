"""What a script's sources need to know of the instructions in a module's file."""

from functools import lru_cache

from backslice.model import Module
from backslice.symbols import elf
from backslice.symbols.records import Function

_POP_RBP, _LEAVE = b"\x5d", b"\xc9"


def _code(module: Module, start: int, end: int) -> bytes:
    for span, offset in elf.outline(module.copy).loaded:
        if span.start <= start - module.bias < span.end:
            with module.copy.open("rb") as file:
                file.seek(offset + start - module.bias - span.start)
                return file.read(end - start)
    return b""


@lru_cache(maxsize=4096)
def ends_frame_before(module: Module, address: int) -> bool:
    """Whether the instruction before a `ret` gives the caller its frame pointer back."""
    return _code(module, address - 1, address) in (_POP_RBP, _LEAVE)


def loops_back_to(function: Function, address: int) -> bool:
    from iced_x86 import Decoder

    return any(
        instruction.near_branch_target == address and not instruction.is_call_near
        for start, end in function.ranges
        for instruction in Decoder(64, _code(function.module, start, end), ip=start)
    )
