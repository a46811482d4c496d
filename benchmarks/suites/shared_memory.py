"""Recording a program with shared memory, against the same program without it."""

import random
from collections.abc import Iterator

from benchmarks import workloads
from benchmarks.harness import Bench, Figure
from benchmarks.meters import Cost

_ROUNDS = 500_000_000
_PERIODS = {"never": 1 << 62, "every 100,000 rounds": 100_000, "every 1,000": 1000, "every 10": 10}


def run(bench: Bench) -> Iterator[Figure]:
    private = _recording(bench, 0)
    for name, period in _PERIODS.items():
        yield Figure(f"touched {name} / no shared memory", _recording(bench, period) / private)

    file, folder = bench.scratch / "mapped", bench.fresh_path()
    megabytes = max(round(400 * bench.scale), 8)
    with file.open("wb") as stream:
        stream.writelines(random.Random(seed).randbytes(10**6) for seed in range(megabytes))
    bench.record([workloads.small_program("one_byte.c").path, file], folder)
    size = sum(each.stat().st_size for each in folder.rglob("*") if each.is_file())
    yield Figure(f"one byte of a mapped file of {megabytes} MB: the recording", size / 1e6, "MB")


def _recording(bench: Bench, period: int) -> Cost:
    program, folder = workloads.small_program("shared_counter.c", "-O2"), bench.fresh_path()
    rounds = str(round(_ROUNDS * bench.scale))
    return bench.fastest(lambda: bench.record([program.path, rounds, str(period)], folder))
