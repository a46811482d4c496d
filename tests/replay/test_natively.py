"""A recorded program does what it does by itself, or the user is told at once why it cannot."""

import errno
import subprocess

import pytest
from backslice.format.recording import Recording
from backslice.replay.timeline.verify import verify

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
        numbers = list(recording.manifest.segments())
    assert len(numbers) == segments
    for number in numbers:
        with Recording.open(run.folder, number) as recording:
            assert recording.complete
            assert any(module.is_program for module in recording.modules())
            verify(recording)


def test_what_cannot_be_recorded_is_named_while_the_program_still_runs(tmp_path):
    program = compile_program("natively/beyond_limits.c")
    names = ["ptrace", "seccomp", "io_setup", "clone", "call 999", "0x58000000", "will diverge"]
    names += ["SIGRTMAX"]
    command = [script("backslice"), "record", "-o", "run", "--", program.path]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as recorder:
        for name in names:
            assert name in recorder.stderr.readline()
        printed, rest = recorder.communicate("")
    errors = [errno.EPERM, errno.EINVAL, errno.ENOSYS, errno.EINVAL, errno.ENOSYS, errno.ENOMEM, 0]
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
