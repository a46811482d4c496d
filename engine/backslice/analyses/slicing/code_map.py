"""Tells the walker what each stretch of code is: its line, its function and its basic block."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import count, pairwise
from pathlib import Path, PurePath

from backslice.analyses.slicing.rules import CodeClass, Rules
from backslice.analyses.slicing.walker_protocol import W
from backslice.format.recording import Recording
from backslice.format.saved_sources import is_system_module, is_system_source
from backslice.model import Module, Range, Time
from backslice.program.binaries import Binary, read_binary
from backslice.program.elf import read_module, read_only
from backslice.program.flow import Block, Flows, jumps_out
from backslice.program.ranges import holds
from backslice.session.own_frames import has_own_lines, lost_place
from backslice.symbols.code import Code
from backslice.symbols.descriptions import Function, InlinedCall, Place

_ALLOCATORS = {
    **dict.fromkeys(("malloc", "valloc", "pvalloc"), 1),
    **dict.fromkeys(("calloc", "realloc", "memalign", "aligned_alloc"), 2),
}
"""With the number of arguments that each takes."""
_SUMMARISED = frozenset({*_ALLOCATORS, "free", "posix_memalign"})
_FRAME_SETUP = (b"\x55\x48\x89\xe5", b"\xf3\x0f\x1e\xfa\x55\x48\x89\xe5")

_is_system = cache(is_system_source)


@dataclass(frozen=True)
class Line:
    place: Place
    function: str


class CodeMap:
    """Numbers lines from 1. What it works out about a function is kept for later walks."""

    def __init__(self, recording: Recording, code: Code) -> None:
        self._recording = recording
        self._code = code
        self._lines: list[Line] = []
        self._line_numbers: dict[Place, int] = {}
        self._functions: dict[Place, set[str]] = defaultdict(set)
        self._function_numbers = count(1)
        self._sites: dict[object, bytes] = {}
        self._flows: dict[Module, Flows] = {}
        self._project: dict[Module, tuple[Range, ...]] = {}
        self._summaries: dict[tuple[Module, frozenset[str]], dict[int, int]] = {}

    def line(self, number: int, pc: int = 0, clock: int = 0) -> Line:
        """Where several functions have code on the line, its instruction `pc` tells which."""
        line = self._lines[number - 1]
        if pc and len(self._functions[line.place]) > 1:
            exact = self.line_at(pc, Time(clock))
            return exact if exact and exact.place == line.place else line
        return line

    def number_of(self, line: Line) -> int:
        self._functions[line.place].add(line.function)
        if line.place not in self._line_numbers:
            self._lines.append(line)
            self._line_numbers[line.place] = len(self._lines)
        return self._line_numbers[line.place]

    def line_at(self, address: int, clock: Time) -> Line | None:
        """None outside the project's own code."""
        module = self._module_at(address, clock)
        function = module and self.project_function(module, address)
        return self.line_of(function, address) if function else None

    def constants(self, clock: Time) -> list[Range]:
        return [
            Range(start + module.bias, end + module.bias)
            for module in self._recording.modules_at(clock)
            for start, end in read_only(module.copy)
        ]

    def has_project(self) -> bool:
        return any(map(self._project_ranges, self._recording.modules()))

    def reuses_addresses(self) -> bool:
        spans = sorted(module.span for module in self._recording.modules())
        return any(first.end > second.start for first, second in pairwise(spans))

    def sites(self, address: int, clock: Time, rules: Rules) -> bytes:
        """The Sites of the function that holds `address`."""
        module = self._module_at(address, clock)
        if module is None:  # generated code: each instruction depends on the latest branch
            return _unknown_site(Range(address, address + 1), 1 << 31)
        if function := self.project_function(module, address):
            key: object = (module, function.entry, rules.follows_control(CodeClass.PROJECT))
            if key not in self._sites:
                self._sites[key] = b"".join(self._project_sites(function, rules))
            return self._sites[key]
        span = self._library_function(module, address)
        names = rules.summarised, rules.converters
        key = (module, span, rules.follows_control(CodeClass.LIBRARY), names)
        if key not in self._sites:
            self._sites[key] = b"".join(self._library_sites(module, span, rules))
        return self._sites[key]

    def _module_at(self, address: int, clock: Time) -> Module | None:
        modules = self._recording.modules_at(clock)
        return next((each for each in modules if holds(each.span, address)), None)

    def _project_ranges(self, module: Module) -> tuple[Range, ...]:
        if module not in self._project:
            self._project[module] = self._code.project_ranges([module])
        return self._project[module]

    def project_function(self, module: Module, address: int) -> Function | None:
        if not any(holds(span, address) for span in self._project_ranges(module)):
            return None
        function = self._code.function_at(address, module)
        return function if function and has_own_lines(function) else None

    def line_of(
        self, function: Function, address: int, calls: list[InlinedCall] | None = None
    ) -> Line | None:
        if line := _own_line(function, address, calls):
            return line
        place = None if calls else lost_place(self._code, function, address)
        return Line(place, function.name) if place else None

    def _library_function(self, module: Module, address: int) -> Range:
        bias = module.bias
        start, end = read_binary(module.copy).function_around(address - bias) or (0, 0)
        span = Range(start + bias, end + bias)
        if not holds(span, address):
            return Range(address, address + 1)
        if not is_system_module(module):  # Without unwinding tables, it may run into the project.
            edges = [edge for each in self._project_ranges(module) for edge in each]
            index = bisect_right(edges, address)
            span = Range(
                max(span.start, *edges[max(index - 1, 0) : index], 0),
                min(span.end, *edges[index : index + 1], span.end),
            )
        return span

    def _blocks(self, module: Module, ranges: Sequence[Range], code: CodeClass) -> list[Block]:
        if module not in self._flows:
            self._flows[module] = Flows(read_binary(module.copy))
        in_file = [Range(start - module.bias, end - module.bias) for start, end in ranges]
        return self._flows[module].blocks(in_file, study_callees=code is CodeClass.PROJECT)

    def _project_sites(self, function: Function, rules: Rules) -> Iterator[bytes]:
        module, number = function.module, next(self._function_numbers)
        ranges = sorted(function.ranges, key=lambda span: span.start != function.entry)
        wanted = rules.follows_control(CodeClass.PROJECT)
        blocks = self._blocks(module, ranges, CodeClass.PROJECT) if wanted else []
        by_start = {block.span.start + module.bias: block for block in blocks}
        start_of = read_module(module, function.entry, function.entry + 8)
        flags = W.SITE_FRAME_POINTER if start_of.startswith(_FRAME_SETUP) else 0
        edges = {*by_start, *(row.span.start for row in function.rows)}
        edges.update(edge for call in function.inlined for span in call.ranges for edge in span)
        ordered = sorted(edges | {span.start for span in function.ranges})
        calls_at: dict[int, list[InlinedCall]] = {edge: [] for edge in ordered}
        for call in function.inlined:
            for low, high in call.ranges:
                for edge in ordered[bisect_left(ordered, low) : bisect_left(ordered, high)]:
                    calls_at[edge].append(call)
        line = next(filter(None, (_own_line(function, row.span.start) for row in function.rows)))
        block = Block(function.ranges[0], 0, 1, 1)
        for low, high in function.ranges:
            inside = sorted({low, high, *(edge for edge in edges if low < edge < high)})
            for start, end in pairwise(inside):
                line = self.line_of(function, start, calls_at[start]) or line
                block = by_start.get(start, block)
                yield W["Site"].pack(
                    start=start,
                    end=end,
                    function=number,
                    line=self.number_of(line),
                    code_class=CodeClass.PROJECT,
                    flags=flags,
                    enter=block.enter,
                    leave=block.leave,
                    join=block.join,
                )

    def _library_sites(self, module: Module, span: Range, rules: Rules) -> Iterator[bytes]:
        binary, bias = read_binary(module.copy), module.bias
        number = next(self._function_numbers)
        key = (module, rules.summarised)
        if key not in self._summaries:
            self._summaries[key] = _summaries(binary, _SUMMARISED)
            for entry in _with_tails(binary.path, rules.summarised):
                self._summaries[key].setdefault(entry, 0)
        arguments = self._summaries[key].get(span.start - bias)
        is_loader = PurePath(module.path).name.startswith("ld-")
        if arguments is not None or is_loader or binary.is_stub(span.start - bias):
            yield W["Site"].pack(
                start=span.start,
                end=span.end,
                function=number,
                code_class=CodeClass.SUMMARISED,
                flags=0 if arguments is None else W.SITE_SUMMARISES,
                allocator_arguments=arguments or 0,
            )
            return
        converts = span.start - bias in _with_tails(binary.path, rules.converters)
        wanted = rules.follows_control(CodeClass.LIBRARY)
        blocks = self._blocks(module, [span], CodeClass.LIBRARY) if wanted else []
        for block in blocks:
            yield W["Site"].pack(
                start=block.span.start + bias,
                end=min(block.span.end + bias, span.end),
                function=number,
                code_class=CodeClass.CONVERTER if converts else CodeClass.LIBRARY,
                enter=block.enter,
                leave=block.leave,
                join=block.join,
            )
        covered = blocks[-1].span.end + bias if blocks else span.start
        if covered < span.end:
            yield _unknown_site(Range(covered, span.end), number)


def _unknown_site(span: Range, function: int) -> bytes:
    last = (1 << 31) - 1
    return W["Site"].pack(
        start=span.start,
        end=span.end,
        function=function,
        code_class=CodeClass.LIBRARY,
        enter=last,
        leave=last + 1,
    )


def _summaries(binary: Binary, names: frozenset[str]) -> dict[int, int]:
    """For each summarised function, how many arguments it has if it is an allocator, else 0."""
    found = {}
    for name in sorted(names & binary.functions.keys()):
        entry = binary.functions[name]
        found[entry] = _ALLOCATORS.get(name, 0)
    for entry, arguments in list(found.items()):
        function = binary.function_around(entry)
        for target in jumps_out(binary, function) if function and arguments else ():
            if not binary.is_stub(target):
                found.setdefault(target, arguments)
    return found


@lru_cache(maxsize=256)
def _with_tails(path: Path, names: frozenset[str]) -> frozenset[int]:
    """The functions' entries, and those of the nameless ones that they end by jumping to."""
    binary = read_binary(path)
    entries = {binary.functions[name] for name in names & binary.functions.keys()}
    functions = filter(None, map(binary.function_around, entries))
    tails = {target for function in functions for target in jumps_out(binary, function)}
    return frozenset(entries | {target for target in tails if not binary.is_stub(target)})


def _own_line(
    function: Function, address: int, calls: list[InlinedCall] | None = None
) -> Line | None:
    """Code that was inlined from a system header belongs to the line that called it."""
    row = function.row_at(address)
    place = row.place if row else None
    for call in reversed(function.inlined_at(address) if calls is None else calls):
        if place and not _is_system(place.file):
            return Line(place, call.name)
        place = call.call
    return Line(place, function.name) if place and not _is_system(place.file) else None
