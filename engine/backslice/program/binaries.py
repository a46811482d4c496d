"""What a module's file tells of its code without debug information. Addresses are the file's."""

import struct
from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from backslice.format.elf import open_elf, relocations, symbols
from backslice.model import Range
from backslice.program.elf import elf_facts, function_symbols, section_span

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


@lru_cache(maxsize=256)
def read_binary(path: Path) -> Binary:
    functions = {
        each.name: each.span.start for each in function_symbols(path) if not each.is_indirect
    }
    with open_elf(path) as elf:
        dynamic = symbols(elf, ".dynsym")
        slots = [*relocations(elf, ".rela.plt"), *relocations(elf, ".rela.dyn")]
        edges = {*functions.values(), *_unwound_functions(elf.get_section_by_name(".eh_frame_hdr"))}
        edges.update(edge for span in elf_facts(path).code for edge in span)
        stubs = (each for each in elf.iter_sections() if each.name.startswith((".plt", ".iplt")))
        return Binary(
            path=path,
            edges=tuple(sorted(edges)),
            functions=functions,
            imports={
                slot.address: dynamic[slot.symbol].name
                for slot in slots
                if 0 < slot.symbol < len(dynamic)
            },
            stubs=tuple(map(section_span, stubs)),
        )


def _unwound_functions(header: Any) -> list[int]:
    data = header.data() if header else b""
    if not data.startswith(_SORTED_TABLE):
        return []
    base = header["sh_addr"]
    table = data[12 : 12 + 8 * int.from_bytes(data[8:12], "little")]
    return [base + start for start, _ in struct.iter_unpack("<ii", table)]
