"""Measures the time and memory of this process together with everything that it started."""

import ctypes
import os
import resource
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.support.processes import descendants, status_fields

_PR_SET_CHILD_SUBREAPER = 36
_CPU_FIELDS = slice(11, 15)  # User and system time, of a process and of the children it reaped.
_SAMPLE_SECONDS = 0.05
_SAMPLING_SHARE = 0.05
"""Of a core. A sample walks the page tables of every process."""

_sampling = [0.0]
"""The CPU time that sampling has taken, which is no part of any work's cost."""


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float

    def __truediv__(self, other: "Cost") -> "Cost":
        return Cost(self.wall / other.wall, self.cpu / other.cpu if other.cpu else float("inf"))


def adopt_orphans() -> None:
    """Keeps a checkpoint in our tree, and so in the totals, when the one it forked from ends."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def cost_of(work: Callable[[], object]) -> Cost:
    others, own, start = _cpu_of_descendants(), _own_cpu(), time.perf_counter()
    work()
    wall, own = time.perf_counter() - start, _own_cpu() - own
    return Cost(wall, own + _cpu_of_descendants() - others)


def peak_memory_of(work: Callable[[], object]) -> int:
    """The most bytes that our descendants held at once, with shared pages counted once."""
    peak = 0
    finished = threading.Event()

    def sample() -> None:
        nonlocal peak
        spent = 0.0
        while not finished.wait(max(_SAMPLE_SECONDS, spent / _SAMPLING_SHARE)):
            started = time.thread_time()
            peak = max(peak, sum(map(_proportional_size, descendants(os.getpid()))))
            spent = time.thread_time() - started
            _sampling[0] += spent

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        work()
    finally:
        finished.set()
        sampler.join()
    return peak


def _own_cpu() -> float:
    return time.process_time() - _sampling[0]


def _cpu_of_descendants() -> float:
    reaped = resource.getrusage(resource.RUSAGE_CHILDREN)
    unreaped = descendants(os.getpid(), zombies=True)
    ticks = sum(int(field) for pid in unreaped for field in status_fields(pid)[_CPU_FIELDS])
    return reaped.ru_utime + reaped.ru_stime + ticks / os.sysconf("SC_CLK_TCK")


def _proportional_size(pid: int) -> int:
    try:
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    except OSError:
        return 0
    return sum(int(line.split()[1]) << 10 for line in lines if line.startswith("Pss:"))
