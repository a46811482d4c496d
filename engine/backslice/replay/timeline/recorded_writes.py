"""Pairs a recording's output with the memory that it was written from.

Format 1 has no digests, so its output is the only evidence of what its longer writes held.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from backslice.format.events import Event
from backslice.format.layout import C
from backslice.format.recording import Recording
from backslice.model import ThreadId, Time
from backslice.replay.timeline.replay import Replay
from backslice.replay.timeline.syscall_names import syscall_name

_FROM_BUFFER = frozenset(("write", "pwrite64", "sendto"))
_FROM_VECTOR = frozenset(("writev", "pwritev", "pwritev2"))


@dataclass(frozen=True)
class RecordedWrite:
    clock: Time
    call: str
    address: int
    """Of the buffer, or of the vector of buffers."""
    count: int
    data: bytes

    def is_in(self, replay: Replay) -> bool:
        """Whether a replay that stands at `clock` holds the same bytes."""
        if self.call in _FROM_BUFFER:
            return replay.read_memory(self.address, len(self.data)) == self.data
        vector = memoryview(replay.read_memory(self.address, 16 * self.count)).cast("Q")
        found = b""
        for address, size in zip(vector[::2], vector[1::2], strict=True):
            found += replay.read_memory(address, min(size, len(self.data) - len(found)))
        return found == self.data


def recorded_writes(recording: Recording) -> Iterator[RecordedWrite]:
    """In order. Leaves out a write whose buffer another call may have changed at the same clock."""
    if recording.segment.excerpt == "slice" or not recording.frontier.sizes[C.STREAM_OUTPUT]:
        return
    calls: dict[ThreadId, Event] = {}
    for clock, group in groupby(recording.events(), key=lambda event: event.clock):
        returned, disturbed = [], False
        for event in group:
            if event.kind == C.EVENT_SYSCALL:
                calls[event.thread] = event
            elif event.kind == C.EVENT_RESULT and event.thread in calls:
                returned.append(calls.pop(event.thread))
            disturbed |= event.kind == C.EVENT_MEMORY
        if len(returned) == 1 and not disturbed and clock > recording.start:
            number, _, address, count, *_ = C["Syscall"].words(returned[0].payload)
            if (name := syscall_name(number)) in _FROM_BUFFER | _FROM_VECTOR:
                data = b"".join(each.data for each in recording.output(clock - 1, clock))
                if data:
                    yield RecordedWrite(clock, name, address, count, data)
