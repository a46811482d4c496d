"""Gives a branch the pages that it touches for the first time, and what others wrote to its shared
memory."""

import struct
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from backslice.format.layout import C
from backslice.model import Range, Time
from backslice.replay.sandbox.branch_protocol import PAGE, accessible, overlaps, page_up
from backslice.replay.sandbox.kernel.contents import File, SharedMap
from backslice.replay.sandbox.kernel.filesystem import FileSystem
from backslice.replay.sandbox.kernel.world import Request, Thread, World
from backslice.replay.sandbox.outcome import Ended, Ending
from backslice.replay.sandbox.past.calls import Call, Written
from backslice.replay.sandbox.past.extents import Extent, Extents
from backslice.replay.sandbox.past.open_files import Source
from backslice.replay.sandbox.past.outside import OutsideWrite, Window, Windows
from backslice.replay.sandbox.past.tree import DATA, Unknown


def _contents(world: World, written: Written) -> bytes:
    return world.history.data[written.offset : written.offset + written.size]


class Pages:
    def __init__(self, world: World, files: Callable[[], FileSystem]) -> None:
        self._world = world
        self._machine = world.machine
        self._files = files
        if world.history.outside.has_unrecorded:
            self._machine.supply = self.supply

    @cached_property
    def _windows(self) -> Windows:
        recorded, start = self._world.history.outside.windows, self._world.start
        return Windows(each for each in recorded if each.call and each.call.done_by(start))

    @cached_property
    def inherited_maps(self) -> list[tuple[Source, SharedMap, Call]]:
        """What remains of the files' shared mappings when the branch begins, and what made it."""
        found: list[tuple[Source, SharedMap, Call]] = []
        if not any(window.is_shared and window.file for window in self._windows):
            return found
        covered = Extents()
        for window in reversed(self._windows):
            whole = Extent(window.start, page_up(window.end), None)
            if window.is_shared and window.file and window.call:
                gaps = (each for each in covered.walk(whole.start, whole.end) if each[2] is None)
                for gap in gaps:
                    for start, end, protection, _ in overlaps(self._machine.segments(), *gap[:2]):
                        offset = window.offset + start - window.start
                        place = SharedMap(start, offset, end - start, protection)
                        found.append((window.file, place, window.call))
            covered.paint(whole)
        return found

    def mapped(self, request: Request, start: int, size: int, file: Source | None) -> None:
        window = Window(None, start, start + size, file, request.args[5] if file else 0)
        if file and (hint := request.same(1, 2, 3, 5)):
            recorded = (each for each in self._world.history.outside.windows if each.call is hint)
            if (twin := next(recorded, None)) and twin.file is file:
                window = replace(window, touches=twin.touches)
        self._windows.append(window)

    def moved(self, source: int, target: int, size: int) -> None:
        if window := self._windows.at(source):
            self._windows.append(window.moved(None, source, target, size))

    def is_file(self, address: int) -> bool:
        window = self._windows.at(address)
        return bool(window and window.file)

    def leave_unrecorded(self, request: Request, address: int, size: int) -> None:
        self._machine.emit(C.EVENT_UNRECORDED, request.thread.id, struct.pack("<2Q", address, size))
        self._machine.supply = self.supply

    def supply(self, address: int, size: int) -> bool:
        """Fills the range's unrecorded pages, and returns whether it had any."""
        machine, found = self._machine, False
        while gap := machine.first_unrecorded(Range(address, address + size)):
            for page in range(gap.start & -PAGE, gap.end, PAGE):
                try:
                    data = self._page(page)
                except Unknown as lack:
                    raise Ended(
                        Ending.UNSUPPORTED,
                        f"The branch stopped when it touched memory at {page:#x} that is not "
                        f"recorded. It needed {lack}.",
                    ) from None
                write = struct.pack("<2Q", page, C.CAUSE_FIRST_TOUCH) + (data or b"\0")
                machine.emit(C.EVENT_MEMORY, machine.thread, write)
            found = True
        return found

    def altered_file(self, address: int) -> Source | None:
        """The file that is mapped there, if the branch has written it otherwise."""
        window = self._windows.at(address)
        source = window.file if window else None
        return source if source and self._files().file(source).has_own_bytes else None

    def _is_as_recorded(self, file: File, clock: Time) -> bool:
        return not file.has_own_bytes and self._files().is_in_step([(file.source, DATA)], clock)

    def _page(self, address: int) -> bytes:
        world, window = self._world, self._windows.at(address)
        if window is None:
            raise Unknown("the contents of a mapping whose file is not known")
        offset = window.offset + address - window.start
        file = self._files().file(window.file) if window.file else None
        later = [touch for touch in window.touches.get(offset, ()) if touch[0] > world.start]
        if later and (file is None or self._is_as_recorded(file, later[0][0])):
            return _contents(world, later[0][1])
        if file:
            return file.read(offset, PAGE)
        if world.history.has_children or (window.call and window.call.name == "shmat"):
            raise Unknown("what other processes had written to that page of shared memory")
        return b""


class SharedChanges:
    """Each comes when its thread is as far as it was in the recording."""

    def __init__(self, world: World, pages: Pages) -> None:
        self._world = world
        self._pages = pages
        self._next: dict[Thread, int] = {}

    def apply_due(self, thread: Thread) -> None:
        machine = self._world.machine
        while (change := self._coming(thread)) and change.position <= thread.position:
            self._next[thread] += 1
            address, _, size = change.written
            if file := self._pages.altered_file(address):
                raise Ended(
                    Ending.UNSUPPORTED,
                    f"The branch stopped when it needed {file.path}, which both it and another "
                    "process have changed.",
                )
            if accessible(machine.segments(), address, size, 0) == size:
                data = _contents(self._world, change.written)
                machine.write_memory(thread.id, address, data, C.CAUSE_SHARED)
                self._world.remark(
                    "Shared memory changed as it did in the recording: other processes, and other "
                    "mappings of it, did not follow the branch."
                )

    def distance_to_next(self, thread: Thread) -> int | None:
        change = self._coming(thread)
        is_near = change and change.position.calls == thread.calls
        return change.position.distance - thread.distance if change and is_near else None

    def _coming(self, thread: Thread) -> OutsideWrite | None:
        changes = thread.script and self._world.history.outside.writes.get(thread.script)
        if not changes:
            return None
        if thread not in self._next:
            self._next[thread] = bisect_right(changes, self._world.start, key=lambda c: c.clock)
        return changes[self._next[thread]] if self._next[thread] < len(changes) else None
