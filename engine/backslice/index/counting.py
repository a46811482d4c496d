"""The pass that counts the edges of the code, and notes which memory is written."""

from collections.abc import Callable
from enum import IntEnum
from struct import iter_unpack
from typing import NamedTuple

from backslice.format.layout import C
from backslice.index.passes import INDEX, replay_with_pass, run_intervals
from backslice.model import Range, ThreadId
from backslice.replay.timeline.timeline import Timeline


class EdgeKind(IntEnum):
    JUMP = INDEX.EDGE_JUMP
    """Also falling through to the next instruction."""
    CALL = INDEX.EDGE_CALL
    RETURN = INDEX.EDGE_RETURN


class Edge(NamedTuple):
    """A straight run of instructions, and one way out of its last.

    Edges overlap. An instruction ran as often as all those that hold it, and a branch went to a
    target as often as all those with that `last` and `target`.
    """

    start: int
    last: int
    end: int
    target: int
    """0 for a return or an indirect call."""
    kind: int
    """An `EdgeKind`."""
    times: int


def decode_edges(records: bytes) -> list[Edge]:
    return list(map(Edge._make, iter_unpack("<6Q", records)))


def count_edges(
    timeline: Timeline,
    clocks: Range,
    thread: ThreadId | None = None,
    on_interval: Callable[[int, bytes, bytes], None] | None = None,
) -> bytes:
    """The CountedEdges. `on_interval` is told each interval's end, counts and written cells."""
    settings = C["ThreadQuery"].pack(thread=thread or 0)
    with replay_with_pass(timeline, clocks.start, INDEX.REQUEST_COUNT, settings) as replay:
        for end in run_intervals(timeline, replay, clocks):
            counts = replay.ask(INDEX.REQUEST_TAKE_COUNTS)
            if on_interval:
                on_interval(end, counts, replay.ask(INDEX.REQUEST_TAKE_WRITTEN))
        return bytes(replay.ask(INDEX.REQUEST_TAKE_EDGES))
