"""Where the flags and registers of optimised code come from, and where they go."""

from collections.abc import Iterator
from typing import Any

from iced_x86 import (
    FlowControl,
    InstructionInfoFactory,
    Mnemonic,
    OpAccess,
    Register,
    RegisterExt,
)

from backslice.analyses.altering.targets.listing import Listing, Op

_ARGUMENTS = {Register.RDI, Register.RSI, Register.RDX, Register.RCX, Register.R8, Register.R9}
_NO_DATA = {Register.RSP, Register.RIP}
_COPIES = (Mnemonic.MOV, Mnemonic.MOVZX, Mnemonic.MOVSX, Mnemonic.MOVSXD)
_INFO = InstructionInfoFactory()


def flag_users(listing: Listing, setter: Op) -> tuple[Op, ...]:
    seen: set[Op] = set()
    sets_flags = setter.decoded.rflags_modified and not setter.is_call
    pending = listing.following(setter) if sets_flags else []
    while pending:
        op = pending.pop()
        if op not in seen:
            seen.add(op)
            if not op.decoded.rflags_modified and not op.is_call:
                pending += listing.following(op)
    return tuple(sorted((op for op in seen if op.decoded.rflags_read), key=lambda op: op.address))


def run_up(listing: Listing, op: Op) -> Iterator[Op]:
    """The straight code that leads to `op`, backward."""
    while len(before := listing.preceding(op)) == 1 and before[0].next == op.address:
        op = before[0]
        if op.is_branch:
            return
        yield op


def origins(listing: Listing, comparison: Op) -> Iterator[Op]:
    """The loads and calls, just before the comparison, whose results it compares as they are."""
    if _loads(comparison):
        yield comparison
    wanted = _operands(comparison)
    for op in run_up(listing, comparison):
        if op.is_call:
            yield from [op] if Register.RAX in wanted else ()
            return
        written = wanted & {each for each, access in _registers(op) if access != OpAccess.READ}
        wanted -= written
        if written and op.decoded.mnemonic in _COPIES:
            if _loads(op):
                yield op
            else:
                wanted |= _operands(op) - written


def compares_whole_words(comparison: Op) -> bool:
    register = comparison.decoded.op0_register
    return RegisterExt.is_gpr64(register) or RegisterExt.is_vector_register(register)


def uses_vectors(listing: Listing) -> bool:
    return any(RegisterExt.is_vector_register(r) for op in listing for r, _ in _registers(op))


def reuses_compared(listing: Listing, comparison: Op) -> bool:
    """Whether a register that was compared, or a copy of it, is read again."""
    compared = _operands(comparison)
    for op in listing.before([comparison]):
        if op.decoded.mnemonic == Mnemonic.MOV and compared & _operands(op):
            compared |= _operands(op)
    return any(_is_read_after(listing, comparison, register) for register in compared)


def _loads(op: Op) -> bool:
    return any(each.base != Register.RSP for each in _INFO.info(op.decoded).used_memory())


def _operands(op: Op) -> set[int]:
    """Not those that make up an address."""
    named = (op.decoded.op_register(index) for index in range(op.decoded.op_count))
    found: set[int] = {RegisterExt.full_register(each) for each in named if each != Register.NONE}
    return found - _NO_DATA


def _registers(op: Op) -> list[tuple[Any, int]]:
    used = _INFO.info(op.decoded).used_registers()
    return [(RegisterExt.full_register(each.register), each.access) for each in used]


def _is_read_after(listing: Listing, start: Op, register: int) -> bool:
    seen: set[Op] = set()
    pending = listing.following(start)
    while pending:
        op = pending.pop()
        if op in seen:
            continue
        seen.add(op)
        accesses = {access for each, access in _registers(op) if each == register}
        is_returned = op.decoded.flow_control == FlowControl.RETURN and register == Register.RAX
        is_passed = listing.is_call(op) and register in _ARGUMENTS
        if accesses - {OpAccess.WRITE} or is_returned or is_passed:
            return True
        if not accesses:
            pending += listing.following(op)
    return False
