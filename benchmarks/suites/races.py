"""`data-race` against Helgrind, each as it runs by default: with the stacks of both accesses."""

from collections.abc import Iterator

from benchmarks import workloads
from benchmarks.harness import Argv, Bench, Figure
from benchmarks.suites.detectors import against_valgrind
from tests.support import debian

_LENGTH = 0.3
"""Helgrind would take minutes for each of the usual workloads."""


def run(bench: Bench) -> Iterator[Figure]:
    text = workloads.gzip(bench, _LENGTH / 2)[-1]
    workers = workloads.small_program("workers.c", "-O2").path
    programs: dict[str, Argv] = {
        "pbzip2": [debian.build("pbzip2", "-O2").path, "-p4", "-b1", "-c", text],
        "xz": ["xz", "-T2", "-1", "--block-size=500000", "-c", text],
        "workers": [workers, str(round(3e5 * _LENGTH * bench.scale))],
    }
    for name, argv in programs.items():
        yield from against_valgrind(bench, name, argv, "Helgrind", ["--only", "data-race"])
