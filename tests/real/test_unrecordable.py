"""What cannot be recorded gets a message that names the cause."""

import signal
import subprocess

import pytest

from tests.support import backslice, compile_program, compile_source, record, script

VECTOR_LOOP = "int a[64]; int main(int n) { for (int i = 0; i < 64; i++) a[i] *= n; return a[n]; }"


def record_in(folder, program, *arguments, status=0):
    command = ["record", "-o", "recording", "--", program.path, *arguments]
    return backslice(*command, cwd=folder, status=status)


@pytest.mark.full
@pytest.mark.parametrize("flags", [[], ["-static-libasan"]])
def test_an_asan_build(tmp_path, flags):
    program = compile_source("int main(void) {}", flags=["-fsanitize=address", *flags])
    assert "-fsanitize=address" in record_in(tmp_path, program, status=125).stderr


@pytest.mark.full
def test_avx_512(tmp_path):
    flags = ["-O3", "-march=skylake-avx512", "-mprefer-vector-width=512"]
    program = compile_source(VECTOR_LOOP, flags=flags)
    assert "AVX-512" in record_in(tmp_path, program, status=128 + signal.SIGILL).stderr


def test_a_program_falls_back_from_io_uring_and_replays(tmp_path):
    done = record_in(tmp_path, compile_program("real/uring.c"))
    assert done.stdout == "ELF\n"
    assert "io_uring cannot be recorded" in done.stderr
    backslice("verify", tmp_path / "recording")


def check_divergence(folder, program):
    assert "shared memory" in backslice("verify", folder, status=1).stdout
    done = backslice("debug", folder, "--at", program.location("print"), status=None)
    assert "shared memory" in done.stdout + done.stderr
    assert "@print" not in done.stdout


@pytest.mark.full
@pytest.mark.parametrize("kind", ["anonymous", "sysv"])
def test_memory_that_a_child_writes(kind):
    program = compile_program("real/shared_memory.c")
    run = record(program, kind)
    assert run.stdout == b"42\n"
    check_divergence(run.folder, program)


@pytest.mark.full
def test_a_mapped_file_that_another_process_writes(tmp_path):
    program, file = compile_program("real/shared_memory.c"), tmp_path / "shared"
    file.write_bytes(bytes(4096))
    command = [script("backslice"), "record", "-o", "recording", "--", program.path, file]
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as recorder:
        assert recorder.stdout.readline() == b"mapped\n"
        with file.open("r+b") as stream:
            stream.write(bytes([42]))
        assert recorder.communicate(b"\n")[0] == b"42\n"
    check_divergence(tmp_path / "recording", program)
