"""A replay that gives the kernel other bytes than the run did is reported."""

import os
from contextlib import closing
from dataclasses import replace

import pytest
from backslice.errors import Divergence
from backslice.format.layout import C
from backslice.replay.timeline.recorded_writes import recorded_writes
from backslice.replay.timeline.timeline import Timeline
from backslice.replay.timeline.verify import verify

from tests.replay.checks import symbol_span
from tests.support import compile_program, record


def damage(recording, address):
    """Changes a byte that `read` put in memory, in the unpacked log that replays follow."""
    spool = recording.spool(C.STREAM_EVENTS)
    header = C["MemoryWrite"]
    for end, event in spool.events(0, recording.frontier.events):
        if event.kind == C.EVENT_MEMORY:
            start, cause = header.words(event.payload)
            data = event.payload[header.size :]
            if cause == C.CAUSE_SYSCALL and 0 <= address - start < len(data):
                changed = bytes([data[address - start] ^ 1])
                os.pwrite(spool.fileno(), changed, end - len(data) + address - start)
                return
    raise AssertionError("no system call wrote there")


@pytest.fixture
def relay():
    return record(compile_program("replay/relay.c"), stdin=b"x" * 400_000)


@pytest.mark.parametrize(
    ("call", "offset"),
    [
        ("write", 0),
        ("write", 99_999),
        ("writev", 50_001),
        ("sendmsg", 777),
        ("access", 3),
        ("setxattr", 5000),
    ],
)
def test_damage_that_reaches_no_register_is_found_where_it_reaches_the_kernel(relay, call, offset):
    with relay.open() as recording:
        damage(recording, symbol_span(recording, f"for_{call}")[0] + offset)
        with pytest.raises(Divergence, match="other bytes") as caught:
            verify(recording)
    assert caught.value.last_syscall == call


def test_the_output_is_matched_with_the_memory_that_it_came_from(relay):
    with relay.open() as recording, Timeline(recording) as timeline:
        verify(recording)
        writes = list(recorded_writes(recording))
        assert [each.call for each in writes] == ["write", "writev"]
        for each in writes:
            with closing(timeline.copy_at(each.clock)) as replay:
                assert each.is_in(replay)
                assert not replace(each, data=each.data[:-1] + b"y").is_in(replay)
