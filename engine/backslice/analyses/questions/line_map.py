"""A module's source lines by address, and how often some edges executed each of them."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from backslice.format.saved_sources import is_system_source
from backslice.index import Edge, EdgeKind
from backslice.model import Module
from backslice.program.dwarf import unit_ranges
from backslice.program.line_table import optimised_units
from backslice.program.ranges import covers, merged
from backslice.symbols.code import Code

_NO_LINE = -1


class Definition(NamedTuple):
    name: str
    symbol: str
    file: str
    line: int
    entry: int
    """0 if the function is only inlined."""


class LineMap:
    """Lines are numbered from 0. A row is a stretch of code, up to the next row's address."""

    def __init__(self, code: Code, module: Module, debug_file: Path) -> None:
        bias, (start, end) = module.bias, module.span
        spans, optimised = unit_ranges(debug_file), optimised_units(debug_file)
        self._optimised = merged(
            (a + bias, b + bias) for (a, b), unit in spans if unit in optimised
        )
        units = list({unit: span.start + bias for span, unit in spans}.values())
        numbers: dict[tuple[str, int], int] = {}
        begun: dict[int, list[int]] = {0: []}
        first_addresses: list[int] = []
        for file, rows in code.ask_about(module, "line_tables", units=units, start=start, end=end):
            is_own = not is_system_source(file)
            for address, line, is_stmt in zip(rows[::3], rows[1::3], rows[2::3], strict=True):
                # An optimiser moves instructions to where their statement may never run.
                if line and not is_stmt and covers(self._optimised, address):
                    continue
                lines = begun.setdefault(address, [])
                if line and is_own:
                    number = numbers.setdefault((file, line), len(numbers))
                    if number == len(first_addresses):
                        first_addresses.append(address)
                    if number not in lines:
                        lines.append(number)
        self.places = list(numbers)
        self._addresses = sorted(begun)
        self._begun = [begun[address] for address in self._addresses]
        self._owners = [lines[-1] if lines else _NO_LINE for lines in self._begun]
        # A function may have no line of its own, as the second instance of a template has not.
        others = [
            address
            for address, before in zip(self._addresses[1:], self._owners, strict=False)
            if before == _NO_LINE and begun[address]
        ]
        indexes, found = code.ask_about(module, "functions_at", addresses=first_addresses + others)
        self.functions = list(map(Definition._make, found))
        self.function_of: Sequence[int] = indexes[: len(self.places)]
        """Each line's index into `functions`, or -1."""

    def count(self, edges: Iterable[Edge]) -> tuple[list[int], list[int]]:
        """The executions of each line, and the calls of each function.

        As for `FILE:LINE#N`, a line executes when it is entered from another, or jumped back into.
        """
        addresses, begun, owners = self._addresses, self._begun, self._owners
        counts, arrivals = [0] * len(self.places), [0] * len(addresses)

        def arrive(row: int, source: int, times: int) -> None:
            arrivals[row] += times
            for line in begun[row]:
                if line != source:
                    counts[line] += times

        def land(address: int, source: int, times: int) -> None:
            row = bisect_right(addresses, address) - 1
            if addresses[row] == address:
                arrive(row, source, times)
            elif owners[row] not in (source, _NO_LINE) and not covers(self._optimised, address):
                counts[owners[row]] += times

        unexplained: Counter[int] = Counter()
        calls: Counter[int] = Counter()
        for start, last, end, target, kind, times in edges:
            if not times:
                continue
            final = bisect_right(addresses, last) - 1
            for row in range(bisect_right(addresses, start), final + 1):
                arrive(row, owners[row - 1], times)
            unexplained[start] += times
            if kind == EdgeKind.CALL:
                calls[end] += times
            if target:
                goes_on = kind == EdgeKind.JUMP and target >= last
                land(target, owners[final] if goes_on else _NO_LINE, times)
                unexplained[target] -= times
        for address, times in unexplained.items():  # returns, indirect calls and signals
            if times > 0:
                returns = min(times, calls[address])
                land(address, owners[bisect_left(addresses, address) - 1], returns)
                land(address, _NO_LINE, times - returns)
        rows = ((bisect_right(addresses, each.entry) - 1, each.entry) for each in self.functions)
        return counts, [arrivals[row] * (addresses[row] == entry > 0) for row, entry in rows]
