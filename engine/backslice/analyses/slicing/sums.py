"""Which of the two terms of an address a chain follows."""

from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from iced_x86 import (
    Decoder,
    Instruction,
    InstructionInfoFactory,
    Mnemonic,
    OpAccess,
    OpKind,
    Register,
    RegisterExt,
)

from backslice.analyses.slicing.answers import Storage
from backslice.analyses.slicing.operands import register_name
from backslice.model import ThreadId, Time
from backslice.replay.timeline.driver import Driver
from backslice.replay.timeline.replay import Replay

_NEAR_NULL = 1 << 16
_LOOK_BACK = 16
_MAKES_A_NUMBER = frozenset(
    getattr(Mnemonic, name)
    for name in ("SHL", "SAR", "IMUL", "NEG", "MOVSXD", "MOVSX", "MOVZX", "CDQE")
)


_Written = dict[str, bool]
"""The registers last written, in order, and whether each got a number that is no pointer."""


class Choice(NamedTuple):
    term: int
    is_offset: bool = False
    is_guess: bool = False

    @property
    def note(self) -> str:
        if self.is_offset:
            return "the pointer is valid, so the offset that is added to it is followed"
        return "of two terms of a sum, only one is followed" * self.is_guess


def choose_term(
    driver: Driver,
    clock: Time,
    thread: ThreadId,
    terms: Sequence[Storage],
    *,
    blaming: bool,
    scale: int = 1,
) -> Choice:
    """The pointer, in the sum that the instruction at `clock` makes. `scale` is the second term's.

    With `blaming`, it is the offset if that takes a valid pointer to where there is no memory.
    """
    with closing(driver.reach(clock, ladder=False)) as replay:
        values = [_number(replay, thread, each) for each in terms]
        valid = [_is_address(replay, each) for each in values]
        goes_astray = not _is_address(replay, values[0] + values[1] * scale)
    larger = int(values[1] > values[0])
    if scale == 1 and not any(valid):
        return _bad_pointer(values, list(map(str, terms)), _written_before(driver, clock, thread))
    pointer = 0 if scale > 1 else larger if all(valid) else valid.index(True)
    if blaming and valid[pointer] and goes_astray:
        return Choice(1 - pointer, is_offset=True)
    return Choice(pointer)


def _bad_pointer(values: Sequence[int], names: Sequence[str], written: _Written) -> Choice:
    """Neither term points anywhere."""
    is_number = [written.get(name, False) for name in names]
    if is_number[0] != is_number[1]:
        return Choice(is_number.index(False))
    if max(map(abs, values)) >= _NEAR_NULL:
        return Choice(int(abs(values[1]) > abs(values[0])), is_guess=0 in values)
    if values.count(0) == 1:
        return Choice(values.index(0))
    # A pointer tends to be fetched before its index.
    turns = [list(written).index(name) if name in written else -1 for name in names]
    return Choice(int(turns[1] < turns[0]), is_guess=True)


def _number(replay: Replay, thread: ThreadId, term: Storage) -> int:
    data = (
        replay.registers(thread).image[term.start : term.start + 8]
        if term.in_register
        else replay.read_memory(term.start, 8)
    )
    return int.from_bytes(data, "little", signed=True)


def _is_address(replay: Replay, value: int) -> bool:
    return 0 < value < 1 << 63 and bool(replay.read_memory(value, 1))


def _written_before(driver: Driver, clock: Time, thread: ThreadId) -> _Written:
    written: _Written = {}
    first = Time(max(clock - _LOOK_BACK, driver.recording.start))
    with closing(driver.reach(first, ladder=False)) as replay:
        for now in range(first, clock):
            if replay.thread == thread:
                code = replay.read_memory(replay.registers(thread).pc, 15)
                _track(Decoder(64, code).decode(), written)
            replay.run(now + 1)
    return written


def _track(instruction: Instruction, written: _Written) -> None:
    makes_number = _makes_number(instruction, {name for name in written if written[name]})
    for used in InstructionInfoFactory().info(instruction).used_registers():
        name = register_name(used.register)
        if name and used.access in (OpAccess.WRITE, OpAccess.READ_WRITE, OpAccess.COND_WRITE):
            written.pop(f"${name}", None)
            written[f"${name}"] = makes_number


def _makes_number(instruction: Instruction, numbers: set[str]) -> bool:
    mnemonic = instruction.mnemonic
    if mnemonic in _MAKES_A_NUMBER:
        return True
    if instruction.op0_kind != OpKind.REGISTER:
        return False
    if mnemonic == Mnemonic.LEA:
        base, index = instruction.memory_base, instruction.memory_index
        return base in (Register.NONE, index) or f"${register_name(base)}" in numbers
    first, second = instruction.op0_register, instruction.op1_register
    if instruction.op1_kind == OpKind.MEMORY:  # A constant 0 of 32 bits may be a null pointer.
        return RegisterExt.size(first) < 8
    operands = [second] if mnemonic == Mnemonic.MOV else [first, second]
    is_doubled = mnemonic == Mnemonic.ADD and first == second
    return is_doubled or (
        mnemonic in (Mnemonic.MOV, Mnemonic.ADD)
        and all(f"${register_name(each)}" in numbers for each in operands)
    )
