"""Gives a branch the pages that it touches for the first time, and what others wrote to its shared
memory."""

import struct
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from backslice.format.layout import C
from backslice.model import Range
from backslice.replay.sandbox.branch_protocol import PAGE, accessible
from backslice.replay.sandbox.kernel.filesystem import FileSystem
from backslice.replay.sandbox.kernel.world import Request, Thread, World
from backslice.replay.sandbox.outcome import Ended, Ending
from backslice.replay.sandbox.past.calls import Written
from backslice.replay.sandbox.past.open_files import Source
from backslice.replay.sandbox.past.outside import OutsideWrite, Window, Windows
from backslice.replay.sandbox.past.tree import Unknown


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

    def _page(self, address: int) -> bytes:
        world, window = self._world, self._windows.at(address)
        if window is None:
            raise Unknown("the contents of a mapping whose file is not known")
        offset = window.offset + address - window.start
        file = self._files().file(window.file) if window.file else None
        later = [page for clock, page in window.touches.get(offset, ()) if clock > world.start]
        if later and not (file and file.dirty):
            return _contents(world, later[0])
        if file:
            return file.read(offset, PAGE)
        if world.history.has_children or (window.call and window.call.name == "shmat"):
            raise Unknown("what other processes had written to that page of shared memory")
        return b""


class SharedChanges:
    """Each comes when its thread is as far as it was in the recording."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._next: dict[Thread, int] = {}

    def apply_due(self, thread: Thread) -> None:
        machine = self._world.machine
        while (change := self._coming(thread)) and change.position <= thread.position:
            self._next[thread] += 1
            address, _, size = change.written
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
