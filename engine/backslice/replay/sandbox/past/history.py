"""Reads a recording's events once, and sorts them by thread and by system call."""

import errno
import mmap
import os
import struct
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple
from weakref import WeakKeyDictionary

from backslice.format.events import HEADER_SIZE, applied_at, signed
from backslice.format.layout import C
from backslice.format.manifest import FILES, damaged
from backslice.format.recording import Recording
from backslice.model import Range, ThreadId, Time
from backslice.replay.sandbox.alterations import Alteration, Applied, Redirect, Substitute, decode
from backslice.replay.sandbox.past.calls import (
    Call,
    Delivery,
    Position,
    Script,
    Surprise,
    Turn,
    Written,
)
from backslice.replay.sandbox.past.filters import FilterHistory
from backslice.replay.sandbox.past.ledger import Ledger
from backslice.replay.sandbox.past.outside import Outside
from backslice.replay.timeline.syscall_names import syscall_name

_HEADER = struct.Struct("<QII")
_PAIR = struct.Struct("<2Q")
_FLAGS_BIT = 1 << C.REG_EFLAGS
_MAPPING_EVENTS = (C.EVENT_MAP, C.EVENT_UNMAP, C.EVENT_PROTECT, C.EVENT_MOVE, C.EVENT_UNRECORDED)

_histories: "WeakKeyDictionary[Recording, History]" = WeakKeyDictionary()
_parents: "WeakKeyDictionary[Recording, History]" = WeakKeyDictionary()


@dataclass
class LoggedAlteration:
    clock: Time
    alteration: Alteration
    instances: "array[int]" = field(default_factory=lambda: array("Q"))

    def seen_by(self, clock: Time) -> int:
        return bisect_right(self.instances, clock)


class Gap(NamedTuple):
    """To leave out. Each edge is at a system call, and the later takes the earlier's place."""

    clocks: Range
    offsets: Range


class History:
    """It holds no reference to the recording, and points into the log for all bulky data."""

    def __init__(
        self, recording: Recording, parent: "History | None", gaps: Sequence[Gap] = ()
    ) -> None:
        self.is_excerpt = recording.segment.excerpt is not None
        self.format = recording.format
        self.frontier = recording.frontier
        self.start, self.end = recording.start, self.frontier.clock
        spool = recording.spool(C.STREAM_EVENTS)
        self.data = mmap.mmap(spool.fileno(), self.frontier.events, prot=mmap.PROT_READ)
        self.output = recording.output(-1, gaps[0].clocks.start if gaps else None)
        """With gaps, only up to the first: a branch can start no later."""
        self.stored_files = {
            path: (number, recording.folder / FILES / str(number))
            for number, path in recording.notes.file_paths.items()
        }
        self.parent = parent
        """A branch may have ended before it read all the input that its parent has."""
        self.scripts: dict[ThreadId, Script] = {}
        self.turns: list[Turn] = []
        self.calls: list[Call] = []
        self.calls_named: dict[str, list[Call]] = defaultdict(list)
        self.alterations: list[LoggedAlteration] = []
        origin = recording.manifest.parent
        self.branch_point = origin.clock if origin else None
        self.format = recording.format
        tree = parent.ledger.tree if parent else None
        self.ledger: Ledger = Ledger(recording.cwd, self.data, tree, self.branch_point)
        self.outside = Outside(self.data)
        self.filters = FilterHistory()
        self._clocks, self._offsets = array("Q"), array("Q")
        try:
            _Reader(self).read(gaps)
        except (KeyError, IndexError, OSError, struct.error) as error:
            raise damaged(recording.folder, "its events contradict each other") from error
        self.forks = list(recording.notes.forks)
        self.fatal_signal = recording.fatal_signal
        if (fatal := self.fatal_signal) and fatal.address is None:
            script = self.scripts[fatal.thread]
            last = Delivery(fatal.thread, self.end, script.position(), fatal.number, fatal.code)
            last.fatal = True
            script.deliveries.append(last)

    def mark(self, clock: int, offset: int) -> None:
        """The events from `offset` on are not yet applied before `clock`."""
        self._clocks.append(clock)
        self._offsets.append(offset)

    def size_at(self, clock: Time) -> int:
        """How much of the event stream a replay has applied at the clock."""
        index = bisect_right(self._clocks, clock)
        return self._offsets[index] if index < len(self._offsets) else self.frontier.events

    def lineage(self, for_stdin: bool = False) -> "Iterator[History]":
        """This and its ancestors: for stdin, as long as that is the same input in them."""
        yield self
        alterations = (each.alteration for each in self.alterations if for_stdin)
        if self.parent and not any(isinstance(a, Substitute) and not a.path for a in alterations):
            yield from self.parent.lineage(for_stdin)

    @cached_property
    def has_children(self) -> bool:
        named = (self.calls_named.get(name, ()) for name in ("clone", "fork", "vfork"))
        return any(call.starts_a_process for calls in named for call in calls)

    @cached_property
    def deliveries(self) -> list[Delivery]:
        return [each for script in self.scripts.values() for each in script.deliveries]

    def pid_at(self, clock: int) -> int:
        later = [pid for since, _, pid in self.forks if since <= clock]
        return later[-1] if later else next(iter(self.scripts.values())).system_id

    def calls_by(self, clock: Time) -> int:
        return bisect_right(self.calls, clock, key=lambda call: call.entered)

    def before_use(self, path: str | None) -> Time:
        """The last clock at which the program has not yet looked at the file, or at stdin."""
        first = self.ledger.first_use(path)
        return Time(max((self.end if first is None else first) - 1, self.start))

    @cached_property
    def loaded(self) -> Time:
        """When the libraries that the program starts with are all mapped and protected."""
        count = calls_of_loader(call.name for call in self.calls)
        return self.calls[count - 1].entered if count else self.start

    @cached_property
    def bytes_written(self) -> int:
        names = ("write", "writev", "pwrite64", "sendto", "sendmsg")
        return sum(max(call.result or 0, 0) for name in names for call in self.calls_named[name])


def calls_of_loader(names: Iterable[str]) -> int:
    """How many of a run's system calls, from the first, set the program up."""
    numbered = enumerate(names, 1)
    count = next((number for number, name in numbered if name == "set_tid_address"), 0)
    finishing = ("set_robust_list", "rseq", "mprotect", "prlimit64", "munmap")
    return count + sum(1 for _ in takewhile(lambda each: each[1] in finishing, numbered))


class _Reader:
    def __init__(self, history: History) -> None:
        self._history = history
        self._running: Script | None = None
        self._turn_start = self._clock = history.start
        self._open: dict[int, Call] = {}
        """For each thread that has run nothing since: its system call."""
        self._returned: Call | None = None
        """The latest, until the ledger has seen it with all its effects."""

    def read(self, gaps: Sequence[Gap]) -> None:
        history, data = self._history, self._history.data
        offset, end, marked = 0, history.frontier.events, -1
        ahead = {gap.offsets.start: gap for gap in gaps}
        while offset < end:
            while offset in ahead:
                clocks, (first, offset) = ahead.pop(offset)
                history.mark(marked := clocks.start, first)
                self._advance(Time(clocks.start))
                self._skip_to(Time(clocks.end))
            clock, kind_and_thread, size = _HEADER.unpack_from(data, offset)
            kind = kind_and_thread & 0xFF
            if (applied := applied_at(clock, kind)) > marked:
                history.mark(marked := applied, offset)
            advanced = clock > self._clock
            if advanced:
                self._advance(clock)
            offset += HEADER_SIZE
            if kind == C.EVENT_SNAPSHOT and self._running:
                offset += C["Snapshot"].words(data[offset : offset + size])[0]
            elif kind == C.EVENT_MEMORY:
                self._memory(kind_and_thread >> 8, offset, size)
            elif kind == C.EVENT_FILE_FACT:
                self._settle()
                history.ledger.observe_fact(self._clock, offset, size)
            elif kind != C.EVENT_CHECK:
                self._event(kind, kind_and_thread >> 8, data[offset : offset + size], advanced)
            offset += size
        if history.end > self._clock:
            self._advance(history.end)
        self._settle()
        history.ledger.cwd()
        if self._running:
            endless = Position(1 << 62, 0)
            history.turns.append(Turn(self._running.thread, self._turn_start, history.end, endless))
        for call in self._open.values():
            if call.result is None:
                history.ledger.observe_unfinished(call)

    def _advance(self, clock: Time) -> None:
        if self._running:
            if self._history.outside.has_unseen:
                self._history.outside.show_to(self._running, self._running.position())
            self._running.executed += clock - self._clock
            self._open.pop(self._running.thread, None)
        self._clock = clock

    def _skip_to(self, clock: Time) -> None:
        self._clock = clock
        if self._running:
            self._running.runs.append((clock, self._running.executed))

    def _settle(self) -> None:
        if self._returned:
            self._history.ledger.observe(self._returned)
            self._history.outside.observe(self._returned)
            self._returned = None

    def _memory(self, thread: ThreadId, offset: int, size: int) -> None:
        address, cause = _PAIR.unpack_from(self._history.data, offset)
        written = Written(address, offset + _PAIR.size, size - _PAIR.size)
        if cause == C.CAUSE_SIGNAL:
            self._history.scripts[thread].deliveries[-1].frame.append(written)
        elif cause == C.CAUSE_FIRST_TOUCH:
            self._settle()
            self._history.outside.touched(self._clock, written)
        elif cause == C.CAUSE_SHARED:
            self._history.outside.changed(self._clock, written)
            call, script = self._open.get(thread), self._history.scripts[thread]
            if call and call.result is None and call.entered == self._clock:
                self._history.outside.show_to(script, script.before_last_call())
        elif cause != C.CAUSE_ALTERATION and (call := self._open.get(thread)):
            call.writes.append(written)

    def _event(self, kind: int, thread: ThreadId, payload: bytes, advanced: bool) -> None:
        history, clock = self._history, self._clock
        call = self._open.get(thread)
        match kind:
            case C.EVENT_SYSCALL:
                self._settle()
                number, *args = C["Syscall"].words(payload)
                script = history.scripts[thread]
                name = syscall_name(number)
                call = Call(history.data, thread, number, name, tuple(args), clock, script.executed)
                history.ledger.observe_entry(call)
                self._open[thread] = call
                for calls in script.calls, history.calls, history.calls_named[call.name]:
                    calls.append(call)
            case C.EVENT_READ if call:
                call.inputs.append((_PAIR.unpack_from(payload)[0], payload[_PAIR.size :]))
            case C.EVENT_DIGEST if call:
                call.digests.append(payload)
            case C.EVENT_RESULT if call and call.name not in ("exit", "exit_group"):
                self._settle()
                call.result, call.done = signed(_PAIR.unpack_from(payload)[1]), clock
                self._returned = call
            case C.EVENT_REGISTERS if call:
                call.registers = call.registers or (clock, payload)
            case C.EVENT_REGISTERS if advanced:
                mask = _PAIR.unpack_from(payload)[0]
                if mask & _FLAGS_BIT and mask != _FLAGS_BIT and mask < 1 << C.REG_FS_BASE:
                    script = history.scripts[thread]
                    script.surprises.append(Surprise(clock, script.position(), payload))
            case C.EVENT_SWITCH:
                self._switch(history.scripts[thread])
            case C.EVENT_DESCRIPTOR:
                layout = C["Descriptor"]
                described = layout.words(payload), os.fsdecode(payload[layout.size :])
                if call:
                    call.descriptors.append(described)
                else:
                    history.ledger.inherit(clock, *described)
            case C.EVENT_THREAD_START:
                history.scripts[thread] = Script(thread, C["ThreadStart"].words(payload)[0], clock)
                if self._returned and self._returned.name == "clone":
                    self._returned.child = thread
                    history.filters.inherit(clock, thread, self._returned.thread)
            case C.EVENT_THREAD_EXIT:
                history.scripts[thread].end = clock
            case C.EVENT_SIGNAL:
                number, code, _ = C["SignalInfo"].words(payload)
                script = history.scripts[thread]
                script.deliveries.append(
                    Delivery(thread, clock, script.position(), number, signed(code))
                )
                if call:
                    del self._open[thread]
                    call.interrupted = call.result in (None, -errno.EINTR)
                    call.done = clock if call.done is None else call.done
            case C.EVENT_FILTER:
                history.filters.add(clock, thread, payload, list(history.scripts))
            case C.EVENT_CREDENTIALS:
                history.ledger.observe_credentials(clock, payload)
            case C.EVENT_ALTERATION:
                history.alterations.append(LoggedAlteration(clock, alteration := decode(payload)))
                if isinstance(alteration, Substitute):
                    self._settle()
                    history.ledger.substitute(alteration.path, alteration.data)
            case C.EVENT_INSTANCE:
                history.alterations[_PAIR.unpack_from(payload)[0]].instances.append(clock)
            case C.EVENT_SKIP:
                self._skip_to(Time(C["Skip"].words(payload)[0]))
            case _ if call and kind in _MAPPING_EVENTS and call.registers is None:
                call.mappings.append((kind, payload))

    def _switch(self, script: Script) -> None:
        if before := self._running:
            turn = Turn(before.thread, self._turn_start, self._clock, before.position())
            self._history.turns.append(turn)
            if (call := self._open.get(before.thread)) and call.result is None:
                call.deferred = True
        script.runs.append((self._clock, script.executed))
        self._running, self._turn_start = script, self._clock


def history_of(recording: Recording) -> History:
    """Read again only if a live recording has grown."""
    history = _histories.get(recording)
    if history is None or history.frontier != recording.frontier:
        history = _histories[recording] = History(recording, _parents.get(recording))
    return history


def descend(branch: Recording, parent: History) -> None:
    _parents[branch] = parent


def alterations_in(recording: Recording) -> list[Applied]:
    """All that were made on the way to this run: in its ancestors, and in the live program."""
    return [
        Applied(each.clock, alteration, tuple(map(Time, each.instances[skipped:])))
        for each in history_of(recording).alterations
        for alteration in [each.alteration]
        for skipped in [alteration.skip if isinstance(alteration, Redirect) else 0]
    ]
