"""A run's state at one clock, as a file that the sieve maps."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from backslice.linux import memory_file
from backslice.model import Closing, Range, Registers
from backslice.program.ranges import merged
from backslice.replay.sandbox.branch_protocol import (
    EXECUTE,
    PAGE,
    READ,
    WORD,
    WRITE,
    Segment,
    overlaps,
    page_up,
)
from backslice.replay.sandbox.kernel import saved_floats
from backslice.replay.sandbox.machine import Machine
from backslice.replay.sandbox.past.history import History
from backslice.replay.sandbox.sieve.answers import Queues, heap_end_at, queues_after
from backslice.replay.sandbox.sieve.protocol import SPARE_PAGE, S

_CONTEXT_ORDER = (
    *(f"r{number}" for number in range(8, 16)),
    *("rdi", "rsi", "rbp", "rbx", "rdx", "rax", "rcx", "rsp", "rip", "eflags"),
)
_STACK_ROOM, _HEAP_ROOM, _ARENA = 8 << 20, 64 << 20, 4 << 30
_GUARD = 16 * PAGE
_CHUNK = 1 << 20
_SAVED_STATE = re.compile(rb"\xb8\xee\0.\0(?=\x31\xd2.{0,80}\x0f\xae[\x64\x6c]\x24)", re.DOTALL)
_ONLY_SSE_AND_AVX = b"\xb8\x06\0\0\0"
"""The loader's `xsave` has room for the registers that the recorder showed it. The processor may
have more, so the mask that asks for them is replaced."""

Memory = dict[Segment, Machine]
"""Each readable segment, in order, and where to read it."""


def memory_of(machine: Machine, later: Machine, files: Iterable[Range]) -> Memory:
    """With some files, which only the later machine has mapped."""
    present = machine.segments()
    memory = dict.fromkeys(present, machine)
    for each in (part for span in merged(files) for part in overlaps(later.segments(), *span)):
        if not overlaps(present, each.start, each.end):
            memory[each] = later
    return {each: memory[each] for each in sorted(memory) if each.protection & READ}


class Image(Closing):
    def __init__(
        self, machine: Machine, memory: Memory, history: History, most_output: int
    ) -> None:
        self.clock = machine.clock
        self.descriptor = memory_file("sieve-image")
        self._size = PAGE
        self._places: dict[Segment, int] = {}
        try:
            self._fill(machine, memory, history, most_output)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        os.close(self.descriptor)

    def read(self, address: int, size: int) -> bytes:
        for segment, place in self._places.items():
            if segment.start <= address < segment.end:
                return os.pread(self.descriptor, size, place + address - segment.start)
        return b""

    def _fill(self, machine: Machine, memory: Memory, history: History, most_output: int) -> None:
        registers, segments = machine.registers(machine.thread), list(memory)
        for each, source in memory.items():
            self._places[each] = self._add_memory(source, each)
        heap_end = heap_end_at(history, self.clock)
        arena = _widest_gap(segments)
        empty = [*_room_to_grow(segments, registers.sp, heap_end), arena]
        regions = [
            *((*each[:3], place) for each, place in self._places.items()),
            *((*each, READ | WRITE, 0) for each in empty if each.start < each.end),
            (SPARE_PAGE, SPARE_PAGE + PAGE, READ | EXECUTE, 0),
        ]
        fields = ("start", "end", "protection", "contents")
        table = (S["Region"].pack(**dict(zip(fields, r, strict=True))) for r in sorted(regions))
        queues = queues_after(history, self.clock)
        places = {
            "regions": self.add(b"".join(table)),
            "queues": self.add(b"".join(self._add_answers(queues))),
            "floats": self.add(_floats(registers)),
        }
        setup = S["Setup"].pack(
            **places,
            region_count=len(regions),
            queue_count=len(queues),
            registers=[registers[name] for name in _CONTEXT_ORDER],
            fs_base=registers["fs_base"],
            heap_end=heap_end,
            arena=arena.start,
            arena_end=arena.end,
            most_output=most_output,
        )
        os.pwrite(self.descriptor, setup, 0)

    def add(self, data: bytes) -> int:
        """Returns its place. Only a process that starts later sees it."""
        place = -(-self._size // 8) * 8
        os.pwrite(self.descriptor, data, place)
        self._size = place + len(data)
        return place

    def _add_memory(self, machine: Machine, segment: Segment) -> int:
        """Zeros, and pages that the recording lacks, take no room."""
        place = self._size
        for start in range(segment.start, segment.end, _CHUNK):
            data = machine.read_memory(start, min(_CHUNK, segment.end - start))
            if segment.protection & EXECUTE:
                data = _SAVED_STATE.sub(_ONLY_SSE_AND_AVX, data)
            if data != bytes(len(data)):
                os.pwrite(self.descriptor, data, place + start - segment.start)
        self._size += segment.end - segment.start
        return place

    def _add_answers(self, queues: Queues) -> Iterator[bytes]:
        for (number, descriptor), answers in queues.items():
            table = b"".join(
                S["Answer"].pack(
                    result=each.result & WORD,
                    argument=each.argument,
                    data=self.add(each.data),
                    size=len(each.data),
                    is_new_file=each.is_new_file,
                )
                for each in answers
            )
            yield S["Queue"].pack(
                number=number, descriptor=descriptor, answers=self.add(table), count=len(answers)
            )


def _floats(registers: Registers) -> bytes:
    halves = (registers.ymm(index)[16:] for index in range(16))
    return saved_floats.save(registers) + b"".join(halves)


def _room_to_grow(segments: Sequence[Segment], sp: int, heap_end: int) -> Iterator[Range]:
    """Below the stack, and above the heap."""
    starts = [each.start for each in segments]
    stack = bisect_left(starts, sp + 1) - 1
    if stack > 0:
        floor = max(starts[stack] - _STACK_ROOM, segments[stack - 1].end + _GUARD)
        yield Range(floor, starts[stack])
    above = bisect_left(starts, heap_end + 1)
    if heap_end and 0 < above < len(starts):
        start = max(page_up(heap_end), segments[above - 1].end)
        yield Range(start, min(start + _HEAP_ROOM, starts[above] - _GUARD))


def _widest_gap(segments: Sequence[Segment]) -> Range:
    """Its middle, for the arena."""
    gaps = (Range(below.end, above.start) for below, above in pairwise(segments))
    start, end = max(gaps, key=lambda gap: gap.end - gap.start)
    middle = page_up((start + end) // 2)
    return Range(middle, min(middle + _ARENA, page_up((middle + end) // 2)))
