"""How often each line of the project ran."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from backslice.analyses.questions.line_map import LineMap
from backslice.errors import BacksliceError
from backslice.format.saved_sources import is_system_module, is_system_source
from backslice.index import Edge
from backslice.index.store import IndexFile
from backslice.model import Module, Range, ThreadId, Time
from backslice.program.dwarf import dwarf_file
from backslice.program.ranges import overlap
from backslice.session import Debugger, Feature
from backslice.terminal import printable_line

_KIND = "lines"


class FunctionCount(msgspec.Struct, frozen=True, array_like=True):
    name: str
    symbol: str
    line: int
    count: int


class FileCounts(msgspec.Struct, frozen=True):
    file: str
    lines: list[tuple[int, str, int]]
    """In order: each line's number, function and count."""
    ran: int
    """How many of them."""
    functions: list[FunctionCount]


class Coverage(Feature):
    def __init__(self, debugger: Debugger) -> None:
        self._index, self._code = debugger.index, debugger.symbols.code
        self._recording = debugger.recording
        self._maps: dict[Module, LineMap] = {}
        self._of_run: tuple[Time, list[FileCounts]] | None = None

    def of_run(self) -> list[FileCounts]:
        """Every line that has code."""
        if self._of_run is None or self._of_run[0] != self._recording.end:
            self._of_run = self._recording.end, self._stored() or self._count_and_store()
        return self._of_run[1]

    def of_call(self, clocks: Range, thread: ThreadId) -> list[FileCounts]:
        """The lines of the functions that the thread ran between these clocks."""
        only = thread if self._recording.thread_count > 1 else None
        return self._count(clocks, only, with_idle_functions=False)

    def _stored(self) -> list[FileCounts] | None:
        stored = IndexFile.load(self._recording, _KIND, list[FileCounts])
        if stored is None:
            return None
        stored[0].close()
        return stored[1]

    def _count_and_store(self) -> list[FileCounts]:
        found = self._count(self._index.whole_run, None, with_idle_functions=True)
        if not self._index.timeline.live:
            with suppress(OSError), IndexFile() as file:
                file.save(self._recording, _KIND, found)
        return found

    def _count(
        self, clocks: Range, thread: ThreadId | None, *, with_idle_functions: bool
    ) -> list[FileCounts]:
        lines: dict[str, dict[int, tuple[int, str, int]]] = {}
        functions: dict[str, Counter[tuple[str, str, int]]] = {}

        def add(file: str, line: int, function: str, count: int) -> None:
            known = lines.setdefault(file, {})
            known[line] = (line, function, count + known[line][2] if line in known else count)

        for line_map, edges in self._modules(clocks, thread):
            counts, calls = line_map.count(edges)
            names = [*(printable_line(each.name) for each in line_map.functions), ""]
            busy = {each for each, count in zip(line_map.function_of, counts, strict=True) if count}
            for place, number, count in zip(
                line_map.places, line_map.function_of, counts, strict=True
            ):
                if with_idle_functions or number in busy:
                    add(*place, names[number], count)
            with_code = set(line_map.places)
            for (_, symbol, file, line, entry), name, count in zip(
                line_map.functions, names, calls, strict=False
            ):
                if entry and line and (with_idle_functions or count) and not is_system_source(file):
                    functions.setdefault(file, Counter())[name, symbol, line] += count
                    # gcov counts a function's head, where the compiler has only its brace.
                    if (file, line) not in with_code:
                        add(file, line, name, count)
        return [
            FileCounts(
                file,
                sorted(lines[file].values()),
                sum(count > 0 for _, _, count in lines[file].values()),
                [FunctionCount(*key, count) for key, count in functions.get(file, {}).items()],
            )
            for file in sorted(lines)
        ]

    def _modules(
        self, clocks: Range, thread: ThreadId | None
    ) -> Iterator[tuple[LineMap, list[Edge]]]:
        """Each module of the project, with the edges that begin or end in it."""
        modules, shared = self._recording.modules(), None
        maps = {module: found for module in modules if (found := self._map(module))}
        if not any(each.places for each in maps.values()):
            raise BacksliceError("The program has no debug information: rebuild it with `-g`.")
        for module, line_map in maps.items():
            if sum(overlap(module.span, other.span) for other in modules) > 1:
                lives = self._lives(module, clocks)
                edges = [edge for life in lives for edge in self._index.edges(life, thread)]
            else:
                edges = shared = shared or self._index.edges(clocks, thread)
            low, high = module.span
            yield line_map, [e for e in edges if low <= e.start < high or low <= e.target < high]

    def _map(self, module: Module) -> LineMap | None:
        is_new = module not in self._maps and not is_system_module(module)
        if is_new and (debug_file := dwarf_file(self._recording.folder, module)):
            self._maps[module] = LineMap(self._code, module, debug_file)
        return self._maps.get(module)

    def _lives(self, module: Module, clocks: Range) -> Iterator[Range]:
        """When it had its addresses, which another library had at other times."""
        changes = (each for each in self._recording.module_changes() if each > clocks.start)
        start = None
        for clock in (Time(clocks.start), *(each for each in changes if each < clocks.end)):
            if module in self._recording.modules_at(clock):
                start = clock if start is None else start
            elif start is not None:
                yield Range(start, clock)
                start = None
        if start is not None:
            yield Range(start, clocks.end)
