"""Notices that a running process is deadlocked.

That is so when threads wait for each other's mutexes or ends in a cycle; or when every thread
waits with no time limit, and neither another process nor a signal's handler could wake one.
"""

import os
import signal
import time
from pathlib import Path

from backslice.record.chaos import futexes
from backslice.record.chaos.plan_protocol import Report, Waiter, reports_in

_CONFIRMATION_SECONDS = 0.3
"""The process is not read in one instant, so the same waits must be found again."""
_CHILD_IDLE_SECONDS = 5.0
"""A child may wait for nothing on purpose, until its parent kills it."""

CANNOT_WAKE = {
    *(signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP),
    *(signal.SIGSYS, signal.SIGABRT, signal.SIGPIPE),
    *(32, 33),  # glibc's own
}
"""Only a running thread raises these."""


class DeadlockWatch:
    def __init__(self, folder: Path, first_pid: int) -> None:
        self._folder = folder
        self._first_pid = first_pid
        self._suspects: dict[Report, tuple[frozenset[Waiter], float]] = {}
        self._ended: set[Report] = set()

    def poll(self) -> int | None:
        """The id of a process that is deadlocked."""
        now = time.monotonic()
        for report in set(reports_in(self._folder)) - self._ended:
            process = Path(f"/proc/{report.pid}")
            try:
                stuck, in_cycle = _stuck_threads(report, process)
            except OSError:
                stuck, in_cycle = frozenset(), False
                if not process.exists():
                    self._ended.add(report)
            before, since = self._suspects.get(report, (frozenset(), now))
            certain = in_cycle or report.pid == self._first_pid
            if not (stuck and stuck == before):
                self._suspects[report] = (stuck, now)
            elif now - since >= (_CONFIRMATION_SECONDS if certain else _CHILD_IDLE_SECONDS):
                return report.pid
        return None


def _stuck_threads(report: Report, process: Path) -> tuple[frozenset[Waiter], bool]:
    """And whether they form a cycle."""
    living = {each.system_id: each for each in report.waiters()}
    waiting = [each for each in living.values() if each.address]
    if len(waiting) < min(len(living), 2) or not waiting:
        return frozenset(), False
    stuck = cycle = [living[each] for each in _on_cycles(process, waiting)]
    if not stuck and len(waiting) == len(living) and _nothing_can_wake(report, process, waiting):
        stuck = waiting
    return frozenset(stuck if all(_sleeps_in(process, each) for each in stuck) else ()), bool(cycle)


def _on_cycles(process: Path, waiting: list[Waiter]) -> set[int]:
    threads = {each.system_id for each in waiting}
    try:
        with (_task(process, waiting[0]) / "mem").open("rb", buffering=0) as memory:

            def read(address: int, size: int) -> bytes:
                return os.pread(memory.fileno(), size, address)

            blockers = {
                each.system_id: futexes.find_blocker(
                    each.address, each.operation, each.value, read, threads
                )
                for each in waiting
            }
    except (OSError, OverflowError):  # The system may forbid this, like ptrace.
        return set()
    return futexes.on_cycles({key: each.system_id for key, each in blockers.items() if each})


def _nothing_can_wake(report: Report, process: Path, waiting: list[Waiter]) -> bool:
    if report.handled_signals() - CANNOT_WAKE:
        return False
    # A thread that has just been created is not in the report yet.
    tasks = {int(task.name) for task in (process / "task").iterdir() if _state(task) != "zombie"}
    if tasks != {each.system_id for each in waiting}:
        return False
    public = [each.address for each in waiting if not each.operation & futexes.PRIVATE]
    return not any_is_shared(_task(process, waiting[0]), public)


def any_is_shared(task: Path, addresses: list[int]) -> bool:
    for line in (task / "maps").read_bytes().splitlines():
        span, permissions = line.split(maxsplit=2)[:2]
        start, end = (int(bound, 16) for bound in span.split(b"-"))
        if permissions.endswith(b"s") and any(start <= address < end for address in addresses):
            return True
    return False


def _sleeps_in(process: Path, waiter: Waiter) -> bool:
    """The tool does not know of a wake-up until the thread has run again."""
    task = _task(process, waiter)
    try:
        call = (task / "syscall").read_text().split()
    except OSError:
        return _state(task) == "sleeping"
    return call[1:2] == [hex(waiter.address)] and _state(task) == "sleeping"


def _task(process: Path, waiter: Waiter) -> Path:
    """Unlike the process's own folder, it has the memory after the first thread has ended."""
    return process / "task" / str(waiter.system_id)


def _state(task: Path) -> str:
    """A thread that has gone counts as a zombie."""
    import psutil  # An ordinary recording never gets here.

    try:
        return psutil.Process(int(task.name)).status()
    except psutil.Error:
        return psutil.STATUS_ZOMBIE
