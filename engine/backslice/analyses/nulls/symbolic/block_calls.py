"""What a call that is not executed does to a symbolic block: a typed one, or a library's."""

from backslice.analyses.nulls import inference, ir, library
from backslice.analyses.nulls.arguments import OPTION_READERS
from backslice.analyses.nulls.points_to import result_node
from backslice.analyses.nulls.program import Effects
from backslice.analyses.nulls.qualifiers import parameter_node
from backslice.analyses.nulls.symbolic.block_arguments import BlockArguments
from backslice.analyses.nulls.symbolic.block_state import Entry, State
from backslice.analyses.nulls.symbolic.facts import NONZERO, ZERO, assume
from backslice.analyses.nulls.symbolic.machine import Key, key_of
from backslice.analyses.nulls.symbolic.terms import Term, Value, number


class BlockCalls(BlockArguments):
    _has_jump_target = False

    def apply_effects(self, state: State, effects: Effects) -> None:
        """The mix rule for a typed call: it sees nulls by their cells, and may change those."""
        all_locals = self._has_jump_target
        may_jump = effects.may_jump or effects.calls_foreign
        self.publish_where(
            state,
            lambda key, entry: (
                not effects.reads.isdisjoint(entry.cells)
                or (may_jump and (all_locals or not is_local(key)))
            ),
        )
        self.forget(state, effects.writes)
        if effects.calls_foreign:  # That may call any of the project's functions.
            state.memory = {key: e for key, e in state.memory.items() if is_local(key)}

    def let_others_run(self, state: State) -> None:
        """A library call, `exit` among them, may run any callback, handler or destructor."""
        if read := self.program.read_unseen:
            self.publish_where(state, lambda _, entry: not read.isdisjoint(entry.cells))
        self.forget(state, self.program.written_unseen)

    def typed_call(
        self, call: ir.Call, names: list[str], arguments: list[Value], state: State
    ) -> list[State]:
        self.summary.calls.update(names)
        callees = [self.program.functions[name] for name in names]
        for index, argument in enumerate(arguments):
            nodes = (parameter_node(each.key, each.position_of(index)) for each in callees)
            self.flow(state, argument, nodes, call.site)
        for parameter in (p for name in names for p in self.program.argv_parameters(name)):
            self.hand_on_arguments(state, parameter, arguments)
        for effects in {
            id(self.program.effects[n]): self.program.effects[n] for n in names
        }.values():
            self.apply_effects(state, effects)
        self.let_others_run(state)
        sources = map(result_node, names) if call.result == ir.POINTER else ()
        state.registers[call.register] = self.fresh(call.result, sources)
        return [] if self.program.never_return.issuperset(names) else [state]

    def _set_jump(self, call: ir.Call, state: State) -> list[State]:
        """What memory holds at a later return is published where the jump may be made."""
        self._has_jump_target = True
        if self.program.may_jump_unseen:
            self.publish_where(state, lambda key, entry: True)
        again = State(
            state.registers | {call.register: self.fresh(call.result)},
            {},
            dict(state.facts),
            state.rounds,
        )
        assume(again.facts, number(again.registers[call.register]), NONZERO)
        state.registers[call.register] = 0
        return [state, again]

    def _publish_structures(self, state: State, arguments: list[Value]) -> None:
        """A library may copy what it is given."""
        roots = {each.root for each in arguments if isinstance(each, Term)}
        self.publish_where(state, lambda key, _: key[0] is not None and key[0].root in roots)

    def library_call(
        self, call: ir.Call, name: str, arguments: list[Value], state: State
    ) -> list[State]:
        program, first = self.program, arguments[0] if arguments else 0
        self.summary.calls.update(call.callbacks)
        for index, callback, position in program.handed_to_callbacks(call):
            self.flow(state, arguments[index], [parameter_node(callback, position)], call.site)
        for callback in call.callbacks:
            self.apply_effects(state, program.effects[callback])
        if name in library.LONG_JUMPS:
            self.apply_effects(state, Effects(may_jump=True))
        elif name in library.SET_JUMPS:
            return self._set_jump(call, state)
        elif name in library.EXITS_UNLESS_ZERO and not assume(state.facts, number(first), ZERO):
            return []
        elif name == "free" and isinstance(first, Term):
            state.memory = {k: e for k, e in state.memory.items() if k[0] is not first}
        elif name.startswith("realloc"):
            self._publish_structures(state, arguments)
        for target in arguments[(at := library.SETS_POINTER.get(name, len(arguments))) : at + 1]:
            state.memory.pop(key_of(target, ir.POINTER), None)
        if name in library.COPIES and arguments[2:] and isinstance(size := arguments[2], int):
            self.copy_bytes(state, first, arguments[1], size, call)
        elif name not in library.WRITES_NOTHING and not call.is_zeroing_known:
            self._publish_structures(state, arguments)
            self.forget(state, call.cells)
            self.publish_where(state, lambda _, entry: not call.copies.isdisjoint(entry.cells))
            self.let_others_run(state)
        if program.is_foreign(name) and call.function != ir.UNKNOWN:
            self.apply_effects(state, Effects(calls_foreign=True))
        result: Value
        if (computed := self.of_literals(call, name, arguments)) is not None:
            result = computed
        elif name in OPTION_READERS:
            result = self.read_option(state, call, first)
        elif name in library.PURE and name in library.MAY_RETURN_NULL:
            question = self.terms.make("call", (name, *map(number, arguments)), 0, 1), 0
            answer = Entry(self.fresh(call.result, [call.site]), ir.POINTER, call.reads)
            result = state.memory.setdefault(question, answer).value
        elif inference.may_return_null(program, name):
            result = self.fresh(call.result, [call.site])
        elif name in library.ALLOCATORS or name in library.STACK_ALLOCATORS:
            result = self.terms.allocation(call.site)
        elif limits := self.range_of_result(name, arguments):
            result = self.terms.symbol(*limits)
        else:
            result = first if name in library.RETURNS_FIRST_ARGUMENT else self.fresh(call.result)
        state.registers[call.register] = result
        return [state]


def is_local(key: Key, frame: int | None = None) -> bool:
    root = key[0] and key[0].root
    return bool(root and root.operands[:1] == ("local",) and frame in (None, root.serial))
