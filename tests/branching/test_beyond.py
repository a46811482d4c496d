"""A branch that leaves the recording behind does what the kernel would, or says that it cannot."""

import signal

import pytest
from backslice.replay.sandbox import Ending, SetMemory, Trials, outcome_of

from tests.branching.checks import address_of, clocks_of, opened
from tests.support import compile_program, record


@pytest.fixture(scope="module")
def program():
    return compile_program("branching/beyond.c", flags=["-w"])


def original_and_mended(program, way, start="choose"):
    with opened(record(program, way)) as timeline, Trials(timeline) as trials:
        mend = SetMemory(address_of(timeline, "mended"), b"\1")
        return outcome_of(timeline.recording), trials.run(clocks_of(timeline, start)[0], [mend])


def test_it_goes_on_as_a_native_run_does(program, tmp_path):
    original, branch = original_and_mended(program, "on", start="crash")
    native = program.run("on", "mended", cwd=tmp_path)
    assert original.signal.number == signal.SIGSEGV
    assert (branch.exit_code, branch.stdout) == (0, native.stdout)


def results(outcome):
    return [int(line.split()[-1]) for line in outcome.stdout.splitlines()]


def test_an_error_goes_with_its_cause(program):
    original, branch = original_and_mended(program, "errors")
    assert (results(original), results(branch)) == ([-1] * 4, [1] * 4)
    assert any("`listen` failed with EINVAL" in note for note in branch.notes)


def test_a_wait_that_timed_out_gets_its_answer(program):
    assert list(map(results, original_and_mended(program, "timeout"))) == [[-1, 0], [0, 1]]


@pytest.mark.parametrize(("way", "number"), [("alarm", signal.SIGALRM), ("kill", signal.SIGTERM)])
def test_what_ended_a_hang_does_not_come_without_it(program, way, number):
    original, branch = original_and_mended(program, way)
    assert (original.signal.number, branch.exit_code) == (number, 0)


@pytest.mark.full
def test_a_sleep_that_is_left_out_takes_no_time(program):
    original, branch = original_and_mended(program, "nap")
    assert 0 <= int(branch.stdout) <= int(original.stdout) - 99


@pytest.mark.full
@pytest.mark.parametrize("way", ["child", "pipe", "/proc/self", "getsockname"])
def test_it_stops_rather_than_make_up_what_is_missing(program, way):
    _, branch = original_and_mended(program, way, start="crash")
    assert branch.ending is Ending.UNSUPPORTED
    assert way in branch.message


@pytest.mark.full
def test_it_says_which_failures_are_the_sandboxs_own(program):
    _, branch = original_and_mended(program, "answers", start="crash")
    assert ["timed out" in note for note in branch.notes] == [True]


@pytest.mark.full
def test_a_write_to_a_full_pipe_waits(program):
    _, branch = original_and_mended(program, "full", start="crash")
    assert (branch.ending, "thread 1 in `write`" in branch.message) == (Ending.DEADLOCK, True)
