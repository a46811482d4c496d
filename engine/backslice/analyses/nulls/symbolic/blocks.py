"""Executes a function as a symbolic block: all of its paths, to leave only feasible constraints.

It starts from types alone, and what it does not execute it treats by its type. Paths are merged
where too many meet, and a loop is run once more from a state that covers all later rounds. So it
may keep a flow that cannot happen, but drops none that can.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from backslice.analyses.nulls import inference, ir
from backslice.analyses.nulls.arguments import CELLS
from backslice.analyses.nulls.control import assigned_by, registers_in
from backslice.analyses.nulls.points_to import register_node, result_node
from backslice.analyses.nulls.program import GLOBAL, Program
from backslice.analyses.nulls.qualifiers import Summary, cell_nodes, parameter_node
from backslice.analyses.nulls.startup import start_cell
from backslice.analyses.nulls.symbolic.block_calls import BlockCalls, is_local
from backslice.analyses.nulls.symbolic.block_state import Entry, State
from backslice.analyses.nulls.symbolic.facts import NONZERO, ZERO, assume, narrowed
from backslice.analyses.nulls.symbolic.machine import OutOfBudget, key_of, ways_out
from backslice.analyses.nulls.symbolic.terms import MOST, Null, Term, Value, number

MAKES_NULL = "!"
"""Ends the name of a function in which a warning's null arises, or through which it escapes."""

_RESULT = "%result"
_WIDENED = -1
_SMALL_FUNCTION = 25
_SMALL_HELPER = 40
_MOST_TARGETS = 3
_DEEPEST_CALL = 8
_FOLLOWING = 3000


@dataclass(frozen=True)
class Precision:
    paths: int
    """How many states are kept apart at one point."""
    rounds: int
    """How often a loop is run before its state is widened."""
    allowance: int
    """The steps that may go into callees."""
    enters_all: bool = False
    """Or only the callees that have to do with a warning."""
    marked_only: bool = False
    """Code without a mark is typed, unless symbolic code calls it."""
    follows: tuple[str, ...] = ()
    """Origins of nulls. While one is in memory and still unseen, it enters what might see it."""
    route: tuple[str, ...] = ()
    """The functions that store those nulls, and the calls down to them."""
    effort: int = 1


@dataclass(frozen=True)
class _Frame:
    function: ir.Function
    serial: int
    stack: tuple[str, ...]
    mode: ir.Mode
    """That of its unmarked code."""


class BlockExecutor(BlockCalls):
    def __init__(
        self, program: Program, key: str, precision: Precision, is_hot: Callable[[str], bool]
    ) -> None:
        """`is_hot` tells whether a node or a function lies on some warning's path."""
        budget = 500 + 6 * program.size(key) + 4 * precision.allowance
        budget += _FOLLOWING * bool(precision.follows)
        super().__init__(program, budget * precision.effort, precision.effort)
        self._key, self._precision, self._is_hot = key, precision, is_hot
        self._in_callees = 0
        if precision.allowance:
            self.is_worth_solving = lambda sources: any(map(is_hot, sorted(sources)))

    def run(self) -> Summary | None:
        """None if the budget ran out."""
        function, serial = self.enter(self._key)
        state = State({}, {}, {})
        for index, register in enumerate(function.parameters):
            scalar = function.registers[register]
            sources = [parameter_node(function.key, index)] * (scalar.kind == "pointer")
            state.registers[register] = self.fresh(scalar, sources)
        self._arguments = dict(state.registers)
        self.receive_arguments(function, state.registers)
        if self.program.is_main(function.key):
            self._start_program(state)
        frame = _Frame(
            function, serial, (function.key,), "typed" if self._precision.marked_only else ""
        )
        try:
            for end, site in self._execute(frame, state):
                if site:
                    self.flow(end, end.registers[_RESULT], [result_node(function.key)], site)
                if self.program.is_main(function.key):
                    self.let_others_run(end)
                else:
                    self.publish_where(
                        end, lambda key, _: function.returns_structure or not is_local(key)
                    )
        except OutOfBudget:
            return None
        return self.summary

    def _start_program(self, state: State) -> None:
        self.consulted.add(GLOBAL)
        for count in list(self._arguments.values())[:1]:
            assume(state.facts, number(count), ((1, MOST),))
        for name in sorted(self.program.left_to_main):
            root = self.terms.address("global", name)
            if (value := self.initial_value(root, 0, ir.POINTER)) is not None:
                self.start_cells |= {cell := start_cell(name)}
                state.memory[root, 0] = Entry(value, ir.POINTER, frozenset([name, cell]), "")

    def _execute(self, frame: _Frame, start: State) -> Iterator[tuple[State, str]]:
        """The states in which the function returns, each with the site of its `return`."""
        function = frame.function
        control = self.program.control(function.key)
        waiting: dict[int, list[State]] = {0: [start]}
        queue = [(0, 0)]
        while queue:
            _, index = heapq.heappop(queue)
            block, live = function.blocks[index], control.live[index]
            states = self._reduced(waiting.pop(index), live)
            if index in control.loops:
                states = self._at_head(frame, index, states)
            mode = block.mode or frame.mode
            if mode == "typed":
                states = [self._typed(frame, block, state) for state in states]
            for step in block.instructions if mode != "typed" else ():
                self.spend(len(states))
                states = [new for old in states for new in self._step(frame, mode, step, old)]
                if len(states) > 2 * self._precision.paths:
                    states = self._reduced(states, {r for each in states for r in each.registers})
            for state in states:
                self.spend(1)
                if isinstance(how := block.exit, ir.Return):
                    result = ir.UNKNOWN if how.value is None else how.value
                    state.registers[_RESULT] = self.evaluate(result, state.registers, frame.serial)
                    yield state, how.site
                for target, new in self._leave(frame, block, mode, state):
                    if new.rounds:
                        new.rounds = tuple(r for r in new.rounds if target in control.loops[r[0]])
                    if target not in waiting:
                        heapq.heappush(queue, (control.rank[target], target))
                    waiting.setdefault(target, []).append(new)

    def _leave(
        self, frame: _Frame, block: ir.Block, mode: ir.Mode, state: State
    ) -> Iterator[tuple[int, State]]:
        how = block.exit
        if isinstance(how, ir.Jump):
            yield how.target, state
        elif isinstance(how, ir.Branch | ir.Switch):
            value = self.number(ir.operands(how)[0], state.registers, frame.serial)
            if mode == "typed":
                value = self.fresh(None)
            ways = [
                (t, fact) for t, d in ways_out(how) if (fact := narrowed(state.facts, value, d))
            ]
            for position, (target, (subject, domain)) in enumerate(ways, 1):
                new = state if position == len(ways) else state.copy()
                if subject:
                    new.facts[subject] = domain
                    subject.is_tested |= domain == ZERO and len(frame.stack) == 1
                yield target, new

    def _reduced(self, states: list[State], live: Collection[str]) -> list[State]:
        """Merges first the states that agree on which pointers are null, and on their flags."""
        if len(states) == 1:
            return states
        most = self._precision.paths
        by_round: dict[object, list[State]] = defaultdict(list)
        for state in states:
            by_round[state.rounds].append(state)
        kept = []
        for alike in by_round.values():
            groups = [[each] for each in alike] if most > 1 else [alike]
            for detail in (2, 1, 0):
                if len(groups) > most:
                    by_traits: dict[object, list[State]] = defaultdict(list)
                    for state in alike:
                        by_traits[detail and _traits(state, live, detail > 1)].append(state)
                    groups = list(by_traits.values())
            kept += [self.merge(group, live) for group in groups]
        return kept

    def _at_head(self, frame: _Frame, head: int, states: list[State]) -> list[State]:
        key = frame.function.key
        control = self.program.control(key)
        steps = [
            s for b in sorted(control.loops[head]) for s in frame.function.blocks[b].instructions
        ]
        registers = frame.function.registers
        changed = sorted(control.live[head].intersection(map(assigned_by, steps)))
        going_on, to_widen = [], []
        for state in states:
            rounds = dict(state.rounds)
            done = rounds.get(head, 0)
            rounds[head] = done + 1 if 0 <= done < self._precision.rounds else _WIDENED
            state.rounds = tuple(rounds.items())
            if rounds[head] != _WIDENED:
                going_on.append(state)
                continue
            if done != _WIDENED:
                to_widen.append(state)
            effects = self.program.effects_of(steps)
            self.apply_effects(state, effects)
            self.let_others_run(state)
            old = {r: state.registers[r] for r in changed if r in state.registers}
            for register in changed:
                scalar = registers[register]
                nodes = [f"{self._key}:{key}:{head}:{register}"] * (scalar.kind == "pointer")
                self.flow(state, state.registers.get(register, 0), nodes, "")
                state.registers[register] = self.fresh(scalar, nodes)
            new = {register: state.registers[register] for register in changed}
            self.widen_arguments(f"{self._key}:{key}:{head}", frame.serial, old, new)
            self.bound_counters(
                state, steps, {r: old[r] for r in old if registers[r].kind == "signed"}
            )
        return going_on + self._reduced(to_widen, control.live[head]) if to_widen else going_on

    def _typed(self, frame: _Frame, block: ir.Block, state: State) -> State:
        """The mix rule for typed code inside symbolic code."""
        function = frame.function
        self.spend(len(block.instructions))
        inference.type_block(self.program, function, block, self.summary)
        self.publish_where(state, lambda key, entry: True)
        self.apply_effects(state, self.program.effects_of(block.instructions))
        self.let_others_run(state)
        read = set().union(*map(registers_in, block.instructions))
        for register in read & state.registers.keys():
            self.flow(state, state.registers[register], [register_node(function.key, register)], "")
        for step in block.instructions:
            if isinstance(step, ir.Assign | ir.Load | ir.Call | ir.Nullable):
                node = register_node(function.key, step.register)
                state.registers[step.register] = self.fresh(
                    function.registers[step.register], [node]
                )
        return state

    def _step(
        self, frame: _Frame, mode: ir.Mode, step: ir.Instruction, state: State
    ) -> list[State]:
        registers, serial = state.registers, frame.serial
        match step:
            case ir.Load():
                address = self.evaluate(step.address, registers, serial)
                registers[step.register] = self.load(state, address, step.scalar, step.cells)
            case ir.Use():
                return [state] * self._use(
                    state, self.evaluate(step.pointer, registers, serial), step
                )
            case ir.Assign():
                value = self.evaluate(step.value, registers, serial)
                is_pointer = frame.function.registers[step.register].kind == "pointer"
                registers[step.register] = value if is_pointer else number(value)
            case ir.Store():
                value = self.evaluate(step.value, registers, serial)
                site = step.site if step.scalar.kind == "pointer" else None
                entry = Entry(value, step.scalar, step.cells, site)
                self.store(state, self.evaluate(step.address, registers, serial), entry)
            case ir.Call():
                return self._call(frame, mode, step, state)
            case ir.Copy():
                to, source = (self.evaluate(e, registers, serial) for e in ir.operands(step))
                self.copy_structure(state, to, source, step)
            case ir.Clear():
                address, size = (self.evaluate(e, registers, serial) for e in ir.operands(step))
                if isinstance(size, int):
                    self.overwrite(state, key_of(address, ir.LONG), 8 * size, step.cells)
                else:
                    self.forget(state, step.cells)
                self.summary.add([step.site], inference.cleared_nodes(step), "")
            case ir.Nullable():
                self._nullable(frame, step, state)
        return [state]

    def _use(self, state: State, pointer: Value, step: ir.Use) -> bool:
        """Whether the program can go on."""
        if sources := self.null_sources(state, pointer):
            self.summary.add(sources, [step.site], step.site)
            if isinstance(pointer, Term) and pointer.root.is_tested:
                self.summary.tested.add(step.site)
        if isinstance(pointer, Term):
            return assume(state.facts, pointer.root, NONZERO)
        return isinstance(pointer, int)

    def _nullable(self, frame: _Frame, step: ir.Nullable, state: State) -> None:
        value = state.registers.get(step.register)
        is_argument = len(frame.stack) == 1 and value is self._arguments.get(step.register)
        if step.reason in CELLS:
            nodes = inference.end_nodes(self.program, frame.function.key, step)
            self.summary.add([step.site], nodes, "")
        elif step.reason == "tested":
            if is_argument and self._key in self.program.uncalled:
                state.registers[step.register] = Null(step.site)
        elif (
            isinstance(value, Term)
            and not value.is_object
            and (is_argument or step.reason != "parameter")
        ):
            value.root.sources |= {step.site}
            self.conditional.pop(value.root, None)

    def _call(self, frame: _Frame, mode: ir.Mode, call: ir.Call, state: State) -> list[State]:
        function, *arguments = (
            self.evaluate(e, state.registers, frame.serial) for e in ir.operands(call)
        )
        targets = self.targets(call, function) or ("",)
        own = [name for name in targets if name in self.program.functions]
        after = []
        if len(own) > _MOST_TARGETS:
            after += self.typed_call(call, own, arguments, state.copy())
            targets = tuple(name for name in targets if name not in own)
        for name in targets:
            each = state if name == targets[-1] else state.copy()
            if name not in own:
                after += self.library_call(call, name, arguments, each)
            elif self._is_worth_entering(frame, mode, name, arguments, each):
                after += self._enter(frame, mode, call, name, arguments, each)
            else:
                after += self.typed_call(call, [name], arguments, each)
        return after

    def _is_worth_entering(
        self, frame: _Frame, mode: ir.Mode, name: str, arguments: list[Value], state: State
    ) -> bool:
        program, precision, is_hot = self.program, self._precision, self._is_hot
        callee = program.functions[name]
        if not precision.allowance or callee.mode == "typed" or name in frame.stack:
            return False
        if callee.is_variadic:
            return False
        self.consulted.add(name)
        size = program.size(name)
        is_helper = frame.function.key in precision.route and size <= _SMALL_HELPER
        if (
            is_helper
            or name in precision.route
            or (precision.follows and self._may_decide(name, state))
        ):
            return self.steps + size < self.budget // 2 and len(frame.stack) <= _DEEPEST_CALL
        left = precision.allowance * precision.effort - self._in_callees
        if size > left or len(frame.stack) > _DEEPEST_CALL:
            return False
        if precision.enters_all or "symbolic" in (mode, callee.mode):
            return True
        if name in program.never_return:
            return False
        writes = program.effects[name].writes
        if is_hot(name + MAKES_NULL) or (size <= _SMALL_FUNCTION and not writes):
            return True
        held = (e for e in state.memory.values() if e.stored_at is not None and e.cells & writes)
        values = [*arguments, *(entry.value for entry in held)]
        return any(is_hot(n) for each in values for n in sorted(self.null_sources(state, each)))

    def _may_decide(self, name: str, state: State) -> bool:
        """Whether a null that is followed is still unseen, and this call may matter to that."""
        effects, published = self.program.effects[name], self.summary.edges
        matters = effects.may_jump or self.program.size(name) <= _SMALL_FUNCTION
        return any(
            (matters or entry.cells & effects.reads or entry.cells & effects.writes)
            and not any((null.origin, node) in published for node in cell_nodes(entry.cells))
            for entry in state.memory.values()
            if isinstance(null := entry.value, Null) and null.origin in self._precision.follows
        )

    def _enter(
        self,
        frame: _Frame,
        mode: ir.Mode,
        call: ir.Call,
        name: str,
        arguments: list[Value],
        state: State,
    ) -> list[State]:
        function, serial = self.enter(name)
        inner = _Frame(function, serial, (*frame.stack, name), mode)
        registers, rounds = state.registers, state.rounds
        state.registers, state.rounds = dict(zip(function.parameters, arguments, strict=False)), ()
        before, counted = self.steps, self._in_callees
        self._in_callees += self.program.size(name)
        ends = [end for end, _ in self._execute(inner, state)]
        self._in_callees = max(self._in_callees, counted + self.steps - before)
        for end in ends:
            end.rounds = rounds
            if not function.returns_structure:
                end.memory = {k: e for k, e in end.memory.items() if not is_local(k, serial)}
        ends = self._reduced(ends, [_RESULT]) if ends else []
        for end in ends:
            end.registers = {**registers, call.register: end.registers[_RESULT]}
        return ends


def _traits(state: State, live: Collection[str], with_flags: bool) -> object:
    values = [(name, state.registers.get(name)) for name in sorted(live)]
    stored = ((key, e.value) for key, e in state.memory.items() if e.stored_at is not None)

    def trait(value: Value | None) -> object:
        if isinstance(value, Term):
            return bool(value.sources and narrowed(state.facts, value, ZERO))
        return isinstance(value, Null) or (with_flags and value is not None and (value,))

    return frozenset(
        pair for name, value in (*values, *stored) if (pair := (name, trait(value)))[1]
    )
