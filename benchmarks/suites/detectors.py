"""All default rules against Memcheck, and their cost as ever more blocks have been allocated."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from backslice.record.valgrind import find_valgrind

from benchmarks import workloads
from benchmarks.harness import Argv, Bench, Figure
from benchmarks.meters import Cost, peak_memory_of
from tests.support import script

_MB = 1 << 20
_NOISE = 1.2


def run(bench: Bench) -> Iterator[Figure]:
    programs: list[Callable[[Bench], Argv]] = [
        workloads.cpp_unoptimized,
        workloads.lua,
        workloads.gzip,
        workloads.xz,
    ]
    for workload in programs:
        yield from against_valgrind(
            bench, workload.__name__, workload(bench), "Memcheck", most_memory=3
        )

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


def against_valgrind(
    bench: Bench,
    name: str,
    argv: Argv,
    tool: str,
    options: Sequence[str] = (),
    most_memory: float | None = None,
) -> Iterator[Figure]:
    """`backslice check` must find nothing."""
    peer: Argv = [find_valgrind().launcher, f"--tool={tool.lower()}", "-q", *argv]
    their_time, their_memory = _measure(bench, peer)
    our_time, our_memory = _measure_check(bench, argv, options)
    yield Figure(f"{name}: {tool}", their_time, "s")
    yield Figure(f"{name}: check / {tool}", our_time / their_time, at_most=2)
    yield Figure(f"{name}: {tool}'s memory", their_memory / _MB, "MB")
    memory = our_memory / their_memory
    yield Figure(f"{name}: memory of check / {tool}'s", memory, at_most=most_memory)


def _measure_check(bench: Bench, argv: Argv, options: Sequence[str] = ()) -> tuple[Cost, int]:
    folder = bench.fresh_path()
    bench.record(argv, folder)
    return _measure(bench, [script("backslice"), "check", folder, *options])


def _measure(bench: Bench, argv: Argv) -> tuple[Cost, int]:
    """Sampling the memory takes time, so it has a run of its own."""
    return bench.fastest(partial(bench.run, argv)), peak_memory_of(partial(bench.run, argv))
