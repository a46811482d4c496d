"""The calls that the project makes of libraries, known by their symbols and their registers.

Libraries seldom come with debug information, so nothing here asks gdb for a name or an argument.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from backslice.errors import Cancelled
from backslice.model import Address, Module, Range, Registers, ThreadId, Time
from backslice.program.binaries import read_binary
from backslice.program.elf import function_symbols
from backslice.program.ranges import EVERYWHERE, covers, holds, without
from backslice.replay.timeline.probes import Probe, Reason, Step, Stop
from backslice.replay.timeline.timeline import Timeline
from backslice.session.cursor import callee_base, excursion, read_word, seek, walk_stack
from backslice.session.own_frames import in_project, is_own, own_frame
from backslice.symbols.descriptions import Frame, FrameKind, Place
from backslice.symbols.symbols import Symbols

ARGUMENT_REGISTERS = ("rdi", "rsi", "rdx", "rcx", "r8", "r9")
_DEEPEST = 256
_LONGEST_STUB = 16


@dataclass(frozen=True)
class LibraryCall:
    """The project's instruction that called, or jumped to, code without debug information."""

    clock: Time
    thread: ThreadId
    names: frozenset[str]
    """The symbols of the function, as the linker has them."""
    registers: Registers
    stack: Address
    """Where the arguments begin for which there are no registers."""

    def argument(self, index: int) -> int:
        return self.registers[ARGUMENT_REGISTERS[index]]

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return next(filter(None, map(pattern.fullmatch, sorted(self.names))), None)


@dataclass(frozen=True)
class OwnMoment:
    """A moment at which the user's own line runs. It has no place if no such line was running."""

    clock: Time
    thread: ThreadId
    place: Place | None
    function: str


def entries(modules: Iterable[Module], pattern: str) -> list[Address]:
    """Of the functions with a symbol that matches."""
    return sorted({Address(start + m.bias) for m in modules for start in _entries(m.copy, pattern)})


@lru_cache(maxsize=1024)
def _entries(path: Path, pattern: str) -> tuple[int, ...]:
    wanted = re.compile(pattern)
    return tuple(each.span.start for each in function_symbols(path) if wanted.fullmatch(each.name))


@lru_cache(maxsize=4096)
def names_at(module: Module, address: int) -> frozenset[str]:
    """The symbols of the function that holds the address."""
    symbols = function_symbols(module.copy)
    return frozenset(each.name for each in symbols if holds(each.span, address - module.bias))


def names_on_stack(symbols: Symbols, thread: ThreadId) -> set[str]:
    """The symbols of the innermost frames."""
    frames = islice(walk_stack(symbols, thread), _DEEPEST)
    return {name for f in frames if f.module for name in names_at(f.module, f.pc - (f.level > 0))}


def go_back(timeline: Timeline, probes: Iterable[Probe] = (), step: Step | None = None) -> Stop:
    stop = timeline.backward(list(probes), step)
    if stop.reason is Reason.INTERRUPTED:
        raise Cancelled
    return stop


def go_to_library_call(
    timeline: Timeline, symbols: Symbols, thread: ThreadId
) -> LibraryCall | None:
    """Back to the call that the thread is in. None, with the cursor unmoved, if it is in none."""
    if (stack := _leave_library(timeline, symbols, thread)) is None:
        return None
    registers = timeline.registers(thread)
    return LibraryCall(timeline.clock, thread, _callee(timeline, thread), registers, stack)


def _leave_library(timeline: Timeline, symbols: Symbols, thread: ThreadId) -> Address | None:
    """Likewise, but gives only the call's `stack`."""
    outermost = None
    for frame in islice(walk_stack(symbols, thread), _DEEPEST):
        if in_project(symbols, frame):
            break
        outermost = frame if frame.kind is FrameKind.NORMAL else outermost
    else:
        return None
    if outermost is None or outermost.cfa is None:
        return None
    # The project may have jumped there, so the step stays within the library's own frame.
    origin, project = timeline.clock, symbols.code.project_ranges()
    base = callee_base(symbols, thread, outermost.cfa)
    step = Step(thread, without(EVERYWHERE, project), frame_base=base)
    stop, registers = go_back(timeline, step=step), timeline.registers(thread)
    if stop.reason is not Reason.STEP or not covers(project, registers.pc):
        seek(timeline, origin)
        return None
    return outermost.cfa


def go_to_own_line(
    timeline: Timeline, symbols: Symbols, thread: ThreadId, passing: tuple[str, ...] = ()
) -> OwnMoment:
    """Back to the user's own line that the thread is running, at the call that it is in.

    Functions whose names begin with one of `passing` are not the user's.
    """
    _leave_library(timeline, symbols, thread)
    frame = own_frame(symbols, thread)
    if frame and (frame.function or "").startswith(passing):
        frame = _beyond(symbols, thread, passing) or frame
    if frame is None:
        return OwnMoment(timeline.clock, thread, None, "")
    if base := frame.cfa and callee_base(symbols, thread, frame.cfa):
        go_back(timeline, step=Step(thread, frame_base=base))
    return OwnMoment(timeline.clock, thread, frame.place, frame.function or "")


def _beyond(symbols: Symbols, thread: ThreadId, passing: tuple[str, ...]) -> Frame | None:
    frames = islice(walk_stack(symbols, thread), _DEEPEST)
    own = (each for each in frames if is_own(symbols, each))
    return next((each for each in own if not (each.function or "").startswith(passing)), None)


def _callee(timeline: Timeline, thread: ThreadId) -> frozenset[str]:
    """The symbols of the function that the instruction at the cursor goes to."""
    from iced_x86 import Decoder, OpKind

    def decode(address: int) -> Decoder:
        return Decoder(64, timeline.read_memory(address, _LONGEST_STUB), ip=address)

    instruction = decode(timeline.registers(thread).pc).decode()
    if instruction.op0_kind == OpKind.NEAR_BRANCH64:
        target = instruction.near_branch_target
    else:
        with excursion(timeline):
            timeline.forward(step=Step(thread, any_instruction=True))
            target = timeline.registers(thread).pc
    module = next((each for each in timeline.modules() if holds(each.span, target)), None)
    if module is None:
        return frozenset()
    binary = read_binary(module.copy)
    if not binary.is_stub(target - module.bias):
        return names_at(module, target)
    slots = (e.ip_rel_memory_address for e in decode(target) if e.is_ip_rel_memory_operand)
    name = binary.imports.get(next(slots, 0) - module.bias)
    return frozenset([name] if name else [])


def read_text(timeline: Timeline, address: int, most: int = 4096) -> bytes:
    """A C string, or as much of it as can be read."""
    return timeline.read_memory(address, most).partition(b"\0")[0] if address and most else b""


def string_span(timeline: Timeline, address: int) -> Range:
    """The characters of the `std::string` of libstdc++ that is at the address."""
    start = read_word(timeline, address)
    return Range(start, start + read_word(timeline, address + 8))
