"""Reads the tables of an ELF file. Addresses are those in the file.

Sections and DWARF come from pyelftools. The tables of fixed-size entries are unpacked here:
loading pyelftools for the segments would double the time that opening a recording takes, and it
takes a hundred times longer to list the symbols of a C library.
"""

from __future__ import annotations

import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from backslice.errors import RecordingError
from backslice.model import Range

if TYPE_CHECKING:
    from elftools.elf.elffile import ELFFile

PT_LOAD, PT_DYNAMIC, PT_INTERP, PT_TLS = 1, 2, 3, 7
PF_X, PF_W = 1, 2
STT_FUNC, STT_TLS, STT_GNU_IFUNC = 2, 6, 10

_HEADER = struct.Struct("<4xBB10xHH4xQQ14xHH6x")
_SEGMENT = struct.Struct("<IIQQ8xQQQ")
_SYMBOL = struct.Struct("<IBxHQQ")
_RELOCATION = struct.Struct("<QIIq")
_STRING_TABLES = {".dynsym": ".dynstr", ".symtab": ".strtab"}
_PAGE_MASK = ~0xFFF


class Header(NamedTuple):
    word_class: int
    byte_order: int
    kind: int
    machine: int
    entry: int
    segments_offset: int
    segment_size: int
    segment_count: int


class Segment(NamedTuple):
    kind: int
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int
    alignment: int


class Symbol(NamedTuple):
    name: str
    kind: int
    is_public: bool
    is_defined: bool
    value: int
    size: int


class Relocation(NamedTuple):
    address: int
    kind: int
    symbol: int
    addend: int


def read_header(file: BinaryIO) -> Header | None:
    """The file's ELF header, or None if it is too short to have one."""
    data = os.pread(file.fileno(), _HEADER.size, 0)
    return Header(*_HEADER.unpack(data)) if len(data) == _HEADER.size else None


def read_segments(file: BinaryIO) -> tuple[Segment, ...]:
    """A program may map any file, so one that is malformed simply has no segments."""
    header = read_header(file)
    if header is None or header.segment_size != _SEGMENT.size:
        return ()
    size = header.segment_count * _SEGMENT.size
    if header.segments_offset + size > os.fstat(file.fileno()).st_size:
        return ()
    table = os.pread(file.fileno(), size, header.segments_offset)
    return tuple(map(Segment._make, _SEGMENT.iter_unpack(table)))


def read_loaded_segments(path: Path) -> tuple[Segment, ...]:
    with path.open("rb") as file:
        return tuple(each for each in read_segments(file) if each.kind == PT_LOAD)


loaded_segments = lru_cache(maxsize=1024)(read_loaded_segments)
"""For a file that is whole and will not change."""


def placement(segments: tuple[Segment, ...], address: int, offset: int) -> tuple[int, Range] | None:
    """A file's bias and extent in memory, given that its code at `offset` was mapped at `address`.

    None if that is not how a loader would map it.
    """
    for code in reversed(segments):
        if code.flags & PF_X and code.offset & _PAGE_MASK == offset:
            bias = address - (code.address & _PAGE_MASK)
            start = min(each.address & _PAGE_MASK for each in segments)
            end = max(each.address + each.memory_size for each in segments)
            return bias, Range(start + bias, end + bias)
    return None


def read_loaded(path: Path, address: int, size: int) -> bytes:
    """The bytes that the file puts at `address`. They end early if their segment does."""
    for segment in loaded_segments(path):
        if 0 <= (inside := address - segment.address) < segment.file_size:
            with path.open("rb") as file:
                file.seek(segment.offset + inside)
                return file.read(min(size, segment.file_size - inside))
    return b""


@contextmanager
def open_elf(path: Path) -> Iterator[ELFFile]:
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        with path.open("rb") as stream:
            yield ELFFile(stream)
    except (OSError, ELFError) as error:
        raise RecordingError(f"Cannot read {path}: {error}. Record the run again.") from error


def section_data(elf: ELFFile, name: str) -> bytes:
    """The contents of a section, also if it is compressed. Empty if there is none."""
    if (section := elf.get_section_by_name(name)) is not None:
        return bytes(section.data())
    if (section := elf.get_section_by_name(f".z{name[1:]}")) is not None:
        return zlib.decompress(section.data()[12:])
    return b""


def c_string(data: bytes, start: int = 0) -> str:
    end = data.find(b"\0", start)
    return os.fsdecode(data[start:] if end < 0 else data[start:end])


def symbols(elf: ELFFile, table: str) -> list[Symbol]:
    """The entries of `.dynsym` or `.symtab`, in order."""
    names = section_data(elf, _STRING_TABLES[table])
    entries = _SYMBOL.iter_unpack(section_data(elf, table))
    return [
        Symbol(c_string(names, name), info & 0xF, info >> 4 != 0, section != 0, value, size)
        for name, info, section, value, size in entries
    ]


def relocations(elf: ELFFile, table: str) -> list[Relocation]:
    return list(map(Relocation._make, _RELOCATION.iter_unpack(section_data(elf, table))))


def build_id(elf: ELFFile) -> str:
    return section_data(elf, ".note.gnu.build-id")[16:].hex()


def has_dwarf(elf: ELFFile) -> bool:
    return elf.has_section(".debug_info") or elf.has_section(".zdebug_info")


def read_dwarf(elf: ELFFile) -> Any:
    return elf.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
