"""Lets a block tell that an element of `argv` is not its last, and that an option has a value."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from backslice.analyses.nulls import arguments, ir
from backslice.analyses.nulls.arguments import END, END_NODE, Parameter
from backslice.analyses.nulls.program import Program
from backslice.analyses.nulls.symbolic.block_state import BlockMemory, Entry, Sources, State
from backslice.analyses.nulls.symbolic.facts import NONZERO, ZERO, assume, narrowed, union
from backslice.analyses.nulls.symbolic.linear import (
    Sum,
    as_sum,
    combined,
    constant_of,
    is_zero,
    may_be_zero,
)
from backslice.analyses.nulls.symbolic.machine import Registers, key_of
from backslice.analyses.nulls.symbolic.terms import Term, Value, number

_MAY_END: Sources = frozenset([END_NODE])
_ELEMENT = 8


class _Left(NamedTuple):
    """How far a pointer into `argv` is from the null."""

    size: Sum
    unless: Sources
    """The nodes that say that this may be wrong."""


class BlockArguments(BlockMemory):
    def __init__(self, program: Program, budget: int, effort: int) -> None:
        super().__init__(program, budget, effort)
        self._left: dict[Term, _Left] = {}
        self._first_elements: dict[Term, list[str]] = {}
        self._counters: dict[tuple[str, int], tuple[str, int] | None] = {}
        """For a pointer that a loop moves: the register that counts down with it, and its lead."""

    def receive_arguments(self, function: ir.Function, registers: Registers) -> None:
        for each in self.program.argv_parameters(function.key):
            pointer = registers[function.parameters[each.position]]
            assert isinstance(pointer, Term)
            self._first_elements[pointer] = each.ends_at
            if each.counter is not None:
                size = _in_bytes(registers[function.parameters[each.counter]])
                self._left[pointer] = _Left(size, frozenset([each.miscounted]))

    def hand_on_arguments(self, state: State, to: Parameter, values: Sequence[Value]) -> None:
        if to.position >= len(values) or not isinstance(pointer := values[to.position], Term):
            return
        count = values[to.counter] if to.counter is not None and to.counter < len(values) else None
        self.summary.add(self._miscounted(pointer, count, 0), [to.miscounted], "")
        for index, node in enumerate(to.ends_at):
            address = self.terms.offset(pointer, _ELEMENT * index)
            held = state.memory.get(key_of(address, ir.POINTER))
            if not held or self.null_sources(state, held.value):
                self.summary.add(self._ending(state, address, False), [node], "")

    def load(self, state: State, address: Value, scalar: ir.Scalar, cells: ir.Cells) -> Value:
        if END not in cells or scalar.kind != "pointer":
            return super().load(state, address, scalar, cells)
        before = self.terms.serial
        value = super().load(state, address, scalar, cells - {END})
        if isinstance(value, Term) and value.serial > before:
            others = value.sources
            value.sources |= _MAY_END
            self.conditional[value] = lambda now: others | self._ending(now, address, True)
        return value

    def _left_of(self, pointer: Value | None) -> _Left | None:
        if not isinstance(pointer, Term) or not (left := self._left.get(pointer.root)):
            return None
        moved = combined(as_sum(pointer), {pointer.root: 1}, -1)
        return left._replace(size=combined(left.size, moved, -1))

    def _lead(self, pointer: Value | None, count: Value | None) -> int | None:
        """By how many bytes more is left than the count says, if that is a constant."""
        if count is None or not (left := self._left_of(pointer)):
            return None
        return constant_of(combined(left.size, _in_bytes(count), -1))

    def _miscounted(self, pointer: Value | None, count: Value | None, lead: int) -> Sources:
        left = self._left_of(pointer)
        return left.unless if left and self._lead(pointer, count) == lead else _MAY_END

    def _ending(self, state: State, address: Value, may_solve: bool) -> Sources:
        """What has to be null for the element at this address to be the last."""
        if not isinstance(address, Term):
            return _MAY_END
        # There is one `argv`, so what is known of another pointer into it tells where it ends.
        root = address.root if address.root in self._left else next(iter(self._left), None)
        moved = combined(as_sum(address), {root or address.root: 1}, -1)
        if root:
            gap = combined((left := self._left[root]).size, moved, -1)
            if not may_be_zero(state.facts, gap) or (may_solve and self._is_apart(state, gap)):
                return left.unless
        base, bit = key_of(address, ir.POINTER)
        first = self._first_elements.get(base, []) if base else []
        return frozenset([first[bit // 64]]) if 0 <= bit // 64 < len(first) else _MAY_END

    def _is_apart(self, state: State, gap: Sum) -> bool:
        if len(gap.keys() - {None}) < 2 or not self.is_worth_solving(_MAY_END):
            return False
        facts, condition = dict(state.facts), is_zero(self.terms, gap, _ELEMENT)
        return not assume(facts, condition, NONZERO) or self.solver.is_possible(facts) is False

    def merge(self, states: Sequence[State], live: Collection[str]) -> State:
        """Keeps what `argc--, argv++` keeps."""
        merged = super().merge(states, live)
        for name, pointer in merged.registers.items() if self._left and states[1:] else ():
            pointers = [each.registers.get(name) for each in states]
            known = [left for each in pointers if (left := self._left_of(each))]
            if len(known) < len(states) or not isinstance(pointer, Term) or pointer in pointers:
                continue
            for counter, count in merged.registers.items():
                leads = {self._lead(s.registers[name], s.registers.get(counter)) for s in states}
                if len(leads) == 1 and (lead := leads.pop()) is not None:
                    unless = frozenset[str]().union(*(each.unless for each in known))
                    self._left[pointer] = _Left(combined(_in_bytes(count), {None: lead}), unless)
                    break
        return merged

    def widen_arguments(self, loop: str, frame: int, old: Registers, new: Registers) -> None:
        """Assumes that a loop keeps a count and a pointer in step, and checks it at each round."""
        for name, pointer in new.items() if self._left else ():
            node = f"{END_NODE} {loop} {name}"
            if (node, frame) not in self._counters:
                leads = ((each, self._lead(old.get(name), old.get(each))) for each in new)
                found = ((each, lead) for each, lead in leads if lead is not None)
                self._counters[node, frame] = next(found, None)
            if (pair := self._counters[node, frame]) and isinstance(pointer, Term):
                counter, lead = pair
                self.summary.add(
                    self._miscounted(old.get(name), old.get(counter), lead), [node], ""
                )
                size = combined(_in_bytes(new[counter]), {None: lead})
                self._left[pointer] = _Left(size, frozenset([node]))

    def bound_counters(self, state: State, steps: Sequence[ir.Instruction], old: Registers) -> None:
        """What a loop only counts down is at most what it was."""
        for name, first in old.items() if self._left else ():
            if _only_falls(name, steps):
                has_risen = self.terms.apply("slt", number(first), number(state.registers[name]))
                assume(state.facts, has_risen, ZERO)

    def read_option(self, state: State, call: ir.Call, count: Value) -> Term:
        """The result of `getopt`, which decides whether `optarg` is null."""
        result, value = self.fresh(call.result), self.fresh(ir.POINTER, [call.site])
        if call.options:
            result.low, result.high = min(call.options)[0], max(call.options)[0]
            without = union(*(((c, c),) for c, has in call.options if has != arguments.NEEDS_VALUE))
            sources = value.sources
            self.conditional[value] = lambda now: (
                sources if narrowed(now.facts, result, without) else frozenset()
            )
        index = self.fresh(ir.INT)
        assume(state.facts, self.terms.apply("slt", number(count), index), ZERO)
        for name, entry in (
            ("optarg", Entry(value, ir.POINTER, frozenset(["optarg"]), call.site)),
            ("optind", Entry(index, ir.INT, frozenset(["optind"]))),
        ):
            self.store(state, self.terms.address("global", name), entry)
        return result


def _in_bytes(count: Value) -> Sum:
    return combined({}, as_sum(number(count)), _ELEMENT)


def _only_falls(register: str, steps: Sequence[ir.Instruction]) -> bool:
    copy = register
    for step in steps:
        match step:
            case ir.Assign(name, ("sub", source, int(amount))) if name == register:
                if source not in (register, copy) or amount < 0:
                    return False
            case ir.Assign(name) | ir.Load(name) | ir.Call(name) if name == register:
                return False
        copy = step.register if isinstance(step, ir.Assign) and step.value == register else register
    return True
