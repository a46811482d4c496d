"""What others write to a program's memory is recorded as an input."""

import re
import subprocess

import pytest

from tests.support import backslice, compile_program, record, script

full = pytest.mark.full


def ask(folder, program, mark, *commands):
    words = [word for command in commands for word in ("-c", command)]
    return backslice("debug", folder, "--at", program.location(mark), *words).stdout


def check_shows_the_new_value(folder, program, origin="written by another process or mapping"):
    backslice("verify", folder)
    shown = ask(folder, program, "print", "print *cell", "why *cell")
    assert re.search(r"^\*cell = 42$", shown, re.M)
    assert "The value is input" in shown and origin in shown


OTHER_WAYS = ("posix", "sysv", "large", "moved", "twice", "private", "child-write")


@pytest.mark.parametrize("way", ["anonymous", *(pytest.param(w, marks=full) for w in OTHER_WAYS)])
def test_the_line_that_prints_a_value_shows_it(way):
    program = compile_program("shared/ways.c")
    run = record(program, way)
    assert run.stdout == b"11 42\n*"
    check_shows_the_new_value(run.folder, program)


@full
def test_a_mapped_file_that_the_program_writes():
    program = compile_program("shared/ways.c")
    run = record(program, "write")
    assert run.stdout == b"11 42\n*"
    check_shows_the_new_value(run.folder, program, "the system call `write`")


@full
def test_a_writer_outside_the_recording(tmp_path):
    program = compile_program("shared/ways.c")
    command = [script("backslice"), "record", "-o", "recording", "--", program.path, "outside"]
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as recorder:
        assert recorder.stdout.readline() == b"mapped\n"
        with (tmp_path / "file").open("r+b") as stream:
            stream.write(bytes([42]))
        assert recorder.communicate(b"\n")[0] == b"11 42\n*"
    check_shows_the_new_value(tmp_path / "recording", program)


@pytest.mark.parametrize("rounds", [500, pytest.param(10_000, marks=full)])
def test_atomics_and_mutexes_work_between_processes(rounds):
    run = record(compile_program("shared/contention.c", flags=["-mcx16", "-pthread"]), rounds)
    assert run.stdout.split() == [b"%d" % (3 * rounds)] * 6
    backslice("verify", run.folder)


@pytest.mark.parametrize("size", [8192, pytest.param(64 << 20, marks=full)])
def test_code_that_is_written_through_another_mapping(size):
    run = record(compile_program("shared/compiler.c"), size)
    assert run.stdout == b"210\n"
    backslice("verify", run.folder)


def test_a_value_that_may_have_changed_is_marked_and_its_change_can_be_watched():
    program = compile_program("shared/ways.c")
    commands = ["print *cell + 1", "x/dw cell", "watch -l *cell", "continue"]
    shown = ask(record(program, "anonymous").folder, program, "before", *commands)
    assert "*cell + 1 = 12 (last seen in shared memory)" in shown
    assert ":  11 (last seen in shared memory)" in shown
    assert "a write by another process or mapping" in shown


@pytest.mark.parametrize(
    "case",
    [
        "faults",
        "calls",
        "owner_killed",
        "threads_and_signals",
        pytest.param("scattered", marks=full),
    ],
)
def test_a_program_behaves_as_it_does_natively(tmp_path, case):
    program = compile_program("shared/edges.c")
    run = record(program, case)
    assert run.stdout == program.run(case, cwd=tmp_path).stdout != b""
    backslice("verify", run.folder)
