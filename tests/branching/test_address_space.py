"""A branch treats memory and signals as the recording did, and as Linux does beyond it."""

import pytest
from backslice.replay.sandbox import SetMemory

from tests.branching.checks import address_of, checked_branch, clocks_of, opened
from tests.support import compile_program, record


@pytest.mark.parametrize("start", ["main", "change_guards"])
def test_guards_hold_whether_they_were_made_before_the_branch_or_in_it(start, tmp_path):
    program = compile_program("natively/guards.c")
    with opened(record(program)) as timeline:
        more = SetMemory(address_of(timeline, "wants_more"), b"\1")
        (clock,) = clocks_of(timeline, start)
        branch = checked_branch(timeline, clock, [more], tmp_path / "branch")
    assert branch.outcome.stdout == program.run("more").stdout


@pytest.mark.parametrize("source", ["whole_stack.c", "own_signals.c", "borrowed_memory.c"])
def test_an_unaltered_branch_repeats_the_run(source, tmp_path):
    run = record(compile_program(f"natively/{source}"), "again")
    with opened(run) as timeline:
        branch = checked_branch(timeline, timeline.recording.start, [], tmp_path / "branch")
        printed = b"".join(each.data for each in timeline.recording.output())
    assert (branch.outcome.stdout, branch.outcome.exit_code) == (printed, 0)
