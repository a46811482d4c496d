"""Runs jobs on all cores. Workers are forked, so they start with the whole program in memory."""

import ctypes
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

_PR_SET_PDEATHSIG = 1
_BATCHES_PER_WORKER = 16

_Job = TypeVar("_Job")
_Outcome = TypeVar("_Outcome")
_work: Callable[[Any], Any]


def _start(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def _run(job: Any) -> Any:
    return _work(job)


def in_parallel(work: Callable[[_Job], _Outcome], jobs: Sequence[_Job]) -> Iterator[_Outcome]:
    """The outcomes, in the order of the jobs. Raises `BrokenProcessPool` if a worker dies."""
    if not jobs:
        return
    workers = min(len(jobs), len(os.sched_getaffinity(0)))
    batch = max(1, len(jobs) // (workers * _BATCHES_PER_WORKER))
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start, (work,)) as pool:
        try:
            yield from pool.map(_run, jobs, chunksize=batch)
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            raise
