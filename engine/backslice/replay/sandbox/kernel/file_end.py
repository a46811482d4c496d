"""The end of the mapped file that the original ran over.

A replay has zeros there, where the kernel has nothing. So for a run that died of SIGBUS, the pages
beyond the file's end are closed for as long as the file is too short.
"""

import signal
import struct

from backslice.format.layout import C
from backslice.replay.sandbox.branch_protocol import EXECUTE, READ, WRITE, overlaps, page_up
from backslice.replay.sandbox.kernel.filesystem import FileSystem
from backslice.replay.sandbox.kernel.world import World
from backslice.replay.sandbox.past.calls import Call
from backslice.replay.sandbox.past.history import History
from backslice.replay.sandbox.past.open_files import Kind

BAD_ADDRESS = 2
"""The code of such a SIGBUS."""


def overrun_mapping(history: History) -> Call | None:
    fatal = history.fatal_signal
    if fatal is None or fatal.number != signal.SIGBUS or fatal.address is None:
        return None
    for call in reversed(history.calls_named["mmap"]):
        if 0 <= fatal.address - (call.result or 0) < page_up(call.args[1]):
            return call if call.source and call.source.kind is Kind.FILE else None
    return None


class FileEnd:
    def __init__(self, world: World, files: FileSystem, mapping: Call) -> None:
        self._world = world
        self._files = files
        self._mapping = mapping
        self._start = mapping.result or 0
        self._end = self._start + page_up(mapping.args[1])
        self._is_mapped = mapping.done_by(world.start)
        self._closed = range(self._end, self._end)

    def __contains__(self, address: int) -> bool:
        return address in self._closed

    def follow(self, hint: Call | None = None, result: int | None = None) -> None:
        """After each system call, since it may have mapped the file or changed its size."""
        mapping, machine = self._mapping, self._world.machine
        assert mapping.source
        self._is_mapped |= hint is mapping and result == self._start
        if not self._is_mapped:
            return
        if not overlaps(machine.segments(), self._start, self._end):
            self._is_mapped, self._closed = False, range(self._end, self._end)
            return
        held = page_up(max(self._files.file(mapping.source).size - mapping.args[5], 0))
        edge, before = min(self._start + held, self._end), self._closed.start
        protection = mapping.args[2] & (READ | WRITE | EXECUTE) if edge > before else 0
        for part in overlaps(machine.segments(), *sorted((edge, before))) if edge != before else ():
            change = struct.pack("<3Q", part.start, part.end - part.start, protection)
            machine.emit(C.EVENT_PROTECT, machine.thread, change)
        self._closed = range(edge, self._end)
