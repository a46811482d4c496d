"""Recording and replay, against the native run and gdb's `record full`."""

from collections.abc import Generator, Iterator, Sequence
from statistics import geometric_mean

from benchmarks import workloads
from benchmarks.harness import Argv, Bench, Figure, instructions_in
from benchmarks.meters import Cost, cost_of

_SHORT_RUN_CALLS = 20_000  # About 300,000 instructions, which gdb records in under a minute.
_COMPUTATIONS: dict[str, workloads.Workload] = {
    "gzip": workloads.gzip,
    "xz -T1": workloads.xz_one_thread,
    "Lua -O0": workloads.lua_unoptimized,
    "Lua -O2": workloads.lua,
    "CPython": workloads.cpython,
    "SQLite": workloads.sqlite,
    "fused multiply-add": workloads.fused_multiply_add,
}


def run(bench: Bench) -> Iterator[Figure]:
    ratios = []
    for name, workload in _COMPUTATIONS.items():
        ratios.append((yield from _measure(bench, name, workload, at_most=4)))
    for command in ("record", "verify"):
        mean = _mean([each[command] for each in ratios])
        yield Figure(f"{command} / native, geometric mean", mean, at_most=2.5)
    yield from _measure(bench, "system calls", workloads.system_calls)
    yield from _measure(bench, "four threads", workloads.four_threads)
    folder = bench.fresh_path()
    yield Figure("record true", bench.fastest(lambda: bench.record(["true"], folder)), "s")
    yield from _against_gdb(bench)


def _measure(
    bench: Bench, name: str, workload: workloads.Workload, at_most: float | None = None
) -> Generator[Figure, None, dict[str, Cost]]:
    length, native = workloads.long_enough(bench, workload)
    argv, folder = workload(bench, length), bench.fresh_path()
    outputs = {bench.run(argv)}
    ratios = {
        "record": bench.fastest(lambda: outputs.add(bench.record(argv, folder))) / native,
        "verify": bench.fastest(lambda: bench.backslice("verify", folder)) / native,
    }
    if len(outputs) != 1:
        raise RuntimeError(f"{name} did not print the same in every run")
    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    yield Figure(f"{name}: instructions", instructions_in(folder) / 1e9, "billion")
    yield Figure(f"{name}: size of the recording", size / 1e6, "MB")
    yield Figure(f"{name}: native", native, "s")
    for command, ratio in ratios.items():
        yield Figure(f"{name}: {command} / native", ratio, at_most=at_most)
    return ratios


def _against_gdb(bench: Bench) -> Iterator[Figure]:
    """gdb records only the loop, since it cannot record the C library's vector instructions."""
    program = workloads.small_program("visits.c")
    argv: Argv = [program.path, str(round(_SHORT_RUN_CALLS * min(bench.scale, 1)))]
    commands = [
        *(f"tbreak {program.location('loop')}", "run"),
        *("set record full insn-number-max unlimited", "record full"),
        *(f"break {program.location('end')}", "continue"),
    ]
    gdb = cost_of(lambda: bench.gdb(commands, argv, expect="Breakpoint 2, main"))
    folder = bench.fresh_path()
    ours = bench.fastest(lambda: bench.record(argv, folder))
    yield Figure("short run: gdb's record full", gdb, "s")
    yield Figure("short run: gdb's record full / record", gdb / ours)


def _mean(ratios: Sequence[Cost]) -> Cost:
    return Cost(geometric_mean(r.wall for r in ratios), geometric_mean(r.cpu for r in ratios))
