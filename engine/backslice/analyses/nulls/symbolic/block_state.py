"""A state that stands for many paths of a block, and its translation back into qualifiers.

Memory is a cache. What is not in it is known only by its cell's qualifier, so a null that was
stored is *published* to the cell before it is forgotten, or before typed code can read it.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from backslice.analyses.nulls import ir
from backslice.analyses.nulls.program import Program
from backslice.analyses.nulls.qualifiers import Summary, cell_nodes
from backslice.analyses.nulls.symbolic.facts import ZERO, Facts, domain_of, narrowed, union
from backslice.analyses.nulls.symbolic.machine import Key, Machine, Registers, key_of
from backslice.analyses.nulls.symbolic.terms import Null, Term, Value, number

Sources = frozenset[str]
_NONE: Sources = frozenset()
_nodes = lru_cache(maxsize=1 << 14)(cell_nodes)


class Entry(NamedTuple):
    value: Value
    scalar: ir.Scalar
    cells: ir.Cells
    stored_at: str | None = None
    """The site of the store, while a pointer is not yet published."""


@dataclass(slots=True)
class State:
    registers: Registers
    memory: dict[Key, Entry]
    facts: Facts
    rounds: tuple[tuple[int, int], ...] = ()
    """The head of each loop that it is in, and how often it has passed that."""

    def copy(self) -> "State":
        return State(dict(self.registers), dict(self.memory), dict(self.facts), self.rounds)


def _may_be_same(first: Term | None, second: Term | None) -> bool:
    """Whether two different bases may lie in one object."""
    if first is None or second is None or first.root is second.root:
        return True
    made, other = (first.root, second.root) if first.root.is_object else (second.root, first.root)
    if not made.is_object:
        return True
    return not other.is_object and not (other.operator == "symbol" and other.serial < made.serial)


class BlockMemory(Machine):
    def __init__(self, program: Program, budget: int, effort: int) -> None:
        super().__init__(program, budget, effort)
        self.summary = Summary()
        self.is_worth_solving: Callable[[Sources], bool] = lambda sources: False
        self.start_cells = ir.NO_CELLS
        """Those of the initial nulls that `main` has in its memory."""
        self.conditional: dict[Term, Callable[[State], Sources]] = {}
        """The symbols whose sources depend on what has been tested since they were made."""

    def fresh(self, scalar: ir.Scalar | None, sources: Iterable[str] = ()) -> Term:
        """From a type to a value: a symbol, which may be null if a qualifier says so."""
        symbol = self.terms.of_type(scalar)
        symbol.sources = frozenset(sources)
        return symbol

    def null_sources(self, state: State, value: Value) -> Sources:
        """From a value to a type: what has to be null for the value to be null here."""
        if isinstance(value, int):
            return _NONE
        if isinstance(value, Null):
            sources, facts = frozenset([value.origin]), state.facts
        elif (sources := value.root.sources) and narrowed(state.facts, value.root, ZERO):
            facts = state.facts
            if sources_in := self.conditional.get(value.root):
                sources = sources_in(state)
        else:
            return _NONE
        if self.is_worth_solving(sources):
            if isinstance(value, Term):
                facts = {**facts, value.root: ZERO}
            if self.solver.is_possible(facts) is False:
                return _NONE
        return sources

    def flow(self, state: State, value: Value, targets: Iterable[str], site: str) -> None:
        self.summary.add(self.null_sources(state, value), targets, site)

    def publish(self, state: State, entry: Entry) -> None:
        if entry.stored_at is not None:
            initial = entry.cells & self.start_cells if isinstance(entry.value, Null) else None
            self.flow(state, entry.value, _nodes(initial or entry.cells), entry.stored_at)

    def publish_where(self, state: State, is_seen: Callable[[Key, Entry], bool]) -> None:
        for key, entry in state.memory.items():
            if entry.stored_at is not None and is_seen(key, entry):
                self.publish(state, entry)

    def forget(self, state: State, cells: ir.Cells) -> None:
        for key in [k for k, entry in state.memory.items() if not cells.isdisjoint(entry.cells)]:
            self.publish(state, state.memory.pop(key))

    def load(self, state: State, address: Value, scalar: ir.Scalar, cells: ir.Cells) -> Value:
        base, bit = key = key_of(address, scalar)
        is_pointer = scalar.kind == "pointer"
        entry = state.memory.get(key)
        if entry and entry.scalar.bits == scalar.bits and not scalar.is_volatile:
            is_other_member = entry.stored_at is None and (
                entry.scalar.kind != "pointer" or cells.isdisjoint(entry.cells)
            )
            if not (is_pointer and is_other_member):
                return self.as_type(entry.value, scalar)
        is_fixed = base and not scalar.is_volatile and self.is_fixed(base, cells)
        if base and is_fixed and (initial := self.initial_value(base, bit, scalar)) is not None:
            return initial
        sources = _nodes(cells) if is_pointer else _NONE
        for (other, at), held in state.memory.items() if is_pointer else ():
            is_alike = held.stored_at is not None and not cells.isdisjoint(held.cells)
            if is_alike and (at == bit if other is base else _may_be_same(base, other)):
                sources |= self.null_sources(state, held.value)
        value = self.fresh(scalar, sources)
        if not entry or entry.stored_at is None:
            state.memory[key] = Entry(value, scalar, cells)
        return value

    def overwrite(self, state: State, key: Key, bits: int, cells: ir.Cells) -> None:
        """Removes what a write replaces, and forgets what it may replace."""
        base, bit = key
        memory = state.memory
        for (other, at), entry in list(memory.items()):
            if other is base:
                if at < bit + bits and bit < at + entry.scalar.bits:
                    del memory[other, at]
            elif not cells.isdisjoint(entry.cells) and _may_be_same(base, other):
                self.publish(state, memory.pop((other, at)))

    def store(self, state: State, address: Value, entry: Entry) -> None:
        key = key_of(address, entry.scalar)
        self.overwrite(state, key, entry.scalar.bits, entry.cells)
        state.memory[key] = entry

    def copy_structure(self, state: State, to: Value, source: Value, step: ir.Copy) -> None:
        """A field is one cell in both structures, so only what is in the cache has to move."""
        (base, start), (to_base, to_start) = key_of(source, ir.LONG), key_of(to, ir.LONG)
        for leaf in step.leaves or ():
            if leaf.scalar.kind == "pointer":
                at = self.terms.offset(source, leaf.offset)
                if key_of(at, leaf.scalar) not in state.memory:
                    self.load(state, at, leaf.scalar, frozenset([leaf.cell]))
        self.publish_where(
            state,
            lambda k, e: (
                k[0] is not base and not e.cells.isdisjoint(step.cells) and _may_be_same(base, k[0])
            ),
        )
        moved = {
            (to_base, to_start + at - start): entry
            for (other, at), entry in state.memory.items()
            if other is base and start <= at < start + 8 * step.size
        }
        self.overwrite(state, (to_base, to_start), 8 * step.size, step.cells)
        state.memory |= moved

    def copy_bytes(self, state: State, to: Value, source: Value, size: int, call: ir.Call) -> None:
        """The nulls that are copied are published, and reach the copy by their cells."""
        base, start = key_of(source, ir.LONG)
        self.publish_where(
            state,
            lambda key, entry: (
                start - 64 < key[1] < start + 8 * size
                if key[0] is base
                else bool(base and key[0] and key[0].root is base.root)
                or (not call.copies.isdisjoint(entry.cells) and _may_be_same(base, key[0]))
            ),
        )
        self.overwrite(state, key_of(to, ir.LONG), 8 * size, call.cells)

    def merge(self, states: Sequence[State], live: Collection[str]) -> State:
        """One state that allows all that any of them does."""
        first = states[0]
        if len(states) == 1:
            return first
        self.spend(len(states) * (1 + len(first.memory) // 8))
        merged = State({}, {}, {}, first.rounds)
        for term, domain in first.facts.items():
            domains = [each.facts.get(term) for each in states]
            if all(each is domain for each in domains):
                merged.facts[term] = domain
            elif None not in domains:
                merged.facts[term] = union(*filter(None, domains))
        joined: dict[tuple[Value, ...], Value] = {}

        def join(values: tuple[Value, ...]) -> Value:
            if values.count(values[0]) == len(values):
                return values[0]
            if values not in joined:
                joined[values] = self._join(states, values, merged.facts)
            return joined[values]

        for register in sorted(live):
            values = [each.registers.get(register) for each in states]
            if (known := next((each for each in values if each is not None), None)) is not None:
                filler = known if None not in values else self.fresh(None)
                merged.registers[register] = join(tuple(filler if v is None else v for v in values))
        for key, entry in first.memory.items():
            entries = [found for each in states if (found := each.memory.get(key))]
            if len(entries) == len(states) and all(e.scalar == entry.scalar for e in entries):
                site = next((e.stored_at for e in entries if e.stored_at is not None), None)
                cells = entry.cells.union(*(e.cells for e in entries if e.cells is not entry.cells))
                cells = entry.cells if cells == entry.cells else cells
                value = join(tuple(each.value for each in entries))
                merged.memory[key] = Entry(value, entry.scalar, cells, site)
        for state in states:
            self.publish_where(state, lambda key, _: key not in merged.memory)
        return merged

    def _join(self, states: Sequence[State], values: Sequence[Value], facts: Facts) -> Term:
        pairs = list(zip(states, values, strict=True))
        symbol = self.fresh(None, _NONE.union(*(self.null_sources(*pair) for pair in pairs)))
        symbol.is_tested = any(isinstance(each, Term) and each.root.is_tested for each in values)
        domain = union(*(domain_of(state.facts, number(value)) for state, value in pairs))
        if symbol.sources:  # A pointer past a null one is not zero, and still counts as null.
            domain = union(domain, ZERO)
        symbol.low, symbol.high = domain[0][0], domain[-1][1]
        if len(domain) > 1:
            facts[symbol] = domain
        return symbol
