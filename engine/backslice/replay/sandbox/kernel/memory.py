"""The program's address space. A mapping goes where the recording has it, if that is free."""

import errno
import mmap
import os
import struct

from backslice.format.layout import C
from backslice.linux import MADV_FREE
from backslice.replay.sandbox.branch_protocol import (
    EXECUTE,
    PAGE,
    READ,
    WRITE,
    accessible,
    overlaps,
    page_up,
)
from backslice.replay.sandbox.kernel import guards
from backslice.replay.sandbox.kernel.contents import File, SharedMap
from backslice.replay.sandbox.kernel.descriptors import Descriptors
from backslice.replay.sandbox.kernel.filesystem import FileSystem
from backslice.replay.sandbox.kernel.outside import Pages
from backslice.replay.sandbox.kernel.world import Request, World
from backslice.replay.sandbox.outcome import Ended, Ending
from backslice.replay.sandbox.past.calls import Call
from backslice.replay.sandbox.past.open_files import Kind
from backslice.replay.sandbox.past.outside import leaves_unrecorded
from backslice.replay.sandbox.past.tree import DATA, fail

_USABLE = ((0x4000000, 0x58000000), (0x60000000, 0x6A0000000000))
"""The tool has what lies between and after these."""

_HEAP_SIZES = {1: 8 << 20, 2: 0x1000000000 - 0x60000000}
"""For each format, the recorder's room for `brk`. Beyond it malloc turns to `mmap`."""

_FIXED, _FIXED_IF_FREE = 0x10, 0x100000
_MAY_MOVE, _MOVE_TO = 1, 2
_DISCARDING = (mmap.MADV_DONTNEED, MADV_FREE, mmap.MADV_REMOVE)
_ACCESS = READ | WRITE | EXECUTE
_FROM_THE_DESCRIPTOR = (-errno.EBADF, -errno.EACCES, -errno.ENODEV, -errno.EINVAL)
_COPY_SIZE = 1 << 20


class Memory:
    def __init__(
        self, world: World, files: FileSystem, descriptors: Descriptors, pages: Pages
    ) -> None:
        self._world = world
        self._machine = world.machine
        self._files = files
        self._descriptors = descriptors
        self._pages = pages
        self._extra = 0
        """Writable bytes that are mapped although the recording did not map them."""
        breaks = [call.result or 0 for call in world.history.calls_named.get("brk", ())[:1]]
        self._guards = guards.Guards(world)
        self._heap_size = _HEAP_SIZES[world.history.format]
        self._heap_start = breaks[0] if breaks else 0
        self._break = [self._heap_start, *(call.result or 0 for call in world.past("brk"))][-1]
        recorded = (call.result or 0 for call in world.history.calls_named.get("brk", ()))
        self._highest_break = max(recorded, default=0)

    def sys_mmap(self, request: Request) -> int:
        wish, size, protection, flags, number, offset = request.args
        size, protection, hint = page_up(size), protection & _ACCESS, request.same(1, 2, 3)
        if hint and (hint.result or 0) < 0 and hint.result not in _FROM_THE_DESCRIPTOR:
            return request.repeat(hint)
        if offset % PAGE:
            fail(errno.EINVAL)
        file, description = (
            None,
            None if flags & mmap.MAP_ANONYMOUS else self._descriptors.get(number),
        )
        if not size or not flags & (mmap.MAP_SHARED | mmap.MAP_PRIVATE):
            fail(errno.EINVAL)
        if description:
            source, access = description.source, description.flags & os.O_ACCMODE
            writes_through = flags & mmap.MAP_SHARED and protection & WRITE
            if access == os.O_WRONLY or (writes_through and access != os.O_RDWR):
                fail(errno.EACCES)
            if source.kind is not Kind.FILE and source.path != "/dev/zero":
                if hint and hint.source is source:
                    request.unsupported("a mapping of a device, or of a passed descriptor")
                fail(errno.ENODEV)
            file = self._files.file(source) if source.kind is Kind.FILE else None
        if flags & (_FIXED | _FIXED_IF_FREE):
            address = self._fixed_place(wish, size, may_replace=bool(flags & _FIXED))
        else:
            address = self._place(size, hint.result if hint else None, wish & -PAGE)
        if hint is None and (protection & WRITE or file):
            self._grow(size)
        self._forget(request, address, size)
        self._pages.mapped(request, address, size, file.source if file else None)
        if file:
            self._map_file(request, file, SharedMap(address, offset, size, protection))
        else:
            self._map(request, address, size, protection)
        return address

    def sys_munmap(self, request: Request) -> int:
        address, size = request.args[0], page_up(request.args[1])
        if address % PAGE or not size or address + size > 1 << 47:
            fail(errno.EINVAL)
        self._unmap(request, address, size)
        return 0

    def sys_mprotect(self, request: Request) -> int:
        address, size, protection = request.args[0], page_up(request.args[1]), request.args[2]
        if address % PAGE:
            fail(errno.EINVAL)
        segments, hint = self._machine.segments(), request.same(0, 1, 2)
        asked, size = size, accessible(segments, address, size, 0)  # It stops at a hole.
        if protection & WRITE and hint is None:
            parts = overlaps(segments, address, address + size)
            self._grow(sum(part.end - part.start for part in parts if not part.protection & WRITE))
        if hint and protection & ~_ACCESS:  # It may stand for the whole stack.
            self._repeat(request, hint)
        elif size:
            self._protect(request, address, size, protection & _ACCESS)
            for file in self._files.mapped_files() if protection & WRITE else ():
                for place in file.forget_maps(address, address + size):
                    file.add_map(place._replace(protection=place.protection | WRITE))
            self._guards.protect(address, address + size, protection & _ACCESS)
            for guard in self._guards.within(address, address + size):
                self._protect(request, guard.start, guard.end - guard.start, 0)
        return 0 if size == asked else -errno.ENOMEM

    def sys_mremap(self, request: Request) -> int:
        address, old_size, size, flags, wish, _ = request.args
        old_size, size, hint = page_up(old_size), page_up(size), request.same(0, 1, 2, 3)
        segments = self._machine.segments()
        if address % PAGE or not size or not old_size:
            fail(errno.EINVAL)
        if accessible(segments, address, old_size, 0) < old_size:
            fail(errno.EFAULT)
        if hint and (hint.result or 0) < 0:
            return request.repeat(hint)
        if size <= old_size and not flags & _MOVE_TO:
            self._unmap(request, address + size, old_size - size)
            return address
        protection = overlaps(segments, address, address + PAGE)[0].protection
        moved_then = hint is not None and hint.result != address
        if flags & _MOVE_TO:
            target = self._fixed_place(wish, size, may_replace=True)
        elif not moved_then and self._is_free(address + old_size, size - old_size):
            target = address
        elif flags & _MAY_MOVE:
            target = self._place(size, hint.result if hint else None)
        else:
            fail(errno.ENOMEM)
        if hint is None:
            self._grow(size - old_size + old_size * (target != address))
        if target != address:
            self._forget(request, target, size)
        self._pages.moved(address, target, size)
        shared = [
            (file, place._replace(address=target, size=size))
            for file in self._files.mapped_files()
            for place in file.forget_maps(address, address + old_size)[:1]
        ]
        if target != address:
            move = struct.pack("<4Q", address, target, min(old_size, size), protection)
            self._machine.emit(C.EVENT_MOVE, request.thread.id, move)
            self._unmap(request, address, old_size)
        if size > old_size:
            self._map(request, target + old_size, size - old_size, READ | WRITE)
            is_own = any(file.has_own_bytes for file, _ in shared)
            if hint and hint.result == target and not (is_own or leaves_unrecorded(hint)):
                self._write_as_recorded(request, hint)
            elif self._pages.is_file(target):
                self._pages.leave_unrecorded(request, target + old_size, size - old_size)
            self._protect(request, target + old_size, size - old_size, protection)
        for file, place in shared:
            file.add_map(place)
        return target

    def sys_brk(self, request: Request) -> int:
        wanted, old, hint = request.args[0], self._break, request.same(0)
        low, high = sorted((page_up(old), page_up(wanted)))
        fits = hint.result == wanted if hint else 0 <= wanted - self._heap_start <= self._heap_size
        if not fits or not wanted or not self._heap_start:
            return old
        if self._world.history.format == 1:  # Its heap was executable, and zeroed to shrink.
            if wanted < old:
                cleared = bytes(min(low, old) - wanted)
                self._machine.write_memory(request.thread.id, wanted, cleared, C.CAUSE_MAPPING)
            if low < high:
                self._map(request, low, high - low, _ACCESS)
        elif wanted < old:
            self._unmap(request, low, high - low)
        elif low < high:
            segments = self._machine.segments()
            if hint:  # A child of `vfork` may have moved the break.
                low += accessible(segments, low, high - low, 0)
            if low < high and overlaps(segments, low, high):
                return old
            self._grow(max(high - max(low, page_up(self._highest_break)), 0))
            if low < high:
                self._map(request, low, high - low, READ | WRITE)
        self._break = wanted
        return wanted

    def sys_madvise(self, request: Request) -> int:
        address, size, advice = request.args[0], page_up(request.args[1]), request.args[2]
        hint, segments = request.same(0, 1, 2), self._machine.segments()
        if address % PAGE or (hint and hint.result == -errno.EINVAL):
            fail(errno.EINVAL)
        parts = overlaps(segments, address, address + size)
        is_whole = accessible(segments, address, size, 0) == size
        if advice == guards.INSTALL:
            for part in parts:
                self._guards.install(part)
            parts = [part._replace(protection=0, is_file=False) for part in parts]
        elif advice == guards.REMOVE:
            parts = self._guards.remove(address, address + size)
        elif advice not in _DISCARDING:
            parts = []
        if (
            hint
            and is_whole
            and (
                advice not in (guards.INSTALL, guards.REMOVE) or any(part.is_file for part in parts)
            )
        ):
            return self._repeat(request, hint)
        for part in parts:
            if not part.is_file:
                self._map(request, part.start, part.end - part.start, part.protection)
                if self._pages.is_file(part.start):
                    self._pages.leave_unrecorded(request, part.start, part.end - part.start)
        return 0 if is_whole else -errno.ENOMEM

    def _is_free(self, address: int, size: int) -> bool:
        usable = any(start <= address and address + size <= end for start, end in _USABLE)
        return usable and not overlaps(self._machine.segments(), address, address + size)

    def _fixed_place(self, address: int, size: int, may_replace: bool) -> int:
        segments, end = self._machine.segments(), address + size
        if address % PAGE:
            fail(errno.EINVAL)
        if not may_replace and overlaps(segments, address, end):
            fail(errno.EEXIST)
        is_ours = address >= 0x10000 and any(
            (start <= address or start == _USABLE[0][0]) and end <= limit
            for start, limit in _USABLE
        )
        return (
            address
            if is_ours or accessible(segments, address, size, 0) == size
            else fail(errno.ENOMEM)
        )

    def _place(self, size: int, *wishes: int | None) -> int:
        for wish in wishes:
            if wish and self._is_free(wish, size):
                return wish
        heap = (self._heap_start & -PAGE, page_up(self._heap_start + self._heap_size))
        taken = sorted([heap, *(segment[:2] for segment in self._machine.segments())])
        for address, limit in _USABLE:
            for start, end in taken:
                if start < address + size and address < end:
                    address = end
            if address + size <= limit:
                return address
        return fail(errno.ENOMEM)

    def _grow(self, size: int) -> None:
        self._extra += size
        if self._extra > self._world.limits.memory:
            raise Ended(
                Ending.MEMORY,
                f"The branch was stopped when it asked for over {self._world.limits.memory >> 20} "
                "MB more memory than the original: its memory is probably running away.",
            )

    def _map(self, request: Request, address: int, size: int, protection: int) -> None:
        mapping = struct.pack("<5Q", address, size, protection, 0, 0)
        self._machine.emit(C.EVENT_MAP, request.thread.id, mapping)

    def _protect(self, request: Request, address: int, size: int, protection: int) -> None:
        change = struct.pack("<3Q", address, size, protection)
        self._machine.emit(C.EVENT_PROTECT, request.thread.id, change)

    def _map_file(self, request: Request, file: File, place: SharedMap) -> None:
        machine, thread = self._machine, request.thread.id
        address, offset, size, protection = place
        is_shared = bool(request.args[3] & mmap.MAP_SHARED)
        if file.stored and not file.dirty and not is_shared:
            mapping = struct.pack("<5Q", address, size, protection, file.stored[0], offset)
            machine.emit(C.EVENT_MAP, thread, mapping)
            if protection & EXECUTE:
                machine.note(C.EVENT_MAP, thread, mapping)
            return
        self._map(request, address, size, READ | WRITE)
        is_large = size > C.LARGEST_STORED_WHOLE and (is_shared or not protection & EXECUTE)
        if is_large:
            self._pages.leave_unrecorded(request, address, size)
        for done in range(0, 0 if is_large else size, _COPY_SIZE):
            data = file.read(offset + done, min(size - done, _COPY_SIZE))
            machine.write_memory(thread, address + done, data, C.CAUSE_MAPPING)
            machine.flush()
            if len(data) < _COPY_SIZE:
                break
        if protection != READ | WRITE:
            self._protect(request, address, size, protection)
        if is_shared:
            file.add_map(place)
        if is_shared and protection & WRITE:
            hint = request.same(1, 2, 3)
            self._files.touch(
                file.source, DATA, hint if hint and hint.source is file.source else None
            )

    def _forget(self, request: Request, address: int, size: int) -> None:
        """Before the range is unmapped or replaced."""
        self._guards.remove(address, address + size)
        for part in overlaps(self._machine.segments(), address, address + size):
            if part.is_file and part.protection & EXECUTE:
                span = struct.pack("<2Q", part.start, part.end - part.start)
                self._machine.note(C.EVENT_UNMAP, request.thread.id, span)
        for file in self._files.mapped_files():
            file.collect_mapped_writes()
            file.forget_maps(address, address + size)

    def _unmap(self, request: Request, address: int, size: int) -> None:
        self._forget(request, address, size)
        for part in overlaps(self._machine.segments(), address, address + size):
            span = struct.pack("<2Q", part.start, part.end - part.start)
            self._machine.emit(C.EVENT_UNMAP, request.thread.id, span)
            if part.protection & WRITE:
                self._extra = max(self._extra - (part.end - part.start), 0)

    def _write_as_recorded(self, request: Request, recorded: Call) -> None:
        for part in recorded.writes:
            if self._machine.can_write(part.address, part.size):
                data = recorded.contents([part])
                self._machine.write_memory(request.thread.id, part.address, data, C.CAUSE_MAPPING)

    def _repeat(self, request: Request, recorded: Call) -> int:
        for kinds in (C.EVENT_MAP, C.EVENT_UNRECORDED), (C.EVENT_PROTECT,):
            for kind, payload in recorded.mappings:
                if kind in kinds:
                    self._machine.emit(kind, request.thread.id, payload)
            if C.EVENT_MAP in kinds:
                self._write_as_recorded(request, recorded)
        return recorded.result or 0
