"""Which thread runs: the recorded turns for as long as there are any, and then each in turn."""

from bisect import bisect_right
from collections.abc import Callable
from typing import NamedTuple

from backslice.model import Time
from backslice.replay.sandbox.kernel.timeouts import is_futex_wait
from backslice.replay.sandbox.kernel.world import Thread, World
from backslice.replay.sandbox.past.calls import Call
from backslice.replay.sandbox.past.ledger import READS, WRITES

_LOOK_AHEAD = 8
"""A branch that leaves out more system calls than this in a row has left its script."""

_SLACK = 1_000_000
"""A thread may take this much longer than its recorded turn. It may be spinning for another."""

_QUANTUM = 200_000
_ON_A_SHARED_THING = frozenset(("futex", *READS, *WRITES))


class Permit(NamedTuple):
    thread: Thread
    exactly: int | None
    """The instructions to the place where the recording switched away."""
    roughly: int | None


def align(world: World, thread: Thread, name: str, args: tuple[int, ...]) -> Call | None:
    """Finds the system call that the thread has just made in its script, and moves it there."""
    coming = thread.script.calls[thread.calls : thread.calls + _LOOK_AHEAD] if thread.script else []
    for skipped, call in enumerate(coming):
        if skipped and coming[skipped - 1].starts_a_process:
            break  # What follows may depend on that child.
        if call.name != name or is_futex_wait(name, call.args) != is_futex_wait(name, args):
            continue
        is_alike = call.args[0] == args[0]
        if is_alike or not skipped:
            thread.calls, thread.distance = thread.calls + skipped + 1, 0
            thread.is_astray = not is_alike and name in _ON_A_SHARED_THING
            world.has_strayed |= bool(skipped) or thread.is_astray
            return call
    world.stray(thread)
    return None


class Schedule:
    def __init__(self, world: World, is_ready: Callable[[Thread], bool]) -> None:
        self._world = world
        self._is_ready = is_ready
        self._turns = world.history.turns
        self._next = bisect_right(self._turns, world.start, key=lambda turn: turn.end)
        self._turn_began = world.start
        self._favourite: Thread | None = None
        self._by_script: dict[int, Thread] = {}

    def favour(self, thread: Thread) -> None:
        """From now on the others run only while this one waits."""
        self._next, self._favourite = len(self._turns), thread

    def charge(self, instructions: int) -> None:
        """Shortens the turn. The thread may be spinning on a system call, for another's sake."""
        self._turn_began = Time(self._turn_began - instructions)

    def choose(self) -> Permit | None:
        """None if every thread waits."""
        clock = self._world.machine.clock
        while self._next < len(self._turns):
            turn = self._turns[self._next]
            thread = self._counterpart(turn.thread)
            left = turn.end - turn.start + _SLACK - (clock - self._turn_began)
            if thread and left > 0 and thread.position < turn.position and self._is_ready(thread):
                is_last_stretch = thread.calls == turn.position.calls
                exactly = turn.position.distance - thread.distance if is_last_stretch else None
                return Permit(thread, exactly, left)
            self._next, self._turn_began = self._next + 1, clock
        return self._choose_freely()

    def _counterpart(self, recorded: int) -> Thread | None:
        threads = self._world.threads
        if recorded not in self._by_script:
            self._by_script = {each.script.thread: each for each in threads.values() if each.script}
        thread = self._by_script.get(recorded)
        return thread if thread and thread.id in threads else None

    def _choose_freely(self) -> Permit | None:
        machine, threads = self._world.machine, self._world.threads
        if machine.clock - self._turn_began >= _QUANTUM:
            first, self._turn_began = machine.thread + 1, machine.clock
        else:
            first = machine.thread
        order = sorted(
            threads.values(), key=lambda each: (each is not self._favourite, each.id < first)
        )
        for thread in order:
            if self._is_ready(thread):
                return Permit(thread, None, _QUANTUM if len(threads) > 1 else None)
        return None
