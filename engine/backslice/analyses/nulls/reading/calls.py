"""Translates calls, with what the callee's declaration demands and promises."""

from abc import ABC
from collections import defaultdict

from backslice.analyses.nulls import arguments as command_line
from backslice.analyses.nulls import ir, library
from backslice.analyses.nulls.ir import LONG, Expr
from backslice.analyses.nulls.reading.arithmetic import operation
from backslice.analyses.nulls.reading.builder import Place
from backslice.analyses.nulls.reading.c_types import CType
from backslice.analyses.nulls.reading.clang_api import Kind, Node
from backslice.analyses.nulls.reading.declarations import Contract
from backslice.analyses.nulls.reading.expressions import HINTS, string_bytes
from backslice.analyses.nulls.reading.initializers import Initializers, is_zero
from backslice.analyses.nulls.reading.spelling import bare, spell

_UNEVALUATED = ("__builtin_constant_p", "__builtin_object_size", "__builtin_classify_type")
_FILL_LISTS = ("__builtin_va_start", "__builtin_va_copy")
_THREAD_RESULT = "global", library.THREAD_RESULT
_CHANGING = ir.Scalar("pointer", 64, is_volatile=True)


class Calls(Initializers, ABC):
    def call(self, node: Node, wanted: CType | None = None) -> Expr:
        """`wanted` is what the result is converted to point to."""
        callee, *operands = node.children
        named = bare(callee)
        is_direct = named.kind == Kind.NAME and named.referenced.kind == Kind.FUNCTION
        name = spell(callee)
        if name in HINTS:
            return self.value(operands[0])
        if name in _UNEVALUATED:
            return int(node.constant() or 0)
        if name.startswith("__sync_"):
            return self.opaque_call(node, operands)
        contract = self.declarations.contract(named.referenced) if is_direct else Contract(set())
        function = self.value(callee)
        self.require(function, callee, "is called")
        arguments = list(map(self.value, operands))
        with_code, writable = [], []
        nonnull = contract.nonnull | self._needed_by_format(name, operands)
        for index, operand in enumerate(operands):
            if not (of := self.type_of(operand)).is_address:
                continue
            if index in nonnull:
                demand = f"is passed to `{name}`, whose argument {index + 1} must not be null"
                self.require(arguments[index], operand, demand)
            if not of.target.is_const and of.target.kind != "function":
                writable.append(index)
            kind = target.innermost.kind if (target := self._target_of(operand)) else ""
            if kind in ("record", "void"):
                arguments[index] = "whole", arguments[index]
            if not {kind, of.target.kind}.isdisjoint(("function", "record")):
                with_code.append(index)
        of = self.type_of(node)
        register = self.register(of.as_value or LONG)
        site = self.site(node, name)
        call = ir.Call(register, function, tuple(arguments), of.as_value, site, tuple(writable))
        call.with_code = tuple(with_code)
        call.extents = tuple(self._extent(name, operands[index]) for index in writable)
        if name in self.declarations.system_functions:
            self._emit_with_stores(call, name, node)
        else:
            self.emit(call)
        if name in command_line.OPTION_READERS and len(operands) > 2:
            call.options = self._options(operands[2], operands[3:4])
        elif name in _FILL_LISTS:
            self._fill_list(call, name, node)
        if contract.never_returns:
            self.end(None)
        elif contract.result == "_Nullable":
            site = self.site(node, f"the result of `{name}` is declared _Nullable")
            self.emit(ir.Nullable(register, site, "result"))
        elif of.kind == "record":
            return self.write(self.new_object(of), register, node, name)
        elif isinstance(function, tuple) and function[0] == "function":
            self._spell_out_zeroing(call, function[1], node, wanted)
        return register

    def _extent(self, name: str, operand: Node) -> int | None:
        """How many bytes a call can write through the argument, if the source tells."""
        of = self.type_of(inner := bare(operand))
        if not of.is_address:
            return None
        if of.kind == "array":
            is_parameter = inner.kind == Kind.NAME and inner.referenced.kind == Kind.PARAMETER
            return of.size if of.count > 1 and not is_parameter else None
        is_address = inner.kind == Kind.UNARY and inner.operator == "&"
        is_whole = is_address and bare(inner.children[0]).kind in (Kind.NAME, Kind.MEMBER)
        is_scanned = "scanf" in name and of.target.size > 1
        return of.target.size if (is_whole or is_scanned) and of.target.size > 0 else None

    def _emit_with_stores(self, call: ir.Call, name: str, node: Node) -> None:
        """Spells out what a library's function leaves behind its arguments."""
        arguments, operands = call.arguments, node.children[1:]
        if name in library.SETS_POINTER_IF_ZERO:
            address = arguments[library.SETS_POINTER[name]]
            self.emit(ir.Load(old := self.register(ir.POINTER), address, ir.POINTER))
            self.emit(call)
            failed, after = self.new_block(), self.new_block()
            site = self.site(node, f"{name}(...) != 0")
            self.end(ir.Branch(call.register, failed, after, site), failed)
            self.emit(ir.Store(address, old, ir.POINTER))
            self.go_on_in(after)
            return
        if name == "pthread_exit":
            self.emit(ir.Store(_THREAD_RESULT, arguments[0], ir.POINTER, call.site))
        self.emit(call)
        if name == "pthread_join" and not is_zero(operands[1]):
            self.emit(ir.Load(found := self.register(ir.POINTER), _THREAD_RESULT, _CHANGING))
            self.emit(ir.Store(arguments[1], found, ir.POINTER, call.site))
        elif name in library.MAY_SET_NULL:
            address = arguments[library.MAY_SET_NULL[name]]
            self.emit(ir.Load(found := self.register(ir.POINTER), address, ir.POINTER))
            site = self.site(node, f"`{name}` stores null if it finds nothing")
            self.emit(ir.Nullable(found, site, "result"))
            self.emit(ir.Store(address, found, ir.POINTER))
        elif "printf" in name:  # Only `%n` takes a pointer to more than bytes.
            for index in sorted(self._needed_by_format(name, operands).intersection(call.writable)):
                if (count := self.type_of(operands[index]).target.scalar) and count.bits > 8:
                    self.emit(ir.Store(arguments[index], ir.UNKNOWN, count))

    def _fill_list(self, call: ir.Call, name: str, node: Node) -> None:
        """A `va_list` holds one pointer, which stands for all the variable arguments."""
        function = self.function
        if name.endswith("copy"):
            self.emit(ir.Load(rest := self.register(ir.POINTER), call.arguments[1], ir.POINTER))
        else:
            if not function.is_variadic:
                function.is_variadic = True
                function.parameters.append(self.register(ir.POINTER, "..."))
            rest = function.parameters[-1]
        self.emit(ir.Store(call.arguments[0], rest, ir.POINTER, self.site(node, "...")))

    def _options(self, letters: Node, tables: list[Node]) -> tuple[tuple[int, int], ...]:
        """Empty unless the source spells them all out."""
        literal = _initial_value(letters)
        if literal.kind != Kind.STRING or (text := string_bytes(literal)) is None:
            return ()
        if (variable := bare(letters)).kind == Kind.NAME and self._may_change(variable.referenced):
            return ()
        options = command_line.short_options(text)
        for table in (_initial_value(each) for each in tables if not is_zero(each)):
            of = self.type_of(table)
            if table.kind != Kind.INITIALIZER_LIST or of.kind != "array":
                return ()
            rows: dict[str, dict[str, Node]] = defaultdict(dict)
            for _, value, name in self._flatten(Place(of, None), table, ""):
                row, _, field = name.partition(".")
                if isinstance(value, Node) and not is_zero(value):
                    rows[row][field] = value
            for fields in rows.values():
                code, has = (fields[f].constant() if f in fields else 0 for f in ("val", "has_arg"))
                if not isinstance(code, int) or not isinstance(has, int):
                    return ()
                options.append((0 if "flag" in fields else code, has))
        return tuple(options)

    def _may_change(self, variable: Node) -> bool:
        """It is not constant, and is named for more than to hand it to `getopt`."""
        if (of := self.type_of(variable)).is_const or of.innermost.is_const:
            return False
        pending = list(self.declarations.definitions.values())
        while pending:
            node = pending.pop()
            if node.kind == Kind.NAME and node.referenced.identity == variable.identity:
                return True
            if node.kind != Kind.CALL or spell(node.children[0]) not in command_line.OPTION_READERS:
                pending += node.children
        return False

    def _needed_by_format(self, name: str, operands: list[Node]) -> set[int]:
        at = library.FORMAT_ARGUMENT.get(name, len(operands))
        if at >= len(operands) or not self.declarations.is_library(name):
            return set()
        text = string_bytes(literal) if (literal := bare(operands[at])).kind == Kind.STRING else b""
        return {at + 1 + each for each in library.dereferenced_by(name, text or b"")}

    def _target_of(self, operand: Node) -> CType | None:
        """What an argument points to, before it was converted."""
        of = self.type_of(bare(operand))
        return of.target if of.is_address else None

    def _spell_out_zeroing(
        self, call: ir.Call, name: str, node: Node, wanted: CType | None
    ) -> None:
        arguments = call.arguments
        address: Expr
        if name == "calloc" and len(arguments) == 2:
            of, address, size = wanted, call.register, operation("mul", *arguments)
        elif (name, len(arguments)) in (("bzero", 2), ("explicit_bzero", 2)) or (
            name == "memset" and len(arguments) == 3 and arguments[1] == 0
        ):
            of, address, size = self._target_of(node.children[1]), arguments[0], arguments[-1]
        else:
            return
        if of is None or of.kind == "void" or of.size <= 0:
            return
        call.is_zeroing_known = True
        cleared, after = self.new_block(), self.new_block()
        self.end(ir.Branch(address, cleared, after, ""), cleared)
        self.zero(Place(of, of.scalar, address), size, node, f"`{name}`")
        self.go_on_in(after)


def _initial_value(node: Node) -> Node:
    """That of a variable, and otherwise the expression itself."""
    node = bare(node)
    is_variable = node.kind == Kind.NAME and node.referenced.kind == Kind.VARIABLE
    return bare(value) if is_variable and (value := node.referenced.initializer) else node
