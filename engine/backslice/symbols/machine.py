"""The states that gdb can be shown."""

from typing import Protocol

from backslice.errors import RecordingError
from backslice.format import elf
from backslice.model import (
    REGISTER_NAMES,
    REGISTERS_SIZE,
    Address,
    Module,
    Range,
    Registers,
    Thread,
    ThreadId,
)
from backslice.program.ranges import overlap

_ONLY_THREAD = Thread(ThreadId(1), 1, "")
_FILLER_ADDRESS = 1 << 40


class Machine(Protocol):
    """A stopped process. A `Timeline` is one."""

    @property
    def current_thread(self) -> ThreadId: ...
    def threads(self) -> list[Thread]: ...
    def modules(self) -> list[Module]: ...
    def registers(self, thread: ThreadId | None = None) -> Registers: ...
    def read_memory(self, address: Address, size: int) -> bytes: ...


def program_among(modules: list[Module]) -> Module:
    for module in modules:
        if module.is_program:
            return module
    raise RecordingError("The recording holds no program at this clock. Record the run again.")


class Files:
    """Modules at their addresses, with no real data, and a thread that stands wherever it is put.

    gdb compiles an expression only for the address at which a thread stands.
    """

    current_thread = _ONLY_THREAD.id

    def __init__(self, modules: list[Module]) -> None:
        self.layout = modules
        self.pc = 0

    def threads(self) -> list[Thread]:
        return [_ONLY_THREAD]

    def modules(self) -> list[Module]:
        return self.layout

    def registers(self, thread: ThreadId | None = None) -> Registers:
        words = [_FILLER_ADDRESS] * REGISTER_NAMES.index("rip") + [self.pc]
        image = b"".join(word.to_bytes(8, "little") for word in words)
        return Registers(image.ljust(REGISTERS_SIZE, b"\0"))

    def read_memory(self, address: Address, size: int) -> bytes:
        """What the files hold. Elsewhere any value will do: it serves to find a type."""
        # Ones make no division by zero. Behind a pointer made of them are zeros, to end any list.
        data = bytearray(b"\1" * size if address < 1 << 48 else size)
        for module in self.layout:
            if overlap(module.span, Range(address, address + size)):
                start = address - module.bias
                for segment in elf.loaded_segments(module.copy):
                    low = max(start, segment.address)
                    high = min(start + size, segment.address + segment.file_size)
                    if low < high:
                        data[low - start : high - start] = elf.read_loaded(
                            module.copy, low, high - low
                        )
        return bytes(data)


class OneThread:
    """A machine with just the thread in question, so that gdb never sees threads come and go."""

    current_thread = _ONLY_THREAD.id

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.shown: ThreadId | None = None

    def threads(self) -> list[Thread]:
        return [_ONLY_THREAD]

    def modules(self) -> list[Module]:
        return self.machine.modules()

    def registers(self, thread: ThreadId | None = None) -> Registers:
        return self.machine.registers(self.shown)

    def read_memory(self, address: Address, size: int) -> bytes:
        return self.machine.read_memory(address, size)
