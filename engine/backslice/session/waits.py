"""Puts into words what each thread is doing at the cursor, and which orders a run was given."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

from backslice.model import Registers, ThreadId
from backslice.record.chaos import futexes
from backslice.record.chaos.plan_protocol import Forced
from backslice.replay.timeline.timeline import Timeline
from backslice.session.cursor import walk_stack
from backslice.session.own_frames import is_own, own_scope
from backslice.symbols.descriptions import Frame
from backslice.symbols.symbols import Symbols

_SYSCALL_INSTRUCTION = b"\x0f\x05"
_FUTEX = 202
_FRAMES_SEARCHED = 40
_FRAMES_SHOWN = 3

_OBJECTS = {
    "pthread_cond": "the condition variable",
    "rwlock": "the read-write lock",
    "pthread_mutex": "the mutex",
    "sem_": "the semaphore",
    "pthread_barrier": "the barrier",
    "pthread_once": "the one-time initialisation",
}
"""By a part of the name of the innermost function of the library's that has one."""

_RWLOCK_FUTEXES = (8, 12)
_RWLOCK_WRITER = 24
"""Offsets in glibc's `pthread_rwlock_t`."""


@dataclass(frozen=True)
class Activity:
    thread: ThreadId
    doing: str
    """Such as "waits for thread 2 to end"."""
    blocker: ThreadId | None
    frames: tuple[Frame, ...]
    """The innermost of the project's, or if there are none, of any."""


def activities(
    timeline: Timeline, symbols: Symbols, interrupted: Collection[ThreadId] = ()
) -> list[Activity]:
    """A signal has ended the futex call of each `interrupted` thread, and it still counts."""
    observers = (_Observer(timeline, symbols, each.id) for each in timeline.threads())
    return [each.activity(interrupted) for each in observers]


def describe_activities(found: Sequence[Activity]) -> list[str]:
    """Threads on a cycle come first. Those that do the same in the same place share their lines."""
    cycle = futexes.on_cycles({each.thread: each.blocker for each in found if each.blocker})
    alike = defaultdict(list)
    for each in sorted(found, key=lambda each: each.thread not in cycle):
        alike[each.doing, tuple(map(_frame_text, each.frames))].append(each.thread)
    lines = []
    for (doing, frames), threads in alike.items():
        numbers = ", ".join(map(str, threads))
        lines.append(f"{'Each of threads' if len(threads) > 1 else 'Thread'} {numbers} {doing}")
        lines += [f"    in {frame}" for frame in frames]
    return lines


def describe_forced(symbols: Symbols, forced: Forced) -> str | None:
    """None unless both threads were in, or called from, the project's own source."""

    def where(path: Sequence[int]) -> str | None:
        scope = own_scope(symbols.code, path)
        return scope.place.short if scope and scope.place else None

    if not ((held := where(forced.held_path)) and (other := where(forced.other_path))):
        return None
    return (
        f"Thread {forced.held_thread} was held at {held} until thread {forced.other_thread} "
        f"ran {other}, after clock {forced.clock}."
    )


class _Observer:
    def __init__(self, timeline: Timeline, symbols: Symbols, thread: ThreadId) -> None:
        self._timeline, self._symbols, self._thread = timeline, symbols, thread
        stack = list(islice(walk_stack(symbols, thread), _FRAMES_SEARCHED))
        own = [frame for frame in stack if is_own(symbols, frame)]
        self._library = stack[: own[0].level] if own else stack
        self._shown = tuple((own or stack)[:_FRAMES_SHOWN])
        lives = timeline.recording.notes.thread_lives()
        self._threads = {each.system_id: each.id for each, at, _ in lives if at <= timeline.clock}

    def activity(self, interrupted: Collection[ThreadId]) -> Activity:
        registers = self._timeline.registers(self._thread)
        blocker, is_futex = None, registers["rax"] == _FUTEX or self._thread in interrupted
        if self._timeline.read_memory(registers.pc - 2, 2) != _SYSCALL_INSTRUCTION:
            doing = "is running"
        elif is_futex and futexes.is_wait(_int(registers["rsi"])):
            doing, blocker = self._wait(registers)
        else:
            called = next((each.function for each in reversed(self._library)), None)
            doing = f"is at a system call{f' of `{called}`' if called else ''}"
        return Activity(self._thread, doing, blocker, self._shown)

    def _wait(self, registers: Registers) -> tuple[str, ThreadId | None]:
        address, operation, value = registers["rdi"], _int(registers["rsi"]), _int(registers["rdx"])
        read = self._timeline.read_memory
        waits = "waits, with a time limit," if registers["r10"] else "waits"
        if found := futexes.find_blocker(address, operation, value, read, self._threads):
            other = self._threads[found.system_id]
            if found.kind == "join":
                return f"{waits} for thread {other} to end", other
            return f"{waits} for the mutex {self._name(address)}, {self._held_by(other)}", other

        functions = [frame.function or "" for frame in self._library]
        part = next((part for name in functions for part in _OBJECTS if part in name), "")
        doing = f"{waits} for {_OBJECTS.get(part, 'the futex')} {self._name(address)}"
        for offset in _RWLOCK_FUTEXES if part == "rwlock" else ():
            writer = futexes.read_int(read, address - offset + _RWLOCK_WRITER)
            if (address - offset) % 8 == 0 and writer in self._threads:
                return f"{doing}, {self._held_by(self._threads[writer])}", self._threads[writer]
        return doing, None

    def _held_by(self, holder: ThreadId) -> str:
        if holder == self._thread:
            return "which it holds itself"
        if any(each.id == holder for each in self._timeline.threads()):
            return f"which thread {holder} holds"
        return f"which thread {holder} still held when it ended"

    def _name(self, address: int) -> str:
        symbol = self._symbols.symbol_at(address)
        if symbol is None:
            return f"at {address:#x}"
        return f"at {address:#x} <{symbol.name}{f'+{symbol.offset}' if symbol.offset else ''}>"


def _int(register: int) -> int:
    return register & 0xFFFFFFFF


def _frame_text(frame: Frame) -> str:
    function = frame.function or hex(frame.pc)
    return f"{function} at {frame.place.short}" if frame.place else function
