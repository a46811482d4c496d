"""Tells the pass where the variables lie, one unit at a time, as it asks (detectors/layouts.h)."""

from array import array
from bisect import bisect_right, insort
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from backslice.analyses.detectors.pass_protocol import D
from backslice.format.recording import Recording
from backslice.model import Module, Range, Time
from backslice.program.dwarf import dwarf_file, unit_ranges
from backslice.program.ranges import holds
from backslice.program.variables import (
    Declaration,
    Function,
    Variable,
    functions_of_unit,
    global_variables,
    relocated_words,
)


class Functions:
    """Those that have been described, by the addresses of their code in the run."""

    def __init__(self) -> None:
        self._code: list[tuple[Range, Function, int]] = []

    def add(self, function: Function, bias: int) -> None:
        for start, end in function.code:
            entry = (Range(start + bias, end + bias), function, bias)
            insort(self._code, entry, key=lambda each: each[0].start)

    def at(self, pc: int) -> Function | None:
        return self._with_address(pc)[0]

    def declaration_of(self, name: str, pc: int) -> Declaration | None:
        function, address = self._with_address(pc)
        return function.declaration_of(name, address) if function else None

    def _with_address(self, pc: int) -> tuple[Function | None, int]:
        index = bisect_right(self._code, pc, key=lambda each: each[0].start) - 1
        if index < 0 or not holds(self._code[index][0], pc):
            return None, pc
        _, function, bias = self._code[index]
        return function, pc - bias


@dataclass(frozen=True, eq=False)
class Declared:
    """A variable, with those that it lies among."""

    variable: Variable
    neighbours: Sequence[Variable]
    functions: Functions
    function: Function | None = None

    def names_at(self, pc: int) -> list[str]:
        """Those of its names that mean this variable there, and not a namesake."""
        own = self.variable.declarations or (None,)
        names = self.variable.name.split()
        return [name for name in names if self.functions.declaration_of(name, pc) in own]

    def neighbour_at(self, offset: int) -> Variable | None:
        """The other variable that lies so far from this one's start."""
        place = self.variable.offset + offset
        others = (
            each for each in self.neighbours if each is not self.variable and not each.last_indexes
        )
        return next((each for each in others if 0 <= place - each.offset < each.size), None)


@dataclass
class _Tables:
    """Of one UnitSetup, in its order."""

    stretch: list[bytes] = field(default_factory=list)
    function: list[bytes] = field(default_factory=list)
    local: list[bytes] = field(default_factory=list)
    range: list[bytes] = field(default_factory=list)
    global_: list[bytes] = field(default_factory=list)
    slot: list[bytes] = field(default_factory=list)

    def pack(self) -> bytes:
        counts = {f"{name.rstrip('_')}_count": len(rows) for name, rows in vars(self).items()}
        body = b"".join(row for rows in vars(self).values() for row in rows)
        return D["UnitSetup"].pack(size=D["UnitSetup"].size + len(body), **counts) + body


@dataclass
class _Known:
    """What has been told of one module."""

    dwarf: Path
    unit_code: list[tuple[Range, int]]
    units: dict[int, list[Function]] = field(default_factory=dict)


class Layouts:
    def __init__(self, recording: Recording) -> None:
        self.declared: list[Declared] = []
        """A VariableSpec's name is one more than its index here."""
        self._recording = recording
        self._known: dict[Module, _Known] = {}
        self._functions = Functions()

    def keep_only(self, modules: Sequence[Module]) -> None:
        self._known = {module: known for module, known in self._known.items() if module in modules}

    def is_unoptimized(self, pc: int) -> bool:
        function = self._functions.at(pc)
        return function is not None and not function.is_optimized

    def request(self, pc: int, clock: Time) -> bytes:
        """Describes the code around `pc`, if only to say that nothing is known of it."""
        tables = _Tables()
        module = next((m for m in self._recording.modules_at(clock) if holds(m.span, pc)), None)
        stretch = self._add_unit(tables, module, pc - module.bias) if module else Range(pc, pc + 1)
        if stretch:
            tables.stretch.append(D["StretchSpec"].pack(start=stretch.start, end=stretch.end))
        return tables.pack()

    def _add_unit(self, tables: _Tables, module: Module, address: int) -> Range | None:
        """Returns the stretch around the address that no function has, if it lies in one."""
        known = self._known.get(module) or self._add_module(tables, module)
        index = bisect_right(known.unit_code, address, key=lambda entry: entry[0].start) - 1
        nearby = known.unit_code[max(index, 0) : index + 2]
        edges = [edge for span, _ in nearby for edge in span]
        if index >= 0 and holds(known.unit_code[index][0], address):
            unit = known.unit_code[index][1]
            if unit not in known.units:
                known.units[unit] = functions_of_unit(known.dwarf, module.copy, unit)
                for function in known.units[unit]:
                    self._add_function(tables, function, module.bias)
            code = [span for function in known.units[unit] for span in function.code]
            if tables.function and any(holds(span, address) for span in code):
                return None
            edges += (edge for span in code for edge in span)
        start, end = (edge - module.bias for edge in module.span)
        start = max((edge for edge in edges if edge <= address), default=start)
        end = min((edge for edge in edges if edge > address), default=end)
        return Range(start + module.bias, end + module.bias)

    def _add_module(self, tables: _Tables, module: Module) -> _Known:
        dwarf = dwarf_file(self._recording.folder, module) or module.copy
        variables = global_variables(dwarf)
        tables.global_ = [
            D["VariableSpec"].pack(
                offset=each.offset + module.bias,
                size=each.size,
                name=self._name(Declared(each, variables, self._functions)),
            )
            for each in variables
        ]
        words = (array("Q", [each + module.bias]) for each in relocated_words(module.copy))
        tables.slot = list(map(bytes, words))
        self._known[module] = _Known(dwarf, sorted(unit_ranges(dwarf)))
        return self._known[module]

    def _add_function(self, tables: _Tables, function: Function, bias: int) -> None:
        first_variable, first_range = len(tables.local), len(tables.range)
        scopes: dict[tuple[Range, ...], int] = {}
        for each in function.variables:
            if each.scope not in scopes:
                scopes[each.scope] = len(tables.range)
                tables.range += (
                    D["ScopeRange"].pack(start=start + bias, end=end + bias)
                    for start, end in each.scope
                )
            spec = D["VariableSpec"].pack(
                offset=each.offset % 2**64,
                size=each.size,
                name=self._name(Declared(each, function.variables, self._functions, function)),
                first_range=scopes[each.scope],
                range_count=len(each.scope),
                last_indexes=[offset % 2**64 for offset in each.last_indexes],
            )
            tables.local.append(spec)
        flags = 0 if function.is_optimized else D.FUNCTION_UNOPTIMIZED
        spec = D["FunctionSpec"].pack(
            entry=function.code[0].start + bias,
            flags=flags | (0 if bias else D.FUNCTION_AT_FIXED_ADDRESS),
            first_variable=first_variable,
            variable_count=len(function.variables),
            first_range=first_range,
            range_count=len(tables.range) - first_range,
        )
        tables.function.append(spec)
        for start, end in function.code:
            span = Range(start + bias, end + bias)
            number = len(tables.function)
            tables.stretch.append(D["StretchSpec"].pack(**span._asdict(), function=number))
        self._functions.add(function, bias)

    def _name(self, declared: Declared) -> int:
        self.declared.append(declared)
        return len(self.declared)
