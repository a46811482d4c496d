"""Translates calls, with what the callee's declaration demands and promises."""

from abc import ABC

from backslice.analyses.nulls import ir, library
from backslice.analyses.nulls.ir import LONG, Expr
from backslice.analyses.nulls.reading.arithmetic import operation
from backslice.analyses.nulls.reading.builder import Place
from backslice.analyses.nulls.reading.c_types import CType
from backslice.analyses.nulls.reading.clang_api import Kind, Node
from backslice.analyses.nulls.reading.declarations import Contract
from backslice.analyses.nulls.reading.expressions import HINTS, string_bytes
from backslice.analyses.nulls.reading.initializers import Initializers
from backslice.analyses.nulls.reading.spelling import bare, spell

_UNEVALUATED = ("__builtin_constant_p", "__builtin_object_size", "__builtin_classify_type")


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
        writable, nonnull = [], contract.nonnull | self._needed_by_format(name, operands)
        for index, operand in enumerate(operands):
            if not (of := self.type_of(operand)).is_address:
                continue
            if index in nonnull:
                demand = f"is passed to `{name}`, whose argument {index + 1} must not be null"
                self.require(arguments[index], operand, demand)
            if not of.target.is_const and of.target.kind != "function":
                writable.append(index)
            if (target := self._target_of(operand)) and target.innermost.kind in ("record", "void"):
                arguments[index] = "whole", arguments[index]
        of = self.type_of(node)
        register = self.register(of.as_value or LONG)
        site = self.site(node, name)
        call = ir.Call(register, function, tuple(arguments), of.as_value, site, tuple(writable))
        self.emit(call)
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

    def _needed_by_format(self, name: str, operands: list[Node]) -> set[int]:
        at = library.FORMAT_ARGUMENT.get(name, len(operands))
        if at >= len(operands) or name in self.declarations.definitions:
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
