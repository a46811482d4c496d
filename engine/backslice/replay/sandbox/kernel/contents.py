"""A file's bytes in a branch: its own writes, over the recorded bytes, over the real file."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import permutations
from typing import NamedTuple

from backslice.format.layout import C
from backslice.model import Time
from backslice.replay.sandbox.branch_protocol import WRITE, forced_write
from backslice.replay.sandbox.kernel.world import Request, World
from backslice.replay.sandbox.outcome import Ended, Ending
from backslice.replay.sandbox.past.disk import Disk, is_special
from backslice.replay.sandbox.past.extents import Extent, Extents
from backslice.replay.sandbox.past.open_files import FAR, Source
from backslice.replay.sandbox.past.tree import Unknown


class SharedMap(NamedTuple):
    address: int
    offset: int
    size: int
    protection: int
    """All that it has had, since what was stored in it counts even after that was forbidden."""

    def part(self, start: int, end: int) -> "list[SharedMap]":
        """What it has between these addresses, if anything."""
        start, end = max(start, self.address), min(end, self.address + self.size)
        offset = self.offset + start - self.address
        return [SharedMap(start, offset, end - start, self.protection)] if start < end else []

    def shows_stores_to(self, other: "SharedMap") -> bool:
        overlap = self.offset < other.offset + other.size and other.offset < self.offset + self.size
        return overlap and bool(other.protection & WRITE)


class _Layer(NamedTuple):
    """What one run knows of the file: the one that the branch leaves, or an ancestor."""

    source: Source
    clock: Time
    extents: Extents
    size: int | None


class File:
    def __init__(self, world: World, source: Source, is_in_step: Callable[[Time], bool]) -> None:
        """`is_in_step` says whether the branch has written it as the original had by a clock."""
        self._world = world
        self._is_in_step = is_in_step
        self.source = source
        self.dirty = False
        """Changed in the branch, so the recorded answers about it no longer hold."""
        self.has_own_bytes = False
        """It has been given bytes that the original did not give it. Mapped writes do not count."""
        self.maps: list[SharedMap] = []
        self.stored = world.history.stored_files.get(source.path)
        self._is_contested = self._is_substituted = False
        self._size: int | None = None
        self._load(world.start)

    @property
    def size(self) -> int:
        self._require_uncontested()
        return self.end

    @property
    def end(self) -> int:
        """Where a write appends. It need not know what other processes have appended."""
        self._follow_other_processes()
        if self._size is None:
            self._size = self._size_elsewhere()
        return self._size

    def read(self, offset: int, size: int) -> bytes:
        self._require_uncontested()
        self.collect_mapped_writes()
        if is_special(self.source.path):
            self._world.remark(f"{self.source.path} gave its contents from another moment.")
        return self._read(offset, size)

    def write(self, request: Request, offset: int, data: bytes) -> None:
        self._follow_other_processes()
        self._paint(offset, data)
        is_compared = self.source in self._world.history.outside.mapped_files
        self.has_own_bytes = self.has_own_bytes or not (
            is_compared and request.writes_as_recorded()
        )
        for at in range(0, len(data) if self._world.logs_facts else 0, C.MAX_EVENT_BYTES):
            request.log_fact(C.FILE_WRITTEN, offset + at, data[at : at + C.MAX_EVENT_BYTES])
        self._show_in_maps(Extent(offset, offset + len(data), data))

    def truncate(self, size: int) -> None:
        self._follow_other_processes()
        self.collect_mapped_writes()
        self._make_own()
        self._extents.paint(lost := Extent(min(size, self.size) if size else 0, FAR, b""))
        self._show_in_maps(lost.cut(lost.start, self._size or 0))
        self._size, self._is_contested = size, False

    def substitute(self, data: bytes) -> None:
        self.truncate(0)
        self._paint(0, data)
        self._show_in_maps(Extent(0, len(data), data))
        self._is_substituted = self.has_own_bytes = True

    def forget_maps(self, start: int, end: int) -> list[SharedMap]:
        """Returns the parts that were between these addresses."""
        before = self.maps
        self.maps = [part for each in before for part in each.part(0, start) + each.part(end, FAR)]
        return [part for each in before for part in each.part(start, end)]

    def add_map(self, place: SharedMap) -> None:
        self.maps.append(place)
        self.require_single_view()

    def require_single_view(self) -> None:
        """Each mapping is a copy here, so a store to one shows in another only as recorded."""
        if self._world.is_altered and any(
            one.shows_stores_to(other) for one, other in permutations(self.maps, 2)
        ):
            raise Ended(
                Ending.UNSUPPORTED,
                f"The branch stopped because {self.source.path} is mapped twice, and a branch "
                "cannot show in one mapping what is stored in the other.",
            )

    def collect_mapped_writes(self) -> None:
        machine = self._world.machine
        for address, start, size, protection in self.maps:
            end = address + min(size, self.end - start) if protection & WRITE else address
            for low, high in machine.recorded_parts(address, end):
                offset, now = start + low - address, machine.read_memory(low, high - low)
                with suppress(Unknown):
                    now = b"" if now == self._read(offset, len(now)) else now
                if now:
                    self._paint(offset, now)

    def _show_in_maps(self, change: Extent) -> None:
        machine = self._world.machine
        for address, start, size, _ in self.maps:
            part, shift = change.cut(start, start + size), address - start
            for low, high in machine.recorded_parts(part.start + shift, part.end + shift):
                seen = part.cut(low - shift, high - shift).contents()
                for kind, payload in forced_write(machine.segments(), low, seen, C.CAUSE_MAPPING):
                    machine.emit(kind, machine.thread, payload)

    def _load(self, clock: Time) -> None:
        self._layers = list(self._find_layers(clock))
        self._extents, self._size = self._layers[0][2:]
        self._version = bisect_right(self.source.outside_changes, clock)
        if self.dirty:
            self._extents = self._extents.copy()

    def _find_layers(self, clock: Time) -> Iterator[_Layer]:
        source: Source | None = self.source
        for history in self._world.history.lineage():
            if source:
                yield _Layer(source, clock, *source.version_at(clock))
                source, clock = source.twin, Time(min(clock, history.branch_point or 0))

    def _follow_other_processes(self) -> None:
        """What they wrote is there once the branch has come as far as the original had then."""
        changes = self.source.outside_changes
        version = bisect_right(changes, self._world.progress)
        if version == self._version or self._is_substituted:
            return
        self._version, self._is_contested = version, not self._is_in_step(changes[version - 1])
        if not self._is_contested:
            self._load(changes[version - 1])
            self._world.remark(f"What another process wrote to {self.source.path} is as recorded.")

    def _require_uncontested(self) -> None:
        self._follow_other_processes()
        if self._is_contested:
            raise Unknown(f"{self.source.path}, which both it and another process have changed")

    def _paint(self, offset: int, data: bytes) -> None:
        end = self.end
        self._make_own()
        self._extents.paint(Extent(end, offset, b""))
        self._extents.paint(Extent(offset, offset + len(data), data))
        self._size = max(end, offset + len(data))

    def _make_own(self) -> None:
        if not self.dirty:
            self._extents, self.dirty = self._extents.copy(), True

    def _read(self, offset: int, size: int) -> bytes:
        end = offset + size
        with suppress(Unknown):  # Bytes that are known can be read from a file of unknown size.
            end = min(end, self.end)
        layers = [self._extents, *(each.extents for each in self._layers[1:])]
        return self._gather(layers, offset, end)

    def _gather(self, layers: list[Extents], start: int, end: int) -> bytes:
        parts = []
        for low, high, extent in layers[0].walk(start, end) if start < end else ():
            if extent and extent.data is not None:
                parts.append(extent.contents())
            elif layers[1:]:
                parts.append(self._gather(layers[1:], low, high))
            else:
                parts.append(self._read_real(low, high, was_overwritten=extent is not None))
        return b"".join(parts)

    def _read_real(self, start: int, end: int, was_overwritten: bool) -> bytes:
        if self.stored:
            with self.stored[1].open("rb") as copy:
                copy.seek(start)
                return copy.read(end - start)
        oldest, path = self._layers[-1], self.source.path
        if was_overwritten or any(each > oldest.clock for each in oldest.source.outside_changes):
            raise Unknown(
                f"bytes {start:,} to {end:,} of {path}, which were changed later in the run. The "
                f"recording did not keep them ({self._world.why_not_kept})"
            )
        data = self._disk().read(oldest.source, start, end - start)
        self._world.remark(
            f"The branch read bytes of {path} that are not in the recording, from the real file, "
            "which has not changed since."
        )
        return data

    def _size_elsewhere(self) -> int:
        for layer in self._layers[1:]:
            if layer.size is not None:
                return layer.size
        oldest = self._layers[-1].source
        if self.stored:
            return self.stored[1].stat().st_size
        if oldest.changes or oldest.outside_changes or not oldest.last_status:
            raise Unknown(f"the size that {oldest.path} had, which is not in the recording")
        return oldest.last_status.size

    def _disk(self) -> Disk:
        return list(self._world.history.lineage())[len(self._layers) - 1].ledger.tree.disk
