"""Lets gdb call functions and assign, on a copy of the state that is thrown away afterwards."""

from typing import TYPE_CHECKING

from backslice.errors import BacksliceError
from backslice.model import Address, Range, Registers, ThreadId
from backslice.replay.sandbox import Scratch, SetMemory, SetRegisters
from backslice.symbols import registers
from backslice.symbols.machine import OneThread
from backslice.symbols.stub import ERROR, OK, Stub

if TYPE_CHECKING:
    from backslice.replay.timeline.timeline import Timeline

_SIGTRAP, _SIGSEGV = 5, 11


class Draft(OneThread):
    """The state at the cursor with gdb's writes on top. It forks only when gdb runs code."""

    def __init__(self, timeline: "Timeline") -> None:
        super().__init__(timeline)
        self.timeline = timeline
        self.changes: list[SetMemory | SetRegisters] = []
        """The writes since code last ran."""
        self.failure: BacksliceError | None = None
        self.has_run = False
        self.reads: list[Range] = []
        """What gdb has read, until the owner clears it."""
        self._scratch: Scratch | None = None

    def discard(self) -> bool:
        """Goes back to the state at the cursor. False if it showed that already."""
        was_changed = bool(self.changes) or self.has_run
        if self._scratch:
            self._scratch.close()
        self.changes, self.failure, self.has_run, self._scratch = [], None, False, None
        return was_changed

    def registers(self, thread: ThreadId | None = None) -> Registers:
        found = (self._scratch or self.timeline).registers(self.shown)
        for change in self.changes:
            if isinstance(change, SetRegisters):
                found = registers.with_values(found, change.values)
        return found

    def read_memory(self, address: Address, size: int) -> bytes:
        data = bytearray((self._scratch or self.timeline).read_memory(address, size))
        self.reads.append(Range(address, address + len(data)))
        for change in self.changes:
            if isinstance(change, SetMemory):
                start = max(address, change.address)
                end = min(address + len(data), change.address + len(change.data))
                if start < end:
                    part = change.data[start - change.address : end - change.address]
                    data[start - address : end - address] = part
        return bytes(data)

    def serve(self, stub: Stub) -> None:
        def resume(_: str) -> str:
            return stub.stop_reply(_SIGTRAP if self._run() else _SIGSEGV, self.current_thread)

        stub.handlers.update(M=self._write_memory, P=self._write_register, c=resume, s=resume)
        # Only the return from the call stops it, so gdb's breakpoints need no keeping.
        stub.handlers.update(Z=lambda _: OK, z=lambda _: OK)
        del stub.handlers["X"]

    def _write_memory(self, argument: str) -> str:
        span, _, digits = argument.partition(":")
        address, data = Address(int(span.partition(",")[0], 16)), bytes.fromhex(digits)
        if address >> 63 or len(self.read_memory(address, len(data))) < len(data):
            return ERROR
        self.changes.append(SetMemory(address, data))
        return OK

    def _write_register(self, argument: str) -> str:
        number, _, digits = argument.partition("=")
        values = registers.decode(self.registers(), int(number, 16), bytes.fromhex(digits))
        if values:
            self.changes.append(SetRegisters(values, self.shown))
        return OK

    def _run(self) -> bool:
        self.has_run = True
        return_address = int.from_bytes(self.read_memory(self.registers().sp, 8), "little")
        try:
            self._scratch = self._scratch or Scratch(self.timeline, self.shown)
            self._scratch.alter(*self.changes)
            self.changes = []
            self._scratch.run_to([return_address])
        except BacksliceError as error:
            self.failure = error
        return self.failure is None
