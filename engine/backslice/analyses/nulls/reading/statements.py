"""Translates statements, and so whole functions and the initial values of globals."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from backslice.analyses.nulls import ir
from backslice.analyses.nulls.control import assigned_by, registers_in
from backslice.analyses.nulls.ir import POINTER, UNKNOWN
from backslice.analyses.nulls.reading import clang_api as clang
from backslice.analyses.nulls.reading.builder import Cleanups, Place
from backslice.analyses.nulls.reading.calls import Calls
from backslice.analyses.nulls.reading.clang_api import Kind, Node
from backslice.analyses.nulls.reading.declarations import Contract, Declarations
from backslice.analyses.nulls.reading.spelling import bare, spell

_CLEANUP = re.compile(r"\(\(cleanup\((\w+)\)")


@dataclass
class _Targets:
    """Where `break`, `continue` and `case` lead."""

    breaks: list[tuple[int, Cleanups]] = field(default_factory=list)
    continues: list[tuple[int, Cleanups]] = field(default_factory=list)
    switches: list[ir.Switch] = field(default_factory=list)


class Translator(Calls):
    def __init__(self, declarations: Declarations, key: str, name: str) -> None:
        super().__init__(declarations, key, name)
        self.statics: list[ir.Global] = []
        self._targets = _Targets()
        self._labels: dict[str, int] = defaultdict(self.new_block)
        self._cleanups_at: dict[str, Cleanups] = defaultdict(tuple)
        self._gotos: list[tuple[int, Cleanups, str]] = []
        """Each waits in a block until its label is known, and so the scopes that it leaves."""
        self._taken_labels: dict[str, int] = {}
        self._computed_gotos: list[ir.Switch] = []
        self._in_memory: set[int] = set()
        self._contract = Contract(set())

    def translate_function(self, node: Node) -> ir.Function:
        function, body = self.function, node.children[-1]
        self._contract = self.declarations.contract(node)
        function.is_static, function.runs_unasked = node.is_static, self._contract.runs_unasked
        self.mode = function.mode = function.blocks[0].mode = self._contract.mode
        function.returns_structure = self.declarations.types.of(node.result_type).kind == "record"
        self._find_taken_addresses(body)
        for parameter in node.children:
            if parameter.kind == Kind.PARAMETER:
                self._parameter(parameter)
        self.statement(body)
        self.end(ir.Return(None))
        for block, cleanups, label in self._gotos:
            self.current, self.cleanups = block, cleanups
            self._jump(self._labels[label], self._cleanups_at[label])
        for switch in self._computed_gotos:
            switch.cases += [(n, n, self._labels[name]) for name, n in self._taken_labels.items()]
        return self.finish()

    def translate_global(self, node: Node, name: str) -> ir.Global:
        self.is_initializer = True
        of, value = self.type_of(node), node.initializer
        place = Place(of, of.scalar, ("global", name))
        if value:
            self.initialize(place, value, node.name)
        elif of.scalar:
            self.write(place, self._zero(of.scalar, node, node.name), node, node.name)
        else:
            self.zero(place, of.size, node, f"the definition of `{node.name}`")
        self.end(ir.Return(None))
        return ir.Global(
            name, self.finish(), of.is_const or of.innermost.is_const, self.is_complete
        )

    def _find_taken_addresses(self, body: Node) -> None:
        pending = [body]
        while pending:
            node = pending.pop()
            if node.kind == Kind.NAME or node.kind == Kind.INTEGER:
                continue
            pending += node.children
            is_address = node.kind == Kind.UNARY and node.operator == "&"
            if is_address and (operand := bare(node.children[0])).kind == Kind.NAME:
                self._in_memory.add(operand.referenced.identity)

    def _variable(self, node: Node, scalar: ir.Scalar | None) -> Place:
        of, qualifier = self.type_of(node), clang.nullability(node.type)
        if scalar and not scalar.is_volatile and node.identity not in self._in_memory:
            place = Place(of, scalar, 0, self.register(scalar, node.name), "", qualifier)
        else:
            address = self.new_object(of, node.name).address
            place = Place(of, scalar, address, nullability=qualifier * (qualifier == "_Nonnull"))
        self.variables[node.identity] = place
        return place

    def _parameter(self, node: Node) -> None:
        of = self.type_of(node)
        place = self._variable(node, POINTER if of.kind in ("array", "function") else of.scalar)
        register = place.register or self.register(of.as_value or POINTER, node.name)
        self.function.parameters.append(register)
        if clang.nullability(node.type) == "_Nullable":
            site = self.site(node, f"`{node.name}` is declared _Nullable")
            self.emit(ir.Nullable(register, site, "parameter"))
        position = len(self.function.parameters) - 1
        if self.function.name == "main" and position in (1, 2) and of.is_address:
            self.note_end(register, node, "arguments" if position == 1 else "environment")
        if not place.register:
            self.write(place, register, node, node.name)

    def _declare(self, node: Node) -> None:
        of = self.type_of(node)
        if node.is_extern:
            return
        if node.has_global_storage:
            name = f"{node.name}.{len(self.statics)}.{self.function.key}"
            self.variables[node.identity] = Place(of, of.scalar, ("global", name))
            inner = Translator(self.declarations, f"={name}", self.function.name)
            inner.variables, inner._taken_labels = self.variables, self._taken_labels
            self.statics.append(inner.translate_global(node, name))
            return
        cleanup = _CLEANUP.search(node.declaration_text()) if node.has_attributes else None
        if cleanup:
            self._in_memory.add(node.identity)
        place = self._variable(node, of.scalar)
        if value := node.initializer:
            self.initialize(place, value, node.name)
        elif of.kind == "array" and of.count < 0:
            for length in node.operands:
                self.value(length)
        if cleanup:
            function = self.declarations.function_name(self.declarations.functions[cleanup[1]][-1])
            self.cleanups += ((function, place.address, self.site(node, cleanup[1])),)

    def label_address(self, name: str) -> int:
        return self._taken_labels.setdefault(name, len(self._taken_labels) + 1)

    def statement(self, node: Node) -> None:
        children, targets = node.children, self._targets
        match node.kind:
            case _ if node.is_expression:
                self.value(node)
            case Kind.COMPOUND:
                self._compound(node)
            case Kind.DECLARATIONS:
                for child in children:
                    if child.kind == Kind.VARIABLE:
                        self._declare(child)
            case Kind.IF:
                yes, no, after = (self.new_block() for _ in range(3))
                self.branch(children[0], yes, no)
                for block, branch in ((yes, children[1:2]), (no, children[2:])):
                    self.current = block
                    for each in branch:
                        self.statement(each)
                    self.end(ir.Jump(after), after)
            case Kind.WHILE:
                self._loop(children[0], None, children[1])
            case Kind.DO:
                self._loop(children[1], None, children[0], tests_first=False)
            case Kind.FOR:
                start, condition, step, body = node.for_parts()
                with self.scope():
                    if start:
                        self.statement(start)
                    self._loop(condition, step, body)
            case Kind.SWITCH:
                self._switch(*children)
            case Kind.CASE | Kind.DEFAULT:
                self._case(node)
            case Kind.LABEL:
                self.function.blocks[self._labels[node.name]].mode = self.mode
                self.go_on_in(self._labels[node.name])
                self._cleanups_at[node.name] = self.cleanups
                self.statement(children[-1])
            case Kind.GOTO:
                self._gotos.append((self.current, self.cleanups, children[0].name))
                self.current = self.new_block()
            case Kind.COMPUTED_GOTO:
                self._computed_goto(children[0])
            case Kind.BREAK:
                self._jump(*targets.breaks[-1])
            case Kind.CONTINUE:
                self._jump(*targets.continues[-1])
            case Kind.RETURN:
                self._return(node)
            case Kind.ASSEMBLY:
                self._assembly(node)
            case _:
                for child in children:
                    if child.kind >= Kind.IMPLICIT:
                        self.statement(child)

    def _jump(self, block: int, kept: Cleanups) -> None:
        self.clean_up(kept)
        self.end(ir.Jump(block))

    def _compound(self, node: Node) -> None:
        outer = self.mode
        self.mode = self.declarations.block_mode(node) or outer
        is_marked = self.mode != outer
        if is_marked:
            self.go_on_in(self.new_block())
        with self.scope():
            for child in node.children:
                self.statement(child)
        self.mode = outer
        if is_marked:
            self.go_on_in(self.new_block())

    def _loop(
        self, condition: Node | None, step: Node | None, body: Node | None, tests_first: bool = True
    ) -> None:
        test, inside, again, after = (self.new_block() for _ in range(4))
        self.end(ir.Jump(test if tests_first else inside), test)
        if condition:
            self.branch(condition, inside, after)
        else:
            self.end(ir.Jump(inside))
        self.current = inside
        self._targets.breaks.append((after, self.cleanups))
        self._targets.continues.append((again, self.cleanups))
        if body:
            self.statement(body)
        self._targets.breaks.pop()
        self._targets.continues.pop()
        self.go_on_in(again)
        if step:
            self.value(step)
        self.end(ir.Jump(test), after)
        if body:
            self._note_clearing(self.function.blocks[test:], body)

    def _note_clearing(self, loop: list[ir.Block], body: Node) -> None:
        """A loop that only fills bytes with zero, or with an argument, is a `memset`."""
        steps = [(block, step) for block in loop for step in block.instructions]
        match [each for each in steps if isinstance(each[1], ir.Store | ir.Call)]:
            case [(block, ir.Store(address, value, ir.Scalar(bits=8)) as store)]:
                given = set(self.function.parameters) - {assigned_by(step) for _, step in steps}
                if value == 0 or ((read := set(registers_in(ir.Return(value)))) and read <= given):
                    site = self.site(body, "this loop leaves it null")
                    clear = ir.Clear(address, 1, site, (), ("",))
                    block.instructions.insert(block.instructions.index(store), clear)

    def _switch(self, subject: Node, body: Node) -> None:
        value, after = self.value(subject), self.new_block()
        self.end(switch := ir.Switch(value, [], after, self.site(subject, spell(subject))))
        self._targets.switches.append(switch)
        self._targets.breaks.append((after, self.cleanups))
        self.statement(body)
        self._targets.switches.pop()
        self._targets.breaks.pop()
        self.go_on_in(after)

    def _case(self, node: Node) -> None:
        switch = self._targets.switches[-1]
        self.go_on_in(self.new_block())
        while node.kind in (Kind.CASE, Kind.DEFAULT):
            *bounds, node = node.children
            if numbers := [int(each.constant() or 0) for each in bounds]:
                switch.cases.append((numbers[0], numbers[-1], self.current))
            else:
                switch.default = self.current
        self.statement(node)

    def _computed_goto(self, address: Node) -> None:
        """All share one jump, so that an interpreter's graph has no edge for each pair of cases."""
        value = self.value(address)
        if not self._computed_gotos:
            site = self.site(address, "the address of the label")
            switch = ir.Switch(self.register(ir.LONG), [], self.new_block(), site)
            self.function.blocks[self._labels["*"]].exit = switch
            self._computed_gotos.append(switch)
        self.emit(ir.Assign(str(self._computed_gotos[0].value), value))
        self.end(ir.Jump(self._labels["*"]))

    def _return(self, node: Node) -> None:
        if not node.children:
            self.clean_up(())
            self.end(ir.Return(None))
            return
        result = node.children[0]
        value, name = self.value(result), self.function.name
        if self._contract.result == "_Nonnull":
            self.require(value, result, f"is returned by `{name}`, whose result must not be null")
        if self.cleanups and (of := self.type_of(result)).kind == "record":
            value = self.write(self.new_object(of), value, node, name)
        self.clean_up(())
        self.end(ir.Return(value, self.site(node, name) if self.type_of(result).is_address else ""))

    def _assembly(self, node: Node) -> None:
        """An operand that is not converted to a value is an output."""
        inputs = []
        for operand in node.operands:
            if operand.kind in (
                Kind.NAME,
                Kind.MEMBER,
                Kind.SUBSCRIPT,
                Kind.UNARY,
                Kind.PARENTHESES,
            ):
                if (place := self.place(operand)).scalar:
                    self.write(place, UNKNOWN, operand, operand)
            else:
                inputs.append(operand)
        self.opaque_call(node, inputs)
