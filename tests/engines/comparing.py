"""Replays one recording in the code cache and on VEX, side by side."""

import os
import random
import re
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from backslice.format.recording import Recording
from backslice.model import REGISTER_NAMES
from backslice.record.channel import ENGINE_VARIABLE
from backslice.replay.timeline.replay import Replays
from iced_x86 import Decoder, RflagsBits

_FLAGS_AT = 8 * REGISTER_NAMES.index("eflags")
_FLAG_BITS = {
    RflagsBits.CF: 1,
    RflagsBits.PF: 4,
    RflagsBits.AF: 0x10,
    RflagsBits.ZF: 0x40,
    RflagsBits.SF: 0x80,
    RflagsBits.OF: 0x800,
}
_DIRECTION_FLAG = 0x400
_PAGE = 4096
_TOOL_IMAGE = range(0x58000000, 0x60000000)
_TOOL_MEMORY = 0x6A0000000000


def start_on(engine, replays):
    with patch.dict(os.environ, {ENGINE_VARIABLE: engine}):
        return replays.start()


def compare_engines(folder, random_clocks=40):
    """Clock, registers and memory agree at every event, and at seeded clocks between them."""
    with Recording.open(folder) as recording, closing(Replays(recording)) as replays:
        native, vex = start_on("native", replays), start_on("vex", replays)
        span = range(recording.start, recording.end)
        between = set(random.Random(0).sample(span, min(random_clocks, len(span))))
        events = {event.clock for event in recording.events() if event.clock <= recording.end}
        for clock in sorted(events | between | {each + 1 for each in between} | {recording.end}):
            defined = _flags_defined_by_next(native) if clock == native.clock + 1 else 0
            for replay in (native, vex):
                replay.run(clock)
            assert (native.clock, native.thread) == (vex.clock, vex.thread) == (clock, vex.thread)
            ours, theirs = (_registers(replay, defined) for replay in (native, vex))
            assert ours == theirs, f"registers at clock {clock}"
            _compare_memory(native, vex)


def _flags_defined_by_next(replay):
    """Those that the instruction sets, unless that depends on a count which may be zero."""
    instruction = Decoder(64, replay.read_memory(replay.registers(replay.thread).pc, 15)).decode()
    if instruction.rflags_undefined or instruction.is_string_instruction:
        return 0
    return sum(bit for flag, bit in _FLAG_BITS.items() if instruction.rflags_modified & flag)


def _registers(replay, defined_flags):
    registers = replay.registers(replay.thread)
    named = {name: hex(registers[name]) for name in REGISTER_NAMES}
    named["eflags"] = hex(registers["eflags"] & (defined_flags | _DIRECTION_FLAG))
    return named, registers.image[_FLAGS_AT + 8 :]


def _compare_memory(native, vex):
    spans = _writable(native)
    assert spans == _writable(vex)
    with _opened(native, "mem") as ours, _opened(vex, "mem") as theirs:
        for start, end in spans:
            for page in _touched(native, start, end) | _touched(vex, start, end):
                is_same = _page(ours, page) == _page(theirs, page)
                assert is_same, f"the page at {page:#x} at clock {native.clock}"


def _opened(replay, name):
    return Path(f"/proc/{replay.pid}/{name}").open("rb", buffering=0)


def _page(memory, address):
    return os.pread(memory.fileno(), _PAGE, address)


def _touched(replay, start, end):
    """The pages that are present or swapped. The others are still as they were mapped."""
    with _opened(replay, "pagemap") as pagemap:
        entries = os.pread(pagemap.fileno(), (end - start) // _PAGE * 8, start // _PAGE * 8)
    return {start + _PAGE * each.start() for each in re.finditer(rb"[\x40-\xff]", entries[7::8])}


def _writable(replay):
    """The program's writable mappings."""
    with _opened(replay, "maps") as maps:
        found = re.findall(rb"^(\w+)-(\w+) .w", maps.read(), re.MULTILINE)
    spans = [(int(start, 16), int(end, 16)) for start, end in found]
    return [span for span in spans if span[0] not in _TOOL_IMAGE and span[0] < _TOOL_MEMORY]
