"""Reads what each thread of a run did in the program's own code, in bounded memory."""

from array import array
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import NamedTuple

from backslice.analyses.comparing.sites import COMPARING, Sites
from backslice.index.passes import replay_with_pass
from backslice.model import ThreadId, Time
from backslice.replay.timeline.replay import Replay
from backslice.session import Debugger

MOST_KEPT = 1 << 19
"""Deeds that are kept of the thread being read, and again of all others together."""

_INTERVAL = 1 << 16
_WORDS = COMPARING["Deed"].size // 8


class Deed(NamedTuple):
    """A line begun or resumed, a call, a read or a write, as native/comparing/protocol.h has it."""

    key: int
    compared: int
    value: int
    clock: Time
    """For an access, just after it."""
    where: int

    @property
    def address(self) -> int:
        return self.where % (1 << COMPARING.SIZE_SHIFT)

    @property
    def size(self) -> int:
        return self.where >> COMPARING.SIZE_SHIFT


class Deeds(ExitStack):
    """A list for each thread. What is no longer kept is replayed again when it is asked for."""

    def __init__(
        self, run: Debugger, sites: Sites, threads: Iterable[ThreadId], pause: Callable[[], None]
    ) -> None:
        """`pause` is called between two stretches of replay, and may raise."""
        super().__init__()
        self.run, self.sites, self._pause = run, sites, pause
        self._wanted = set(threads)
        self._lives = {
            thread.id: (max(start, run.recording.start), run.recording.end if end is None else end)
            for thread, start, end in run.recording.notes.thread_lives()
        }
        self._replay: Replay
        self._kept: dict[ThreadId, array[int]] = {}
        self._dropped: dict[ThreadId, int] = {}
        """How many deeds came before those that are kept."""

    def at(self, thread: ThreadId, position: int) -> Deed | None:
        kept, first = self._reach(thread, position)
        return Deed._make(kept[first : first + _WORDS]) if first < len(kept) else None

    def column(self, thread: ThreadId, field: str, position: int, most: int) -> "array[int]":
        """A field of the next deeds. There may be fewer than `most`, but none only at the end."""
        kept, first = self._reach(thread, position)
        return kept[first + Deed._fields.index(field) : first + most * _WORDS : _WORDS]

    def drop_before(self, thread: ThreadId, position: int) -> None:
        """Only once that is half of what is kept, since the rest has to move."""
        kept, count = self._kept[thread], position - self._dropped[thread]
        if 2 * count * _WORDS >= len(kept):
            del kept[: count * _WORDS]
            self._dropped[thread] = position

    def forget(self, thread: ThreadId) -> None:
        """It will not be asked for again."""
        self._wanted.remove(thread)
        if thread in self._kept:
            self._ignore([thread])

    def _reach(self, thread: ThreadId, position: int) -> tuple["array[int]", int]:
        """The thread's kept words, and where those of the deed begin."""
        if thread not in self._kept or position < self._dropped[thread]:
            self._restart(self._lives[thread][0])
        kept, end = self._kept[thread], self._lives[thread][1]
        while (first := (position - self._dropped[thread]) * _WORDS) >= len(kept):
            if self._replay.clock >= end:
                break
            self._pause()
            self._make_room(thread)
            self._replay.run(min(self._replay.clock + _INTERVAL, end))
            self._take()
        return kept, first

    def _restart(self, clock: int) -> None:
        """The tool counts a thread's calls from its start, so older threads are ignored."""
        self.close()
        request, timeline = COMPARING.REQUEST_LIST_DEEDS, self.run.timeline
        self._replay = self.enter_context(
            replay_with_pass(timeline, clock, request, self.sites.encoded)
        )
        self._kept = {each: array("Q") for each in self._wanted if self._lives[each][0] >= clock}
        self._dropped = dict.fromkeys(self._kept, 0)
        self._ignore(self._lives.keys() - self._kept.keys())

    def _ignore(self, threads: Iterable[ThreadId]) -> None:
        numbers = array("Q", threads)
        self._replay.ask(COMPARING.REQUEST_IGNORE_THREADS, numbers.tobytes())
        for each in numbers:
            self._kept.pop(ThreadId(each), None)

    def _make_room(self, thread: ThreadId) -> None:
        kept = self._kept[thread]
        if len(kept) > 2 * MOST_KEPT * _WORDS:
            self.drop_before(thread, self._dropped[thread] + len(kept) // _WORDS - MOST_KEPT)
        if sum(map(len, self._kept.values())) - len(kept) > MOST_KEPT * _WORDS:
            self._ignore([max(self._kept.keys() - {thread}, key=lambda n: len(self._kept[n]))])

    def _take(self) -> None:
        reply, end = memoryview(self._replay.ask(COMPARING.REQUEST_TAKE_DEEDS)), 0
        while end < len(reply):
            start = end + COMPARING["DeedRun"].size
            thread, count = COMPARING["DeedRun"].words(bytes(reply[end:start]))
            end = start + count * _WORDS * 8
            self._kept[ThreadId(thread)].frombytes(reply[start:end])
