"""Recording and replay, against the native run, `valgrind --tool=none` and gdb's `record full`."""

from collections.abc import Generator, Iterator, Sequence
from statistics import geometric_mean

from backslice.record.valgrind import find_valgrind

from benchmarks import workloads
from benchmarks.harness import Argv, Bench, Figure, instructions_in
from benchmarks.meters import Cost, cost_of

_SHORT_RUN_CALLS = 20_000  # About 300,000 instructions, which gdb records in under a minute.


def run(bench: Bench) -> Iterator[Figure]:
    runs = []
    for workload in (workloads.gzip, workloads.xz, workloads.lua):
        runs.append((yield from _measure(bench, workload.__name__, workload(bench))))
    for ours in ("record", "replay"):
        for peer, target in (("none", 1.75), ("native", None)):
            mean = _mean([costs[ours] / costs[peer] for costs in runs])
            yield Figure(f"{ours} / {peer}, geometric mean", mean, at_most=target)
    yield from _against_gdb(bench)


def _measure(bench: Bench, name: str, argv: Argv) -> Generator[Figure, None, dict[str, Cost]]:
    folder = bench.fresh_path()
    valgrind: Argv = [find_valgrind().launcher, "-q", "--tool=none"]
    outputs = set()
    costs = {
        "native": bench.fastest(lambda: outputs.add(bench.run(argv))),
        "none": bench.fastest(lambda: outputs.add(bench.run([*valgrind, *argv]))),
        "record": bench.fastest(lambda: outputs.add(bench.record(argv, folder))),
        "replay": bench.fastest(lambda: bench.backslice("verify", folder)),
    }
    if len(outputs) != 1:
        raise RuntimeError(f"{name} did not print the same in every run")
    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    yield Figure(f"{name}: instructions", instructions_in(folder) / 1e9, "billion")
    yield Figure(f"{name}: size of the recording", size / 1e6, "MB")
    for label, cost in costs.items():
        yield Figure(f"{name}: {label}", cost, "s")
    for ours in ("record", "replay"):
        yield Figure(f"{name}: {ours} / none", costs[ours] / costs["none"])
    return costs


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
