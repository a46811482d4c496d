"""How soon `explain` names its first suspects, and its memory over the default minute.

The run is 100 million instructions of Lua, and the last digit of its result is taken to be wrong.
"""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks import workloads
from benchmarks.harness import Argv, Bench, Figure, instructions_in
from benchmarks.meters import Cost, cost_of, peak_memory_of
from tests.support import script

_LENGTH = 1 / 50


def run(bench: Bench) -> Iterator[Figure]:
    folder, expected = bench.fresh_path(), bench.scratch / "expected"
    argv = workloads.lua_unoptimized(bench, _LENGTH)
    expected.write_text(f"{int(bench.record(argv, folder)) ^ 1}\n")
    yield Figure("the run", instructions_in(folder) / 1e6, "million instructions")
    memcheck = bench.fastest(lambda: bench.run(["valgrind", "-q", *argv]))
    yield Figure("Memcheck", memcheck, "s")

    command = [script("backslice"), "explain", folder, "--expect-stdout", expected, "--json"]
    figures: list[Figure] = []
    peak = peak_memory_of(lambda: figures.extend(_explain(command, bench.scratch, memcheck)))
    yield from figures
    yield Figure("peak memory", peak / 2**20, "MB", at_most=2048)


def _explain(command: Argv, folder: Path, memcheck: Cost) -> Iterator[Figure]:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, stdout=pipe, stderr=pipe, text=True) as process:
        news = (line for line in process.stderr or () if "So far:" in line)
        first = cost_of(lambda: next(news))
        found = json.loads(process.communicate()[0])
    if not found["suspects"]:
        raise RuntimeError("there are no suspects")
    yield Figure("first suspects / Memcheck", first / memcheck, at_most=3)
    yield Figure("trials", found["trials"], "")
