"""When a run found that others had changed its shared memory."""

import mmap
from array import array
from bisect import bisect_right
from collections import defaultdict
from typing import TYPE_CHECKING

from backslice.format.layout import C
from backslice.model import Range

if TYPE_CHECKING:
    from backslice.format.recording import Recording


class OutsideWrites:
    """Says when others changed shared bytes. It reads the log only when asked about those."""

    def __init__(self, recording: "Recording") -> None:
        self._recording = recording
        self._read = 0
        self._clocks_by_page: dict[int, dict[Range, array[int]]] = defaultdict(dict)

    def found(self, span: Range, after: int, until: int) -> bool:
        """Whether a change to these bytes was found after one clock, and by the other."""
        parts = self._shared_parts(span)
        if parts:
            self._catch_up()
        return any(
            bisect_right(clocks, after) < bisect_right(clocks, until)
            for part in parts
            for page in range(part.start // mmap.PAGESIZE, (part.end - 1) // mmap.PAGESIZE + 1)
            for written, clocks in self._clocks_by_page.get(page, {}).items()
            if written.start < part.end and part.start < written.end
        )

    def may_be_stale(self, span: Range, clock: int) -> bool:
        """A write happens some time before it is found, so the bytes may have changed already."""
        if self._recording.format == 1 or not self._recording.complete:  # It may be yet to come.
            return bool(self._shared_parts(span))
        return self.found(span, clock, self._recording.end)

    def _shared_parts(self, span: Range) -> list[Range]:
        return [
            Range(max(span.start, each.start), min(span.end, each.end))
            for each in self._recording.notes.shared
            if each.start < span.end and span.start < each.end
        ]

    def _catch_up(self) -> None:
        recording, header = self._recording, C["MemoryWrite"]
        size = recording.frontier.events
        for _, event in recording.spool(C.STREAM_EVENTS).events(self._read, size):
            if event.kind == C.EVENT_MEMORY:
                address, cause = header.words(event.payload)
                if cause == C.CAUSE_SHARED:
                    written = Range(address, address + len(event.payload) - header.size)
                    page = self._clocks_by_page[address // mmap.PAGESIZE]
                    page.setdefault(written, array("Q")).append(event.clock)
        self._read = size
