"""When a run found that others had changed its memory."""

import mmap
from array import array
from bisect import bisect_right
from collections import defaultdict
from typing import TYPE_CHECKING

from backslice.format.layout import C
from backslice.model import Range

if TYPE_CHECKING:
    from backslice.format.recording import Recording


def _parts(span: Range, ranges: list[Range]) -> list[Range]:
    return [
        Range(max(span.start, each.start), min(span.end, each.end))
        for each in ranges
        if each.start < span.end and span.start < each.end
    ]


class OutsideWrites:
    """Says when others changed bytes. It reads the log only when asked about those."""

    def __init__(self, recording: "Recording") -> None:
        self._recording = recording
        self._read = 0
        self._clocks_by_page: dict[int, dict[Range, array[int]]] = defaultdict(dict)

    def found(self, span: Range, after: int, until: int) -> bool:
        """Whether a change to these bytes was found after one clock, and by the other."""
        notes = self._recording.notes
        return self._found_in(_parts(span, [*notes.shared, *notes.poked]), after, until)

    def may_be_stale(self, span: Range, clock: int) -> bool:
        """A write to shared memory is found some time later, so it may have happened already."""
        parts = _parts(span, [*self._recording.notes.shared])
        if self._recording.format == 1 or not self._recording.complete:  # It may be yet to come.
            return bool(parts)
        return self._found_in(parts, clock, self._recording.end)

    def _found_in(self, parts: list[Range], after: int, until: int) -> bool:
        if parts:
            self._catch_up()
        return any(
            bisect_right(clocks, after) < bisect_right(clocks, until)
            for part in parts
            for page in range(part.start // mmap.PAGESIZE, (part.end - 1) // mmap.PAGESIZE + 1)
            for written, clocks in self._clocks_by_page.get(page, {}).items()
            if written.start < part.end and part.start < written.end
        )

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
