"""Finds the memory that a write took its bytes from, and the stream object that buffered them.

A stream is recognised by its layout and not by a symbol, so this also works in a stripped library.
glibc's `FILE` and libstdc++'s `streambuf` both keep the bounds of unwritten text at one offset.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Self

from backslice.analyses.symptoms.printed_text import Stream, Write
from backslice.format.recording import Recording
from backslice.model import REGISTER_NAMES, Module, Range, ThreadId
from backslice.program.ranges import holds
from backslice.replay.timeline.replay import Replay
from backslice.replay.timeline.timeline import Timeline

_FILE_MAGIC, _MAGIC_MASK = 0xFBAD0000, 0xFFFF0000
_PUT_AREA = 32
_WIDE_DATA, _ORIENTATION, _WIDE_PUT_AREA = 160, 192, 24
_STACK_SEARCHED = 1024
_MOST_VECTORS = 1024
_COMPARED = 256


@dataclass(frozen=True)
class Buffer:
    """A library's store of text that is not written yet."""

    bounds: int
    """The address of two pointers, to the text's start and to its end."""
    start: int
    """Where the first of them pointed."""

    @classmethod
    def at(cls, state: Timeline | Replay, bounds: int) -> Self:
        return cls(bounds, *_words(state, bounds, 1))

    def unwritten(self, state: Timeline | Replay) -> Range:
        return Range(*_words(state, self.bounds, 2))


@dataclass(frozen=True)
class Source:
    """Where a byte of output is while the thread writes it."""

    address: int
    buffer: Buffer | None
    """None if the call that writes it was also given it."""


@dataclass(frozen=True)
class _WideText:
    """`wprintf` keeps wide characters, and converts them only while it writes."""

    text: str
    buffer: Buffer

    def source(self, stream: Stream, offset: int) -> Source | None:
        for encoding in ("utf-8", "ascii"):
            encoded = self.text.encode(encoding, "replace")
            if (index := position_within(encoded, stream, offset)) is not None:
                before = encoded[:index].decode(errors="ignore")
                return Source(self.buffer.start + 4 * len(before), self.buffer)
        return None


class WriteSources:
    """It is made from a replay at the write's system call, and needs that no longer."""

    def __init__(self, state: Replay, recording: Recording, stream: Stream, write: Write) -> None:
        self._stream, self._write = stream, write
        others = (each.id for each in recording.threads_at(state.clock))
        threads = [write.thread] if write.thread else [state.thread, *others]
        head = stream.text[write.span.start : min(write.span.end, write.span.start + _COMPARED)]
        found = ((thread, parts) for thread in threads if (parts := _parts(state, thread, head)))
        self.thread, pieces = next(found, (threads[0], []))
        modules = recording.modules_at(state.clock)
        objects = {at: _words(state, at, 7) for at in _near_pointers(state, self.thread)}
        owners = {piece: _owner(objects, modules, piece) for piece in pieces}
        self._pieces = [
            (p, Buffer.at(state, at + _PUT_AREA) if (at := owners[p]) else None) for p in pieces
        ]
        files = (
            at for at in [*filter(None, owners.values())] or objects if _is_file(objects[at][0])
        )
        self._wide = [*filter(None, (_wide_text(state, each) for each in files))]

    def source(self, offset: int) -> Source | None:
        """None if the byte never was in the program's memory, as with `sendfile`."""
        skipped = offset - self._write.span.start
        for (start, end), buffer in self._pieces:
            if skipped < end - start:
                wide = (each.source(self._stream, offset) for each in self._wide)
                return next(filter(None, wide), Source(start + skipped, buffer))
            skipped -= end - start
        return None


def _parts(state: Replay, thread: ThreadId, head: bytes) -> list[Range]:
    """As `write`, `writev` or `sendmsg` would take them, whichever begins with the right bytes."""
    registers = state.registers(thread)
    pointer, count = registers["rsi"], registers["rdx"]
    _, _, *in_message = _words(state, pointer, 4)
    for parts in (
        [Range(pointer, pointer + count)],
        _vectors(state, pointer, count),
        _vectors(state, *in_message),
    ):
        read = (state.read_memory(low, min(high - low, _COMPARED)) for low, high in parts)
        if b"".join(read).startswith(head):
            return parts
    return []


def _near_pointers(state: Replay, thread: ThreadId) -> Iterator[int]:
    """The library's frames keep the stream in a register, or have put it on the stack."""
    registers = state.registers(thread)
    stack = _words(state, registers.sp, _STACK_SEARCHED // 8)
    words = chain((registers[name] for name in REGISTER_NAMES[:16]), stack)
    return (each for each in dict.fromkeys(words) if each >> 12 and not each % 8)


def _owner(objects: dict[int, tuple[int, ...]], modules: list[Module], piece: Range) -> int | None:
    for address, (first, _, _, _, start, end, limit) in objects.items():
        if start <= piece.start < piece.end <= end:
            has_vtable = any(holds(module.span, first) for module in modules)
            if _is_file(first) or (has_vtable and end <= limit + 1):
                return address
    return None


def _is_file(first_word: int) -> bool:
    return first_word & _MAGIC_MASK == _FILE_MAGIC


def _wide_text(state: Replay, file: int) -> _WideText | None:
    if state.read_memory(file + _ORIENTATION, 4) != b"\1\0\0\0":
        return None
    buffer = Buffer.at(state, _words(state, file + _WIDE_DATA, 1)[0] + _WIDE_PUT_AREA)
    start, end = buffer.unwritten(state)
    data = state.read_memory(start, end - start) if start < end else b""
    return _WideText(data.decode("utf-32-le", "replace"), buffer)


def position_within(part: bytes, stream: Stream, offset: int) -> int | None:
    """Which byte of `part` the stream's byte is, if the stream has `part` there in just one way."""
    low = max(offset - len(part) + 1, 0)
    window = stream.text[low : offset + len(part)]
    first = window.find(part)
    if first < 0 or window.find(part, first + 1) >= 0:
        return None
    return offset - low - first


def unflushed_stdout(timeline: Timeline, file: int) -> tuple[Buffer, bytes]:
    """What the `FILE` at this address holds at the cursor."""
    buffer = Buffer.at(timeline, file + _PUT_AREA)
    start, end = buffer.unwritten(timeline)
    is_file = _is_file(_words(timeline, file, 1)[0])
    return buffer, timeline.read_memory(start, end - start) if is_file and start < end else b""


def _vectors(state: Replay, address: int, count: int) -> list[Range]:
    words = _words(state, address, 2 * count) if count <= _MOST_VECTORS else ()
    return [Range(base, base + size) for base, size in zip(words[::2], words[1::2], strict=True)]


def _words(state: Timeline | Replay, address: int, count: int) -> tuple[int, ...]:
    """Zeros for what cannot be read."""
    data = state.read_memory(address, 8 * count) if count and address >> 47 == 0 else b""
    return struct.unpack(f"<{count}Q", data.ljust(8 * count, b"\0"))
