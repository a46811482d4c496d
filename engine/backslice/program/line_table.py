"""A compilation unit's raw line table, and how the unit was compiled."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from backslice.format.elf import open_elf, read_dwarf
from backslice.program.dwarf import unit_ranges
from backslice.program.ranges import holds

_C_PLUS_PLUS = (0x04, 0x19, 0x1A, 0x21, 0x2A, 0x2B)
_CALL_SITES = ("DW_TAG_call_site", "DW_TAG_GNU_call_site")
_ALL_CALLS = ("DW_AT_call_all_calls", "DW_AT_GNU_all_call_sites")


class Entry(NamedTuple):
    address: int
    file: str
    """Without its folder."""
    line: int
    column: int
    is_stmt: bool


@dataclass(frozen=True)
class Unit:
    entries: list[Entry]
    """By address in the file. The last of several at one address describes the instruction."""
    is_cpp: bool
    is_clang: bool
    is_optimised: bool

    def at(self, address: int) -> Entry | None:
        index = bisect_right(self.entries, address, key=lambda entry: entry.address)
        return self.entries[index - 1] if index else None


def unit_at(path: Path, address: int) -> Unit | None:
    offset = next((offset for span, offset in unit_ranges(path) if holds(span, address)), None)
    return None if offset is None else _read(path, offset)


@lru_cache(maxsize=64)
def _read(path: Path, offset: int) -> Unit:
    with open_elf(path) as elf:
        dwarf = read_dwarf(elf)
        unit = dwarf.get_CU_at(offset)
        facts = {name: each.value for name, each in unit.get_top_DIE().attributes.items()}
        producer = _producer(unit)
        program = dwarf.line_program_for_CU(unit)
        return Unit(
            sorted(_entries(program) if program else (), key=lambda entry: entry.address),
            is_cpp=facts.get("DW_AT_language") in _C_PLUS_PLUS,
            is_clang="clang" in producer,
            is_optimised=_is_optimised(unit, producer),
        )


@lru_cache(maxsize=64)
def optimised_units(path: Path) -> frozenset[int]:
    """The offsets of the units that were compiled with optimisation."""
    with open_elf(path) as elf:
        units = read_dwarf(elf).iter_CUs()
        return frozenset(each.cu_offset for each in units if _is_optimised(each, _producer(each)))


@lru_cache(maxsize=4096)
def is_optimised_unit(path: Path, offset: int) -> bool:
    """For one unit, which is far less to read."""
    with open_elf(path) as elf:
        unit = read_dwarf(elf).get_CU_at(offset)
        return _is_optimised(unit, _producer(unit))


def _producer(unit: Any) -> str:
    producer = unit.get_top_DIE().attributes.get("DW_AT_producer")
    return os.fsdecode(producer.value) if producer else ""


def _entries(program: Any) -> Iterator[Entry]:
    states = [entry.state for entry in program.get_entries() if entry.state]
    first = 0 if program["version"] >= 5 else 1
    names = (Path(os.fsdecode(file.name)).name for file in program["file_entry"])
    files = dict(enumerate(names, first))
    for state in states:
        if not state.end_sequence:
            name = files.get(state.file, "")
            yield Entry(state.address, name, state.line, state.column, bool(state.is_stmt))


def _is_optimised(unit: Any, producer: str) -> bool:
    if levels := re.findall(r"(?<!\S)-O(\w*)", producer):
        return bool(levels[-1] != "0")
    # Without the options, go by what compilers describe only when they optimise.
    for kind in unit.get_abbrev_table()._abbrev_map.values():
        described = (name for name, _ in kind.iter_attr_specs())
        if kind["tag"] in _CALL_SITES or (
            "clang" in producer and any(name in _ALL_CALLS for name in described)
        ):
            return True
    return False
