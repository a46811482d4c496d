"""Finds the memory that a write took its bytes from, and the stream object that buffered them.

A stream is recognised by its layout and not by a symbol, so this also works in a stripped library.
glibc's `FILE` and libstdc++'s `streambuf` both keep the bounds of unwritten text at one offset.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from backslice.analyses.symptoms.printed_text import Stream, Write
from backslice.model import REGISTER_NAMES, Range, ThreadId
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

    def unwritten(self, state: Timeline | Replay) -> Range:
        return Range(*_words(state, self.bounds, 2))


@dataclass(frozen=True)
class Source:
    """Where a byte of output is while the thread writes it."""

    address: int
    buffer: Buffer | None
    """None if the call that writes it was also given it."""


class WriteSources:
    """For a write whose system call is at the cursor."""

    def __init__(self, timeline: Timeline, stream: Stream, write: Write) -> None:
        self._timeline, self._stream, self._write = timeline, stream, write
        others = (each.id for each in timeline.threads())
        threads = [write.thread] if write.thread else [timeline.current_thread, *others]
        found = ((thread, parts) for thread in threads if (parts := self._parts(thread)))
        self.thread, self._pieces = next(found, (threads[0], []))
        self._objects = list(self._near_pointers(self.thread)) if self._pieces else []
        self._buffers: dict[Range, tuple[int, Buffer] | None] = {}

    def source(self, offset: int) -> Source | None:
        """None if the byte never was in the program's memory, as with `sendfile`."""
        skipped = offset - self._write.span.start
        for piece in self._pieces:
            if skipped < piece.end - piece.start:
                if piece not in self._buffers:
                    self._buffers[piece] = self._owner(piece)
                owner, buffer = self._buffers[piece] or (0, None)
                return self._wide(offset, owner) or Source(piece.start + skipped, buffer)
            skipped -= piece.end - piece.start
        return None

    def _parts(self, thread: ThreadId) -> list[Range]:
        """As `write`, `writev` or `sendmsg` would take them, whichever has the right bytes."""
        timeline, (start, end) = self._timeline, self._write.span
        registers = timeline.registers(thread)
        pointer, count = registers["rsi"], registers["rdx"]
        head = self._stream.text[start : min(end, start + _COMPARED)]
        _, _, *in_message = _words(timeline, pointer, 4)
        for parts in (
            [Range(pointer, pointer + count)],
            _vectors(timeline, pointer, count),
            _vectors(timeline, *in_message),
        ):
            read = (timeline.read_memory(low, min(high - low, _COMPARED)) for low, high in parts)
            if b"".join(read).startswith(head):
                return parts
        return []

    def _near_pointers(self, thread: ThreadId) -> Iterator[int]:
        """The library's frames keep the stream in a register, or have put it on the stack."""
        registers = self._timeline.registers(thread)
        stack = _words(self._timeline, registers.sp, _STACK_SEARCHED // 8)
        words = chain((registers[name] for name in REGISTER_NAMES[:16]), stack)
        return (each for each in dict.fromkeys(words) if each >> 12 and not each % 8)

    def _owner(self, piece: Range) -> tuple[int, Buffer] | None:
        modules = self._timeline.modules()
        for address in self._objects:
            first, _, _, _, start, end, limit = _words(self._timeline, address, 7)
            if start <= piece.start < piece.end <= end:
                has_vtable = any(holds(module.span, first) for module in modules)
                if first & _MAGIC_MASK == _FILE_MAGIC or (has_vtable and end <= limit + 1):
                    return address, Buffer(address + _PUT_AREA)
        return None

    def _wide(self, offset: int, owner: int) -> Source | None:
        """`wprintf` keeps wide characters, and converts them only while it writes."""
        timeline = self._timeline
        for file in [owner] if owner else self._objects:
            [flags] = _words(timeline, file, 1)
            orientation = timeline.read_memory(file + _ORIENTATION, 4)
            if flags & _MAGIC_MASK != _FILE_MAGIC or orientation != b"\1\0\0\0":
                continue
            buffer = Buffer(_words(timeline, file + _WIDE_DATA, 1)[0] + _WIDE_PUT_AREA)
            start, end = buffer.unwritten(timeline)
            text = timeline.read_memory(start, max(end - start, 0)).decode("utf-32-le", "replace")
            for encoding in ("utf-8", "ascii"):
                encoded = text.encode(encoding, "replace")
                if (index := position_within(encoded, self._stream, offset)) is not None:
                    return Source(start + 4 * len(encoded[:index].decode(errors="ignore")), buffer)
        return None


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
    buffer = Buffer(file + _PUT_AREA)
    start, end = buffer.unwritten(timeline)
    is_file = _words(timeline, file, 1)[0] & _MAGIC_MASK == _FILE_MAGIC
    return buffer, timeline.read_memory(start, end - start) if is_file and start < end else b""


def _vectors(timeline: Timeline, address: int, count: int) -> list[Range]:
    words = _words(timeline, address, 2 * count) if count <= _MOST_VECTORS else ()
    return [Range(base, base + size) for base, size in zip(words[::2], words[1::2], strict=True)]


def _words(state: Timeline | Replay, address: int, count: int) -> tuple[int, ...]:
    """Zeros for what cannot be read."""
    data = state.read_memory(address, 8 * count) if count and address >> 47 == 0 else b""
    return struct.unpack(f"<{count}Q", data.ljust(8 * count, b"\0"))
