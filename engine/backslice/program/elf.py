"""The facts about a module's file that gdb does not tell. Addresses are those in the file."""

import os
import shutil
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from backslice.format.elf import (
    PF_W,
    PT_DYNAMIC,
    PT_INTERP,
    PT_TLS,
    STT_FUNC,
    STT_GNU_IFUNC,
    STT_TLS,
    Segment,
    build_id,
    c_string,
    has_dwarf,
    loaded_segments,
    open_elf,
    read_loaded,
    read_segments,
    relocations,
    section_data,
    symbols,
)
from backslice.model import Module, Range

_SHF_EXECINSTR = 4
_DT_DEBUG = 21
_R_X86_64_DTPMOD64, _R_X86_64_TPOFF64, _R_X86_64_IRELATIVE = 16, 18, 37


@dataclass(frozen=True)
class ElfFacts:
    build_id: str | None
    debug_link: str | None
    interpreter: str | None
    dynamic: int
    """The address of the dynamic section, or 0."""
    debug_slot: int
    """The address of the word in which the loader tells debuggers of its list, or 0."""
    tls_size: int
    """The size of the thread-local block, rounded as the loader does."""
    code: tuple[Range, ...]
    has_dwarf: bool
    has_probes: bool


@lru_cache(maxsize=1024)
def elf_facts(path: Path) -> ElfFacts:
    with open_elf(path) as elf, path.open("rb") as file:
        segments = {each.kind: each for each in read_segments(file)}
        interpreter, dynamic, tls = map(segments.get, (PT_INTERP, PT_DYNAMIC, PT_TLS))

        def contents(segment: Segment | None) -> bytes:
            return os.pread(file.fileno(), segment.file_size, segment.offset) if segment else b""

        return ElfFacts(
            build_id=build_id(elf) or None,
            debug_link=c_string(section_data(elf, ".gnu_debuglink")) or None,
            interpreter=c_string(contents(interpreter)) or None,
            dynamic=dynamic.address if dynamic else 0,
            debug_slot=_debug_slot(dynamic.address, contents(dynamic)) if dynamic else 0,
            tls_size=_tls_size(tls) if tls else 0,
            code=tuple(
                section_span(each)
                for each in elf.iter_sections()
                if each["sh_flags"] & _SHF_EXECINSTR
            ),
            has_dwarf=has_dwarf(elf),
            has_probes=elf.has_section(".note.stapsdt"),
        )


def section_span(section: Any) -> Range:
    return Range(section["sh_addr"], section["sh_addr"] + section["sh_size"])


def _debug_slot(address: int, dynamic: bytes) -> int:
    tags = [tag for tag, _ in struct.iter_unpack("<QQ", dynamic)]
    return address + 16 * tags.index(_DT_DEBUG) + 8 if _DT_DEBUG in tags else 0


def _tls_size(tls: Segment) -> int:
    return tls.memory_size + -(tls.address + tls.memory_size) % max(tls.alignment, 1)


@lru_cache(maxsize=256)
def read_only(path: Path) -> tuple[Range, ...]:
    """The memory that the program cannot write."""
    fixed = (each for each in loaded_segments(path) if not each.flags & PF_W)
    return tuple(Range(each.address, each.address + each.memory_size) for each in fixed)


def read_module(module: Module, start: int, end: int) -> bytes:
    """The bytes that the module's file puts at these addresses of the run."""
    return read_loaded(module.copy, start - module.bias, end - start)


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
    with open_elf(path) as elf:
        return tuple(
            FunctionSymbol(name, Range(value, value + size), is_public, kind == STT_GNU_IFUNC)
            for table in (".dynsym", ".symtab")
            for name, kind, is_public, is_defined, value, size in symbols(elf, table)
            if is_defined and kind in (STT_FUNC, STT_GNU_IFUNC)
        )


@lru_cache(maxsize=1024)
def ifunc_resolvers(path: Path) -> dict[str, Range]:
    """The code that picks the implementation of each indirect function."""
    return {each.name: each.span for each in function_symbols(path) if each.is_indirect}


@lru_cache(maxsize=256)
def indirect_slots(path: Path) -> tuple[tuple[int, str], ...]:
    """The words in which the loader puts the implementations of the file's indirect functions."""
    with open_elf(path) as elf:
        slots = [*relocations(elf, ".rela.plt"), *relocations(elf, ".rela.dyn")]
    by_resolver = {each.addend: each.address for each in slots if each.kind == _R_X86_64_IRELATIVE}
    resolvers = ifunc_resolvers(path).items() if by_resolver else ()
    return tuple(
        (by_resolver[start], name) for name, (start, _) in resolvers if start in by_resolver
    )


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
        table, slots = symbols(elf, ".dynsym"), relocations(elf, ".rela.dyn")
    # A slot without a symbol comes first, since no other module can take it over.
    for address, kind, index, addend in sorted(slots, key=lambda slot: slot.symbol):
        if kind not in (_R_X86_64_DTPMOD64, _R_X86_64_TPOFF64):
            continue
        symbol = table[index]
        if index == 0 or (symbol.is_defined and symbol.kind == STT_TLS):
            return TlsSlot(address, symbol.value + addend if kind == _R_X86_64_TPOFF64 else None)
    return None
