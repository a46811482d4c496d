"""The line tables of whole compilation units."""

from __future__ import annotations

import os
import re
from typing import Any

import gdb

from .code import execute, file_name, function_blocks, function_name

_FILE = re.compile(r"^symtab: (.*) \(\(struct symtab \*\) \w+\)$", re.MULTILINE)
_ROW = re.compile(r"^\d+ +(\d+|END) +(0x[0-9a-f]+)(?: +0x[0-9a-f]+)?( Y)?", re.MULTILINE)


def line_tables(units: list[int], start: int, end: int) -> list[tuple[str, list[int]]]:
    """Each file's rows between two addresses, for the units that hold the addresses `units`.

    A row is three numbers: its address, its line or 0 where the file's code ends, and whether a
    statement begins there. gdb's Python has neither the ends nor the statements.
    """
    for address in units:
        gdb.find_pc_line(address)  # reads the unit
    _, *parts = _FILE.split(execute("maint info line-table"))
    tables = []
    for file, text in zip(parts[::2], parts[1::2]):  # noqa: B905
        rows: list[int] = []
        for line, digits, is_stmt in _ROW.findall(text):
            if start <= (address := int(digits, 16)) <= end:
                rows += address, 0 if line == "END" else int(line), len(is_stmt) // 2
        if rows:
            tables.append((os.path.normpath(file), rows))
    return tables


def functions_at(addresses: list[int]) -> tuple[list[int], list[list[Any]]]:
    """The innermost function at each address, as an index into the second list, or -1.

    That has the name, linkage name, file, line and entry of each. One that is inlined has no entry.
    """
    numbers: dict[object, int] = {}
    found: list[list[Any]] = []

    def number(block: gdb.Block, is_inlined: bool) -> int:
        symbol = block.function
        assert symbol
        key = symbol.name if is_inlined else block.start
        if key not in numbers:
            entry = 0 if is_inlined else int(symbol.value().address or block.start)
            names = [function_name(symbol), symbol.linkage_name]
            numbers[key] = len(found)
            found.append([*names, file_name(symbol.symtab), symbol.line, entry])
        return numbers[key]

    indexes = []
    for address in addresses:
        blocks = function_blocks(address)
        if len(blocks) > 1:
            number(blocks[-1], False)
        indexes.append(number(blocks[0], len(blocks) > 1) if blocks else -1)
    return indexes, found
