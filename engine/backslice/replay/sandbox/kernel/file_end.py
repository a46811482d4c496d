"""Makes an access to a mapping beyond its file's end die of SIGBUS.

A replay has zeros there, where the kernel has nothing. So the branch closes those pages for as long
as the file is too short.
"""

import mmap
import signal
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from backslice.format.layout import C
from backslice.replay.sandbox.branch_protocol import EXECUTE, READ, WRITE, overlaps, page_up
from backslice.replay.sandbox.kernel.contents import File
from backslice.replay.sandbox.kernel.world import Request, World
from backslice.replay.sandbox.past.calls import Arguments, Call
from backslice.replay.sandbox.past.open_files import Kind, Source
from backslice.replay.sandbox.past.tree import Unknown

BAD_ADDRESS = 2
"""The code of such a SIGBUS."""

_LARGEST = 4 << 20
"""Larger mappings get their pages when they are first touched."""


@dataclass
class _Mapping:
    source: Source
    start: int
    end: int
    offset: int
    protection: int
    closed_from: int


class FileEnds:
    def __init__(self, world: World, file: Callable[[Source], File]) -> None:
        self._world = world
        self._file = file
        self._mappings: list[_Mapping] = []
        overrun = self._find_overrun()
        self.overrun_file = overrun.source if overrun else None
        if overrun and overrun.done_by(world.start):
            self.add(overrun, overrun.source, overrun.result or 0)

    def __contains__(self, address: int) -> bool:
        return any(each.closed_from <= address < each.end for each in self._mappings)

    def add(self, call: Arguments, source: Source | None, address: int) -> None:
        """Another process may make the file longer unseen, so then only a known overrun counts."""
        _, size, protection, flags, _, offset = call.args
        history = self._world.history
        if not source or source.kind is not Kind.FILE or flags & mmap.MAP_ANONYMOUS:
            return
        is_known = source is self.overrun_file
        is_unsure = history.has_children or source.outside_changes or size > _LARGEST
        if is_known or not (is_unsure or source.path in history.stored_files):
            end, protection = address + page_up(size), protection & (READ | WRITE | EXECUTE)
            self._mappings.append(_Mapping(source, address, end, offset, protection, end))

    def release(self, request: Request) -> None:
        """Before a call that changes the address space: it finds the pages as it left them."""
        address, size = request.args[:2]
        for each in [m for m in self._mappings if address < m.end and m.start < address + size]:
            self._close_from(each, each.end)
            self._mappings.remove(each)

    def follow(self) -> None:
        """After each system call, since it may have changed a file's size."""
        for each in self._mappings:
            with suppress(Unknown):
                held = page_up(max(self._file(each.source).size - each.offset, 0))
                self._close_from(each, min(each.start + held, each.end))

    def _close_from(self, mapping: _Mapping, edge: int) -> None:
        machine, before, mapping.closed_from = self._world.machine, mapping.closed_from, edge
        protection = mapping.protection if edge > before else 0
        for part in overlaps(machine.segments(), *sorted((edge, before))) if edge != before else ():
            change = struct.pack("<3Q", part.start, part.end - part.start, protection)
            machine.emit(C.EVENT_PROTECT, machine.thread, change)

    def _find_overrun(self) -> Call | None:
        """The mapping in which the original died."""
        history = self._world.history
        fatal = history.fatal_signal
        if fatal is None or fatal.number != signal.SIGBUS or fatal.address is None:
            return None
        calls, address = reversed(history.calls_named["mmap"]), fatal.address
        return next((c for c in calls if 0 <= address - (c.result or 0) < page_up(c.args[1])), None)
