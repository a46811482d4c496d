"""The recording's modules, laid out as the list that gdb expects a loader to keep in memory.

The loader's own list names files that may be gone, and is half built at some clocks. The
protocol's library list is XML, which not every gdb is built to read. So the stub serves this list,
at addresses that no program can have, and points the program's `DT_DEBUG` entry at it.
"""

import struct
from collections.abc import Callable

from backslice.model import Module
from backslice.program import elf
from backslice.symbols.sysroot import Sysroot

_BASE = 0x7B00_0000_0000_0000
_HEAD = struct.Struct("<QQ")  # version, first entry
_ENTRY = struct.Struct("<5Q")  # bias, name, dynamic section, next, previous
_SLOT = 1 << 13
"""The room for the head, and for each module's entry and name."""


class LinkMap:
    def __init__(self, sysroot: Sysroot) -> None:
        self._sysroot = sysroot
        self._entries: dict[Module, int] = {}

    def module_of(self, entry: int) -> Module | None:
        return next((module for module, at in self._entries.items() if at == entry), None)

    def read(self, modules: Callable[[], list[Module]], address: int, size: int) -> bytes | None:
        """None unless the address lies in the list."""
        if not _BASE <= address < _BASE + _SLOT * (len(self._entries) + 1):
            return None
        order = sorted(modules(), key=lambda module: not module.is_program)
        entries = [0, *map(self._entry, order), 0]
        offset = address % _SLOT
        data = b""
        if address - offset == _BASE:
            data = _HEAD.pack(1, entries[1])
        elif address - offset in entries:
            index = entries.index(address - offset)
            module = order[index - 1]
            data = _ENTRY.pack(
                module.bias % (1 << 64),
                entries[index] + _ENTRY.size,
                module.bias + elf.elf_facts(module.copy).dynamic,
                entries[index + 1],
                entries[index - 1],
            )
            data += b"" if module.is_program else self._sysroot.name_of(module).encode()
        return data.ljust(_SLOT, b"\0")[offset : offset + size]

    def _entry(self, module: Module) -> int:
        return self._entries.setdefault(module, _BASE + _SLOT * (len(self._entries) + 1))

    @staticmethod
    def redirect(program: Module, address: int, data: bytes) -> bytes:
        """`data`, read from `address`, with the program's pointer to the list made ours."""
        slot = elf.elf_facts(program.copy).debug_slot
        offset = program.bias + slot - address
        if not slot or not 0 <= offset <= len(data) - 8:
            return data
        return data[:offset] + _BASE.to_bytes(8, "little") + data[offset + 8 :]
