"""A seccomp filter gives the kernel's answers in a recording, in its replay and in a branch."""

import signal

import pytest
from backslice.format.recording import Recording
from backslice.replay.sandbox import Ending, SetMemory, Trials, outcome_of
from backslice.replay.timeline.timeline import Timeline

from tests.branching.checks import address_of, checked_branch, clocks_of, essence, opened
from tests.replay.checks import verify_every_process
from tests.support import backslice, compile_program, record


@pytest.fixture(scope="module")
def program():
    return compile_program("natively/filtered.c", flags=["-w"])


def ending(outcome):
    return -outcome.signal.number if outcome.signal else outcome.exit_code, outcome.stdout


def natively(program, *arguments):
    run = program.run(*arguments)
    return run.returncode, run.stdout


@pytest.mark.parametrize("way", ["kill", "blocked", "strict"])
def test_a_recording_and_its_branches_end_as_a_native_run(program, way, tmp_path):
    expected = natively(program, way, "boldly")
    with opened(record(program, way, "boldly")) as timeline, Trials(timeline) as trials:
        recording = timeline.recording
        assert not recording.manifest.warnings
        assert ending(outcome_of(recording)) == expected
        for clock in clocks_of(timeline, "main")[0], recording.end:
            assert essence(trials.run(clock, [])) == essence(outcome_of(recording))
    with opened(record(program, way)) as timeline:
        bold = SetMemory(address_of(timeline, "is_bold"), b"\1")
        branch = checked_branch(timeline, clocks_of(timeline, "choose")[0], [bold], tmp_path / "b")
        assert ending(branch.outcome) == expected


def test_filters_pass_to_children_and_programs_whether_recorded_or_not(program, tmp_path):
    native = program.run("exec", "boldly").stdout
    run = record(program, "exec", "boldly")
    assert native.count(b"trapped: 42") == 2
    assert run.stdout == native
    assert verify_every_process(run.folder) == 3
    with (
        Recording.open(run.folder, 3) as recording,
        Timeline(recording) as timeline,
        Trials(timeline) as trials,
    ):
        assert essence(trials.run(recording.start, [])) == essence(outcome_of(recording))
    command = ["record", "-o", "run", "--skip", "filtered", "--", program.path, "exec", "boldly"]
    assert backslice(*command, cwd=tmp_path).stdout == native.decode()
    with Recording.open(tmp_path / "run") as recording:
        assert len(recording.manifest.segments()) == 2


def test_generated_filters_give_the_kernels_answers():
    program = compile_program("natively/random_filters.c")
    run = record(program)
    assert run.stdout == program.run(check=True).stdout
    assert len(set(run.stdout.split())) > 50
    with opened(run) as timeline, Trials(timeline) as trials:
        salt = SetMemory(address_of(timeline, "salt"), b"\1")
        branch = trials.run(clocks_of(timeline, "install_generated")[0], [salt])
    assert branch.stdout == program.run("salted").stdout != run.stdout


def test_a_branch_stops_at_a_filter_that_the_kernel_has_not_seen():
    with opened(record(compile_program("natively/random_filters.c"))) as timeline:
        clock = clocks_of(timeline, "install")[0]
        timeline.seek(clock)
        other = SetMemory(timeline.registers(timeline.current_thread)["rdi"] + 12, b"\1")
        with Trials(timeline) as trials:
            branch = trials.run(clock, [other])
    assert branch.ending is Ending.UNSUPPORTED
    assert "seccomp filter" in branch.message


def test_the_debugger_shows_what_was_refused(program):
    run = record(program, "kill", "boldly")
    commands = ["backtrace", "catch syscall writev", "reverse-continue", "backtrace"]
    shown = backslice("debug", run.folder, *(f"-c{each}" for each in commands)).stdout
    assert signal.SIGSYS.name in shown
    assert "`writev (refused by seccomp)`" in shown
    assert program.location("fatal") in shown
    assert program.location("trap") in shown
