"""An instruction that faults is never replayed, so its checks never run. It is decoded instead."""

import signal
from collections.abc import Iterator
from dataclasses import dataclass

from backslice.analyses.detectors.operands import jump_target, memory_operands
from backslice.analyses.detectors.pass_protocol import D
from backslice.format.recording import Recording
from backslice.model import REGISTER_NAMES
from backslice.replay.timeline.replay import Replay


@dataclass(frozen=True)
class Fault:
    address: int
    is_next: bool
    """It comes after this instruction, which is to blame only if it jumps to the address."""

    def accesses(self, replay: Replay) -> Iterator[bytes]:
        """The FaultingAccesses of the instruction that the replay is about to run."""
        registers, read = replay.registers(replay.thread), replay.read_memory
        if self.is_next:
            target, register = jump_target(registers, read) or (None, None)
            if target == self.address:
                yield D["FaultingAccess"].pack(
                    address=target, width=1, point=D.POINT_DEREF_R, base=_word(register), is_jump=1
                )
            return
        for operand in memory_operands(registers, read):
            readable = len(read(operand.address, operand.width)) == operand.width
            if not readable or 0 <= self.address - operand.address < operand.width:
                yield D["FaultingAccess"].pack(
                    address=operand.address,
                    width=operand.width,
                    point=D.POINT_DEREF_W if operand.writes else D.POINT_DEREF_R,
                    base=_word(operand.base),
                    index=_word(operand.index),
                )


def _word(register: str | None) -> int:
    return REGISTER_NAMES.index(register) + 1 if register else 0


def faults_of(recording: Recording) -> dict[int, Fault]:
    """By the clock of the instruction. One whose fault is handled takes a tick."""
    signals = {each.clock - 1: each for each in recording.signals()}
    if fatal := recording.fatal_signal:
        signals[fatal.clock] = fatal
    return {
        clock - is_next: Fault(each.address or 0, is_next)
        for is_next in (True, False)
        for clock, each in signals.items()
        if each.number in (signal.SIGSEGV, signal.SIGBUS) and each.code > 0
    }
