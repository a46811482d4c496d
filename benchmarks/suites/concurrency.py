"""How many recordings catch a rare bug, that correct programs pass, and what chaos costs."""

import re
import statistics
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import workloads
from benchmarks.harness import Argv, Bench, Figure
from tests.concurrency.bugs import BUGS, MOST_RUNS
from tests.support import debian, script

_NATIVE_RUNS = 100
_SEEDS = 10
_HUNG_SECONDS = 5


def run(bench: Bench) -> Iterator[Figure]:
    seeds = range(max(1, round(_SEEDS * bench.scale)))
    runs = max(1, round(MOST_RUNS * bench.scale))
    for bug in BUGS:
        program = bug.build().path
        passed = sum(_passes_natively(program) for _ in range(_NATIVE_RUNS))
        yield Figure(f"{bug.name}: native runs that pass", passed, "of 100", at_least=95)
        needed = [_first_failure(bench, [program], seed, MOST_RUNS + 1) for seed in seeds]
        counts = [each or MOST_RUNS + 1 for each in needed]
        yield Figure(f"{bug.name}: runs until it fails, median", statistics.median(counts), "runs")
        yield Figure(f"{bug.name}: the most, of {len(seeds)} seeds", max(counts), "runs", MOST_RUNS)
        yield _false_report(bench, f"{bug.name}'s twin", [bug.build_twin().path], runs)

    text = workloads.xz(bench)[-1]
    pbzip2: Argv = [debian.build("pbzip2").path, "-c", "-b1", "-p3"]
    short = bench.scratch / "short"
    short.write_bytes(Path(text).read_bytes()[:350_000])
    yield _false_report(bench, "pbzip2", [*pbzip2, short], runs)

    for name, argv in (("pbzip2", [*pbzip2, text]), ("gzip", workloads.gzip(bench))):
        plain, chaos = (
            bench.fastest(partial(_record, bench, options, argv))
            for options in ([], ["--chaos", "--seed", "0"])
        )
        yield Figure(f"{name}: record --chaos / record", chaos / plain)


def _record(bench: Bench, options: Argv, argv: Argv) -> None:
    bench.backslice("record", *options, "-o", bench.fresh_path(), "--", *argv)


def _passes_natively(program: Path) -> bool:
    try:
        return subprocess.run([program], capture_output=True, timeout=_HUNG_SECONDS).returncode == 0
    except subprocess.TimeoutExpired:
        return False


def _false_report(bench: Bench, name: str, argv: Argv, runs: int) -> Figure:
    failed = _first_failure(bench, argv, 0, runs) is not None
    return Figure(f"{name}: failures in {runs} runs", failed, "", at_most=0)


def _first_failure(bench: Bench, argv: Argv, seed: int, runs: int) -> int | None:
    """The number of the run, whose recording must replay exactly."""
    folder = bench.fresh_path()
    options: Argv = ["--until-failure", str(runs), "--seed", str(seed), "-o", folder]
    done = subprocess.run(
        [script("backslice"), "record", *options, "--", *argv],
        cwd=bench.scratch,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if done.returncode == 0:
        return None
    failed = re.search(rb"Run (\d+) of \d+ failed", done.stderr)
    if not failed:
        raise RuntimeError(done.stderr.decode(errors="replace"))
    bench.backslice("verify", folder)
    return int(failed[1])
