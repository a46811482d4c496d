"""The programs that are measured. At scale 1 each real one runs about 3 billion instructions."""

import random
import signal
import string
from pathlib import Path

from benchmarks.harness import Argv, Bench
from tests.support import Program, compile_program, debian

PROGRAMS = Path(__file__).resolve().parent / "programs"
CRASH_STATUS = 128 + signal.SIGABRT


def gzip(bench: Bench, length: float = 1) -> Argv:
    return ["gzip", "-c", _text_file(bench, int(17.6e6 * bench.scale * length))]


def xz(bench: Bench) -> Argv:
    return ["xz", "-T2", "-1", "-c", _text_file(bench, int(8.4e6 * bench.scale))]


def lua(bench: Bench, length: float = 1, *, crash: bool = False) -> Argv:
    """With `crash`, the run ends in `abort`, deep inside the interpreter."""
    interpreter = debian.build("lua5.4", "-O2").path
    rounds = max(1, round(300 * bench.scale * length))
    return [interpreter, PROGRAMS / "mixed.lua", str(rounds), *(["crash"] if crash else [])]


def small_program(name: str, optimize: str = "-O0") -> Program:
    program: Program = compile_program(PROGRAMS / name, flags=[optimize])
    return program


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
