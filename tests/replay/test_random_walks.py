"""However the cursor came to a clock, the state there is the same."""

import random

import pytest
from backslice.model import Range
from backslice.replay.timeline.probes import Step, WatchProbe
from backslice.replay.timeline.timeline import Timeline

from tests.replay.checks import symbol_span
from tests.support import compile_program, record


@pytest.fixture(scope="module")
def recording():
    with record(compile_program("replay/eventful.c")).open() as recording:
        yield recording


def observe(timeline, data):
    registers = {thread.id: timeline.registers(thread.id) for thread in timeline.threads()}
    stacks = {id: timeline.read_memory(each.sp - 128, 1024) for id, each in registers.items()}
    return timeline.current_thread, registers, stacks, timeline.read_memory(*data)


def move(timeline, chance, data):
    recording = timeline.recording
    run = chance.choice([timeline.forward, timeline.backward])
    landmarks = [each.clock for each in recording.signals()] + recording.module_changes()
    match chance.choice(["far", "near", "landmark", "instruction", "watch", "pin"]):
        case "far":
            timeline.seek(chance.randint(recording.start, recording.end))
        case "near":
            seek_near(timeline, timeline.clock + chance.randint(-200, 200))
        case "landmark":
            seek_near(timeline, chance.choice([*landmarks, recording.end]) + chance.randint(-1, 1))
        case "instruction":
            run(step=Step(timeline.current_thread, any_instruction=True))
        case "watch":
            address = data[0] + chance.randrange(data[1])
            run([WatchProbe(Range(address, address + 1))])
        case "pin":
            timeline.pin()


def seek_near(timeline, clock):
    timeline.seek(min(max(clock, timeline.recording.start), timeline.recording.end))


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(1, 6))]
)
def test_a_random_walk_sees_what_one_pass_forward_sees(recording, seed):
    chance = random.Random(seed)
    data = symbol_span(recording, "state")
    seen = []
    with Timeline(recording) as timeline:
        for _ in range(40):
            move(timeline, chance, data)
            seen.append((timeline.clock, observe(timeline, data)))

    assert len({clock for clock, _ in seen}) > 10
    with Timeline(recording) as timeline:
        for clock, state in sorted(seen, key=lambda entry: entry[0]):
            timeline.seek(clock)
            assert observe(timeline, data) == state, f"at clock {clock}"
