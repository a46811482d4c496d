"""What came into a run's memory without a system call: pages at their first touch, and what others
wrote to shared memory."""

import mmap
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from backslice.format.layout import C
from backslice.model import Time
from backslice.replay.sandbox.past.calls import Call, Position, Script, Written
from backslice.replay.sandbox.past.extents import Extent
from backslice.replay.sandbox.past.open_files import Act, Kind, Source


@dataclass(eq=False)
class Window:
    """A mapping, and the part of a file or of memory that it shows."""

    call: Call | None
    """What made it in the recording."""
    start: int
    end: int
    file: Source | None
    offset: int
    is_shared: bool = False
    touches: dict[int, list[tuple[Time, Written]]] = field(default_factory=dict)
    """By offset. A page is touched anew after the program has discarded it."""

    def moved(self, call: Call | None, source: int, target: int, size: int) -> "Window":
        offset = self.offset + source - self.start
        return replace(self, call=call, start=target, end=target + size, offset=offset)


class Windows(list[Window]):
    """In the order in which they were made. A later one covers what it has replaced."""

    def at(self, address: int) -> Window | None:
        return next((each for each in reversed(self) if each.start <= address < each.end), None)


def leaves_unrecorded(call: Call) -> bool:
    return any(kind == C.EVENT_UNRECORDED for kind, _ in call.mappings)


class OutsideWrite(NamedTuple):
    clock: Time
    position: Position
    """Of the first thread that could see it."""
    written: Written


class Outside:
    def __init__(self, log: mmap.mmap) -> None:
        self._log = log
        self.windows = Windows()
        self.has_unrecorded = False
        self.mapped_files: set[Source] = set()
        self.writes: dict[Script, list[OutsideWrite]] = {}
        self._unseen: list[tuple[Time, Written]] = []

    def observe(self, call: Call) -> None:
        """A call that has returned."""
        address = call.result or 0
        if address <= 0 or not call.mappings:
            return
        self.has_unrecorded |= leaves_unrecorded(call)
        if call.name == "mremap" and (old := self.windows.at(call.args[0])):
            self.windows.append(old.moved(call, call.args[0], address, call.args[2]))
        elif call.name == "shmat":
            size = C["Mapping"].words(call.mappings[0][1])[1]
            self.windows.append(Window(call, address, address + size, None, 0))
        elif call.name == "mmap":
            _, size, _, flags, _, offset = call.args
            source = None if flags & mmap.MAP_ANONYMOUS else call.source
            file = source if source and source.kind is Kind.FILE else None
            is_shared = bool(flags & mmap.MAP_SHARED)
            self.windows.append(Window(call, address, address + size, file, offset, is_shared))
            if file:
                self.mapped_files.add(file)

    def touched(self, clock: Time, page: Written) -> None:
        if window := self.windows.at(page.address):
            offset = window.offset + page.address - window.start
            window.touches.setdefault(offset, []).append((clock, page))
            if window.file:
                known = Extent(offset, offset + page.size, self._log, page.offset)
                window.file.learn(clock, Act.MAP, known)

    def changed(self, clock: Time, written: Written) -> None:
        self._unseen.append((clock, written))

    def show_to(self, script: Script, position: Position) -> None:
        """The thread goes on from here, or has the kernel read its memory."""
        changes = (OutsideWrite(clock, position, written) for clock, written in self._unseen)
        self.writes.setdefault(script, []).extend(changes)
        self._unseen.clear()

    @property
    def has_unseen(self) -> bool:
        return bool(self._unseen)
