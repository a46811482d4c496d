"""All default rules against Memcheck, and their cost as ever more blocks have been allocated."""

from collections.abc import Iterator
from functools import partial

from backslice.recording.valgrind import find_valgrind

from benchmarks import workloads
from benchmarks.harness import Argv, Bench, Figure
from benchmarks.meters import Cost, peak_memory_of
from tests.support import script

_MB = 1 << 20
_NOISE = 1.2


def run(bench: Bench) -> Iterator[Figure]:
    for workload in (workloads.gzip, workloads.xz, workloads.lua):
        name, argv = workload.__name__, workload(bench)
        memcheck: Argv = [find_valgrind().launcher, "-q", *argv]
        their_time, their_memory = _measure(bench, memcheck)
        our_time, our_memory = _measure_check(bench, argv)
        yield Figure(f"{name}: Memcheck", their_time, "s")
        yield Figure(f"{name}: check / Memcheck", our_time / their_time, at_most=2)
        yield Figure(f"{name}: Memcheck's memory", their_memory / _MB, "MB")
        yield Figure(f"{name}: memory of check / Memcheck's", our_memory / their_memory, at_most=3)

    program = workloads.small_program("churn.c", "-O2").path
    blocks = round(1e6 * bench.scale)
    (idle, _), (short, small), (long, large) = (
        _measure_check(bench, [program, str(count)]) for count in (0, blocks, 10 * blocks)
    )
    growth = (long.cpu - idle.cpu) / 10 / (short.cpu - idle.cpu)
    yield Figure(
        "CPU time for each block: 10 times the blocks / the blocks", growth, at_most=_NOISE
    )
    yield Figure("memory: 10 times the blocks / the blocks", large / small, at_most=_NOISE)


def _measure_check(bench: Bench, argv: Argv) -> tuple[Cost, int]:
    folder = bench.fresh_path()
    bench.record(argv, folder)
    return _measure(bench, [script("backslice"), "check", folder])


def _measure(bench: Bench, argv: Argv) -> tuple[Cost, int]:
    """Sampling the memory takes time, so it has a run of its own."""
    return bench.fastest(partial(bench.run, argv)), peak_memory_of(partial(bench.run, argv))
