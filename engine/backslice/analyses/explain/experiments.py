"""Small alterations of one instruction, each of which stands for a small edit of its line."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import islice

from iced_x86 import (
    ConditionCode,
    Decoder,
    Encoder,
    FlowControl,
    Instruction,
    MemorySizeExt,
    Mnemonic,
    OpKind,
    Register,
)

from backslice.analyses.explain.blame import Tally
from backslice.model import Module, ThreadId, Time
from backslice.program.elf import read_module
from backslice.program.ranges import holds
from backslice.replay.sandbox import Alteration, Invert, Jump, Redirect, SetMemory

_NOP = b"\x90"
_LONGEST = 15
_MOST_OTHER_VARIABLES = 6

_IMMEDIATES = {
    OpKind.IMMEDIATE8: 8,
    OpKind.IMMEDIATE16: 16,
    OpKind.IMMEDIATE32: 32,
    OpKind.IMMEDIATE8TO32: 32,
    OpKind.IMMEDIATE8TO64: 64,
    OpKind.IMMEDIATE32TO64: 64,
}
_BOUNDS = {0x2: 0x6, 0x3: 0x7, 0xC: 0xE, 0xD: 0xF}
"""Conditions, as opcodes number them, that differ only where the operands are equal."""
_BOUNDS |= {other: one for one, other in _BOUNDS.items()}
_OPPOSITES = {
    Mnemonic.ADD: ("-", 5),
    Mnemonic.SUB: ("+", 0),
    Mnemonic.AND: ("|", 1),
    Mnemonic.OR: ("&", 4),
    Mnemonic.SHL: (">>", 5),
    Mnemonic.SHR: ("<<", 4),
    Mnemonic.SAR: ("<<", 4),
}
"""The other operator, and its number within the opcode's group."""
_FLOAT_OPPOSITES = {
    **dict.fromkeys((Mnemonic.ADDSD, Mnemonic.ADDSS), ("-", 0x5C)),
    **dict.fromkeys((Mnemonic.SUBSD, Mnemonic.SUBSS), ("+", 0x58)),
}


class Edit(Enum):
    """With how likely it is to be the mend, if its instruction is at fault. The mildest first."""

    SWITCH = "switch", 1.0
    BOUND = "bound", 0.6
    CONSTANT = "constant", 0.35
    FORCE = "force", 0.25
    NEGATE = "negate", 0.6
    OPERATOR = "operator", 0.4
    SKIP = "skip", 0.1
    VARIABLE = "variable", 0.1

    @property
    def changes_a_test(self) -> bool:
        return self in (Edit.SWITCH, Edit.BOUND, Edit.FORCE, Edit.NEGATE)

    @property
    def odds(self) -> float:
        return self.value[1]

    @property
    def is_single(self) -> bool:
        """It alters one execution, where the others alter the code."""
        return self in (Edit.SWITCH, Edit.SKIP)


@dataclass(frozen=True)
class Experiment:
    clock: Time
    alteration: Alteration
    edit: Edit = field(compare=False)
    tally: Tally = field(compare=False)
    odds: float = field(compare=False)
    change: tuple[int, int] | str | None = field(compare=False, default=None)
    """The old and new constant or place in the frame, or the new operator."""

    @property
    def thread(self) -> ThreadId:
        return min(self.tally.executions, key=lambda each: abs(each.clock - self.clock)).thread


class Code:
    """The run's instructions, and the experiments that each allows."""

    def __init__(self, modules: Sequence[Module]) -> None:
        self._modules = modules
        self._decoded: dict[int, tuple[Instruction, bytes]] = {}
        self._slots: dict[str, dict[tuple[int, int], None]] = defaultdict(dict)
        self._first: dict[int, Time] = {}
        self._ways: dict[int, dict[bool, int]] = defaultdict(dict)

    def at(self, address: int) -> Instruction:
        if address not in self._decoded:
            module = next(each for each in self._modules if holds(each.span, address))
            data = read_module(module, address, address + _LONGEST)
            decoded = Decoder(64, data, ip=address).decode()
            self._decoded[address] = decoded, data[: decoded.len]
        return self._decoded[address][0]

    def learn(self, tallies: Iterable[Tally]) -> None:
        for each in tallies:
            self._first[each.address] = min(self._first.get(each.address, each.first), each.first)
            self._ways[each.address][each.taken] = each.count
            if _is_local(decoded := self.at(each.address)) and decoded.mnemonic != Mnemonic.LEA:
                self._slots[each.line.function][decoded.memory_displacement, _size(decoded)] = None

    def experiments(self, tally: Tally, *, is_plain: bool) -> Iterator[Experiment]:
        """Only unoptimised code `is_plain` enough for an instruction's edit to be a line's."""
        decoded = self.at(tally.address)
        if decoded.is_jcc_short_or_near or decoded.condition_code != ConditionCode.NONE:
            yield from _once(tally, Edit.SWITCH, Invert(tally.address))
        elif is_plain and _stores(decoded):
            yield from _once(tally, Edit.SKIP, Jump(tally.address, decoded.next_ip))
        code = self._decoded[tally.address][1]
        for edit, new, change in self._edits(tally, decoded, code) if is_plain else ():
            patch = SetMemory(tally.address, new)
            # A test that ran once is also switched, which is the same unless it then runs again.
            is_once = (
                edit in (Edit.NEGATE, Edit.BOUND) and sum(self._ways[tally.address].values()) == 1
            )
            odds = edit.odds / (3 if is_once else 1)
            yield Experiment(self._first[tally.address], patch, edit, tally, odds, change)

    def _edits(
        self, tally: Tally, decoded: Instruction, code: bytes
    ) -> Iterator[tuple[Edit, bytes, tuple[int, int] | str | None]]:
        if decoded.condition_code != ConditionCode.NONE:
            for edit, new in self._condition_edits(tally, decoded, code):
                yield edit, new, None
            return
        if decoded.flow_control != FlowControl.NEXT or decoded.op0_register == Register.RSP:
            return
        for new, numbers in _constant_edits(decoded, code):
            yield Edit.CONSTANT, new, numbers
        if operator := _operator_edit(decoded, code):
            yield Edit.OPERATOR, *operator
        if _is_local(decoded) and not _stores(decoded) and decoded.mnemonic != Mnemonic.LEA:
            old = decoded.memory_displacement
            slots = self._slots[tally.line.function]
            others = [slot for slot, size in slots if size == _size(decoded) and slot != old]
            for slot in sorted(others, key=lambda slot: abs(slot - old))[:_MOST_OTHER_VARIABLES]:
                if new := _displaced(decoded, slot):
                    yield Edit.VARIABLE, new, (_signed(old, 64), _signed(slot, 64))

    def _condition_edits(
        self, tally: Tally, decoded: Instruction, code: bytes
    ) -> Iterator[tuple[Edit, bytes]]:
        at = 0 if decoded.is_jcc_short else code.find(b"\x0f") + 1
        condition, ways = code[at] & 0xF, self._ways[tally.address]
        if not 0x40 <= code[at] < 0xA0:  # Such as `loop`.
            return
        yield Edit.NEGATE, _with_byte(code, at, code[at] ^ 1)
        if condition in _BOUNDS:
            yield Edit.BOUND, _with_byte(code, at, code[at] & 0xF0 | _BOUNDS[condition])
        if len(ways) == 2 and tally.count > 1 and decoded.is_jcc_short_or_near:
            always = b"\xeb" + code[1:] if decoded.is_jcc_short else _NOP + b"\xe9" + code[2:]
            yield Edit.FORCE, _NOP * len(code) if tally.taken else always


def _once(tally: Tally, edit: Edit, rule: Invert | Jump) -> Iterator[Experiment]:
    shares = {
        each.clock: each.blame / tally.blame if tally.blame else 1 for each in tally.executions
    }
    shares.setdefault(tally.first, 0)
    for number, (clock, share) in enumerate(
        islice(shares.items(), 1 if edit is Edit.SKIP else None)
    ):
        odds = edit.odds * max(share, 0.1) / (1 + number)
        yield Experiment(clock, Redirect((rule,)), edit, tally, odds)


def _constant_edits(decoded: Instruction, code: bytes) -> Iterator[tuple[bytes, tuple[int, int]]]:
    last = decoded.op_count - 1
    if last >= 0 and (bits := _IMMEDIATES.get(decoded.op_kind(last))):
        offsets = (decoder := Decoder(64, code)).get_constant_offsets(decoder.decode())
        at, size = offsets.immediate_offset, offsets.immediate_size
        old = _signed(decoded.immediate(last), bits)
        for new in (old - 1, old + 1):
            if size and _signed(new, 8 * size) == new:
                yield (
                    code[:at] + new.to_bytes(size, "little", signed=True) + code[at + size :],
                    (old, new),
                )
    elif decoded.mnemonic == Mnemonic.LEA and decoded.memory_base not in _FRAME_AND_CODE:
        old = _signed(decoded.memory_displacement, 64)
        for new in (old - 1, old + 1, -old) if old else ():
            if patched := _displaced(decoded, new % 2**64):
                yield patched, (old, new)


_FRAME_AND_CODE = (Register.RBP, Register.RSP, Register.RIP, Register.NONE)


def _operator_edit(decoded: Instruction, code: bytes) -> tuple[bytes, str] | None:
    at = next(n for n, byte in enumerate(code) if byte >> 4 != 4 and byte not in b"\x66\xf2\xf3")
    if decoded.mnemonic in _FLOAT_OPPOSITES:
        operator, opcode = _FLOAT_OPPOSITES[decoded.mnemonic]
        return _with_byte(code, at + 1, opcode), operator
    if decoded.mnemonic not in _OPPOSITES or decoded.has_lock_prefix or decoded.segment_prefix:
        return None
    operator, number = _OPPOSITES[decoded.mnemonic]
    at += code[at] >= 0x80  # Then the operation is in the next byte.
    return _with_byte(code, at, code[at] & 0xC7 | number << 3), operator


def _displaced(decoded: Instruction, displacement: int) -> bytes | None:
    """None if the instruction would change its length."""
    other, encoder = decoded.copy(), Encoder(64)
    other.memory_displacement = displacement
    try:
        return encoder.take_buffer() if encoder.encode(other, other.ip) == decoded.len else None
    except ValueError:
        return None


def _with_byte(code: bytes, at: int, byte: int) -> bytes:
    return code[:at] + bytes([byte]) + code[at + 1 :]


def _signed(number: int, bits: int) -> int:
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def _is_local(decoded: Instruction) -> bool:
    return decoded.memory_base == Register.RBP and not decoded.memory_index


def _size(decoded: Instruction) -> int:
    return MemorySizeExt.size(decoded.memory_size)


def _stores(decoded: Instruction) -> bool:
    reads_only = decoded.mnemonic in (Mnemonic.CMP, Mnemonic.TEST, Mnemonic.PUSH, Mnemonic.NOP)
    is_plain = decoded.flow_control == FlowControl.NEXT and not reads_only
    return is_plain and decoded.op_count > 0 and decoded.op0_kind == OpKind.MEMORY
