"""Tells apart the variables of different scopes to which the compiler gave one place in a frame."""

from collections.abc import Iterator
from dataclasses import dataclass

from backslice.analyses.questions.routines import Routine, routine_at
from backslice.index import Index
from backslice.model import Range
from backslice.program.ranges import covers, holds, merged
from backslice.replay.timeline.probes import CodeProbe, Hit, WatchProbe
from backslice.session import Debugger
from backslice.session.activations import function_of
from backslice.session.cursor import callee_base
from backslice.symbols.agent import constant, program, register
from backslice.symbols.descriptions import Frame


@dataclass(frozen=True)
class SharedSlot:
    routine: Routine
    scope: Range
    rivals: tuple[Range, ...]
    """The code of the other variables' scopes."""
    stack: Range
    """Where this call's stack pointer can be, and that of a recursive one cannot."""

    def own_writes(self, index: Index, watch: WatchProbe, clocks: Range) -> Iterator[Hit]:
        """Leaves out those of the other scopes, and of what they call."""
        start, size = constant(self.stack.start), constant(self.stack.end - self.stack.start)
        in_frame = program(register("rsp"), start, "sub", size, "less_unsigned")
        scopes = merged([self.scope, *self.rivals])
        calls = [CodeProbe(at, in_frame) for at in self.routine.calls if covers(scopes, at)]
        is_away = False
        for hit in index.scan([watch, *calls], clocks):
            pc = (hit.values[0] or 0) if hit.probe is watch else hit.address
            if covers(self.routine.ranges, pc):
                is_away = covers(self.rivals, pc) and not holds(self.scope, pc)
            if hit.probe is watch and not is_away:
                yield hit


def shared_slot(debugger: Debugger, frame: Frame, address: int) -> SharedSlot | None:
    """None if only one variable of the frame lies at `address`."""
    symbols, function = debugger.symbols, function_of(debugger, frame)
    if function is None or frame.cfa is None:
        return None
    scopes = symbols.scopes_holding(address, frame, function)
    base = callee_base(symbols, frame.thread, frame.cfa)
    here = frame.pc - (base is not None)
    own = min((each for each in scopes if holds(each, here)), key=_size, default=None)
    if own is None or len(scopes) == 1:
        return None
    size = frame.cfa - (base or debugger.timeline.registers(frame.thread).sp)
    routine = routine_at(symbols.code, function.module, function.entry, function.name)
    rivals = merged(each for each in scopes if each != own)
    return SharedSlot(routine, own, rivals, Range(frame.cfa - 2 * size + 1, frame.cfa))


def _size(span: Range) -> int:
    return span.end - span.start
