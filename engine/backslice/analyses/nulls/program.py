"""Links the units into one program: who calls whom, and which cells each function touches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TypeGuard

import networkx as nx

from backslice.analyses.nulls import arguments, ir, library
from backslice.analyses.nulls.control import Control
from backslice.analyses.nulls.database import digest_of
from backslice.analyses.nulls.ir import NO_CELLS, Cells
from backslice.analyses.nulls.points_to import PointsTo
from backslice.analyses.nulls.startup import Startup, start_cell

GLOBAL = "="
"""Starts the name by which a result depends on a global, or the key of an initializer."""


@dataclass(frozen=True)
class Effects:
    """What some code may do, with all that it calls."""

    writes: Cells = NO_CELLS
    reads: Cells = NO_CELLS
    """Only of pointers."""
    may_jump: bool = False
    """By `longjmp`."""
    may_stop: bool = False
    """It may not return."""
    calls_foreign: bool = False


class Program:
    def __init__(self, units: Sequence[ir.Unit], *, is_whole: bool, allocation_fails: bool) -> None:
        self.allocation_fails = allocation_fails
        self.functions = {each.key: each for unit in units for each in unit.functions}
        self.initializers = {g.initializer.key: g.initializer for u in units for g in u.globals}
        self.system_functions = set().union(*(unit.system_functions for unit in units))
        self.globals: dict[str, list[ir.Global]] = defaultdict(list)
        self.definitions: dict[str, list[str]] = defaultdict(list)
        """A database of several programs may define a name more than once."""
        for each in (each for unit in units for each in unit.globals):
            self.globals[each.name].append(each)
        marks = {name: mode for unit in units for name, mode in unit.marks.items()}
        for function in self.functions.values():
            if not function.is_static:
                self.definitions[function.name].append(function.key)
                if function.name in marks and not function.mode:
                    function.mode = marks[function.name]
                    for block in function.blocks:
                        block.mode = block.mode or function.mode
        self.control = cache(lambda key: Control(self.functions[key]))
        self.argv_parameters = cache(self._argv_parameters)
        self.fingerprint = cache(self._fingerprint)
        self._digest_of_cells = cache(lambda cells: digest_of(ascii(sorted(cells)).encode()))
        self.size = cache(lambda key: sum(len(b.instructions) + 1 for b in self.body(key).blocks))
        self.calls: nx.DiGraph[str] = nx.DiGraph()
        self.points_to = PointsTo(self.functions, self.definitions)
        self._overlaps: dict[str, set[str]] = defaultdict(set)
        for first, second in (pair for unit in units for pair in unit.overlaps):
            self._overlaps[first].add(second)
            self._overlaps[second].add(first)
        self._retained: set[str] = set()
        """What a library has the address of, and may write in a later call."""
        self._resolve()
        self.is_closed = is_whole and "main" in self.definitions and not self._has_foreign_calls()
        """Nothing outside the analysed files calls them, or writes their globals."""
        self.effects: dict[str, Effects] = {}
        self.uncalled: set[str] = set()
        self._find_effects()
        self.never_return = self._find_never_returning()
        self._find_unseen_effects()
        self.entries = set(filter(self._is_entry, self.functions))
        self.null_at_start = sorted(
            name
            for name, (first, *more) in self.globals.items()
            if not more and _is_null_pointer(first)
        )
        self._mark_early_reads()

    def body(self, key: str) -> ir.Function:
        return self.functions.get(key) or self.initializers[key]

    def site(self, site: str) -> ir.Site:
        key, _, index = site.partition("#")
        return self.body(key).sites[int(index)]

    @cached_property
    def left_to_main(self) -> frozenset[str]:
        """The global pointers whose initial value `main` has in its memory, if it is executed."""
        if not self.is_closed or len(self.definitions["main"]) > 1:
            return frozenset()
        others = self.entries - self.uncalled
        seen_by_others = ir.NO_CELLS.union(*(self.effects[key].reads for key in others))
        return frozenset(
            name
            for name in self.null_at_start
            if name not in seen_by_others and name not in self.written_unasked
        )

    def is_main(self, key: str) -> bool:
        return key in self.definitions.get("main", ())

    def is_foreign(self, name: str) -> bool:
        """Neither the project nor a system library is known to define it."""
        return name not in self.functions and name not in self.system_functions

    def is_fixed(self, name: str, cells: Cells) -> bool:
        """Whether this part of a global keeps its initial value."""
        definitions = self.globals.get(name, ())
        return len(definitions) == 1 and (
            definitions[0].is_constant
            or (
                (self.is_closed or "@" in name)
                and name not in self.exposed
                and cells.isdisjoint(self.written)
            )
        )

    def effects_of(self, steps: Iterable[ir.Instruction]) -> Effects:
        """Callees count as far as their effects are known yet."""
        writes: set[Cells] = set()
        reads: set[Cells] = set()
        may_jump = may_stop = calls_foreign = False
        for step in steps:
            if isinstance(step, ir.Store | ir.Copy | ir.Clear | ir.Call):
                writes.add(step.cells)
            elif isinstance(step, ir.Load) and step.scalar.kind == "pointer":
                reads.add(step.cells)
            if isinstance(step, ir.Copy):
                reads.add(step.cells)
            elif isinstance(step, ir.Call):
                reads.update((step.cells, step.copies))
            for name in (*step.targets, *step.callbacks) if isinstance(step, ir.Call) else ():
                if known := self.effects.get(name):
                    writes.add(known.writes)
                    reads.add(known.reads)
                    may_jump, may_stop = may_jump or known.may_jump, may_stop or known.may_stop
                    calls_foreign |= known.calls_foreign
                calls_foreign |= self.is_foreign(name)
                may_jump |= name in library.LONG_JUMPS
                may_stop |= name in library.EXITS_UNLESS_ZERO
        return Effects(_union(writes), _union(reads), may_jump, may_stop, calls_foreign)

    def _argv_parameters(self, key: str) -> list[arguments.Parameter]:
        function = self.functions[key]
        return [
            arguments.parameter_at(function, position)
            for position, register in enumerate(function.parameters)
            if arguments.END in self.points_to.of(key, register)
        ]

    def handed_to_callbacks(self, call: ir.Call) -> list[tuple[int, str, int]]:
        """The argument after a callback is for its last parameter, as with `pthread_create`."""
        key = ir.function_of(call.site)
        return [
            (position, name, len(self.functions[name].parameters) - 1)
            for position, before in enumerate(call.arguments[:-1] if call.callbacks else (), 1)
            for name in call.callbacks
            if f"&{name}" in self.points_to.of(key, before)
        ]

    def _call_steps(self) -> Iterator[tuple[str, ir.Call]]:
        for key, function in self.functions.items():
            yield from ((key, s) for s in function.instructions() if isinstance(s, ir.Call))

    def _resolve(self) -> None:
        bodies = [*self.functions.values(), *self.initializers.values()]
        called = {c.function[1] for _, c in self._call_steps() if _is_named(c.function)}
        uncalled = [f for f in self.functions.values() if called.isdisjoint((f.key, f.name))]
        points_to = self.points_to
        points_to.solve(bodies, [each for each in uncalled if not each.is_static])
        self.exposed = points_to.stored_addresses()
        """What may be reached through a pointer."""
        self.exposed_globals = frozenset(self.exposed & self.globals.keys())
        self.open_globals = self.exposed_globals.union(n for n in self.globals if "@" not in n)
        """Those that code outside the project can write."""
        self.calls.add_nodes_from(self.functions)
        self.callbacks: set[str] = set()
        self._may_be_threads: set[str] = set()
        overlaid = cache(lambda cells: cells.union(*(self._overlaps.get(c, ()) for c in cells)))
        for function in bodies:
            key = function.key
            for step in function.instructions():
                if isinstance(step, ir.Load | ir.Store):
                    step.cells = points_to.cells(key, step.address)
                    if step.scalar.kind != "pointer":
                        step.cells = overlaid(step.cells)
                    if isinstance(step, ir.Store) and step.scalar.bits == 8:
                        step.cells = points_to.with_fields(step.cells)
                elif isinstance(step, ir.Copy | ir.Clear):
                    whole = points_to.cells(key, step.address)
                    step.cells = frozenset(step.fields) or points_to.with_fields(whole)
                elif isinstance(step, ir.Call) and key in self.functions:
                    self._resolve_call(key, step)

    def _resolve_call(self, key: str, call: ir.Call) -> None:
        points_to = self.points_to
        call.targets, call.callbacks, call.cells = points_to.callees(key, call), (), NO_CELLS
        others = [name for name in call.targets if name not in self.functions]
        if not call.targets or not library.WRITES_NOTHING.issuperset(others):
            written = {cell for name in others for cell in library.SETS_GLOBALS.get(name, ())}
            for argument in (call.arguments[index] for index in call.writable):
                written |= points_to.with_fields(points_to.cells(key, argument))
            if any(map(self.is_foreign, others)):
                self._retained |= written
            if not library.MODELLED.issuperset(others):
                behind = (points_to.behind(key, call.arguments[each]) for each in call.with_code)
                call.behind = points_to.with_fields(NO_CELLS.union(*behind))
                self._retained |= call.behind
            if not call.is_zeroing_known:
                call.cells = call.behind.union(written)
            if library.COPIES.intersection(others) and call.arguments[1:]:
                call.copies = points_to.cells(key, source := call.arguments[1])
                if isinstance(source, tuple) and source[0] == "whole":
                    call.copies = points_to.with_fields(call.copies)
            if not others or not (library.COPIES | {"memset"}).issuperset(others):
                is_known = others and not any(map(self.is_foreign, others))
                given = [call.arguments[i] for i in call.with_code] if is_known else call.arguments
                handed = (f for each in given for f in points_to.functions_in(key, each))
                call.callbacks = tuple(sorted(self.functions.keys() & handed))
                self.callbacks.update(call.callbacks)
                if library.SETS_HANDLER.isdisjoint(others):
                    self._may_be_threads.update(call.callbacks)
        if library.PURE.intersection(others):
            read = (points_to.of(key, each) for each in call.arguments)
            call.reads = frozenset([library.ENVIRONMENT, "*"]).union(*read)
        reached = (*call.targets, *call.callbacks)
        self.calls.add_edges_from((key, name) for name in reached if name in self.functions)

    def _has_foreign_calls(self) -> bool:
        return any(self.is_foreign(name) for _, call in self._call_steps() for name in call.targets)

    def _find_effects(self) -> None:
        # No caller can see these, and an edit that adds one should leave its results valid.
        private = self.points_to.locals - self.exposed
        components = nx.condensation(self.calls)
        for component in reversed(list(nx.topological_sort(components))):
            keys = components.nodes[component]["members"]
            blocks = [block for key in keys for block in self.functions[key].blocks]
            found = self.effects_of(step for block in blocks for step in block.instructions)
            may_stop = found.may_stop or any(block.exit is None for block in blocks)
            writes, reads = (
                each if private.isdisjoint(each) else each - private
                for each in (found.writes, found.reads)
            )
            found = replace(found, writes=writes, reads=reads, may_stop=may_stop)
            self.effects |= dict.fromkeys(keys, found)
            if not components.in_degree(component):
                self.uncalled |= keys
        self.written = _union({self.effects[key].writes for key in self.uncalled})

    def _find_unseen_effects(self) -> None:
        """Callbacks, signal handlers and threads may run during any library call."""
        effects = self.effects
        unasked = [key for key, each in self.functions.items() if each.runs_unasked]
        fatal_handlers = self.never_return - self._may_be_threads
        lasting = (k for k in self.callbacks if effects[k].may_jump or k not in fatal_handlers)
        self.written_unseen = _union(
            {frozenset(self._retained), *(effects[k].writes for k in lasting)}
        )
        self.read_unseen = _union({effects[key].reads for key in (*self.callbacks, *unasked)})
        self.may_jump_unseen = any(effects[key].may_jump for key in self.callbacks)
        self.written_unasked = _union({effects[key].writes for key in unasked})

    def _find_never_returning(self) -> set[str]:
        found: set[str] = set()

        def stops(step: ir.Instruction) -> bool:
            return isinstance(step, ir.Call) and bool(step.targets) and found >= set(step.targets)

        pending = {key for key in self.functions if self.effects[key].may_stop}
        while pending:
            blocks = self.functions[key := pending.pop()].blocks
            seen, ahead = {0}, [blocks[0]]
            while ahead:
                if not any(map(stops, (block := ahead.pop()).instructions)):
                    if isinstance(block.exit, ir.Return):
                        break
                    ahead += (blocks[each] for each in block.successors if each not in seen)
                    seen.update(block.successors)
            else:
                found.add(key)
                pending.update(each for each in self.calls.predecessors(key) if each not in found)
        return found

    def _mark_early_reads(self) -> None:
        first = [
            key
            for key in self.entries
            if not self.is_closed or self.is_main(key) or self.functions[key].runs_unasked
        ]
        for load, name in Startup(self.functions, self.null_at_start).early_reads(first):
            load.cells |= {start_cell(name)}

    def _is_entry(self, key: str) -> bool:
        """It may be called from code that the analysis does not see."""
        function = self.functions[key]
        if key in self.uncalled or key in self.callbacks or function.runs_unasked:
            return True
        if not self.is_closed and (not function.is_static or f"&{key}" in self.exposed):
            return True
        steps = function.blocks[0].instructions
        return self.is_main(key) or any(
            isinstance(step, ir.Nullable) and step.reason == "parameter" for step in steps
        )

    def _fingerprint(self, name: str) -> bytes:
        """Changes whenever executing the function, or reading the global, may go differently."""
        cells = self._digest_of_cells
        facts: list[object] = [self.is_closed, self.allocation_fails]
        if name == GLOBAL:
            facts += sorted(self.globals), sorted(self.exposed_globals), sorted(self.left_to_main)
        elif name[0] == GLOBAL:
            for each in self.globals.get(name[1:], ()):
                facts += each.initializer.digest, each.is_constant, each.is_complete
                stores = (s for s in each.initializer.instructions() if isinstance(s, ir.Store))
                facts += (self.definitions.get(s.value[1]) for s in stores if _is_named(s.value))
            facts.append(name[1:] in self.exposed)
        elif function := self.functions.get(name):
            facts += function.digest, function.mode, name in self.uncalled, self.size(name)
            facts += cells(self.written_unseen), cells(self.written_unasked), self.may_jump_unseen
            facts += cells(self.read_unseen), self.argv_parameters(name)
            for step in function.instructions():
                if isinstance(step, ir.Load):
                    facts += cells(step.cells), step.cells.isdisjoint(self.written)
                elif isinstance(step, ir.Store | ir.Copy | ir.Clear):
                    facts.append(cells(step.cells))
                elif isinstance(step, ir.Call):
                    facts += cells(step.cells), cells(step.reads), step.targets, step.callbacks
                    facts += cells(step.copies), cells(step.behind)
                    facts += map(self._outline, (*step.targets, *step.callbacks))
                    facts += self.handed_to_callbacks(step)
        return digest_of(ascii(facts).encode())

    def _outline(self, name: str) -> object:
        """What a caller knows of a function that it does not enter."""
        if (effects := self.effects.get(name)) is None:
            return self.is_foreign(name)
        cells, function = self._digest_of_cells, self.functions[name]
        ends = effects.may_jump, effects.may_stop, effects.calls_foreign, name in self.never_return
        receives = function.is_variadic and len(function.parameters), self.argv_parameters(name)
        return cells(effects.writes), cells(effects.reads), ends, function.mode, receives


def _is_named(function: ir.Expr) -> TypeGuard[tuple[str, str]]:
    return isinstance(function, tuple) and function[0] == "function"


def _union(sets: set[Cells]) -> Cells:
    """The largest set itself where that is enough, so that callers share their callees' sets."""
    largest = max(sets, key=len, default=NO_CELLS)
    return largest if all(each <= largest for each in sets) else largest.union(*sets)


def _is_null_pointer(variable: ir.Global) -> bool:
    match list(variable.initializer.instructions()):
        case [ir.Store(("global", _), ("null", _))]:
            return True
    return False
