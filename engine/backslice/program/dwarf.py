"""What gdb does not tell of the debug information. Addresses are those in the file."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from backslice.format.elf import open_elf, read_dwarf
from backslice.format.saved_sources import saved_debug_file
from backslice.model import Module, Range
from backslice.program.elf import elf_facts
from backslice.program.ranges import holds, merged


def dwarf_file(recording_folder: Path, module: Module) -> Path | None:
    if elf_facts(module.copy).has_dwarf:
        return module.copy
    return saved_debug_file(recording_folder, module)


@lru_cache(maxsize=1024)
def unit_ranges(path: Path) -> tuple[tuple[Range, int], ...]:
    """Each stretch of code that has debug information, with the offset of its unit."""
    with open_elf(path) as elf:
        dwarf = read_dwarf(elf)
        index = dwarf.get_aranges()
        found = [
            (Range(entry.begin_addr, entry.begin_addr + entry.length), entry.info_offset)
            for entry in (index.entries if index else ())
        ]
        indexed = {offset for _, offset in found}
        for unit in dwarf.iter_CUs():
            if unit.cu_offset not in indexed:  # clang writes no index
                found += [(span, unit.cu_offset) for span in _ranges_of_unit(dwarf, unit)]
    # The linker moves the ranges of code that it discarded to address 0 or 1.
    code = elf_facts(path).code
    return tuple(entry for entry in found if any(holds(span, entry[0].start) for span in code))


def _ranges_of_unit(dwarf: Any, unit: Any) -> Iterator[Range]:
    attributes = unit.get_top_DIE().attributes
    base = attributes["DW_AT_low_pc"].value if "DW_AT_low_pc" in attributes else 0
    if high := attributes.get("DW_AT_high_pc"):
        yield Range(base, high.value if "addr" in high.form else base + high.value)
    elif ranges := attributes.get("DW_AT_ranges"):
        for entry in dwarf.range_lists().get_range_list_at_offset(ranges.value, unit):
            if hasattr(entry, "base_address"):
                base = entry.base_address
            else:
                shift = 0 if entry.is_absolute else base
                yield Range(shift + entry.begin_offset, shift + entry.end_offset)


def code_ranges(path: Path) -> tuple[Range, ...]:
    return merged(span for span, _ in unit_ranges(path))


def columns_near(path: Path, address: int) -> list[tuple[Range, int]]:
    """The columns of all code in the unit that holds `address`."""
    units = [offset for span, offset in unit_ranges(path) if holds(span, address)]
    return _columns(path, units[0]) if units else []


@lru_cache(maxsize=64)
def _columns(path: Path, unit: int) -> list[tuple[Range, int]]:
    with open_elf(path) as elf:
        dwarf = read_dwarf(elf)
        program = dwarf.line_program_for_CU(dwarf.get_CU_at(unit))
        states = [entry.state for entry in program.get_entries() if entry.state] if program else []
    return sorted(
        (Range(state.address, following.address), state.column)
        for state, following in pairwise(states)
        if state.column and not state.end_sequence and state.address < following.address
    )
