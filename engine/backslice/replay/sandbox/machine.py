"""The process that runs a branch, and the log that is written as it goes."""

import struct
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from backslice.format.events import Event
from backslice.format.layout import C
from backslice.model import Range, Registers, ThreadId, Time
from backslice.replay.sandbox import branch_protocol
from backslice.replay.sandbox.branch_protocol import B, Segment
from backslice.replay.sandbox.log import BranchLog
from backslice.replay.sandbox.outcome import Ended, Ending
from backslice.replay.timeline.replay import Replay

_STOP = B["BranchStop"]
_RUN = struct.Struct("<2Q")
_CHANGES_MAPPINGS = frozenset((C.EVENT_MAP, C.EVENT_UNMAP, C.EVENT_PROTECT, C.EVENT_MOVE))


_PAUSES = {"enough_bytes": 1 << 18, "enough_instances": 10000}
"""When a run comes back to us early. A redirect's instance costs far more than its instruction."""


class Stop(NamedTuple):
    reason: int
    clock: Time
    hash: int
    instances: int
    detail: int
    code: int
    address: int
    words: tuple[int, ...]


class Machine:
    """Events wait here until the next request. Without a log, the branch leaves no trace."""

    def __init__(self, replay: Replay, log: BranchLog | None) -> None:
        replay.ask(B.BRANCH_BEGIN, B["BranchBegin"].pack(logged=log is not None, **_PAUSES))
        self.replay = replay
        self.log = log
        self.clock = replay.clock
        self.thread = replay.thread
        self.supply: Callable[[int, int], bool] | None = None
        """Fills the unrecorded pages at an address and size. None while there can be none."""
        self._waiting: list[bytes] = []
        self._segments: list[Segment] | None = None

    def emit(self, kind: int, thread: ThreadId, payload: bytes = b"") -> None:
        """An event that changes the program."""
        event = Event(self.clock, kind, thread, payload).encode()
        self._waiting.append(event)
        if self.log:
            self.log.add(C.STREAM_EVENTS, event)
        if kind in _CHANGES_MAPPINGS:
            self._segments = None
        elif kind == C.EVENT_FAULT:
            self.clock = Time(self.clock + 1)

    def record(
        self, kind: int, thread: int, payload: bytes = b"", stream: int = C.STREAM_EVENTS
    ) -> None:
        """An event or a note that is only for the log."""
        if self.log:
            self.log.add(stream, Event(self.clock, kind, ThreadId(thread), payload).encode())

    def note(self, kind: int, thread: int, payload: bytes = b"") -> None:
        self.record(kind, thread, payload, C.STREAM_NOTES)

    def switch(self, thread: ThreadId) -> None:
        if thread != self.thread:
            self.emit(C.EVENT_SWITCH, thread)
            self.thread = thread

    def set_registers(self, thread: ThreadId, words: Mapping[int, int]) -> None:
        if words:
            self.emit(C.EVENT_REGISTERS, thread, branch_protocol.encode_registers(words))

    def write_memory(self, thread: ThreadId, address: int, data: bytes, cause: int) -> None:
        if self.supply:
            self.supply(address, len(data))
        for payload in branch_protocol.encode_writes(address, data, cause):
            self.emit(C.EVENT_MEMORY, thread, payload)

    def run(self, until: int, pause: int) -> Stop:
        request = b"".join([_RUN.pack(until, pause), *self._waiting])
        self._waiting.clear()
        reply = self.replay.ask(B.BRANCH_RESUME, request)
        words = _STOP.words(reply)
        stop = Stop._make((*words[:7], words[7:]))
        if stop.reason == B.BRANCH_REFUSED:
            raise _refused()
        self.clock = stop.clock
        if self.log:
            self.log.add(C.STREAM_EVENTS, reply[_STOP.size :])
            if stop.reason != B.BRANCH_UNPREDICTABLE:
                self.record(C.EVENT_CHECK, self.thread, stop.hash.to_bytes(8, "little"))
            self.log.reached(self.clock)
        return stop

    def ask(self, request: int, payload: bytes = b"") -> bytes:
        self.flush()
        return self.replay.ask(request, payload)

    def read_memory(self, address: int, size: int) -> bytes:
        """The readable prefix."""
        if self.supply:
            self.supply(address, size)
        self.flush()
        return self.replay.read_memory(address, size)

    def first_unrecorded(self, span: Range) -> Range | None:
        self.flush()
        return self.replay.first_unrecorded(span)

    def recorded_parts(self, start: int, end: int) -> Iterator[Range]:
        while start < end:
            gap = (self.supply and self.first_unrecorded(Range(start, end))) or Range(end, end)
            if start < gap.start:
                yield Range(start, gap.start)
            start = gap.end

    def registers(self, thread: ThreadId) -> Registers:
        self.flush()
        return self.replay.registers(thread)

    def segments(self) -> list[Segment]:
        if self._segments is None:
            self._segments = branch_protocol.decode_segments(self.ask(B.BRANCH_SEGMENTS))
        return self._segments

    def can_write(self, address: int, size: int) -> bool:
        return (
            branch_protocol.accessible(self.segments(), address, size, branch_protocol.WRITE)
            == size
        )

    def has_digest(self, digest: bytes) -> bool:
        """Whether memory holds what a `DIGEST` event with this payload stands for."""
        event = Event(self.clock, C.EVENT_DIGEST, self.thread, digest).encode()
        return not any(self.ask(B.BRANCH_APPLY, event))

    def flush(self) -> None:
        if self._waiting:
            events, self._waiting = b"".join(self._waiting), []
            if any(self.replay.ask(B.BRANCH_APPLY, events)):
                raise _refused()


def _refused() -> Ended:
    return Ended(
        Ending.LOST,
        "The branch stopped because the program's memory could not be changed as it asked. If "
        "the machine is short of memory, free some.",
    )
