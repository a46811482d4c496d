"""Whatever is inverted, the sandbox copes, a trial and a branch agree, and the branch replays."""

import random

import pytest
from backslice.format.layout import C
from backslice.replay.sandbox import Ending, Invert, Limits, Redirect, Trials
from iced_x86 import ConditionCode, Decoder

from tests.branching.checks import checked_branch, clocks_of, opened
from tests.replay.test_exact_replay import build
from tests.support import record

TRIALS = 12
LIMITS = Limits(instructions=30_000_000)


def next_condition(timeline, clock):
    replay = timeline.copy_at(clock)
    try:
        while replay.clock < timeline.recording.end:
            pc = replay.registers(replay.thread).pc
            if (
                Decoder(64, replay.read_memory(pc, 15)).decode().condition_code
                != ConditionCode.NONE
            ):
                return replay.clock, pc
            replay.run(replay.clock + 1)
        return None
    finally:
        replay.close()


@pytest.mark.full
@pytest.mark.parametrize(
    "name",
    [
        *("files.c", "mappings.c", "pipes.c", "waiting.c", "nested_signals.c", "racy_threads.c"),
        *("timer_signals.c", "thread_lifetimes.c", "interrupted_calls.c"),
    ],
)
def test_random_inversions(name, tmp_path):
    chance = random.Random(name)
    with opened(record(build(name))) as timeline, Trials(timeline, limits=LIMITS) as trials:
        main = clocks_of(timeline, "main")[0]
        calls = [e.clock for e in timeline.recording.events() if e.kind == C.EVENT_SYSCALL]
        starts = chance.choices([clock for clock in calls if clock > main], k=TRIALS)
        found = filter(None, (next_condition(timeline, clock) for clock in starts))
        plans = [
            (clock, [Redirect((Invert(pc),), chance.choice([1, None]))]) for clock, pc in found
        ]
        outcomes = list(trials.map(plans))
        assert Ending.LOST not in {each.ending for each in outcomes}
        assert len({each.end for each in outcomes}) > 1
        for number, (plan, outcome) in enumerate(zip(plans[:2], outcomes, strict=False)):
            with checked_branch(timeline, *plan, tmp_path / str(number), limits=LIMITS) as branch:
                assert branch.outcome.ending is outcome.ending
                assert not outcome.finished or branch.outcome == outcome
