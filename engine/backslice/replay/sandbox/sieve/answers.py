"""What the sieve answers to system calls, and from when on a run is simple enough for that."""

import errno
import os
import signal
from collections import defaultdict
from collections.abc import Iterator
from mmap import MAP_ANONYMOUS
from typing import NamedTuple

from backslice.linux import O_TMPFILE
from backslice.model import Range, Time
from backslice.replay.sandbox.branch_protocol import WORD, page_up
from backslice.replay.sandbox.past.calls import Call
from backslice.replay.sandbox.past.history import History
from backslice.replay.timeline.syscall_names import syscall_numbers

_MAP_FIXED = 0x10
_EMPTIES = os.O_TRUNC | os.O_EXCL | O_TMPFILE & ~os.O_DIRECTORY
_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT)
_BEYOND = ("clone", "fork", "vfork", "rt_sigreturn")
_ON_A_DESCRIPTOR = ("read", "pread64", "lseek", "fstat", "newfstatat", "ioctl", "fcntl")
_OWN = ("write", "writev", "brk", "mmap", "mremap", "exit", "exit_group", "tgkill")
"""The sieve needs no recorded answer to these. Without `mremap`, a program copies."""
_SUCCEED = (
    *("read", "close", "munmap", "mprotect", "madvise", "futex"),
    *("rt_sigaction", "rt_sigprocmask", "getpid", "gettid", "fsync"),
)
"""They return 0 where the recording has no answer."""


class Answer(NamedTuple):
    result: int
    argument: int = 0
    data: bytes = b""
    is_new_file: bool = False


Queues = dict[tuple[int, int], list[Answer]]
"""By the call's number and its descriptor, which is `WORD` for any. Those with one come first."""


def earliest_start(history: History) -> Time:
    """After this, only one thread runs, and it handles no signal but a fault."""
    turns = history.turns
    clocks = [history.loaded, *(each.end for each in turns if each.thread != turns[-1].thread)]
    clocks += (each.clock for each in history.deliveries if each.number not in _FAULTS)
    clocks += (call.entered for call in history.calls if call.name in _BEYOND)
    clocks += (each.clock for each in history.alterations)
    return Time(max(clocks) + 1)


def mapped_files(history: History) -> list[tuple[Time, Range]]:
    """With the clock after each was mapped."""
    return [
        (Time(call.entered + 1), Range(call.result, page_up(call.result + call.args[1])))
        for call in history.calls_named["mmap"]
        if _maps_a_file(call) and call.result and call.result > 0
    ]


def latest_start(history: History) -> Time:
    """The sieve knows what is in a scratch file only if a trial creates it."""
    creations = (call.entered - 1 for call in history.calls_named["openat"] if _creates(call))
    return Time(next(creations, history.end))


def heap_end_at(history: History, clock: Time) -> int:
    results = [call.result for call in history.calls_named["brk"] if call.entered <= clock]
    return (results[-1] or 0) if results else 0


def queues_after(history: History, clock: Time) -> Queues:
    queues: Queues = defaultdict(list)
    numbers = syscall_numbers()
    for call in history.calls[history.calls_by(clock) :]:
        if call.result is not None and (call.name not in _OWN or _maps_a_file(call)):
            descriptor = call.args[0] & 0xFFFFFFFF if call.name in _ON_A_DESCRIPTOR else WORD
            queues[call.number, descriptor].append(next(_answers(call, call.result)))
    for name in _SUCCEED:
        queues.setdefault((numbers[name], WORD), [Answer(0)])
    for (number, _), answers in queues.items():
        if number == numbers["read"]:
            answers.append(Answer(0))
        elif number in (numbers["openat"], numbers["mmap"]):
            answers.append(Answer(-errno.ENOENT))
    return dict(sorted(queues.items()))


def _answers(call: Call, result: int) -> Iterator[Answer]:
    """The first has what the call wrote through one of its arguments."""
    if call.name in ("read", "pread64"):
        yield Answer(result, 1, call.data)
    for part in call.writes:
        if part.address in call.args:
            yield Answer(result, call.args.index(part.address), call.contents([part]))
    yield Answer(result, is_new_file=_creates(call))


def _creates(call: Call) -> bool:
    """An empty file that it can read back."""
    flags = call.args[2] if call.name == "openat" and (call.result or 0) > 2 else 0
    return bool(flags & _EMPTIES and flags & os.O_RDWR)


def _maps_a_file(call: Call) -> bool:
    """Or memory at a fixed address, as a library's zeros are."""
    return call.name == "mmap" and call.args[3] & (MAP_ANONYMOUS | _MAP_FIXED) != MAP_ANONYMOUS
