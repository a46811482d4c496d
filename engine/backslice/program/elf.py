"""The facts about a module's file that gdb does not tell. Addresses are those in the file."""

from __future__ import annotations

import os
import shutil
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from backslice.errors import RecordingError
from backslice.model import Range

if TYPE_CHECKING:
    from elftools.elf.elffile import ELFFile

_SYMBOL = struct.Struct("<IBBHQQ")
_RELOCATION = struct.Struct("<QIIq")
_SHF_EXECINSTR = 4
_DT_DEBUG = 21
_STT_FUNC, _STT_TLS, _STT_GNU_IFUNC = 2, 6, 10
_STB_LOCAL = 0
_R_X86_64_DTPMOD64, _R_X86_64_TPOFF64 = 16, 18


@contextmanager
def open_elf(path: Path) -> Iterator[ELFFile]:
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        with path.open("rb") as stream:
            yield ELFFile(stream)
    except (OSError, ELFError) as error:
        raise RecordingError(f"Cannot read {path}: {error}. Record the run again.") from error


@dataclass(frozen=True)
class Outline:
    build_id: str | None
    debug_link: str | None
    interpreter: str | None
    dynamic: int
    """The address of the dynamic section, or 0."""
    debug_slot: int
    """The address of the word in which the loader tells debuggers of its list, or 0."""
    loaded: tuple[tuple[Range, int], ...]
    """The stretches of memory that come from the file, each with its offset there."""
    tls_size: int
    """The size of the thread-local block, rounded as the loader does."""
    code: tuple[Range, ...]
    has_dwarf: bool
    has_probes: bool


@lru_cache(maxsize=1024)
def outline(path: Path) -> Outline:
    with open_elf(path) as elf:
        sections: dict[str, Any] = {section.name: section for section in elf.iter_sections()}
        segments: dict[str, Any] = {segment["p_type"]: segment for segment in elf.iter_segments()}

        def string(data: bytes) -> str | None:
            return os.fsdecode(data.partition(b"\0")[0]) or None

        note, link = sections.get(".note.gnu.build-id"), sections.get(".gnu_debuglink")
        interpreter, dynamic, tls = map(segments.get, ("PT_INTERP", "PT_DYNAMIC", "PT_TLS"))
        return Outline(
            build_id=note.data()[16:].hex() if note else None,
            debug_link=string(link.data()) if link else None,
            interpreter=string(interpreter.data()) if interpreter else None,
            dynamic=dynamic["p_vaddr"] if dynamic else 0,
            debug_slot=_debug_slot(dynamic) if dynamic else 0,
            loaded=tuple(
                (Range(each["p_vaddr"], each["p_vaddr"] + each["p_filesz"]), each["p_offset"])
                for each in elf.iter_segments("PT_LOAD")
            ),
            tls_size=_tls_size(tls) if tls else 0,
            code=tuple(
                Range(section["sh_addr"], section["sh_addr"] + section["sh_size"])
                for section in sections.values()
                if section["sh_flags"] & _SHF_EXECINSTR
            ),
            has_dwarf=".debug_info" in sections or ".zdebug_info" in sections,
            has_probes=".note.stapsdt" in sections,
        )


def _debug_slot(dynamic: Any) -> int:
    tags = [tag for tag, _ in struct.iter_unpack("<QQ", dynamic.data())]
    start: int = dynamic["p_vaddr"]
    return start + 16 * tags.index(_DT_DEBUG) + 8 if _DT_DEBUG in tags else 0


def _tls_size(segment: Any) -> int:
    size: int = segment["p_memsz"]
    alignment: int = max(segment["p_align"], 1)
    start: int = segment["p_vaddr"]
    return size + (-(start + size)) % alignment


def copy_without(source: Path, target: Path, prefix: str) -> None:
    """Copy an ELF file so that the sections whose names begin with `prefix` are unknown to gdb."""
    hidden, names_offset, names = _sections_named(source, prefix)
    with source.open("rb") as stream, target.open("wb") as out:
        position = 0
        for offset, size in [*hidden, (source.stat().st_size, 0)]:
            stream.seek(position)
            out.seek(position)
            # gdb checks the header of a compressed section even if it never reads the rest.
            out.write(stream.read(offset - position + min(size, 32)))
            position = offset + size
        out.seek(names_offset)
        out.write(names.replace(prefix.encode(), b"." + b"x" * (len(prefix) - 1)))


@lru_cache(maxsize=1024)
def _sections_named(path: Path, prefix: str) -> tuple[list[tuple[int, int]], int, bytes]:
    """The offset and size of each, and the offset and contents of the table of all names."""
    with open_elf(path) as elf:
        names = elf.get_section(elf["e_shstrndx"])
        places = sorted(
            (section["sh_offset"], section["sh_size"])
            for section in elf.iter_sections()
            if section.name.startswith(prefix) and section["sh_type"] != "SHT_NOBITS"
        )
        return places, names["sh_offset"], names.data()


def copy_with_strings(source: Path, target: Path, replacements: Mapping[str, str]) -> None:
    """Copy an ELF file with some strings of its DWARF replaced by others of the same length."""
    shutil.copyfile(source, target)
    with open_elf(source) as elf, target.open("r+b") as out:
        section = elf.get_section_by_name(".debug_str")
        if section is None or section.compressed:
            return
        wanted = {os.fsencode(old): os.fsencode(new) for old, new in replacements.items()}
        out.seek(section["sh_offset"])
        out.write(b"\0".join(wanted.get(each, each) for each in section.data().split(b"\0")))


def _symbols(elf: ELFFile, table: str) -> list[tuple[int, int, int, int, int, int]]:
    # pyelftools takes a hundred times longer to list the symbols of a C library.
    section = elf.get_section_by_name(table)
    return list(_SYMBOL.iter_unpack(section.data())) if section else []


@dataclass(frozen=True)
class FunctionSymbol:
    name: str
    span: Range
    is_public: bool
    is_indirect: bool
    """The code is a resolver, which returns the implementation to use."""


@lru_cache(maxsize=64)
def function_symbols(path: Path) -> tuple[FunctionSymbol, ...]:
    """The functions that the file defines, from both of its tables."""
    found = []
    with open_elf(path) as elf:
        for table, strings in ((".dynsym", ".dynstr"), (".symtab", ".strtab")):
            section = elf.get_section_by_name(strings)
            names = section.data() if section else b""
            for name, info, _, defined, value, size in _symbols(elf, table):
                if info & 0xF in (_STT_FUNC, _STT_GNU_IFUNC) and defined:
                    text = os.fsdecode(names[name : names.index(b"\0", name)])
                    span, is_indirect = Range(value, value + size), info & 0xF == _STT_GNU_IFUNC
                    found.append(FunctionSymbol(text, span, info >> 4 != _STB_LOCAL, is_indirect))
    return tuple(found)


@lru_cache(maxsize=1024)
def ifunc_resolvers(path: Path) -> dict[str, Range]:
    """The code that picks the implementation of each indirect function."""
    return {each.name: each.span for each in function_symbols(path) if each.is_indirect}


@dataclass(frozen=True)
class TlsSlot:
    """A word that the loader fills in, and which tells where a library's thread-locals are."""

    address: int
    variable: int | None
    """The word holds the distance from the thread pointer to the variable at this offset in the
    library's block. If None, it holds the library's index in each thread's table of blocks."""


@lru_cache(maxsize=1024)
def tls_slot(path: Path) -> TlsSlot | None:
    with open_elf(path) as elf:
        section = elf.get_section_by_name(".rela.dyn")
        symbols = _symbols(elf, ".dynsym")
        relocations = list(_RELOCATION.iter_unpack(section.data())) if section else []
    # A slot without a symbol comes first, since no other module can take it over.
    for address, kind, index, addend in sorted(relocations, key=lambda entry: entry[2]):
        if kind not in (_R_X86_64_DTPMOD64, _R_X86_64_TPOFF64):
            continue
        _, info, _, defined, value, _ = symbols[index]
        if index == 0 or (defined and info & 0xF == _STT_TLS):
            return TlsSlot(address, value + addend if kind == _R_X86_64_TPOFF64 else None)
    return None
