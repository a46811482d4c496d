"""A run's inputs, and which of their bytes each system call put where in memory."""

import os
import stat
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from backslice.model import Address, Range
from backslice.replay.sandbox.past.calls import Call
from backslice.replay.sandbox.past.extents import Extent, Extents
from backslice.replay.sandbox.past.history import history_of
from backslice.replay.sandbox.past.ledger import READS, is_peek
from backslice.replay.sandbox.past.open_files import Act, Fact, Kind, Source
from backslice.replay.timeline.timeline import Timeline

STDIN = "stdin"
MAX_BYTES = 32 << 20
"""Of an input that is minimised, or shown in an editor."""
_MOST_STACK = 8 << 20


@dataclass(eq=False)
class Input:
    name: str
    """A file's path, `stdin`, `argv[1]`, `env NAME`, `socket 1` or `pipe 1`."""
    path: str | None = None
    """Of the ordinary file that it is."""
    substitutable: bool = False
    size: int = 0
    """As far as the run shows it."""
    first: int = 0
    """Where the program was given it: stdin may be a file that is partly read already."""
    known: Extents = field(default_factory=Extents)

    def read(self, start: int, end: int, filler: bytes = b"\0") -> bytes:
        """`filler` stands for what the program never read."""
        return b"".join(
            part.contents() if part and part.data is not None else filler * (high - low)
            for low, high, part in self.known.walk(start, min(end, self.size))
        )

    def on_disk(self) -> bytes | None:
        """The whole file, if it still agrees with all that the program saw of it."""
        path = Path(self.path or "")
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode) or not self.size <= status.st_size <= MAX_BYTES:
                return None
            data = path.read_bytes()
        except OSError:
            return None
        seen = (part for _, _, part in self.known.walk(0, self.size) if part)
        agrees = all(p.data is None or p.contents() == data[p.start : p.end] for p in seen)
        return data if agrees else None


class Piece(NamedTuple):
    """Bytes of an input, from `offset` on, that were put at `span`."""

    span: Range
    input: Input
    offset: int


def _least_size(fact: Fact) -> int:
    """A mapping is filled up with zeros to the end of its page."""
    if not fact.extent.data:
        return 0
    if fact.act is not Act.MAP:
        return fact.extent.end
    return fact.extent.start + len(fact.extent.contents().rstrip(b"\0"))


class Catalog:
    """The program's own code and the loader's files are no inputs."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._history = history = history_of(timeline.recording)
        self._inputs: dict[Source, Input] = {}
        self._pieces: dict[int, list[Piece]] = defaultdict(list)
        self._positions: Counter[Input] = Counter()
        self._numbers: Counter[str] = Counter()
        for call in history.calls[history.calls_by(history.loaded) :]:
            if call.source and (call.result or 0) > 0 and call.done is not None:
                self._pieces[call.done] += self._delivered(call, call.source)

    @property
    def inputs(self) -> list[Input]:
        """Those that were read through a descriptor, in order of their first use."""
        return list(self._inputs.values())

    @property
    def arguments(self) -> dict[Input, int]:
        """Those of the command line, after the program's name, each with its address."""
        named = (each for each in self._arguments[1:] if each.input.name.startswith("argv["))
        return {each.input: each.span.start for each in named}

    def locate(self, clock: int, span: Range) -> Iterator[tuple[Input, Range]]:
        """Which input bytes the event at `clock` put in this memory."""
        at_start = clock <= self._history.start
        for piece in self._arguments if at_start else self._pieces.get(clock, ()):
            low, high = max(span.start, piece.span.start), min(span.end, piece.span.end)
            if low < high:
                shift = piece.offset - piece.span.start
                yield piece.input, Range(low + shift, high + shift)

    def _delivered(self, call: Call, source: Source) -> Iterator[Piece]:
        assert call.result is not None
        if call.name == "mmap" and source.kind is Kind.FILE and source.path not in self._code:
            found, offset = self._input(source), call.args[5]
            size = min(call.args[1], found.size - offset)
            yield Piece(Range(call.result, call.result + size), found, offset)
        if call.name not in READS or source.kind not in (Kind.FILE, Kind.STREAM, Kind.PIPE):
            return
        if source.path in self._code:
            return
        found = self._input(source)
        offset = (call.offset or 0) if source.kind is Kind.FILE else self._positions[found]
        for address, logged, size in call.received():
            found.known.fill(Extent(offset, offset + size, call.log, logged))
            yield Piece(Range(address, address + size), found, offset)
            offset += size
        found.size = max(found.size, offset)
        if not is_peek(call.name, call.args):
            self._positions[found] = offset

    @cached_property
    def _code(self) -> set[str]:
        paths = {module.path for module in self._timeline.recording.modules()}
        return paths | {"/etc/ld.so.cache"}

    def _input(self, source: Source) -> Input:
        if source not in self._inputs:
            is_file = source.kind is Kind.FILE
            self._inputs[source] = self._file(source) if is_file else self._stream(source)
        return self._inputs[source]

    def _file(self, source: Source) -> Input:
        ledger = self._history.ledger
        known, size = source.contents_at(self._history.start)
        if size is None:
            size = max(map(_least_size, source.facts), default=0)
        existed = not source.is_new
        found = Input(source.path, source.path, existed, size, known=known.copy())
        if source is ledger.stdin:
            opening = next(each.opening for each in ledger.bindings if each.descriptor == 0)
            found.name, found.first = STDIN, opening.states[0][1] if opening else 0
        return found

    def _stream(self, source: Source) -> Input:
        if source is self._history.ledger.stdin:
            return Input(STDIN, substitutable=True)
        if source.path.startswith("/"):
            return Input(source.path)
        kind = "socket" if stat.S_ISSOCK(source.mode) else "pipe"
        self._numbers[kind] += 1
        return Input(f"{kind} {self._numbers[kind]}")

    @cached_property
    def _arguments(self) -> list[Piece]:
        """And the environment. The first stack has their count, then two lists of pointers."""
        if self._history.start:
            return []
        with closing(self._timeline.copy_at(self._history.start)) as replay:
            base = replay.registers(next(iter(self._history.scripts))).sp
            stack = replay.read_memory(Address(base), _MOST_STACK)
        words = memoryview(stack[: len(stack) // 8 * 8]).cast("Q")
        pieces = []
        for index, address in enumerate(words[1:]):
            if index == words[0]:
                continue
            if not base <= address < base + len(stack):
                break
            text = stack[address - base : stack.find(b"\0", address - base)]
            name, end = f"argv[{index}]", address + len(text)
            if index > words[0]:
                variable, _, text = text.partition(b"=")
                name = f"env {os.fsdecode(variable)}"
            found = Input(name, size=len(text), known=Extents([Extent(0, len(text), text)]))
            pieces.append(Piece(Range(end - len(text), end), found, 0))
        return pieces
