"""What cannot be recorded gets a message that names the cause."""

import signal

import pytest

from tests.support import backslice, compile_program, compile_source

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
