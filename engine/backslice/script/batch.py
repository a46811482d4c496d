"""Snapshots that one scan found. What a script asks of one is fetched for its fellows too."""

from collections import Counter, defaultdict
from functools import cached_property
from typing import TYPE_CHECKING

from backslice.model import Address, Time
from backslice.replay.timeline.probes import CodeProbe
from backslice.script.errors import UnavailableValue
from backslice.script.focus import Focus, innermost
from backslice.script.reader import Reader
from backslice.script.stacks import Moment
from backslice.symbols.agent import terminated, words_at

if TYPE_CHECKING:
    from backslice.script.snapshot import Snapshot

_LONGEST_PROLOGUE = 4096
"""In instructions. It takes longer only if another thread or a signal handler runs meanwhile."""

_STACK_STRETCH = 14
"""Return addresses are read for all the snapshots whose times differ only in this many bits."""

_TEXT_WORDS = 16

_Key = tuple[int | None, bytes]
"""Where snapshots stand, and what is asked of them, as bytecode."""

_Row = tuple[int, tuple[int, ...], int]
"""A snapshot's time, the words collected there, and a bit for each that could not be."""


def _text_in(words: tuple[int, ...], failed: int) -> bytes | None:
    return terminated(words[: (failed & -failed).bit_length() - 1] if failed else words)


class Batch:
    def __init__(self, reader: Reader, focus: Focus = innermost) -> None:
        self.reader = reader
        self.focus = focus
        self.snapshots: list[Snapshot] = []
        """In order of time."""
        self.prologue_ends: dict[int | None, int | None] = {}
        """By a snapshot's address. None where no prologue starts there."""
        self.arguments: dict[tuple[int | None, str | int], tuple[str, int]] = {}
        """By a snapshot's address and what `read_arg` was given: the name, and its frame."""
        self._numbers: dict[_Key, dict[int, int]] = {}
        self._texts: dict[_Key, dict[int, bytes | None]] = {}
        """Both by a snapshot's time."""
        self._requests: Counter[_Key] = Counter()
        self._bodies: dict[int, dict[int, int]] = {}
        self._slots: dict[Moment, bytes] = {}

    @cached_property
    def _by_address(self) -> dict[int | None, list["Snapshot"]]:
        groups = defaultdict(list)
        for snapshot in self.snapshots:
            groups[snapshot._pc].append(snapshot)
        return groups

    @cached_property
    def befores(self) -> dict[int, "Snapshot"]:
        """By time, the state before each snapshot's instruction."""
        batch = Batch(self.reader)
        batch._slots = self._slots
        return {snapshot.time: snapshot._make_before(batch) for snapshot in self.snapshots}

    def collected(self, snapshot: "Snapshot", code: bytes, patience: int) -> int | None:
        """What the bytecode gives at the snapshot. None if gdb has to be asked.

        That is so for the first `patience` requests, as a scan pays only if many will follow.
        """
        key = (snapshot._pc, code)
        column = self._numbers.get(key)
        if column is None:
            if self._waits(key, patience):
                return None
            rows = self._collect(snapshot, (code,))
            column = self._numbers[key] = {t: words[0] for t, words, failed in rows if not failed}
        return column.get(snapshot._time)

    def text(self, snapshot: "Snapshot", pointer: bytes, patience: int) -> bytes | None:
        """As `collected`, for the string that the bytecode points to, if it is short."""
        key = (snapshot._pc, pointer)
        if key not in self._texts:
            if self._waits(key, patience):
                return None
            rows = self._collect(snapshot, tuple(words_at(pointer, _TEXT_WORDS)))
            self._texts[key] = {time: _text_in(words, failed) for time, words, failed in rows}
        return self._texts[key].get(snapshot._time)

    def _waits(self, key: _Key, patience: int) -> bool:
        self._requests[key] += 1
        return self._requests[key] <= patience

    def _collect(self, sample: "Snapshot", programs: tuple[bytes, ...]) -> list[_Row]:
        reader, address = self.reader, sample._variables_address()
        assert address is not None
        rows: list[_Row] = []
        with reader.working():
            times = {}
            for snapshot in self._by_address[sample._pc]:
                try:
                    times[snapshot._variables_clock(), snapshot._thread] = snapshot._time
                except UnavailableValue:
                    continue
            if not times:
                return rows
            start, end = Time(min(times)[0]), Time(max(times)[0] + 1)
            reader.timeline.anchor(start)
            probe = CodeProbe(Address(address), collect=programs)
            for table in reader.timeline.scan_tables([probe], start, end):
                found = map(times.get, zip(table.clocks, table.threads, strict=True))
                hits = zip(found, zip(*table.values, strict=True), table.failures, strict=True)
                rows += [(time, words, failed) for time, words, failed in hits if time is not None]
        return rows

    def body_clock(self, snapshot: "Snapshot", body: int) -> int:
        """When the function that the snapshot enters is past its prologue."""
        if body not in self._bodies:
            with self.reader.working():
                self._bodies[body] = self._find_bodies(self._by_address[snapshot._pc], body)
        if snapshot.time not in self._bodies[body]:
            raise UnavailableValue(
                f"The run ends before `{snapshot.function}` has set up its variables."
            )
        return self._bodies[body][snapshot.time]

    def _find_bodies(self, entries: list["Snapshot"], body: int) -> dict[int, int]:
        found: dict[int, int] = {}
        coming = entries[::-1]
        begun: defaultdict[int, list[int]] = defaultdict(list)
        near = entries[-1].time + _LONGEST_PROLOGUE
        for start, end in ((entries[0].time, near), (near, self.reader.extent.end)):
            for hit in self.reader.scan([CodeProbe(Address(body))], start, end):
                while coming and coming[-1].time < hit.clock:
                    begun[coming[-1].thread].append(coming.pop().time)
                if begun[hit.thread]:
                    found[begun[hit.thread].pop()] = hit.clock
                if len(found) == len(entries):
                    return found
        return found

    def return_slots(self, snapshot: "Snapshot") -> bytes:
        moment = (snapshot._state_clock, snapshot.thread)
        if moment not in self._slots:
            stretch, end = snapshot.time >> _STACK_STRETCH, self.reader.recording.end
            with self.reader.working():
                self._slots |= self.reader.stacks.read(
                    (min(clock, end), each.thread)
                    for each in self.snapshots
                    if each.time >> _STACK_STRETCH == stretch
                    for clock in (each.time, each._state_clock)
                )
        return self._slots[moment]
