"""What a thread that sleeps on a futex waits for, as far as glibc's memory shows it."""

from collections.abc import Callable, Container, Mapping
from typing import Literal, NamedTuple

ReadMemory = Callable[[int, int], bytes]
"""Takes an address and a size. It may return less."""

PRIVATE = 128
_CLOCK_REALTIME = 256
_WAIT, _LOCK_PI, _WAIT_BITSET = 0, 6, 9

_CONTENDED = 2
_HAS_WAITERS = 1 << 31
_OWNER_BITS = (1 << 30) - 1
_MUTEX_OWNER_OFFSET = 8


class Blocker(NamedTuple):
    kind: Literal["mutex", "join"]
    system_id: int


def is_wait(operation: int) -> bool:
    return _command(operation) in (_WAIT, _LOCK_PI, _WAIT_BITSET)


def find_blocker(
    address: int, operation: int, value: int, read: ReadMemory, threads: Container[int]
) -> Blocker | None:
    """The thread that holds the mutex, or is being joined. `threads` are their system ids."""
    word = read_int(read, address)
    owner = read_int(read, address + _MUTEX_OWNER_OFFSET)
    if _command(operation) == _LOCK_PI or value & _HAS_WAITERS:  # The word names the owner too.
        is_mutex = word & _OWNER_BITS == owner
    else:
        is_mutex = _command(operation) == _WAIT and value == _CONTENDED and word != 0
    if is_mutex and owner in threads:
        return Blocker("mutex", owner)
    if word == value and value in threads and not operation & PRIVATE:
        return Blocker("join", value)
    return None


def on_cycles(waits_for: Mapping[int, int]) -> set[int]:
    """The threads that wait, through at least one other, for themselves."""
    found: set[int] = set()
    for start in waits_for:
        path = {start}
        thread = waits_for[start]
        while thread in waits_for and thread not in path:
            path.add(thread)
            thread = waits_for[thread]
        if thread == start and len(path) > 1:
            found |= path
    return found


def read_int(read: ReadMemory, address: int) -> int:
    return int.from_bytes(read(address, 4), "little")


def _command(operation: int) -> int:
    return operation & ~(PRIVATE | _CLOCK_REALTIME)
