"""What a module's file tells of its code without debug information. Addresses are the file's."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from backslice.model import Range
from backslice.program.elf import open_elf, outline

_SYMBOL = struct.Struct("<IBBHQQ")
_RELOCATION = struct.Struct("<QIIq")
_STT_FUNC = 2
_PROGRAM_HEADER = struct.Struct("<II6Q")
_PT_LOAD, _PF_W = 1, 2
_SORTED_TABLE = b"\x01\x1b\x03\x3b"
"""The one encoding of `.eh_frame_hdr` that linkers write."""


@dataclass(frozen=True)
class Binary:
    path: Path
    edges: tuple[int, ...]
    """Where each function, and each section of code, starts or ends. In order."""
    functions: dict[str, int]
    imports: dict[int, str]
    """The function that each slot of the global offset table is for."""
    stubs: tuple[Range, ...]

    def function_around(self, address: int) -> Range | None:
        index = bisect_right(self.edges, address)
        return Range(*self.edges[index - 1 : index + 1]) if 0 < index < len(self.edges) else None

    def is_stub(self, address: int) -> bool:
        return any(start <= address < end for start, end in self.stubs)

    def read(self, address: int, size: int) -> bytes:
        """The prefix that the file holds."""
        for (start, end), offset in outline(self.path).loaded:
            if start <= address < end:
                with self.path.open("rb") as file:
                    file.seek(offset + address - start)
                    return file.read(min(size, end - address))
        return b""


@lru_cache(maxsize=256)
def read_binary(path: Path) -> Binary:
    with open_elf(path) as elf:
        sections: dict[str, Any] = {section.name: section for section in elf.iter_sections()}
        functions = {
            name: value
            for table, strings in ((".dynsym", ".dynstr"), (".symtab", ".strtab"))
            for name, is_function, value in _symbols(sections.get(table), sections.get(strings))
            if is_function and value
        }
        dynamic = [name for name, *_ in _symbols(sections.get(".dynsym"), sections.get(".dynstr"))]
        imports = {
            slot: dynamic[index]
            for name in (".rela.plt", ".rela.dyn")
            if name in sections
            for slot, _, index, _ in _RELOCATION.iter_unpack(sections[name].data())
            if 0 < index < len(dynamic)
        }
        edges = {*functions.values(), *_unwound_functions(sections.get(".eh_frame_hdr"))}
        edges.update(edge for span in outline(path).code for edge in span)
        return Binary(
            path=path,
            edges=tuple(sorted(edges)),
            functions=functions,
            imports=imports,
            stubs=tuple(
                Range(section["sh_addr"], section["sh_addr"] + section["sh_size"])
                for name, section in sections.items()
                if name.startswith((".plt", ".iplt"))
            ),
        )


@lru_cache(maxsize=256)
def read_only(path: Path) -> tuple[Range, ...]:
    """Every walk needs this of every module, so it reads no more than the program headers."""
    with open_elf(path) as elf:
        elf.stream.seek(elf["e_phoff"])
        headers = elf.stream.read(elf["e_phnum"] * _PROGRAM_HEADER.size)
    return tuple(
        Range(address, address + size)
        for kind, flags, _, address, _, _, size, _ in _PROGRAM_HEADER.iter_unpack(headers)
        if kind == _PT_LOAD and not flags & _PF_W
    )


def _symbols(table: Any, strings: Any) -> Iterator[tuple[str, bool, int]]:
    names = strings.data() if table and strings else b""
    for name, info, _, _, value, _ in _SYMBOL.iter_unpack(table.data()) if names else ():
        yield names[name : names.find(b"\0", name)].decode("latin-1"), info & 15 == _STT_FUNC, value


def _unwound_functions(header: Any) -> list[int]:
    data = header.data() if header else b""
    if not data.startswith(_SORTED_TABLE):
        return []
    base = header["sh_addr"]
    table = data[12 : 12 + 8 * int.from_bytes(data[8:12], "little")]
    return [base + start for start, _ in struct.iter_unpack("<ii", table)]
