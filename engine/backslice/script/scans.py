"""The nodes that find snapshots by replaying, a stretch of the run at a time."""

from abc import abstractmethod
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from backslice.format.layout import C
from backslice.model import Address, Module, Range
from backslice.replay.timeline.probes import (
    Access,
    CodeProbe,
    EdgeProbe,
    Hit,
    LineProbe,
    Probe,
    WatchProbe,
)
from backslice.script.batch import Batch
from backslice.script.events import Call, Return, SystemCall, Touch
from backslice.script.focus import Focus, innermost, outermost
from backslice.script.intervals import Entry as TimedValue
from backslice.script.lazy import ready
from backslice.script.nodes import Remembering
from backslice.script.reader import Reader
from backslice.script.snapshot import Entry, Snapshot
from backslice.session.hit_history import HitHistory
from backslice.symbols.agent import program, register
from backslice.symbols.descriptions import Site

_FIRST_WIDTH = 1 << 18
_LONG_WIDTH = 1 << 24
"""Each stretch costs a fork and new translations, so short ones grow fast. Long ones grow more
slowly, since all of one is replayed however near its start the wanted item is."""

_MOST_HITS = 1 << 14

Maker = Callable[[Batch, Hit], Snapshot]


def _register(name: str, *, load: bool = False) -> bytes:
    return program(register(name), *["ref64"] * load)


def _wider(width: int) -> int:
    return width * (4 if width < _LONG_WIDTH else 2)


def _entries(batch: Batch) -> list[TimedValue]:
    return [(snapshot.time, ready(snapshot)) for snapshot in batch.snapshots]


def at_hit(kind: type[Snapshot]) -> Maker:
    return lambda batch, hit: kind(batch, hit.clock, hit.thread, hit.address)


class Scanned(Remembering):
    """Hits that a scan finds wherever it starts. The longer a search, the further it reads."""

    def __init__(
        self,
        reader: Reader,
        probes: Sequence[Probe],
        make: Maker,
        focus: Focus,
        sites: Iterable[Site] = (),
    ) -> None:
        super().__init__(reader.extent)
        self._reader, self._probes, self._make, self._focus = reader, probes, make, focus
        self._owners = _Owners(reader, sites)
        self._width = _FIRST_WIDTH
        self._latest = (-1, -1)

    def explore(self, start: int, end: int, forward: bool) -> None:
        reader = self._reader
        low, high = self.known.gap(start if forward else end - 1, 0, self.extent.end)
        # Looking back from ever later times is, as a whole, a search forward; and so in reverse.
        if forward and high - start < self._width_from(high) and start > low:
            forward, end = False, high
        elif not forward and end - low < self._width_from(low) and end < high:
            forward, start = True, low
        width = self._width_from(start if forward else end)
        start, end = (start, min(high, start + width)) if forward else (max(low, end - width), end)
        if end <= reader.recording.start:
            self.known.add(low, min(high, reader.recording.start), [])
            return
        with reader.working():
            reader.timeline.anchor(max(start, reader.recording.start), ladder=not forward)
            scan = self._owners.keep(reader.scan(self._probes, start, end))
            hits = list(islice(scan, _MOST_HITS) if forward else deque(scan, _MOST_HITS))
            del scan  # and with it the replay process
        if len(hits) == _MOST_HITS:
            start, end = (start, hits[-1].clock + 1) if forward else (hits[0].clock, end)
        self._width = end - start if len(hits) == _MOST_HITS else _wider(width)
        self._latest = (start, end)
        batch, latest = Batch(reader, self._focus), -1
        for hit in hits:
            if hit.clock != latest:
                latest = self._make(batch, hit).time
        self.known.add(start, end, _entries(batch))

    def _width_from(self, edge: int) -> int:
        return self._width if edge in self._latest else _FIRST_WIDTH


class _Owners:
    """Tells a site's hits from those of another library that had its address at another time."""

    def __init__(self, reader: Reader, sites: Iterable[Site]) -> None:
        self._reader = reader
        self._modules: dict[int, set[Module]] = {}
        for site in sites:
            for address in (site.address, site.entry):
                self._modules.setdefault(address, set()).add(site.module)

    def keep(self, hits: Iterator[Hit]) -> Iterator[Hit]:
        shared = {a: owners for a, owners in self._modules.items() if self._reader.is_ambiguous(a)}
        modules_at = self._reader.recording.modules_at
        if not shared:
            return hits
        return (
            hit
            for hit in hits
            if hit.address not in shared or shared[hit.address].intersection(modules_at(hit.clock))
        )


def calls(reader: Reader) -> Scanned:
    return Scanned(reader, [EdgeProbe(False, collect=(_register("rip"),))], Call, outermost)


def returns(reader: Reader) -> Scanned:
    return Scanned(reader, [EdgeProbe(True, collect=(_register("rax"),))], Return, outermost)


def accesses(reader: Reader, span: Range, access: Access) -> Scanned:
    return Scanned(reader, [WatchProbe(span, access, locates=True)], Touch, innermost)


def _next_horizon(reader: Reader, horizon: int, wanted: int) -> int:
    """How far to take a scan that began with the run, to get at least to `wanted`."""
    origin = reader.recording.start
    ahead = origin + _wider(max(horizon - origin, _FIRST_WIDTH // 4))
    return min(max(ahead, wanted), reader.extent.end)


class LineExecutions(Remembering):
    """The executions of a line, which only a scan from the start can find."""

    def __init__(self, reader: Reader, ranges: tuple[Range, ...], focus: Focus) -> None:
        super().__init__(reader.extent)
        self._reader, self._focus = reader, focus
        self._probe = LineProbe(ranges, (_register("rip"),))
        self.run_grew()

    def run_grew(self) -> None:
        super().run_grew()
        self._hits = HitHistory(self._reader.timeline, [self._probe])

    def explore(self, start: int, end: int, forward: bool) -> None:
        edge, hits = start if forward else end - 1, self._hits
        if edge >= hits.horizon:
            with self._reader.working():
                hits.extend(_next_horizon(self._reader, hits.horizon, edge + 1))
        clocks = hits.clocks
        low, high = self.known.gap(edge, 0, hits.horizon)
        low, high = (start, high) if forward else (low, end)
        first, last = bisect_left(clocks, low), bisect_left(clocks, high)
        if last - first > _MOST_HITS:
            first, last = (first, first + _MOST_HITS) if forward else (last - _MOST_HITS, last)
            low, high = (low, clocks[last]) if forward else (clocks[first], high)
        batch = Batch(self._reader, self._focus)
        for index in range(first, last):
            Entry(batch, clocks[index], hits.threads[index], hits.values[index])
        self.known.add(low, high, _entries(batch))


class _FromTheStart(Remembering):
    """Hits whose meaning depends on earlier ones, so that what is known is a prefix of the run."""

    def __init__(self, reader: Reader) -> None:
        super().__init__(reader.extent)
        self._reader = reader

    @abstractmethod
    def find(self, start: int, end: int) -> Iterator[Batch]:
        """All the snapshots of the next stretch. If it is cancelled, it must change nothing."""

    def explore(self, start: int, end: int, forward: bool) -> None:
        known, _ = self.known.gap(self.extent.end, 0, self.extent.end)
        stop = _next_horizon(self._reader, known, start + 1 if forward else end)
        with self._reader.working():
            entries = [entry for batch in self.find(known, stop) for entry in _entries(batch)]
            self.known.add(known, stop, entries)

    def _batches(self, hits: Iterator[Hit], make: Maker) -> Iterator[Batch]:
        while some := list(islice(hits, _MOST_HITS)):
            batch = Batch(self._reader, outermost)
            for hit in some:
                make(batch, hit)
            yield batch


class FirstPasses(_FromTheStart):
    """The calls of a function that starts with a loop, where only each first pass counts."""

    def __init__(self, reader: Reader, sites: Sequence[Site], looping: Sequence[Site]) -> None:
        super().__init__(reader)
        self._owners = _Owners(reader, sites)
        self._entries = {site.entry for site in looping}
        self._looping = {site.address for site in looping}
        self._probes = [CodeProbe(a) for a in {site.address for site in sites} | self._entries]
        self._entered: set[int] = set()

    def find(self, start: int, end: int) -> Iterator[Batch]:
        entered = set(self._entered) if start else set()
        hits = []
        for hit in self._owners.keep(self._reader.scan(self._probes, start, end)):
            if hit.address in self._entries:
                entered.add(hit.thread)
            elif hit.address not in self._looping or hit.thread in entered:
                entered.discard(hit.thread)
                hits.append(hit)
        self._entered = entered
        return self._batches(iter(hits), at_hit(Snapshot))


class FunctionEnds(_FromTheStart):
    """Pairs returns with entries, as after a tail call it is another function's `ret` that runs."""

    def __init__(self, reader: Reader, sites: Sequence[Site], code: Sequence[Range]) -> None:
        super().__init__(reader)
        self._owners = _Owners(reader, sites)
        self._code = code
        collect = (_register("rsp"), _register("rsp", load=True))
        self._probes = [CodeProbe(Address(e), collect=collect) for e in {s.entry for s in sites}]
        self._open: dict[int | None, tuple[Entry, int | None]] = {}
        """By the address of the return address: the call, and where it should return to."""

    def find(self, start: int, end: int) -> Iterator[Batch]:
        reader, opened = self._reader, dict(self._open) if start else {}
        targets = {target for _, target in opened.values()}
        targets |= {hit.values[1] for hit in reader.scan(self._probes, start, end)}
        ranges = (*self._code, *(Range(target, target + 1) for target in targets if target))
        ends = EdgeProbe(True, ranges, tuple(map(_register, ("rax", "rsp", "rip"))))
        new_batch = partial(Batch, reader, outermost)
        entries, batches = new_batch(), [new_batch()]
        hits = reader.scan([*self._probes, ends], start, end) if ranges else iter(())
        for hit in self._owners.keep(hits):
            if hit.probe is not ends:
                entries = entries if len(entries.snapshots) < _MOST_HITS else new_batch()
                entry = Entry(entries, hit.clock, hit.thread, hit.address)
                opened[hit.values[0]] = (entry, hit.values[1])
            elif call := opened.pop((hit.values[1] or 0) - 8, None):
                if len(batches[-1].snapshots) == _MOST_HITS:
                    batches.append(new_batch())
                if call[1] == hit.values[2] or any(a <= hit.address < b for a, b in self._code):
                    Return(batches[-1], hit, call[0])
        self._open = opened
        return iter(batches)


def system_calls(reader: Reader, number: int | None) -> list[TimedValue]:
    """From the log, with no replay. A call's event is stamped just after its instruction."""
    found: dict[int, tuple[int, tuple[int, ...]]] = {}
    results: dict[int, int] = {}
    running: dict[int, int] = {}
    with reader.working():
        for event in reader.recording.events():
            reader.timeline.driver.check_interrupt()
            if event.kind == C.EVENT_SYSCALL:
                words = C["Syscall"].words(event.payload)
                running.pop(event.thread, None)
                if number in (None, words[0]):
                    running[event.thread] = event.clock - 1
                    found[event.clock - 1] = (event.thread, words)
            elif event.kind == C.EVENT_RESULT and event.thread in running:
                result = C["SyscallResult"].unpack(event.payload)["result"]
                results[running.pop(event.thread)] = result
    batch = Batch(reader)
    for time, (thread, words) in found.items():
        SystemCall(batch, time, thread, words, results.get(time))
    return _entries(batch)
