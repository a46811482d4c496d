"""Rare bugs are made to happen, and correct programs stay correct under any schedule."""

import bz2
import json
import random
import re
from dataclasses import replace

import pytest
from backslice.format.recording import Recording
from backslice.record.chaos.trials import Trials
from backslice.record.recorder import Launch
from backslice.replay.timeline.verify import verify

from tests.concurrency.bugs import BUGS, LOCK_ORDER, LOST_UPDATE, MOST_RUNS
from tests.support import backslice, compile_program, debian


def hunt(folder, *argv, runs=MOST_RUNS, status):
    options = ["--chaos", "--until-failure", runs, "--seed", 1, "-o", "kept"]
    return backslice("record", *options, "--", *argv, cwd=folder, status=status, timeout=280)


def cases(bugs):
    return [pytest.param(b, id=b.name, marks=[pytest.mark.full] * (b != LOST_UPDATE)) for b in bugs]


def check_exact(folder):
    with Recording.open(folder) as recording:
        processes = recording.processes
    for process in processes:
        with Recording.open(folder, process.id) as recording:
            assert recording.complete
            verify(recording)


@pytest.mark.parametrize("bug", cases(bug for bug in BUGS[:5] if bug != LOCK_ORDER))
def test_a_rare_failure_is_kept_and_its_slice_crosses_threads(bug, tmp_path):
    program = bug.build()
    done = hunt(tmp_path, program.path, status=128 + bug.signal)
    assert re.search(rf"Run \d+ of {MOST_RUNS} failed \(--seed 1\)", done.stderr)
    check_exact(tmp_path / "kept")
    if bug.culprit:
        failure, *others = json.loads(backslice("slice", "--json", cwd=tmp_path).stdout)["lines"]
        assert failure["line"] == program.line("failure")
        elsewhere = {each["line"] for each in others if each["thread"] != failure["thread"]}
        # Either teller's deposits may all be lost.
        marks = ("cash", "cheque") if bug == LOST_UPDATE else (bug.culprit,)
        assert elsewhere & set(map(program.line, marks))


def test_a_lock_order_deadlock_is_kept_and_explained(tmp_path):
    program = LOCK_ORDER.build()
    # As from `make check`: the process that deadlocks is not the first.
    said = hunt(tmp_path, "sh", "-c", f'"{program.path}"; exit', status=137).stderr
    for thread, lock, holder, caller in ((2, "savings", 3, "save"), (3, "checking", 2, "spend")):
        assert re.search(
            rf"Thread {thread} waits for the mutex at \w+ <{lock}>, which thread {holder} holds\n"
            rf" +in transfer at {program.location('second')}\n"
            rf" +in {caller} at {program.location(caller)}\n",
            said,
        )
    assert f"thread 2 to end\n      in main at {program.location('join')}\n" in said
    facts = json.loads(backslice("info", "--json", cwd=tmp_path).stdout)
    assert (facts["stopped"], facts["argv"]) == ("deadlock", [str(program.path)])
    with Recording.open(tmp_path / "kept") as recording:
        assert recording.complete
        verify(recording)


@pytest.mark.full
@pytest.mark.parametrize("bug", BUGS[:4], ids=lambda bug: bug.name)
def test_a_correct_twin_passes_and_leaves_nothing(bug, tmp_path):
    done = hunt(tmp_path, bug.build_twin().path, runs=2, status=0)
    assert "No failure in 2 runs" in done.stderr
    assert done.stdout.encode() == 2 * bug.build_twin().run().stdout
    assert [each.name for each in tmp_path.iterdir()] == [".git"]


@pytest.mark.full
def test_an_order_that_no_run_had_is_forced(tmp_path):
    """With random holds all but off, only learning from the first run can fail a later one."""
    program = compile_program("concurrency/sleepy_start.c")
    with Trials(1, None) as trials:
        plan = trials.planner.plan
        trials.planner.plan = lambda: replace(plan(), rarity=1 << 40, horizon=1 << 14)
        for run in range(MOST_RUNS):
            with trials.start(Launch([str(program.path)]), tmp_path / str(run)) as recorder:
                trials.watch(recorder)
                recording = recorder.wait()
                if recorder.status:
                    break
                trials.passed(recording)
        assert recorder.status == -11


@pytest.mark.full
def test_signals_spinning_and_forks_replay_exactly(tmp_path):
    program = compile_program("concurrency/turbulent.c", flags=["-O2"])
    done = backslice("record", "--seed", 1, "-o", "kept", program.path, cwd=tmp_path)
    assert done.stdout.encode() == program.run().stdout
    check_exact(tmp_path / "kept")


@pytest.mark.full
def test_pbzip2_passes_and_compresses_correctly(tmp_path):
    data = bytes(random.Random(0).choices(b"abc \n", k=1000)) * 8 + bytes(250_000)
    (tmp_path / "data").write_bytes(data)
    argv = [debian.build("pbzip2").path, "-k", "-f", "-b1", "-p3", "data"]
    assert "No failure" in hunt(tmp_path, *argv, runs=3, status=0).stderr
    assert bz2.decompress((tmp_path / "data.bz2").read_bytes()) == data
