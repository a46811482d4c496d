"""The index that a recording's notes make: its threads, modules and signals over time."""

import os
import signal
from dataclasses import dataclass, field
from pathlib import Path

from backslice.format.elf import Segment, placement, read_loaded_segments
from backslice.format.events import HEADER_SIZE, Event, parse_events, signed
from backslice.format.layout import C
from backslice.model import Address, Module, Range, Signal, Thread, ThreadId, Time

_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL)
_AT_ENTRY = 9
_OLD_SYSTEM_CALL = b"\xcd\x80"
_EVEX_PREFIX = b"\x62"


@dataclass
class _ThreadLife:
    id: ThreadId
    system_id: int
    start: Time
    end: Time | None = None
    names: list[tuple[Time, str]] = field(default_factory=list)


@dataclass
class _ModuleLife:
    module: Module
    code_address: int
    start: Time
    end: Time | None = None


def _lives_at(life: _ThreadLife | _ModuleLife, clock: Time) -> bool:
    return life.start <= clock and (life.end is None or clock < life.end)


class Notes:
    """One thread may add notes while others read: lists only grow."""

    def __init__(self, files: Path, program_name: str) -> None:
        self._files = files
        self._program_name = program_name
        self._unread = b""
        self._consumed = 0
        self._threads: list[_ThreadLife] = []
        self._modules: list[_ModuleLife] = []
        self._segments: dict[int, tuple[Segment, ...]] = {}
        self._signals = bytearray()
        self.file_paths: dict[int, str] = {}
        self.file_error = 0
        """The errno with which a mapped file could not be copied."""
        self.auxv = b""
        self.exec_path: str | None = None
        self.unsupported: str | None = None
        self.shared: set[Range] = set()
        """The memory that others could write at some time."""
        self.poked: set[Range] = set()
        """Any other memory that another process wrote."""
        self.limits: list[tuple[int, ...]] = []
        """Each `LimitMet`: what the program did that the recording could not follow."""
        self.exit_status: int | None = None
        self.forks: list[tuple[Time, ThreadId, int]] = []
        """Each fork from which this process came, with the child's only thread and its new id."""
        self.end: Signal | None = None
        """The last signal, with the number 0 after an exit; None if the tool did not finish."""

    def add(self, data: bytes, committed: int) -> None:
        """Takes the stream's next bytes, of which only those before `committed` count yet."""
        self._unread += data
        ready = self._unread[: max(committed - self._consumed, 0)]
        for note in parse_events(ready):
            self._add(note)
            self._consumed += HEADER_SIZE + len(note.payload)
        if self._consumed < committed:
            raise ValueError("a note is cut short")
        self._unread = self._unread[len(ready) :]

    @property
    def thread_count(self) -> int:
        return len(self._threads)

    def threads_at(self, clock: Time) -> list[Thread]:
        return [self._thread_at(life, clock) for life in self._threads if _lives_at(life, clock)]

    def thread_lives(self) -> list[tuple[Thread, Time, Time | None]]:
        """Every thread under its last name, with its start and, if it has ended, its end."""
        return [(self._thread_at(t, Time(1 << 64)), t.start, t.end) for t in self._threads]

    def thread_start(self, thread: ThreadId) -> Time:
        return next((life.start for life in self._threads if life.id == thread), Time(0))

    def modules(self, clock: Time | None = None) -> list[Module]:
        lives = (life for life in self._modules if clock is None or _lives_at(life, clock))
        return list(dict.fromkeys(life.module for life in lives))

    def share_modules(self, parent: "Notes") -> None:
        """Has a branch use its parent's records, so that what is known of a module still holds."""
        known = {(m.copy.name, m.path, m.span): m for m in parent.modules()}
        for life in self._modules:
            module = life.module
            life.module = known.get((module.copy.name, module.path, module.span), module)

    def module_changes(self) -> list[Time]:
        clocks = {clock for life in self._modules for clock in (life.start, life.end)}
        return sorted(clock for clock in clocks if clock is not None)

    def signals(self) -> list[Signal]:
        return [_signal(note) for note in parse_events(bytes(self._signals))]

    def _thread_at(self, life: _ThreadLife, clock: Time) -> Thread:
        names = [self._program_name, *(name for since, name in life.names if since <= clock)]
        ids = [pid for since, thread, pid in self.forks if thread == life.id and since <= clock]
        return Thread(life.id, ids[-1] if ids else life.system_id, names[-1])

    def _add(self, note: Event) -> None:
        payload = note.payload
        match note.kind:
            case C.EVENT_THREAD_START:
                (system_id,) = C["ThreadStart"].words(payload)
                self._threads.append(_ThreadLife(note.thread, system_id, note.clock))
            case C.EVENT_THREAD_EXIT:
                life = next(each for each in reversed(self._threads) if each.id == note.thread)
                life.end = note.clock
            case C.NOTE_THREAD_NAME:
                self._name_thread(note)
            case C.NOTE_FILE:
                number, error = C["StoredFile"].words(payload)
                self.file_paths[number] = os.fsdecode(payload[C["StoredFile"].size :])
                self.file_error = self.file_error or error
            case C.EVENT_MAP if not self.file_error:
                self._map_module(note)
            case C.EVENT_UNMAP:
                address, _ = C["Span"].words(payload)
                for module in self._modules:
                    if module.end is None and module.code_address == address:
                        module.end = note.clock
            case C.NOTE_AUXV:
                self._set_auxv(payload)
            case C.EVENT_SIGNAL:
                C["SignalInfo"].words(payload)  # so that a short one is refused now
                self._signals += note.encode()
            case C.NOTE_EXEC:
                self.exec_path = os.fsdecode(payload)
            case C.NOTE_EXEC_FAILED:
                self.exec_path = None
            case C.NOTE_UNSUPPORTED:
                self.unsupported = self.unsupported or _describe_unsupported(note)
            case C.NOTE_SHARED | C.NOTE_POKED:
                address, size = C["Span"].words(payload)
                ranges = self.shared if note.kind == C.NOTE_SHARED else self.poked
                ranges.add(Range(address, address + size))
            case C.NOTE_LIMIT:
                self.limits.append(C["LimitMet"].words(payload))
            case C.NOTE_FORKED:
                (pid,) = C["ThreadStart"].words(payload)
                self.forks.append((note.clock, note.thread, pid))
            case C.NOTE_EXIT:
                (self.exit_status,) = C["Exit"].words(payload)
            case C.NOTE_END:
                self.end = _signal(note)

    def _name_thread(self, note: Event) -> None:
        (system_id,) = C["ThreadStart"].words(note.payload)
        name = note.payload[C["ThreadStart"].size :].decode(errors="replace")
        for life in self._threads:
            if life.end is None and self._thread_at(life, note.clock).system_id == system_id:
                life.names.append((note.clock, name))

    def _map_module(self, note: Event) -> None:
        address, _, _, file, offset = C["Mapping"].words(note.payload)
        copy = self._files / str(file)
        if file not in self._segments:
            self._segments[file] = read_loaded_segments(copy)
        if (placed := placement(self._segments[file], address, offset)) is not None:
            module = Module(self.file_paths[file], copy, *placed, is_program=False)
            self._modules.append(_ModuleLife(module, address, note.clock))

    def _set_auxv(self, auxv: bytes) -> None:
        self.auxv = auxv
        words = memoryview(auxv).cast("Q")
        entry = dict(zip(words[::2], words[1::2], strict=True))[_AT_ENTRY]
        for life in self._modules:
            module = life.module
            if module.span.start <= entry < module.span.end:
                life.module = Module(module.path, module.copy, module.bias, module.span, True)


def _signal(note: Event) -> Signal:
    number, code, address = C["SignalInfo"].words(note.payload)
    has_address = number in _FAULTS and signed(code) > 0
    return Signal(
        note.clock, note.thread, number, signed(code), Address(address) if has_address else None
    )


def _describe_unsupported(note: Event) -> str:
    (pc,) = C["Fault"].words(note.payload)
    code = note.payload[C["Fault"].size :]
    if code.startswith(_EVEX_PREFIX):
        cause = "It is AVX-512: rebuild without it (add `-mno-avx512f`, also after -march=native)."
    elif code.startswith(_OLD_SYSTEM_CALL):
        cause = "It is `int $0x80`, a 32-bit system call: make the call with `syscall`."
    else:
        cause = (
            "Unless the program jumped into data, rebuild it for an older processor "
            "(`-march=x86-64-v3`), or use a newer Valgrind."
        )
    return (
        f"The program got SIGILL at clock {note.clock}, from an unsupported instruction at "
        f"{pc:#x} (bytes {code[:8].hex(' ')}) that Valgrind cannot run. {cause}"
    )
