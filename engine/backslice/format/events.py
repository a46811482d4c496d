"""Reads the events of a stream (native/format.h)."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from backslice.format.layout import C
from backslice.model import ThreadId, Time

_HEADER = struct.Struct("<QII")
HEADER_SIZE = _HEADER.size


class Event(NamedTuple):
    clock: Time
    kind: int
    thread: ThreadId
    payload: bytes

    def encode(self) -> bytes:
        kind_and_thread = self.kind | self.thread << 8
        return _HEADER.pack(self.clock, kind_and_thread, len(self.payload)) + self.payload


def applied_at(clock: int, kind: int) -> int:
    """The first clock at which a replay has applied an event. A fault takes its tick first."""
    return clock + (kind == C.EVENT_FAULT)


def parse_events(data: bytes) -> Iterator[Event]:
    """The whole events at the start of `data`."""
    offset = 0
    while offset + HEADER_SIZE <= len(data):
        clock, kind_and_thread, size = _HEADER.unpack_from(data, offset)
        start, offset = offset + HEADER_SIZE, offset + HEADER_SIZE + size
        if offset > len(data):
            return
        yield Event(clock, kind_and_thread & 0xFF, kind_and_thread >> 8, data[start:offset])


def signed(number: int, bits: int = 64) -> int:
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)
