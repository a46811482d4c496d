"""Questions about the program's code, which have the same answer at any cursor."""

import difflib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from backslice.format.saved_sources import is_system_module, is_system_source
from backslice.model import Address, Closing, Module, Range
from backslice.program import dwarf, elf, line_table
from backslice.program.line_table import is_optimised_unit
from backslice.program.ranges import holds, merged
from backslice.symbols import agent
from backslice.symbols.descriptions import (
    Bytecode,
    Function,
    InlinedCall,
    IntegerType,
    LineCode,
    Parameters,
    Place,
    Row,
    Scope,
    Site,
)
from backslice.symbols.errors import AmbiguousFile, LocationError
from backslice.symbols.expressions import checked
from backslice.symbols.layouts import Layout, Layouts
from backslice.symbols.machine import program_among
from backslice.symbols.source_paths import Sources
from backslice.symbols.sysroot import missing_split_file
from backslice.terminal import printable_line

if TYPE_CHECKING:
    from backslice.format.recording import Recording

_MAX_NAME = 4096
_NAME_SO_FAR = re.compile(r"[\w:~<>.]*")
_MAX_LINE = (1 << 31) - 1


def to_place(pair: Any) -> Place | None:
    return Place(*pair) if pair else None


class Code(Closing):
    """Covers every module that the recording ever maps. One thread at a time, except `interrupt`.

    A `module` argument matters only where two modules had the same addresses at different times.
    """

    def __init__(self, recording: "Recording", source_map: Mapping[str, str] | None = None) -> None:
        self._recording = recording
        self._layouts = Layouts(recording)
        self._functions: dict[Module, list[Function]] = {}
        self.sources = Sources(recording.folder, recording.cwd, source_map)

    def close(self) -> None:
        self._layouts.close()

    def follow(self, recording: "Recording") -> None:
        """Changes to another branch of the same run, which may load other libraries."""
        self._recording = self._layouts.recording = recording

    def prepare(self) -> None:
        self._layouts.prepare()

    def interrupt(self) -> None:
        self._layouts.interrupt()

    def module_at(self, address: int) -> Module | None:
        return next((each for each in self._recording.modules() if holds(each.span, address)), None)

    def has_debug_info(self, module: Module) -> bool:
        return dwarf.dwarf_file(self._recording.folder, module) is not None

    def place_at(self, address: int, module: Module | None = None) -> Place | None:
        return self.scopes_at(address, module)[0].place

    def exact_place(self, address: int) -> Place | None:
        """The instruction's own line. In optimised code, gdb gives one that starts a statement."""
        module, place = self.module_at(address), self.place_at(address)
        file = dwarf.dwarf_file(self._recording.folder, module) if module else None
        if not module or not file:
            return None
        unit = line_table.unit_at(file, address - module.bias)
        entry = unit.at(address - module.bias) if unit else None
        if not entry or not entry.line:
            return None
        known = [place.file] if place and _name(place.file) == entry.file else self.files()
        files = [each for each in known if _name(each) == entry.file]
        return Place(files[0], entry.line) if len(files) == 1 else None

    def scopes_at(self, address: int, module: Module | None = None) -> list[Scope]:
        """The inline stack, innermost first. Never empty."""
        module = module or self.module_at(address)
        if module is None:
            return [Scope(None, None)]
        scopes = self._layouts.holding(module).ask("scopes_at", address=address)
        return [Scope(name and printable_line(name), to_place(place)) for name, place, _ in scopes]

    def function_at(self, address: int, module: Module | None = None) -> Function | None:
        module = module or self.module_at(address)
        if module is None:
            return None
        known = self._functions.setdefault(module, [])
        for function in reversed(known):
            if any(holds(span, address) for span in function.ranges):
                return function
        found = self._layouts.holding(module).ask("function_at", address=address)
        if found is None:
            return None
        known.append(_to_function(found, module))
        return known[-1]

    def parameters_at(self, address: int, level: int, module: Module) -> Parameters:
        """Of that level of the inline stack, in a function that has debug information."""
        layout = self._layouts.holding(module)
        names, in_place = layout.ask("parameters_at", address=address, level=level)
        return Parameters(tuple(map(printable_line, names)), in_place)

    def columns(self, function: Function) -> list[tuple[Range, int]]:
        """The column of each stretch of the function's code, where the compiler noted one."""
        file, bias = dwarf.dwarf_file(self._recording.folder, function.module), function.module.bias
        return [
            (Range(start + bias, end + bias), column)
            for (start, end), column in (
                dwarf.columns_near(file, function.entry - bias) if file else ()
            )
            if any(holds(span, start + bias) for span in function.ranges)
        ]

    def is_optimised(self, function: Function) -> bool:
        file = dwarf.dwarf_file(self._recording.folder, function.module)
        entry = function.entry - function.module.bias
        units = dwarf.unit_ranges(file) if file else ()
        return not file or all(
            is_optimised_unit(file, unit) for span, unit in units if holds(span, entry)
        )

    def project_ranges(self, modules: Iterable[Module] | None = None) -> tuple[Range, ...]:
        """All code that has debug information and is not the system's."""
        return merged(
            (start + module.bias, end + module.bias)
            for module in (self._recording.modules() if modules is None else modules)
            if not is_system_module(module)
            and (file := dwarf.dwarf_file(self._recording.folder, module))
            for start, end in dwarf.code_ranges(file)
        )

    def ask_about(self, module: Module, query: str, **arguments: object) -> Any:
        """A query of the package `inside`, whose answer is too large to keep."""
        return self._layouts.holding(module).ask_once(query, **arguments)

    def files(self) -> list[str]:
        return sorted({file for layout in self._layouts.all() for file in layout.files()})

    def resolve_file(self, file: str) -> str:
        """The file, as places name it, that a path or the end of one means."""
        _check_name(file, "file")
        wanted, files = os.path.normpath(file), self.files()
        if wanted in files and os.path.isabs(wanted):  # noqa: PTH117
            return wanted
        matches = [known for known in files if f"/{known}".endswith(f"/{wanted}")]
        if not matches:
            real = os.path.realpath(wanted)
            namesakes = [known for known in files if _name(known) in (_name(real), _name(wanted))]
            matches = [known for known in namesakes if real in self.sources.spellings(known)]
        matches = [known for known in matches if not is_system_source(known)] or matches
        if len(matches) > 1:
            raise AmbiguousFile(printable_line(file), [printable_line(each) for each in matches])
        if not matches:
            raise LocationError(printable_line(self._no_such_file(file, files)))
        return matches[0]

    def _no_such_file(self, file: str, files: list[str]) -> str:
        program = program_among(self._recording.modules())
        if not self.has_debug_info(program):
            return f"`{_name(program.path)}` has no debug information: rebuild it with `-g`."
        message = f"No source file of the program is named `{file}`."
        if namesakes := [known for known in files if _name(known) == _name(file)]:
            return f"{message} It was built from {namesakes[0]}: name that, or set a source map."
        return message + _suggestion(_name(file), {_name(known) for known in files})

    def resolve_line(self, file: str, line: int) -> list[Site]:
        """Where gdb would break. A line with no code moves to the next that has some."""
        file = self.resolve_file(file)
        sites = self._line_sites(Place(file, line))
        if not sites:
            raise LocationError(
                missing_split_file(self._recording.folder, self._recording.modules())
                or printable_line(f"{_name(file)} has no code at or after line {line}.")
            )
        return sites

    def _line_sites(self, place: Place) -> list[Site]:
        if not 0 < place.line <= _MAX_LINE:
            return []
        return _unique(
            self._site(layout, address, found)
            for layout in self._layouts.all()
            for address, found in layout.line_breakpoints(place)
        )

    def resolve_function(self, name: str) -> list[Site]:
        """Where gdb would break; for an indirect function, in each of its implementations."""
        _check_name(name, "function")
        sites = _unique(
            site for layout in self._layouts.all() for site in self._function_sites(layout, name)
        )
        if not sites:
            similar = {each.partition("(")[0] for each in self.complete_function(name[:2])}
            similar.update(
                symbol.name
                for module in self._recording.modules()
                if not is_system_module(module)
                for symbol in elf.function_symbols(module.copy)
                if not symbol.name.startswith("_Z")
            )
            message = f"The program has no function `{name}`.{_suggestion(name, similar)}"
            raise LocationError(printable_line(message))
        return sites

    def _function_sites(self, layout: Layout, name: str) -> Iterable[Site | None]:
        for address, place in layout.function_breakpoints(name):
            site = self._site(layout, address, place)
            if site is None or (site.function or "").endswith("@plt"):
                continue
            module = site.module
            resolver = elf.ifunc_resolvers(module.copy).get(name)
            if resolver is None or not holds(resolver, address - module.bias):
                yield site
                continue
            # Which one the resolver picks is known only once it has run, so take them all.
            start, end = (edge + module.bias for edge in resolver)
            for variant in layout.ask("addresses_taken", start=start, end=end):
                if any(
                    holds(span, variant - module.bias) for span in elf.elf_facts(module.copy).code
                ):
                    function = self.function_at(variant, module)
                    body = function.body if function else variant
                    yield self._site(layout, body, self.place_at(body, module))

    @staticmethod
    def _site(layout: Layout, address: int, place: Place | None) -> Site | None:
        module = next((each for each in layout.modules if holds(each.span, address)), None)
        if module is None:
            return None
        scopes = layout.ask("scopes_at", address=address)
        # A line whose code starts with an inlined call belongs to the caller.
        name, _, entry = next((each for each in scopes if to_place(each[1]) == place), scopes[0])
        return Site(Address(address), module, name and printable_line(name), place, Address(entry))

    def line_code(self, place: Place) -> list[LineCode]:
        """The line's code in each function that has some."""
        functions = (
            self.function_at(site.address, site.module) for site in self._line_sites(place)
        )
        found = []
        for function in {id(each): each for each in functions if each}.values():
            own = [row.span for row in function.rows if row.place == place]
            calls = [
                span for call in function.inlined if call.call == place for span in call.ranges
            ]
            if own or calls:
                found.append(LineCode(function, merged(own + calls)))
        return found

    def line_ranges(self, place: Place) -> tuple[Range, ...]:
        return merged(span for code in self.line_code(place) for span in code.ranges)

    def complete_function(self, prefix: str) -> list[str]:
        if not _NAME_SO_FAR.fullmatch(prefix) or len(prefix) > _MAX_NAME:
            return []
        layouts = self._layouts.all()
        names = (name for each in layouts for name in each.ask("complete_function", prefix=prefix))
        return sorted(set(map(printable_line, names)))

    def complete_name(self, prefix: str) -> list[str]:
        """The global names, of variables and all else, that start with an identifier."""
        layouts = self._layouts.all() if prefix.isidentifier() else []
        names = (name for each in layouts for name in each.ask("complete_name", prefix=prefix))
        return sorted(set(map(printable_line, names)))

    def static_span(self, expression: str) -> Range | None:
        """Where a global, or a part of one, lies. None if that depends on the moment."""
        layout = self._layouts.holding(program_among(self._recording.modules()))
        found = layout.ask("static_span", expression=checked(expression))
        return Range(found[0], found[0] + found[1]) if found else None

    def compile(
        self,
        expression: str,
        address: int,
        module: Module | None = None,
        *,
        condition: bool = False,
        floats: bool = False,
    ) -> Bytecode | None:
        """The expression as the tool can run it at `address`. None if only gdb can evaluate it.

        With `floats`, the result may be the bits of a floating-point variable.
        """
        text = checked(expression)
        module = module or self.module_at(address)
        if module is None:
            return None
        layout = self._layouts.holding(module)
        found = layout.ask("compile", pc=address, expression=text, condition=condition)
        if floats and not found:
            found = layout.ask("compile_float", pc=address, expression=text)
        code = found and agent.assemble(found["listing"])
        if not code:
            return None
        enumerators = tuple((value, printable_line(name)) for value, name in found["enumerators"])
        kind = printable_line(found["type"])
        return Bytecode(code, kind, found["kind"], found["size"], enumerators)


def _name(path: str) -> str:
    return PurePosixPath(path).name


def _check_name(name: str, what: str) -> None:
    if not name.strip() or len(name) > _MAX_NAME or "\0" in name:
        raise LocationError(f"`{printable_line(name[:40])}` is not the name of a {what}.")


def _suggestion(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, sorted(known), 1)
    return f" Did you mean `{close[0]}`?" if close else ""


def _unique(sites: Iterable[Site | None]) -> list[Site]:
    return list({(site.address, site.module): site for site in sites if site}.values())


def _to_function(found: dict[str, Any], module: Module) -> Function:
    return Function(
        name=printable_line(found["name"]),
        entry=found["entry"],
        body=found["body"],
        ranges=tuple(Range(*span) for span in found["ranges"]),
        rows=tuple(
            Row(Range(start, end), to_place(place), is_stmt)
            for start, end, place, is_stmt in found["rows"]
        ),
        inlined=tuple(
            InlinedCall(printable_line(name), to_place(call), merged(ranges), depth)
            for name, call, ranges, depth in found["inlined"]
        ),
        module=module,
        is_void=found["is_void"],
        result=found["result"] and IntegerType(*found["result"]),
    )
