"""A recorded program does what it does by itself, or the user is told at once why it cannot."""

import errno
import subprocess

import pytest
from backslice.format.recording import Recording
from backslice.replay.sandbox import Trials, outcome_of
from backslice.replay.timeline.timeline import Timeline

from tests.branching.checks import opened
from tests.replay.checks import verify_every_process
from tests.support import backslice, compile_program, record, script

PROGRAMS = {
    "large_spaces.c": 1,
    "partial_failures.c": 2,
    "whole_stack.c": 2,
    "borrowed_memory.c": 4,
    "exec_ways.c": 4,
    "own_signals.c": 1,
    "kernel_writes.c": 1,
    "own_proc.c": 1,
    "guards.c": 1,
    "default_actions.c": 4,
    "vdso.c": 1,
    "new_threads.c": 1,
    "segments.c": 1,
    "poked.c": 4,
}
"""With how many forks and programs the recording must have."""


@pytest.mark.parametrize(("source", "segments"), PROGRAMS.items())
def test_a_program_prints_what_it_does_natively_and_replays(source, segments):
    program = compile_program(f"natively/{source}")
    native = program.run(check=True, close_fds=False)
    run = record(program)
    assert (run.stdout.decode(), run.stderr) == (native.stdout.decode(), b"")
    with run.open() as recording:
        assert not recording.manifest.warnings
    assert verify_every_process(run.folder) == segments


def test_the_debugger_knows_its_way_through_the_vdso():
    program = compile_program("natively/vdso.c")
    commands = ["catch syscall time", "reverse-continue", "backtrace", "delete"]
    commands += [f"break {program.location('date')}", "continue", "why seconds"]
    shown = backslice("debug", record(program).folder, *(f"-c{each}" for each in commands)).stdout
    assert "linux-vdso.so.1" in shown
    assert shown.count(program.location("time")) >= 2
    assert "the system call `time`" in shown


def test_a_thread_goes_on_before_one_that_it_has_created():
    assert int(record(compile_program("natively/new_threads.c"), "count").stdout) > 5


def test_a_thread_with_its_own_descriptors_has_its_own_output_and_stops_a_branch():
    run = record(compile_program("natively/new_threads.c"))
    with opened(run) as timeline, Trials(timeline) as trials:
        assert outcome_of(timeline.recording).stdout == run.stdout
        for clock in timeline.recording.start, timeline.recording.end - 1:
            assert "its own descriptors" in trials.run(clock, []).message


def test_what_another_process_wrote_is_explained_and_comes_in_a_branch_too():
    program = compile_program("natively/poked.c")
    run = record(program)
    commands = [f"break {program.location('sees')}", "reverse-continue", "why second"]
    commands += ["watch third", "reverse-continue"]
    shown = backslice("debug", run.folder, "--process=2", *(f"-c{each}" for each in commands))
    assert "written by another process" in shown.stdout
    assert "a write by another process" in shown.stdout
    with Recording.open(run.folder, 2) as child, Timeline(child) as line, Trials(line) as trials:
        assert trials.run(child.segment.fork.clock - 1, []).stdout.startswith(b"waiting: 11 22 33")


@pytest.mark.parametrize("way", ["read", "write"])
def test_a_failure_to_reach_another_process_shared_memory_is_named(way):
    with record(compile_program("natively/poked.c"), way).open() as recording:
        assert any("could not reach shared memory" in each for each in recording.manifest.warnings)


@pytest.mark.full
def test_a_wait_for_a_refused_tracer_is_ended_unless_a_timer_could_end_it(tmp_path):
    program = compile_program("natively/stalls.c")
    command = [script("backslice"), "record", "--linger", "0", "--", program.path]
    ended = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True, timeout=120)
    assert "could no longer happen" in ended.stderr
    assert "deadlocked" in ended.stderr
    with subprocess.Popen([*command, "alarm"], cwd=tmp_path, stderr=subprocess.PIPE) as recorder:
        assert b"ptrace" in recorder.stderr.readline()
        assert b"may never go on" in recorder.stderr.readline()
        recorder.terminate()
        assert b"deadlocked" not in recorder.communicate()[1]


def test_what_cannot_be_recorded_is_named_while_the_program_still_runs(tmp_path):
    program = compile_program("natively/beyond_limits.c")
    names = ["ptrace", "seccomp", "io_setup", "clone", "call 999", "0x58000000", "SIGRTMAX"]
    command = [script("backslice"), "record", "-o", "run", "--", program.path]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as recorder:
        for name in names:
            assert name in recorder.stderr.readline()
        printed, rest = recorder.communicate("")
    errors = [errno.EPERM, errno.EINVAL, errno.ENOSYS, errno.EINVAL, errno.ENOSYS, errno.ENOMEM]
    errors += [errno.EINVAL]
    assert [int(line.split()[-1]) for line in printed.splitlines()] == errors
    assert "ptrace" not in rest
    assert "ptrace" in backslice("info", tmp_path / "run").stdout


@pytest.mark.full
def test_the_first_process_of_a_namespace_is_spared_but_crashes_and_can_be_ended(tmp_path):
    program = compile_program("natively/first_in_namespace.c")
    if (native := program.run()).returncode == 77:
        pytest.skip("This system allows no user namespaces.")
    assert record(program).stdout == native.stdout == b"spared as 1\nended by 11\n"
    command = ["record", "-o", "run", "--linger", "0.1", "--", program.path, "stay"]
    assert "was killed" in backslice(*command, cwd=tmp_path).stderr
