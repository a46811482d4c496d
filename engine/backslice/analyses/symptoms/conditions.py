"""Finds the values that a line went by: the operands of its test, or its variables."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from iced_x86 import Instruction, Mnemonic

from backslice.analyses.slicing.answers import Branch, Chain, Criterion, End, Storage
from backslice.analyses.slicing.lvalues import lvalues, outermost
from backslice.analyses.slicing.operands import values_read
from backslice.analyses.slicing.slicer import Slicer
from backslice.analyses.slicing.walk import read_storage
from backslice.errors import BacksliceError, Cancelled
from backslice.model import Range, ThreadId, Time
from backslice.program.assembly import decode_at
from backslice.program.elf import read_only
from backslice.program.ranges import holds
from backslice.replay.timeline.probes import Reason, Step
from backslice.session import Debugger
from backslice.session.cursor import seek
from backslice.session.library_calls import go_back
from backslice.session.own_frames import own_frame, own_scope

MOST_VALUES = 4
_FARTHEST_TEST = 16
"""How many instructions a compiler may put between a comparison and its jump."""
_NEAR = 2_000_000
"""How many instructions back a value is followed, to see whether its own line made it."""
_FLOATS = {
    **dict.fromkeys((Mnemonic.COMISD, Mnemonic.UCOMISD, Mnemonic.VCOMISD, Mnemonic.VUCOMISD), "<d"),
    **dict.fromkeys((Mnemonic.COMISS, Mnemonic.UCOMISS, Mnemonic.VCOMISS, Mnemonic.VUCOMISS), "<f"),
}


class Conditions:
    """Its methods move the cursor."""

    def __init__(self, debugger: Debugger) -> None:
        self._timeline, self._symbols = debugger.timeline, debugger.symbols
        self._slicer = debugger.state(Slicer.of)

    def leading_to(
        self, clock: Time, thread: ThreadId
    ) -> tuple[Branch | None, tuple[Criterion, ...]]:
        """The branch that let the instruction at `clock` run, and the values that it went by."""
        decision = self._slicer.condition(clock, thread)
        return decision, self.of_branch(decision) if decision else ()

    def of_branch(self, decision: Branch) -> tuple[Criterion, ...]:
        operands = self._operands(decision)
        values = self.telling(operands)
        if not values and len(operands) == 1 and (inner := self._chooser(decision, operands[0])):
            return self.of_branch(inner)
        return values or self.named_by_line(decision.clock, decision.thread)

    def telling(self, values: Iterable[Criterion]) -> tuple[Criterion, ...]:
        """Without literals, and with what a line has only just computed taken apart."""
        found = (each for value in values for each in self._telling(value, depth=2))
        return tuple({each.storage: each for each in found}.values())[:MOST_VALUES]

    def named_by_line(self, clock: Time, thread: ThreadId) -> tuple[Criterion, ...]:
        seek(self._timeline, clock)
        frame, found = own_frame(self._symbols, thread), []
        for text in outermost(self._slicer.text_of(frame.place)) if frame else ():
            try:
                if self._symbols.is_variable(lvalues(text)[0], frame):
                    found.append(self._slicer.expression(text, frame))
            except Cancelled:
                raise
            except BacksliceError:  # It is optimised out, or too large to follow.
                continue
        return tuple(each for each in found if each.storage)[:MOST_VALUES]

    def is_literal(self, value: Criterion) -> bool:
        return not any(self._telling(value, depth=0))

    def is_constant(self, address: int) -> bool:
        modules = self._timeline.recording.modules()
        return any(holds(span, address - m.bias) for m in modules for span in read_only(m.copy))

    def _chooser(self, decision: Branch, truth: Criterion) -> Branch | None:
        """Unoptimised code turns `a && b` into a constant, and then tests that."""
        made = self._near_chain(truth).ended_at
        inner = self._slicer.condition(made, truth.thread) if made else None
        return inner if inner and inner.place == decision.place else None

    def _near_chain(self, value: Criterion) -> Chain:
        near = Range(max(value.clock - _NEAR, self._timeline.recording.start), value.clock + 1)
        chain = self._slicer.chain(value, through_formulas=True, named=False, regions=[near])
        if chain.end is End.CANCELLED:
            raise Cancelled
        return chain

    def _telling(self, value: Criterion, depth: int) -> Iterator[Criterion]:
        memory = [each.start for each in value.storage if not each.in_register]
        if memory and all(map(self.is_constant, memory)):
            return
        chain = self._near_chain(value)
        use = chain.hops[0]
        is_made_here = chain.end in (End.CONSTANT, End.COMPUTED) and all(
            hop.place == use.place for hop in chain.hops
        )
        if not is_made_here or (chain.end is End.COMPUTED and not depth):
            yield value
        elif chain.operands:
            for operand in chain.operands:
                yield from self._telling(operand, depth - 1)
        elif chain.ended_at is not None and not self._is_own(chain.ended_at, value.thread):
            # A library has worked it out, as `strcmp` does, from what the line gave it.
            named = self.named_by_line(value.clock, value.thread)
            yield from named or [value] * (chain.end is End.COMPUTED)
        elif chain.end is End.COMPUTED:
            yield value

    def _is_own(self, clock: Time, thread: ThreadId) -> bool:
        seek(self._timeline, clock)
        return own_scope(self._symbols.code, [self._timeline.registers().pc]) is not None

    def _operands(self, decision: Branch) -> list[Criterion]:
        """Those of the instruction that set the flags which the branch reads."""
        timeline, thread = self._timeline, decision.thread
        seek(timeline, decision.clock)
        flags = self._instruction(thread).rflags_read
        for _ in range(_FARTHEST_TEST if flags else 0):
            if go_back(timeline, step=Step(thread, any_instruction=True)).reason is not Reason.STEP:
                break
            if (instruction := self._instruction(thread)).rflags_modified & flags:
                kind = _FLOATS.get(instruction.mnemonic)
                read = dict.fromkeys(values_read(timeline, thread))
                return [self._operand(decision, each, kind) for each in read]
        return []

    def _operand(self, decision: Branch, storage: Storage, kind: str | None) -> Criterion:
        timeline, shown = self._timeline, None
        if kind:
            storage = replace(storage, size=struct.calcsize(kind))
            with suppress(struct.error):
                shown = repr(*struct.unpack(kind, read_storage(timeline, decision.thread, storage)))
        return Criterion(timeline.clock, decision.thread, (storage,), value=shown)

    def _instruction(self, thread: ThreadId) -> Instruction:
        return decode_at(self._timeline.read_memory, self._timeline.registers(thread).pc)
