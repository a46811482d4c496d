"""The recorder's memory as the run grows, and the checkpoints' memory against their budget."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from backslice.format.recording import Recording
from backslice.model import Time
from backslice.replay.timeline.timeline import Timeline
from backslice.session import DEFAULT_BUDGET

from benchmarks import workloads
from benchmarks.harness import Bench, Figure
from benchmarks.meters import peak_memory_of

_MB = 1 << 20
_NOISE = 1.1  # Samples of the same run differ by a few percent.


def run(bench: Bench) -> Iterator[Figure]:
    folder = bench.fresh_path()
    peaks = []
    for length in (1, 10):  # gzip's own memory is constant, and all that it reads goes in the log.
        peaks.append(peak_memory_of(partial(bench.record, workloads.gzip(bench, length), folder)))
        yield Figure(f"recording gzip, length {length}: peak memory", peaks[-1] / _MB, "MB")
    yield Figure(
        "recorder's memory: 10 times the run / the run", peaks[1] / peaks[0], at_most=_NOISE
    )
    shutil.rmtree(folder)

    program = workloads.small_program("dirty_pages.c", "-O2")
    bench.record([program.path, str(max(1, round(350 * bench.scale)))], folder)
    for budget in (DEFAULT_BUDGET, DEFAULT_BUDGET // 2):
        peak = peak_memory_of(partial(_wander, folder, budget))
        name = f"replay processes' peak memory / budget of {budget // _MB} MB"
        yield Figure(name, peak / budget, at_most=1)


def _wander(folder: Path, budget: int) -> None:
    with Recording.open(folder) as recording, Timeline(recording, budget=budget) as timeline:
        for fraction in (1, 0.99, 0.5, 0.75, 0.1, 1):
            timeline.seek(Time(int(recording.end * fraction)))
