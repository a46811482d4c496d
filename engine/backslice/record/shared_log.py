"""Python's end of the memory through which the recorder hands over its streams."""

import mmap
import os

from backslice.format.chunks import NOTHING, Frontier
from backslice.format.layout import C
from backslice.linux import memory_file
from backslice.model import Time

_LAYOUT = C["SharedLog"]
_SEQUENCE, _CLOCK, _COMMITTED, _WRITTEN, _CONSUMED, _HOLD, _HANDLED = (
    _LAYOUT.offset(field) // 8
    for field in ("sequence", "clock", "committed", "written", "consumed", "hold", "handled")
)


class SharedLog:
    def __init__(self) -> None:
        size = C.SHARED_HEADER_SIZE + C.STREAM_COUNT * C.RING_SIZE
        self.descriptor = memory_file("backslice-log")
        os.ftruncate(self.descriptor, size)
        self._memory = mmap.mmap(self.descriptor, size)
        self._words = memoryview(self._memory)[: _LAYOUT.size].cast("Q")
        self._frontier = NOTHING

    def start_at(self, frontier: Frontier) -> None:
        """Before a forked child logs anything, so that it counts on from its parent."""
        self._frontier = frontier
        self._words[_CLOCK] = frontier.clock
        for stream, size in enumerate(frontier.sizes):
            for first in (_COMMITTED, _WRITTEN, _CONSUMED):
                self._words[first + stream] = size

    def hold(self, wanted: bool) -> None:
        self._words[_HOLD] = wanted

    def handled_signals(self) -> int:
        return self._words[_HANDLED]

    def take(self) -> tuple[Frontier, list[bytes]]:
        """The latest commit, and all that was written since the last call."""
        words = self._words
        # While the tool is changing the commit, the one before still holds.
        for _ in range(3):
            sequence = words[_SEQUENCE]
            sizes = tuple(words[_COMMITTED : _COMMITTED + C.STREAM_COUNT])
            clock = Time(words[_CLOCK])
            if sequence % 2 == 0 and sequence == words[_SEQUENCE]:
                self._frontier = Frontier(clock, sizes)
                break
        return self._frontier, [self._take_ring(stream) for stream in range(C.STREAM_COUNT)]

    def close(self) -> None:
        self._words.release()
        self._memory.close()
        os.close(self.descriptor)

    def _take_ring(self, stream: int) -> bytes:
        consumed, written = self._words[_CONSUMED + stream], self._words[_WRITTEN + stream]
        ring = C.SHARED_HEADER_SIZE + stream * C.RING_SIZE
        first = consumed % C.RING_SIZE
        last = first + written - consumed
        data = self._memory[ring + first : ring + min(last, C.RING_SIZE)]
        if last > C.RING_SIZE:
            data += self._memory[ring : ring + last - C.RING_SIZE]
        self._words[_CONSUMED + stream] = written
        return data
