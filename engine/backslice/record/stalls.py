"""Notices that a program waits for ever, for a tracer or a process that the recording refused it.

A run is ended only when that is certain: every thread of every process waits with no time limit
for another of them, and no timer or signal's handler could break in.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from signal import SIGCHLD

from backslice.format.layout import C
from backslice.record.capture import Capture
from backslice.record.chaos import futexes, watching

REFUSALS = frozenset((C.LIMIT_PTRACE, C.LIMIT_CLONE))
"""Programs seldom check these for failure."""

_SECONDS = 2.0
_READ, _WAIT, _FUTEX, _WAIT_FOR_ID = 0, 61, 202, 247
_HARMLESS = sum(1 << number - 1 for number in (*watching.CANNOT_WAKE, SIGCHLD))


class StallWatch:
    def __init__(self, first_pid: int, warn: Callable[[str], None]) -> None:
        self._first_pid = first_pid
        self._warn = warn
        self._waits: dict[int, list[str]] = {}
        self._since = 0.0

    def is_hopeless(self, running: list[Capture]) -> bool:
        """Call it now and then. It warns of what it finds."""
        captures = {each.process.pid or 0: each for each in running}
        waits = {
            pid: found for pid in captures if (found := _endless_waits(captures[pid], captures))
        }
        if waits != self._waits:
            self._waits, self._since = waits, time.monotonic()
        if self._first_pid not in waits or time.monotonic() - self._since < _SECONDS:
            return False
        all_wait = len(waits) == len(captures) and all(map(captures.__contains__, _children(waits)))
        if all_wait and not any(each.handled_signals() & ~_HARMLESS for each in running):
            self._warn(
                "The program was ended, because after that refusal all its threads waited for "
                "what could no longer happen."
            )
            return True
        if all_wait or ["stopped"] in waits.values():
            self._warn(
                "The program seems to wait for what was refused, and may never go on. Ctrl-C ends "
                "it, and keeps the recording."
            )
        return False


def _state(task: Path) -> str:
    return (task / "stat").read_text(errors="replace").rpartition(")")[2].split()[0]


def _endless_waits(capture: Capture, recorded: dict[int, Capture]) -> list[str]:
    """What each of its threads waits in, if they all wait for other recorded ones. Else nothing."""
    process = Path(f"/proc/{capture.process.pid}")
    try:
        if _state(process) == "T":
            was_refused = any(kind == C.LIMIT_PTRACE for kind, _ in capture.recording.notes.limits)
            return ["stopped"] if was_refused and capture.process.parent is not None else []
        tasks = [task for task in sorted((process / "task").iterdir()) if _state(task) != "Z"]
        calls = [(task / "syscall").read_text() for task in tasks]
        if all(_is_endless(task, call, recorded) for task, call in zip(tasks, calls, strict=True)):
            # A thread that has woken since has been switched out again.
            statuses = ((task / "status").read_text(errors="replace") for task in tasks)
            return calls + [each.partition("voluntary_ctxt")[2] for each in statuses]
    except (OSError, ValueError, IndexError):  # It runs, has gone, or may not be looked at.
        pass
    return []


def _is_endless(task: Path, call: str, recorded: dict[int, Capture]) -> bool:
    number, first, operation, _, timeout = (int(word, 0) for word in call.split()[:5])
    if number == _FUTEX:
        is_private = operation & futexes.PRIVATE or not watching.any_is_shared(task, [first])
        return futexes.is_wait(operation) and not timeout and bool(is_private)
    if number == _READ:
        pipe = os.fspath((task / "fd" / str(first)).readlink())
        return pipe.startswith("pipe:") and all(pid in recorded for pid in _holders(pipe))
    return number in (_WAIT, _WAIT_FOR_ID)


def _holders(pipe: str) -> Iterator[int]:
    """The recorder is among them if the program got the pipe from outside."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            for descriptor in (process / "fd").iterdir():
                with suppress(OSError):
                    if os.fspath(descriptor.readlink()) == pipe:
                        yield int(process.name)


def _children(parents: dict[int, list[str]]) -> Iterator[int]:
    """The living ones, whether recorded or not."""
    import psutil  # An ordinary recording never gets here.

    for each in psutil.process_iter(["ppid", "status"]):
        if each.info["ppid"] in parents and each.info["status"] != psutil.STATUS_ZOMBIE:
            yield each.pid
