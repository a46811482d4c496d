"""An instruction that faults is never replayed, so its checks never run. It is decoded instead."""

import signal
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from backslice.analyses.detectors.operands import is_return, jump_target, memory_operands
from backslice.analyses.detectors.pass_protocol import D
from backslice.format.recording import Recording
from backslice.model import REGISTER_NAMES, Signal, Time
from backslice.replay.timeline.replay import Replay, Replays

_SEGV_ACCERR = _BUS_ADRERR = 2
_RED_ZONE = 128
_SAVED_CONTEXT = 256
_NEAR_STACK_POINTER = 1 << 16


@dataclass(frozen=True)
class Fault:
    signal: Signal
    is_fatal: bool
    is_next: bool
    """It comes after this instruction, which is to blame only if it jumps to the address."""

    def accesses(self, replay: Replay) -> Iterator[bytes]:
        """The FaultingAccesses of the instruction that the replay is about to run."""
        registers, read = replay.registers(replay.thread), replay.read_memory
        address = self.signal.address or 0
        target, register = jump_target(registers, read) or (None, None)
        # No address has a target that is not canonical, so the jump itself faults.
        is_wild = target is not None and 0 < target >> 47 < (1 << 17) - 1
        if target is not None and (is_wild or (self.is_next and target == address)):
            yield D["FaultingAccess"].pack(
                address=target,
                width=1,
                point=D.POINT_DEREF_R,
                base=_word(register),
                is_jump=1,
                is_return=is_return(registers, read),
                cause=self._cause(target, registers.sp, is_readable=bool(read(target, 1))),
            )
            return
        if self.is_next or (self.signal.code <= _SEGV_ACCERR and address == registers.pc):
            return
        operands = memory_operands(registers, read)
        readable = [each for each in operands if len(read(each.address, each.width)) == each.width]
        at_fault = [
            each
            for each in operands
            if each not in readable or 0 <= address - each.address < each.width
        ]
        for operand in at_fault or operands[: self.is_fatal]:
            cause = self._cause(operand.address, registers.sp, is_readable=operand in readable)
            yield D["FaultingAccess"].pack(
                address=operand.address,
                width=operand.width,
                point=D.POINT_DEREF_W if operand.writes else D.POINT_DEREF_R,
                base=_word(operand.base),
                index=_word(operand.index),
                cause=cause
                if at_fault or not operand.address % operand.width
                else D.FAULT_MISALIGNED,
            )

    def unexplained(self) -> bytes:
        """The FaultingAccess for a fatal fault in which no operand is to blame."""
        address = self.signal.address or 0
        cause = self._cause(address, 0, is_readable=False)
        return D["FaultingAccess"].pack(address=address, point=D.POINT_DEREF_R, cause=cause)

    def _cause(self, address: int, sp: int, *, is_readable: bool) -> int:
        if not self.is_fatal:
            return 0
        if self.signal.number == signal.SIGBUS and self.signal.code == _BUS_ADRERR:
            return D.FAULT_BEYOND_FILE
        if (
            sp
            and not is_readable
            and -_RED_ZONE <= address - sp < _NEAR_STACK_POINTER
            and self.signal.address
        ):
            return D.FAULT_STACK_EXHAUSTED
        is_mapped = is_readable or self.signal.code == _SEGV_ACCERR
        return D.FAULT_FORBIDDEN if is_mapped else D.FAULT_NOT_MAPPED


def _word(register: str | None) -> int:
    return REGISTER_NAMES.index(register) + 1 if register else 0


def _ends_in_handler(recording: Recording, replays: Replays, fault: Signal) -> bool:
    """A handler of crashes prints a message, and then aborts, exits or raises the signal again."""
    if not recording.fatal_signal and not recording.exit_code:
        return False
    if recording.fatal_signal and recording.fatal_signal.number == fault.number:
        return True
    with closing(replays.start()) as replay:
        replay.run(fault.clock)
        frame = replay.registers(fault.thread).sp
        context = replay.read_memory(frame, _SAVED_CONTEXT)
        replay.run(Time(recording.end - 1))
        is_deeper = replay.thread == fault.thread and replay.registers(fault.thread).sp < frame
        return is_deeper and replay.read_memory(frame, _SAVED_CONTEXT) == context


def faults_of(recording: Recording, replays: Replays) -> dict[int, Fault]:
    """By the clock of the instruction. One whose fault is handled takes a tick."""
    signals = {each.clock - 1: each for each in recording.signals()}
    if fatal := recording.fatal_signal:
        signals[fatal.clock] = fatal
    faults = {
        clock: each
        for clock, each in signals.items()
        if each.number in (signal.SIGSEGV, signal.SIGBUS) and each.code > 0
    }
    last = max(faults.values(), key=lambda each: each.clock, default=None)
    is_fatal = last is not None and (last is fatal or _ends_in_handler(recording, replays, last))
    return {
        clock - is_next: Fault(each, is_fatal and each is last, is_next)
        for is_next in (True, False)
        for clock, each in faults.items()
    }
