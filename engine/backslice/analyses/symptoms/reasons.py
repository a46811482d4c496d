"""Finds the error number that `perror`, `strerror`, `%m` or their like turned into text."""

import errno
import os
from functools import cache
from typing import NamedTuple

from backslice.analyses.slicing.answers import Criterion, End, Storage
from backslice.analyses.slicing.operands import register_name
from backslice.analyses.slicing.slicer import Slicer
from backslice.analyses.symptoms.printed_text import Stream
from backslice.errors import Cancelled
from backslice.model import Range, Time
from backslice.program.assembly import decode_at
from backslice.program.ranges import holds, overlap
from backslice.replay.timeline.probes import CodeProbe
from backslice.session import Debugger
from backslice.session.cursor import read_word, seek
from backslice.session.library_calls import entries
from backslice.session.own_frames import own_scope
from backslice.symbols.agent import constant, operations, register

_TRANSLATORS = r"strerror|strerror_l|(__(xpg_)?)?strerror_r|strerrordesc_np"
"""The rest of the library also goes through these."""
_LONGEST = 64


class Reason(NamedTuple):
    number: int
    span: Range
    """Within the stream."""


@cache
def _numbers() -> dict[bytes, int]:
    return {os.strerror(each).encode(): each for each in (0, *errno.errorcode)}


def reasons_at(stream: Stream, span: Range) -> list[Reason]:
    """The texts that look like reasons and overlap the span, last first."""
    low = max(span.start - _LONGEST, 0)
    window, found = stream.text[low : span.end + _LONGEST], list[Reason]()
    for text in sorted(_numbers(), key=len, reverse=True):  # Some begin with another.
        start = window.rfind(text, 0, span.end - low + len(text) - 1)
        where = Range(low + start, low + start + len(text))
        if start >= 0 and overlap(where, span) and not any(overlap(where, r.span) for r in found):
            found.append(Reason(_numbers()[text], where))
    return sorted(found, key=lambda each: -each.span.start)


def error_behind(debugger: Debugger, byte: Criterion, number: int) -> Criterion | None:
    """For a byte of the reason's text. None if that is not the library's. Moves the cursor."""
    timeline, slicer = debugger.timeline, debugger.state(Slicer.of)
    chain = slicer.chain(byte, named=False)
    if chain.end is End.CANCELLED:
        raise Cancelled
    if chain.end is not End.CONSTANT or chain.origin is None or chain.ended_at is None:
        return None
    modules = [m for m in debugger.recording.modules() if holds(m.span, chain.origin.start)]
    low_half = register("rdi") + constant(0xFFFFFFFF) + operations("bit_and")
    is_it = low_half + constant(number) + operations("equal", "end")
    probes = [CodeProbe(each, is_it) for each in entries(modules, _TRANSLATORS)]
    for before in (*_pointer_taken(debugger, chain.ended_at), chain.ended_at) if probes else ():
        if hits := timeline.last_hits(probes, debugger.recording.start, before):
            seek(timeline, hits[0].clock)
            caller = read_word(timeline, timeline.registers(hits[0].thread).sp) - 1
            return Criterion(
                *(hits[0].clock, hits[0].thread, (Storage.register("edi"),)),
                text="" if own_scope(debugger.symbols.code, [caller]) else "errno",
                value=f"{number} ({errno.errorcode[number]})" if number else "0",
            )
    return None


def _pointer_taken(debugger: Debugger, loaded: Time) -> list[Time]:
    """When the program first held the pointer through which the text is `loaded`, if it did.

    Later calls may have given the same text for other failures.
    """
    timeline = debugger.timeline
    seek(timeline, loaded)
    pc = timeline.registers().pc
    base = register_name(decode_at(timeline.read_memory, pc).memory_base)
    if base is None:
        return []
    pointer = Criterion(loaded, timeline.current_thread, (Storage.register(base),))
    chain = debugger.state(Slicer.of).chain(pointer, through_arithmetic=True, named=False)
    return [Time(hop.written + 1) for hop in chain.hops[-1:] if hop.written]
