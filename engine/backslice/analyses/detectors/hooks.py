"""Finds, in each module's symbol tables, the functions that the pass must follow."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from backslice.analyses.detectors import cpp_library, libc, pthreads
from backslice.analyses.detectors.libc import Hook
from backslice.analyses.detectors.pass_protocol import D, named_functions
from backslice.analyses.detectors.trackers import Tracker
from backslice.format.saved_sources import is_system_module
from backslice.model import Module, Range
from backslice.program.dwarf import dwarf_file
from backslice.program.elf import FunctionSymbol, elf_facts, function_symbols
from backslice.rules.model import Allocator, RuleSet


@dataclass(frozen=True)
class _Plan:
    ranges: list[bytes]
    hooks: list[bytes]


class Hooks:
    def __init__(self, folder: Path, rules: RuleSet, trackers: Tracker, *, midway: bool) -> None:
        self.names: list[str] = []
        """Of the hooked functions, by the number that a hit gives."""
        self._heap = heap = Tracker.HEAP in trackers
        self._races = Tracker.RACES in trackers
        self._variables = Tracker.VARIABLES in trackers
        self._folder = folder
        self._midway = midway
        self._wanted = [
            (name, Hook(D.HOOK_FUNCTION, detail=index))
            for index, name in enumerate(named_functions(rules.clauses))
        ]
        self._wanted += [(each.function, _custom(each)) for each in rules.allocators if heap]
        self._missing = {name for name, _ in self._wanted} | ({"malloc"} if heap else set())
        self._plans: dict[Module, _Plan] = {}
        self._is_static = False

    def request(self, modules: Sequence[Module]) -> bytes:
        """The ranges of all the modules, and the hooks of those that are new."""
        fresh = {module: self._plan(module) for module in modules if module not in self._plans}
        self._plans = {module: self._plans.get(module) or fresh[module] for module in modules}
        ranges = [each for plan in self._plans.values() for each in plan.ranges]
        hooks = [each for plan in fresh.values() for each in plan.hooks]
        setup = D["CodeSetup"].pack(range_count=len(ranges), hook_count=len(hooks))
        return b"".join([setup, *ranges, *hooks])

    def warnings(self) -> list[str]:
        missing = [
            "No `malloc` was found, so little or nothing is checked. A static program must keep "
            "its symbols: do not strip it."
            if name == "malloc"
            else f"The program has no function `{name}`, which a rule file names: check the "
            "spelling, and that the compiler has not inlined it."
            for name in sorted(self._missing)
        ]
        static = (
            "In a static program the C library's own locks order the threads, which hides many "
            "races: link it dynamically."
        )
        return [*missing, static] if self._races and self._is_static else missing

    def _plan(self, module: Module) -> _Plan:
        symbols = function_symbols(module.copy)
        public = {symbol.name: symbol for symbol in symbols if symbol.is_public}
        is_loader = "_dl_debug_state" in public and "__libc_start_main" not in public
        is_system = not module.is_program and is_system_module(module)
        has_libc = "__libc_start_main" in public

        trusted = []
        family = [public[name].span for name in libc.MALLOC_SOURCE if name in public]
        if has_libc and "__libc_malloc" in public and family:
            trusted = [Range(min(family).start + module.bias, max(family).end + module.bias)]
        # Without their resolvers' results, the string functions cannot be told from the rest.
        is_static = module.is_program and not elf_facts(module.copy).interpreter
        self._is_static |= is_static
        if is_loader or (has_libc and self._midway) or (is_static and not symbols):
            trusted = [module.span]
        kind = D.CODE_SYSTEM if is_system or is_loader else D.CODE_PROGRAM
        ranges = [(module.span, kind), *((span, D.CODE_TRUSTED) for span in trusted)]
        if not module.is_program and (has_libc or (is_system and "pthread_create" in public)):
            ranges.append((module.span, D.CODE_RUNTIME))
        if self._variables and kind == D.CODE_PROGRAM and dwarf_file(self._folder, module):
            ranges.append((module.span, D.CODE_DESCRIBED))
        hooks = [] if is_loader else self._hooks(symbols, public, has_libc=has_libc)
        return _Plan(
            [D["CodeRange"].pack(start=start, end=end, kind=kind) for (start, end), kind in ranges],
            [self._pack(module, name, symbol, hook) for name, symbol, hook in hooks],
        )

    def _hooks(
        self,
        symbols: Sequence[FunctionSymbol],
        public: dict[str, FunctionSymbol],
        *,
        has_libc: bool,
    ) -> Iterator[tuple[str, FunctionSymbol, Hook]]:
        """At one address, the tool keeps the first hook of each kind."""
        for name, hook in self._wanted:
            pattern = _symbol_pattern(name)
            yield from ((name, each, hook) for each in symbols if pattern.fullmatch(each.name))
        if self._heap and "malloc" in public and "free" in public:
            is_other = any(name in public for name in libc.OTHER_ALLOCATOR_MARKS)
            known = libc.ALLOCATORS | (libc.OTHER_ALLOCATORS if is_other else {})
            yield from ((name, public[name], known[name]) for name in known if name in public)
            yield from (
                (each.name, each, libc.SETS_ITSELF_UP)
                for each in symbols
                if libc.ALLOCATOR_SETUP.fullmatch(each.name)
            )
        for each in symbols if self._variables else ():
            if followed := cpp_library.hook_for(each.name):
                yield each.name, each, followed
        yield from (
            (each.name, each, libc.NO_CONTRACT) for each in symbols if each.name in libc.UNWINDER
        )
        if self._races and (has_libc or "pthread_create" in public):
            wanted = (each for each in symbols if each.name in pthreads.HOOKS)
            yield from ((each.name, each, pthreads.HOOKS[each.name]) for each in wanted)
        indirect = [symbol for symbol in symbols if symbol.is_indirect and has_libc]
        for name, hook in libc.CONTRACTS.items():
            yield from ((name, symbol, hook) for symbol in indirect if symbol.name == name)
        for symbol in indirect:
            if re.match(r"_*(str|stp|w?mem|wc[sp]|b(zero|cmp|copy))", symbol.name):
                yield symbol.name, symbol, libc.NO_CONTRACT

    def _pack(self, module: Module, name: str, symbol: FunctionSymbol, hook: Hook) -> bytes:
        self._missing.discard(name)
        self.names.append(name)
        if symbol.is_indirect:
            hook = replace(hook, flags=hook.flags | D.HOOK_INDIRECT)
        address = symbol.span.start + module.bias
        return D["HookSpec"].pack(address=address, name=len(self.names) - 1, **asdict(hook))


def _custom(allocator: Allocator) -> Hook:
    kind = D.HOOK_ALLOCATE if allocator.allocates else D.HOOK_FREE
    arguments = allocator.size, allocator.count, allocator.pointer
    return Hook(kind, D.HOOK_CUSTOM, allocator.factor, *arguments)


def _symbol_pattern(name: str) -> re.Pattern[str]:
    """The name itself, or as C++ mangles it, with any parameters.

    Not the clones that a compiler makes (`f.part.0`), whose arguments are others.
    """
    parts = "L?".join(f"{len(part)}{re.escape(part)}" for part in name.split("::"))
    nested = rf"NK?(12_GLOBAL__N_1)?L?{parts}(B5cxx11)?[EI]"
    return re.compile(rf"{re.escape(name)}|_Z(L?{parts}|{nested})[^.]*")
