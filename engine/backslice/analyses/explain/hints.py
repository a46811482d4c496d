"""Reads from a function's code what each jump's other side would have written."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from iced_x86 import Decoder, FlowControl, Instruction, Mnemonic, OpKind, Register

from backslice.analyses.explain.blame_protocol import B
from backslice.analyses.slicing.walker_protocol import W, records
from backslice.format.events import signed
from backslice.model import Module
from backslice.program.binaries import read_binary
from backslice.program.elf import read_module

_MOST_BLOCKS = 24
"""Of one side of a jump. Whatever lies further is hardly that jump's doing."""
_CALL_DEPTH = 2
_LARGEST_CALLEE = 2048
_FARTHEST_FIELD = 1 << 20
_READS_ONLY = (Mnemonic.CMP, Mnemonic.TEST, Mnemonic.PUSH, Mnemonic.CALL, Mnemonic.JMP)
_NO_ACCESS = (Mnemonic.LEA, Mnemonic.NOP)
_ENDS = (FlowControl.RETURN, FlowControl.INDIRECT_BRANCH, FlowControl.EXCEPTION)


@dataclass
class _Writes:
    locals: int = 0
    fields: int = 0
    global_: int = 0
    callees: list[int] = field(default_factory=list)

    def add(self, each: Instruction, has_frame: bool) -> None:
        if each.is_call_near:
            self.callees.append(each.near_branch_target)
        if each.op0_kind != OpKind.MEMORY or each.mnemonic in (*_READS_ONLY, *_NO_ACCESS):
            return
        base, displacement = each.memory_base, signed(each.memory_displacement)
        if base == Register.RIP:
            self.global_ = self.global_ or displacement
        elif base == Register.RBP and has_frame:
            self.locals |= _grain(-displacement - 1)
        elif base != Register.RSP:
            self.fields |= _grain(displacement)


def _grain(offset: int) -> int:
    return 1 << offset // B.GRAIN if 0 <= offset < B.GRAIN * B.GRAINS else 0


@dataclass
class _Block:
    enter: int
    join: int
    last: Instruction
    writes: _Writes

    @property
    def successors(self) -> tuple[int, ...]:
        last = self.last
        if last.flow_control in _ENDS:
            return ()
        if last.is_jmp_short_or_near:
            return (last.near_branch_target,)
        return (last.next_ip, *[last.near_branch_target] * last.is_jcc_short_or_near)


class Hints:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._callees: dict[tuple[int, int], _Writes] = {}

    def of_function(self, sites: bytes) -> Iterator[bytes]:
        """A Hint for each instruction that has one."""
        blocks: dict[int, _Block] = {}
        rows = records("Site", sites)
        has_frame = bool(rows[0][5] & W.SITE_FRAME_POINTER)
        for (enter, _, join), group in groupby(rows, key=lambda row: row[-3:]):
            spans, writes = list(group), _Writes()
            code = list(self._decode(spans[0][0], spans[-1][1]))
            for each in code:
                if each.memory_base or each.is_call_near:
                    writes.add(each, has_frame)
                    yield _access(each, has_frame)
            if code:
                blocks[code[0].ip] = _Block(enter, join, code[-1], writes)
        for block in blocks.values():
            if block.last.is_jcc_short_or_near:
                others = [self._side(blocks, each, block.join) for each in block.successors[::-1]]
                yield B["Hint"].pack(
                    pc=block.last.ip,
                    locals=[each.locals for each in others],
                    fields=[each.fields for each in others],
                    globals=[each.global_ for each in others],
                )

    def _decode(self, start: int, end: int) -> Decoder:
        return Decoder(64, read_module(self._module, start, end), ip=start)

    def _side(self, blocks: dict[int, _Block], start: int, join: int) -> _Writes:
        total, reached = _Writes(), [start]
        for address in reached:
            block = blocks.get(address)
            if block is None or block.enter == join:
                continue
            total.locals |= block.writes.locals
            self._include(total, block.writes, _CALL_DEPTH)
            if len(reached) < _MOST_BLOCKS:
                reached += (each for each in block.successors if each not in reached)
        return total

    def _include(self, total: _Writes, writes: _Writes, depth: int) -> None:
        """Adds what the code and its callees write beyond their own frames."""
        callees = (self._callee(each, depth - 1) for each in writes.callees if depth)
        for each in (writes, *callees):
            total.fields |= each.fields
            total.global_ = total.global_ or each.global_

    def _callee(self, entry: int, depth: int) -> _Writes:
        if (entry, depth) not in self._callees:
            bias, own, total = self._module.bias, _Writes(), _Writes()
            span = read_binary(self._module.copy).function_around(entry - bias)
            if span and span.end - span.start <= _LARGEST_CALLEE:
                for each in self._decode(entry, span.end + bias):
                    own.add(each, has_frame=True)
            self._include(total, own, depth)
            self._callees[entry, depth] = total
        return self._callees[entry, depth]


def _access(each: Instruction, has_frame: bool) -> bytes:
    base, displacement = each.memory_base, signed(each.memory_displacement)
    if each.mnemonic in _NO_ACCESS or base in (Register.NONE, Register.RSP):
        return b""
    if base == Register.RBP and has_frame:
        is_local = displacement < 0 and not each.memory_index
        return B["Hint"].pack(pc=each.ip, local=-displacement) if is_local else b""
    return B["Hint"].pack(pc=each.ip, field=1 + displacement * (0 < displacement < _FARTHEST_FIELD))
