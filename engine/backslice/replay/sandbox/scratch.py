"""A throw-away branch that runs only when told: for function calls in expressions."""

import signal
import struct
from collections.abc import Iterable, Sequence

from backslice.errors import BacksliceError
from backslice.model import DIRECTION_FLAG, Closing, Registers, ThreadId
from backslice.record.channel import ToolGone
from backslice.replay.sandbox.alterations import SetMemory, SetRegisters
from backslice.replay.sandbox.branch import Recall, died
from backslice.replay.sandbox.branch_protocol import WORD, B
from backslice.replay.sandbox.kernel.sandbox import Sandbox
from backslice.replay.sandbox.machine import Machine
from backslice.replay.sandbox.outcome import Ended, Ending, Limits
from backslice.replay.sandbox.past.history import history_of
from backslice.replay.timeline.timeline import Timeline

_ARGUMENT_REGISTERS = ("rdi", "rsi", "rdx", "rcx", "r8", "r9")
_RED_ZONE = 128
_RETURN_ADDRESS = 0xCA11
"""No code is ever here, and a call through a null pointer does not look like a return."""

_DEFAULT_LIMITS = Limits(instructions=1_000_000_000)


class Scratch(Closing):
    """Starts at the cursor. Only `thread` runs, unless it has to wait for another."""

    def __init__(
        self,
        timeline: Timeline,
        thread: ThreadId | None = None,
        *,
        limits: Limits = _DEFAULT_LIMITS,
    ) -> None:
        self._driver = timeline.driver
        self._thread = thread or timeline.current_thread
        self._top = timeline.registers(self._thread).sp - _RED_ZONE
        self._replay = timeline.copy_at(timeline.clock)
        try:
            self._machine = Machine(self._replay, None)
            history = history_of(timeline.recording)
            self._sandbox = Sandbox(self._machine, history, limits, 0, Recall(self._driver))
            self._sandbox.set_aside(self._thread)
        except BaseException as error:
            self.close()
            if isinstance(error, ToolGone):
                raise died() from None
            raise

    def close(self) -> None:
        self._replay.close()

    @property
    def output(self) -> bytes:
        """What it has written to stdout and stderr."""
        return b"".join(data for _, data in self._sandbox.output)

    def registers(self, thread: ThreadId | None = None) -> Registers:
        try:
            return self._machine.registers(thread or self._thread)
        except ToolGone:
            raise died() from None

    def read_memory(self, address: int, size: int) -> bytes:
        """The readable prefix."""
        try:
            return self._machine.read_memory(address, size)
        except ToolGone:
            raise died() from None

    def alter(self, *alterations: SetRegisters | SetMemory) -> None:
        try:
            self._sandbox.alter(alterations)
        except ToolGone:
            raise died() from None

    def push(self, data: bytes) -> int:
        """Puts the bytes on the stack, where they stay. Returns their address."""
        self._top = (self._top - len(data)) & -16
        self.alter(SetMemory(self._top, data))
        return self._top

    def call(
        self,
        function: int,
        integers: Sequence[int] = (),
        floats: Sequence[bytes] = (),
        stack: bytes = b"",
    ) -> Registers:
        """As the System V ABI has it. Returns the registers after the call, then restores them."""
        before = self.registers()
        spilled = [value & WORD for value in integers[len(_ARGUMENT_REGISTERS) :]]
        frame = struct.pack(f"<{1 + len(spilled)}Q", _RETURN_ADDRESS, *spilled) + stack
        sp = ((self._top - len(frame)) & -16) - 8
        values = {
            **dict(zip(_ARGUMENT_REGISTERS, integers, strict=False)),
            **{f"xmm{n}": int.from_bytes(image, "little") for n, image in enumerate(floats)},
            "rax": len(floats),
            "rsp": sp,
            "rip": function,
            "eflags": before["eflags"] & ~DIRECTION_FLAG,
        }
        self.alter(SetMemory(sp, frame), SetRegisters(values, self._thread))
        self.run_to([_RETURN_ADDRESS])
        after = self.registers()
        self._sandbox.restore_registers(self._thread, before)
        return after

    def run_to(self, addresses: Iterable[int]) -> None:
        """Until the thread is about to run one of them."""
        spec = B["RedirectSpec"].pack(alteration=WORD, thread=self._thread, last=WORD)
        rules = (B["RuleSpec"].pack(kind=B.RULE_HALT, at=address) for address in addresses)
        try:
            self._machine.ask(B.BRANCH_REDIRECT, spec + b"".join(rules))
            self._sandbox.run(lambda _done, _total: self._driver.check_interrupt())
        except ToolGone:
            raise died() from None
        except Ended as ended:
            raise BacksliceError(f"The call did not return. {_why(ended)}") from None


def _why(ended: Ended) -> str:
    if ended.signal:
        where = "" if ended.signal.address is None else f" at address {ended.signal.address:#x}"
        return f"It got the signal {signal.strsignal(ended.signal.number)}{where}."
    if ended.ending is Ending.EXITED:
        return f"It made the program exit with status {ended.exit_code}."
    return ended.message
