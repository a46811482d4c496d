"""A branch with no alteration is the original run, to the instruction, wherever it starts."""

import random
import shutil

import pytest
from backslice.format.layout import C
from backslice.replay.sandbox import Trials, outcome_of

from tests.branching.checks import checked_branch, essence, opened
from tests.replay.test_exact_replay import DETERMINISTIC, FATAL, UNLIKE_A_NATIVE_RUN, build
from tests.support import compile_program, record

QUICK = {
    *("files.c", "racy_threads.c", "timer_signals.c", "time_and_chance.c", "handled_segv.c"),
    *("interrupted_calls.c", "pipes.c", "mappings.c", "null", "abort"),
}
STARTS = 4


def cases(names):
    return [pytest.param(name, marks=[pytest.mark.full] * (name not in QUICK)) for name in names]


def check_reproduced(run, folder, starts=STARTS):
    with opened(run) as timeline:
        recording = timeline.recording
        original = essence(outcome_of(recording))
        with checked_branch(timeline, recording.start, [], folder / "branch") as branch:
            assert essence(branch.outcome) == original
            assert essence(outcome_of(branch.recording)) == original
        # The clocks of events are the hard ones: threads are in system calls and handlers.
        eventful = sorted({e.clock for e in recording.events() if e.kind != C.EVENT_CHECK})
        later = eventful[len(eventful) // 3 :]
        clocks = [*random.Random(1).sample(later, min(starts, len(later))), recording.end]
        with Trials(timeline) as trials:
            for clock in sorted(clocks):
                assert essence(trials.run(clock)) == original, clock


@pytest.mark.parametrize("name", cases(sorted({*DETERMINISTIC, *UNLIKE_A_NATIVE_RUN})))
def test_reproduces_a_run(name, tmp_path):
    check_reproduced(record(build(name)), tmp_path)


@pytest.mark.parametrize("way", cases(sorted(FATAL)))
def test_reproduces_a_fatal_signal(way, tmp_path):
    check_reproduced(record(build("fatal.c"), way), tmp_path, starts=2)


def test_reproduces_a_forked_child(tmp_path):
    check_reproduced(record(compile_program("processes/forked_crash.c")), tmp_path)


def test_says_when_the_order_on_a_pipe_is_unknown():
    with opened(record(compile_program("branching/workers.c"))) as timeline:
        original = outcome_of(timeline.recording)
        with Trials(timeline) as trials:
            outcome = trials.run(timeline.recording.start)
    assert outcome.exit_code == 0
    assert essence(outcome) == essence(original) or "one end of a pipe" in outcome.notes[0]


@pytest.mark.full
@pytest.mark.parametrize(
    "command",
    ["gzip -c", "xz -T2 -1 --block-size=64k -c", "sort", "perl -e print(scalar(reverse(<STDIN>)))"],
)
def test_reproduces_a_real_program(command, tmp_path):
    name, *arguments = command.split()
    text = b"".join(b"%d\n" % (number * number % 9973) for number in range(50_000))
    check_reproduced(record(shutil.which(name), *arguments, stdin=text), tmp_path)
