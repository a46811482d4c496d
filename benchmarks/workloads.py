"""The programs that are measured. At length 1 each runs a few billion instructions."""

import random
import signal
import string
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.harness import Argv, Bench
from benchmarks.meters import Cost
from tests.support import Program, compile_program, debian

PROGRAMS = Path(__file__).resolve().parent / "programs"
CRASH_STATUS = 128 + signal.SIGABRT
_LONG_RUN_SECONDS = 2

Workload = Callable[[Bench, float], Argv]


def gzip(bench: Bench, length: float = 1) -> Argv:
    return ["gzip", "-c", _text_file(bench, int(17.6e6 * bench.scale * length))]


def xz(bench: Bench) -> Argv:
    return ["xz", "-T2", "-1", "-c", _text_file(bench, int(8.4e6 * bench.scale))]


def xz_one_thread(bench: Bench, length: float) -> Argv:
    return ["xz", "-T1", "-c", _text_file(bench, int(2e6 * bench.scale * length))]


def cpython(bench: Bench, length: float) -> Argv:
    return [sys.executable, "-I", PROGRAMS / "mixed.py", _rounds(bench, 200 * length)]


def sqlite(bench: Bench, length: float) -> Argv:
    rows = f"create table size as select {_rounds(bench, 300_000 * length)} as rows"
    return ["sqlite3", "-batch", ":memory:", rows, (PROGRAMS / "mixed.sql").read_text()]


def sqlite_unoptimized(bench: Bench, length: float) -> Argv:
    """Built with debug information."""
    return [debian.build("sqlite3", "-O0").path, *sqlite(bench, length)[1:]]


def fused_multiply_add(bench: Bench, length: float) -> Argv:
    program = compile_program(PROGRAMS / "matrices.c", flags=["-O3", "-march=x86-64-v3"])
    return [program.path, _rounds(bench, 1500 * length)]


def system_calls(bench: Bench, length: float) -> Argv:
    return [small_program("small_reads.c", "-O2").path, _rounds(bench, 1e6 * length)]


def four_threads(bench: Bench, length: float) -> Argv:
    text = _text_file(bench, int(16e6 * bench.scale * length))
    return ["xz", "-T4", "-1", "--block-size=1MiB", "-c", text]


def cpp_unoptimized(bench: Bench) -> Argv:
    return [small_program("word_counts.cpp").path, _rounds(bench, 600)]


def lua_unoptimized(bench: Bench, length: float) -> Argv:
    interpreter = debian.build("lua5.4", "-O0").path
    return [interpreter, PROGRAMS / "mixed.lua", _rounds(bench, 300 * length)]


def lua(bench: Bench, length: float = 1, *, crash: bool = False) -> Argv:
    """With `crash`, the run ends in `abort`, deep inside the interpreter."""
    interpreter = debian.build("lua5.4", "-O2").path
    rounds = _rounds(bench, 300 * length)
    return [interpreter, PROGRAMS / "mixed.lua", rounds, *(["crash"] if crash else [])]


def long_enough(bench: Bench, workload: Workload) -> tuple[float, Cost]:
    """The length at which it runs natively for 2 s or a little more at scale 1, and that cost."""
    length, wanted = 1.0, _LONG_RUN_SECONDS * bench.scale
    while True:
        native = bench.fastest(partial(bench.run, workload(bench, length)))
        if (seconds := min(native.wall, native.cpu)) >= wanted:
            return length, native
        length *= 1.1 * wanted / seconds


def small_program(name: str, optimize: str = "-O0") -> Program:
    program: Program = compile_program(PROGRAMS / name, flags=[optimize])
    return program


def _rounds(bench: Bench, at_scale_1: float) -> str:
    return str(max(1, round(at_scale_1 * bench.scale)))


def _text_file(bench: Bench, size: int) -> Path:
    """Seeded words with the frequencies of a language, so that it compresses as text does."""
    path = bench.scratch / f"text-{size}"
    if not path.exists():
        chance = random.Random(0)
        letters = string.ascii_lowercase
        words = ["".join(chance.choices(letters, k=chance.randint(2, 9))) for _ in range(20_000)]
        weights = [1 / rank for rank in range(1, len(words) + 1)]
        with path.open("w") as file:
            while file.tell() < size:
                file.write(" ".join(chance.choices(words, weights, k=200_000)))
            file.truncate(size)
    return path
