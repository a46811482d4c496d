"""Probes, runs and their reports, as the tool's protocol has them (native/protocol.h)."""

import struct
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from backslice.errors import BacksliceError
from backslice.format.layout import C
from backslice.model import Range, ThreadId, Time
from backslice.replay.timeline.probes import (
    Access,
    CodeProbe,
    EdgeProbe,
    Hit,
    HitTable,
    LineProbe,
    Probe,
    Step,
    WatchProbe,
)

_ADDRESS_LIMIT = (1 << 64) - 1
_STEP_WORDS = C["StepState"].size // 8
_ACCESSES = (None, Access.READ, Access.WRITE, Access.READ | Access.WRITE)


@dataclass(frozen=True)
class Search:
    """What a run looks for. One search may take many runs, even in several processes."""

    probes: Sequence[Probe] = ()
    probes_from: int = 0
    max_hits: int = 0
    flags: int = 0
    step: Step | None = None


PLAIN = Search()


@dataclass(frozen=True)
class Report:
    reason: int
    clock: Time
    thread: ThreadId
    checked: Time
    last_syscall: int | None
    wild_address: int
    outside: Time | None
    inside: Time | None
    frame_base: int
    step_state: tuple[int, ...]
    probes: Sequence[Probe]
    hit_records: bytes

    @cached_property
    def hits(self) -> tuple[Hit, ...]:
        return tuple(_decode_hits(self.hit_records, self.probes))

    @cached_property
    def table(self) -> HitTable:
        """Only if every probe collects the same number of values."""
        fixed = C["HitRecord"].size // 8
        stride = fixed + _value_count(self.probes[0])
        words = array("Q", self.hit_records)
        values = tuple(words[column::stride] for column in range(fixed, stride))
        return HitTable(words[1::stride], words[2::stride], values, words[5::stride])


def first_step_state(step: Step | None) -> tuple[int, ...]:
    layout = C["StepState"]
    return layout.words(layout.pack(frame_base=(step and step.frame_base) or 0))


def encode_run(
    search: Search,
    until: int,
    *,
    log_size: int = 0,
    flags: int = 0,
    step_state: Sequence[int] = (),
    frame_base: int = 0,
) -> bytes:
    step = search.step
    within, enter = (_disjoint(step.within), _disjoint(step.enter)) if step else ([], [])
    if step and step.any_instruction:
        flags |= C.RUN_ANY_INSTRUCTION
    run = C["Run"].pack(
        until=until,
        log_size=log_size,
        probes_from=search.probes_from,
        max_hits=search.max_hits,
        flags=search.flags | flags,
        thread=step.thread if step else 0,
        within_count=len(within),
        enter_count=len(enter),
        frame_base=frame_base,
        step=step_state,
    )
    return run + _encode_ranges([*within, *enter])


def encode_probes(probes: Sequence[Probe]) -> bytes:
    return b"".join(map(_encode_probe, probes))


def decode_report(data: bytes, probes: Sequence[Probe]) -> Report:
    layout = C["Stopped"]
    fields = layout.unpack(data)
    return Report(
        reason=fields["reason"],
        clock=Time(fields["clock"]),
        thread=ThreadId(fields["thread"]),
        checked=Time(fields["checked"]),
        last_syscall=fields["last_syscall"] - 1 if fields["last_syscall"] else None,
        wild_address=fields["wild_address"],
        outside=Time(fields["outside"] - 1) if fields["outside"] else None,
        inside=Time(fields["inside"] - 1) if fields["inside"] else None,
        frame_base=fields["frame_base"],
        step_state=layout.array(data, "step", _STEP_WORDS),
        probes=probes,
        hit_records=bytes(data[layout.size :]),
    )


def _value_count(probe: Probe) -> int:
    return 2 * probe.locates if isinstance(probe, WatchProbe) else len(probe.collect)


def _decode_hits(data: bytes, probes: Sequence[Probe]) -> Iterator[Hit]:
    words: tuple[Any, ...] = struct.unpack(f"<{len(data) // 8}Q", data)
    fixed, end, size = C["HitRecord"].size // 8, 0, len(words)
    counts = [_value_count(probe) for probe in probes] if words else []
    accesses, by_syscall = C.ACCESS_READ | C.ACCESS_WRITE, C.HIT_BY_SYSCALL
    unevaluated = C.HIT_CONDITION_FAILED
    while end < size:
        start = end + fixed
        index, clock, thread, address, flags, failed = words[end:start]
        end = start + counts[index]
        values = words[start:end]
        if failed:
            values = tuple(None if failed >> i & 1 else value for i, value in enumerate(values))
        yield Hit(
            probes[index],
            clock,
            thread,
            address,
            _ACCESSES[flags & accesses],
            flags & by_syscall != 0,
            values,
            flags & unevaluated != 0,
        )


def _encode_probe(probe: Probe) -> bytes:
    thread = access = 0
    match probe:
        case CodeProbe():
            kind, ranges = C.PROBE_CODE, [Range(probe.address, probe.address)]
            programs, thread = [probe.condition, *probe.collect], probe.thread or 0
        case WatchProbe():
            kind, ranges, programs = C.PROBE_WATCH, _disjoint([probe.span]), [b""]
            access = probe.access.value | C.WATCH_LOCATES * probe.locates
            access |= C.WATCH_ALTERATIONS * probe.alterations | C.WATCH_MAPPINGS * probe.mappings
        case LineProbe():
            kind, ranges, programs = C.PROBE_LINE, _disjoint(probe.ranges), [b"", *probe.collect]
        case EdgeProbe():
            kind = C.PROBE_RETURN if probe.is_return else C.PROBE_CALL
            ranges, programs = _disjoint(probe.ranges), [b"", *probe.collect]
    if len(programs) - 1 > C.MAX_COLLECTED:
        raise BacksliceError(f"A probe can collect at most {C.MAX_COLLECTED} values.")
    spec = C["ProbeSpec"].pack(
        kind=kind,
        thread=thread,
        access=access,
        range_count=len(ranges),
        program_count=len(programs),
    )
    code = b"".join(len(program).to_bytes(8, "little") + program for program in programs)
    return spec + _encode_ranges(ranges) + code


def _disjoint(ranges: Iterable[Range]) -> list[Range]:
    merged: list[Range] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1].end:
            merged[-1] = Range(merged[-1].start, max(end, merged[-1].end))
        elif start < end:
            merged.append(Range(start, end))
    return merged


def _encode_ranges(ranges: Sequence[Range]) -> bytes:
    edges = [min(max(edge, 0), _ADDRESS_LIMIT) for each in ranges for edge in each]
    return struct.pack(f"<{len(edges)}Q", *edges)
