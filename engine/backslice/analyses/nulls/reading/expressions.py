"""Translates expressions. Their effects become instructions, and their values stay expressions."""

import codecs
from abc import ABC, abstractmethod
from collections import Counter
from typing import Literal

from backslice.analyses.nulls import ir
from backslice.analyses.nulls.ir import INT, LONG, POINTER, UNKNOWN, Expr
from backslice.analyses.nulls.reading import arithmetic
from backslice.analyses.nulls.reading import clang_api as clang
from backslice.analyses.nulls.reading.arithmetic import COMPARISONS, convert, operation
from backslice.analyses.nulls.reading.builder import Builder, Place, offset
from backslice.analyses.nulls.reading.c_types import CType
from backslice.analyses.nulls.reading.clang_api import Kind, Node, Unsupported
from backslice.analyses.nulls.reading.declarations import Declarations
from backslice.analyses.nulls.reading.spelling import bare, spell

HINTS = ("__builtin_expect", "__builtin_expect_with_probability", "__builtin_assume_aligned")
"""They return their first argument."""


def string_bytes(literal: Node) -> bytes | None:
    """None for a wide string."""
    text = literal.name.removeprefix("u8")
    return codecs.escape_decode(text[1:-1].encode())[0] + b"\0" if text[:1] == '"' else None


class Expressions(Builder, ABC):
    def __init__(self, declarations: Declarations, key: str, name: str) -> None:
        super().__init__(declarations, key, name)
        self.variables: dict[int, Place] = {}
        self.is_initializer = False
        """It is that of a global, and so a constant."""
        self._objects: Counter[str] = Counter()
        self._is_reading = True

    @abstractmethod
    def call(self, node: Node, wanted: CType | None = None) -> Expr: ...

    @abstractmethod
    def initialize(self, place: Place, value: Node, name: str) -> None: ...

    @abstractmethod
    def statement(self, node: Node) -> None: ...

    @abstractmethod
    def label_address(self, name: str) -> int: ...

    def new_object(self, of: CType, name: str = "", nullability: str = "") -> Place:
        self._objects[name] += 1
        address = "local", f"{self.function.key}:{name}.{self._objects[name]}"
        return Place(of, of.scalar, address, nullability=nullability)

    def require(self, pointer: Expr, node: Node, demand: str = "is dereferenced") -> None:
        base = ir.base_of(pointer)
        if isinstance(base, str) or (isinstance(base, tuple) and base[0] == "null"):
            self.emit(ir.Use(pointer, self.site(node, spell(node), demand)))

    def place(self, node: Node, is_accessed: bool = True) -> Place:
        """Taking an address is no access, unless it is that of a field after the first."""
        match node.kind:
            case Kind.PARENTHESES:
                return self.place(node.children[0], is_accessed)
            case Kind.NAME:
                return self._named(node.referenced)
            case Kind.MEMBER:
                return self._member(node, is_accessed)
            case Kind.SUBSCRIPT:
                base, index = node.children
                if not self.type_of(base).is_address:
                    base, index = index, base
                if not self.type_of(base).is_address:
                    raise Unsupported("it takes an element of a vector")
                of, pointer = self.type_of(node), self.value(base)
                distance = self._scaled(self.value(index), of)
                if is_accessed:
                    self.require(pointer, base)
                return Place(of, of.scalar, offset(pointer, distance))
            case Kind.UNARY if node.operator == "*":
                of, pointer = self.type_of(node), self.value(node.children[0])
                if is_accessed and of.kind != "void":
                    self.require(pointer, node.children[0])
                return Place(of, of.scalar, pointer)
            case Kind.COMPOUND_LITERAL:
                place = self.new_object(self.type_of(node))
                self.initialize(place, node.children[-1], "a compound literal")
                return place
        of = self.type_of(node)
        return Place(of, of.scalar, UNKNOWN if of.scalar else self.value(node))

    def _named(self, declaration: Node) -> Place:
        if place := self.variables.get(declaration.identity):
            return place
        of = self.type_of(declaration)
        if declaration.kind == Kind.FUNCTION:
            return Place(of, None, ("function", self.declarations.function_name(declaration)))
        address = "global", self.declarations.variable_name(declaration)
        return Place(of, of.scalar, address, nullability=clang.nullability(declaration.type))

    def _member(self, node: Node, is_accessed: bool) -> Place:
        base = node.children[0]
        of = self.type_of(base)
        record = of.target if of.is_address else of
        if not (route := record.routes.get(node.name)):
            raise Unsupported(f"the field `{node.name}` is not understood")
        is_accessed = is_accessed or any(member.offset for member in route)
        if of.is_address:
            pointer = self.value(base)
            if isinstance(pointer, tuple) and pointer[0] == "null":  # A hand-made `offsetof`.
                pointer = pointer if is_accessed and self._is_reading else 0
            if is_accessed:
                self.require(pointer, base)
            place = Place(record, None, pointer)
        else:
            place = self.place(base, is_accessed)
        for member in route:
            place = place.member(member)
        return place

    def _address(self, node: Node) -> Expr:
        was_reading, self._is_reading = self._is_reading, False
        place = self.place(node, is_accessed=False)
        self._is_reading = was_reading
        return place.pointer

    def read(self, place: Place, node: Node) -> Expr:
        if place.register:
            return place.register
        if place.scalar is None:
            return place.pointer
        self.emit(ir.Load(register := self.register(place.scalar), place.pointer, place.scalar))
        if place.nullability == "_Nullable":
            site = self.site(node, f"`{spell(node)}` is declared _Nullable")
            self.emit(ir.Nullable(register, site, "memory"))
        elif place.address in (("global", "environ"), ("global", "__environ")):
            self.note_end(register, node, "environment")
        return register

    def note_end(self, array: str, node: Node, reason: Literal["arguments", "environment"]) -> None:
        self.emit(ir.Nullable(array, self.site(node, f"`{node.name}` ends with a null"), reason))

    def write(self, place: Place, value: Expr, node: Node, name: Node | str) -> Expr:
        """Returns what the place then holds."""
        if place.scalar is None:
            of = place.type
            self.emit(ir.Copy(place.address, value, of.size, of.leaves, of.fields))
            return place.address
        site = ""
        if place.scalar.kind == "pointer":
            name = name if isinstance(name, str) else spell(name)
            site = self.site(node, name)
            if place.nullability == "_Nonnull":
                self.require(value, node, f"is assigned to `{name}`, which is _Nonnull")
        elif place.type.scalar and place.scalar.bits < place.type.scalar.bits:
            value = arithmetic.wrapped(value, place.scalar)
        if place.register:
            self.emit(ir.Assign(place.register, value, site))
            return place.register
        self.emit(ir.Store(place.pointer, value, place.scalar, site))
        return value

    def value(self, node: Node) -> Expr:
        """That of a structure, an array or a function is its address."""
        match node.kind:
            case Kind.IMPLICIT:
                return self._implicit(node)
            case Kind.PARENTHESES:
                return self.value(node.children[0])
            case Kind.NAME:
                if (declaration := node.referenced).kind == Kind.ENUM_CONSTANT:
                    return declaration.enum_value
                return self.read(self._named(declaration), node)
            case Kind.MEMBER | Kind.SUBSCRIPT | Kind.COMPOUND_LITERAL:
                if self.type_of(node).kind == "array":
                    return self._address(node)
                return self.read(self.place(node), node)
            case Kind.CAST:
                return self.value_as(node.children[-1], self.type_of(node))
            case Kind.BINARY:
                return self._binary(node)
            case Kind.UNARY:
                return self._unary(node)
            case Kind.CALL:
                return self.call(node)
            case Kind.COMPOUND_ASSIGNMENT:
                target, operand = node.children
                return self._update(node, target, node.operator, operand)
            case Kind.CONDITIONAL:
                return self._choice(node, *node.children)
            case Kind.STRING:
                return "string", string_bytes(node) or node.name
            case Kind.NULLPTR:
                return "null", self.site(node, ir.NULL_CONSTANT)
            case Kind.LABEL_ADDRESS:
                return self.label_address(node.children[0].name)
            case Kind.STATEMENT_EXPRESSION:
                statements = node.children[0].children
                has_value = bool(statements) and statements[-1].is_expression
                with self.scope():
                    for each in statements[: len(statements) - has_value]:
                        self.statement(each)
                    return self.value(statements[-1]) if has_value else 0
            case Kind.GENERIC:
                of = self.type_of(node)
                fitting = [each for each in node.operands[1:] if self.type_of(each) is of]
                if len(fitting) == 1:
                    return self.value(fitting[0])
                if fitting and not self.is_initializer:
                    return self._one_of(node, fitting)
            case Kind.INITIALIZER_LIST if node.children:
                return self.value(node.children[0])
        return self._constant(node)

    def _one_of(self, node: Node, choices: list[Node]) -> Expr:
        """libclang does not tell which branch of a `_Generic` is taken."""
        if (constant := self._constant(node)) != UNKNOWN:
            return constant
        result, after = self.register(self.type_of(node).as_value or INT), self.new_block()
        for each in choices[1:]:
            with self.perhaps(node):
                self.emit(ir.Assign(result, self.value(each)))
                self.end(ir.Jump(after))
        self.emit(ir.Assign(result, self.value(choices[0])))
        self.go_on_in(after)
        return result

    def _constant(self, node: Node) -> Expr:
        number, scalar = node.constant(), self.type_of(node).scalar
        if number is None or scalar is None:
            return UNKNOWN
        if isinstance(number, float):
            return arithmetic.float_constant(number, scalar)
        return arithmetic.wrapped(number, scalar)

    def value_as(self, node: Node, to: CType) -> Expr:
        source = self.type_of(node)
        inner = bare(node) if to.kind == "pointer" and source.is_address else None
        if inner and (original := self.type_of(inner)).is_address:
            self.declarations.types.note_cast(original.target, to.target)
            if inner.kind == Kind.CALL:
                return self.call(inner, to.target)
        value = self.value(node)
        if to.is_address and value == 0 and not source.is_address:
            return "null", self.site(node, ir.NULL_CONSTANT)
        if to.kind == "record" and source.kind != "record":
            return UNKNOWN
        if to.as_value is None or source.as_value is None:
            return value
        return convert(value, source.as_value, to.as_value)

    def _implicit(self, node: Node) -> Expr:
        operands, of = node.operands, self.type_of(node)
        if len(operands) == 1 == len(node.children) and not self._is_va_arg(node, operands[0]):
            return self.value_as(operands[0], of)
        if len(operands) == 4 and operands[0].span() == operands[1].span():  # `a ?: b`
            return self._choice(node, operands[0], None, operands[3])
        if (constant := self._constant(node)) != UNKNOWN:
            return constant
        if len(operands) == 3 and isinstance(chosen := operands[0].constant(), int):
            return self.value(operands[1 if chosen else 2])  # `__builtin_choose_expr`
        return self.opaque_call(node, operands)

    def _is_va_arg(self, node: Node, operand: Node) -> bool:
        source, of = self.type_of(operand), self.type_of(node)
        if not source.is_address or "__va_list_tag" not in source.target.name:
            return False
        return not of.is_address or of.target.name != source.target.name

    def opaque_call(self, node: Node, operands: list[Node]) -> Expr:
        """For `va_arg` and atomic operations: they may write to all that they are given."""
        arguments = tuple(map(self.value, operands))
        writable = tuple(i for i, each in enumerate(operands) if self.type_of(each).is_address)
        result = self.type_of(node).as_value
        register = self.register(result or LONG)
        call = ir.Call(register, UNKNOWN, arguments, result, self.site(node, "..."), writable)
        of = self.type_of(operands[0]) if operands else None
        if not (of and of.is_address and of.target.kind == "pointer"):
            self.emit(call)
            if result == POINTER and len(operands) == 1 and self._is_va_arg(node, operands[0]):
                self.emit(ir.Load(register, arguments[0], POINTER))
            return register
        # An atomic operation on a pointer may give the old one, and store any that it is given.
        place = Place(of.target, POINTER, arguments[0])
        old = self.read(place, node)
        self.emit(call)
        for operand, argument in zip(operands[1:], arguments[1:], strict=True):
            if self.type_of(operand).is_address:
                with self.perhaps(node):
                    self.write(place, argument, node, spell(operands[0]).removeprefix("&"))
        if result == POINTER:
            with self.perhaps(node):
                self.emit(ir.Assign(register, old))
        return register

    def _unary(self, node: Node) -> Expr:
        operator, operand = node.operator, node.children[0]
        if operator == "*":
            if self.type_of(node).kind in ("array", "function"):
                return self.value(operand)
            return self.read(self.place(node), node)
        if operator == "&":
            return self._address(operand)
        if operator[-2:] in ("++", "--"):
            return self._update(node, operand, operator[-1], None)
        value, scalar = self.value(operand), self.type_of(operand).as_value or INT
        match operator:
            case "!":
                return arithmetic.compare("==", value, 0, scalar)
            case "-" if scalar.kind == "float" and scalar.bits <= 64:
                return operation("xor", value, arithmetic.float_constant(-0.0, scalar))
            case "-":
                return arithmetic.calculate("-", 0, value, scalar)
            case "~" if scalar.kind != "float":
                return arithmetic.wrapped(operation("xor", value, -1), scalar)
            case "+" | "__extension__":
                return value
        return UNKNOWN

    def _binary(self, node: Node) -> Expr:
        operator, (left, right) = node.operator, node.children
        if operator == "=":
            value = self.value(right)
            return self.write(self.place(left), value, node, left)
        if operator == ",":
            self.value(left)
            return self.value(right)
        if operator in ("&&", "||"):
            return self._logical(node)
        first, second = self.value(left), self.value(right)
        of, other = self.type_of(left), self.type_of(right)
        if operator in COMPARISONS:
            first, second = (0 if _is_null(each) else each for each in (first, second))
            return arithmetic.compare(operator, first, second, of.as_value or INT)
        if of.is_address and other.is_address:
            size = of.target.size
            return operation("sdiv", operation("sub", first, second), size) if size > 0 else UNKNOWN
        if other.is_address:
            first, second, of = second, first, other
        if of.is_address:
            return self._moved(first, operator, second, of)
        return arithmetic.calculate(operator, first, second, self.type_of(node).scalar or INT)

    def _scaled(self, count: Expr, of: CType) -> Expr:
        return operation("mul", count, of.size if of.size >= 0 else UNKNOWN)

    def _moved(self, pointer: Expr, operator: str, count: Expr, of: CType) -> Expr:
        distance = self._scaled(count, of.target)
        return offset(pointer, distance if operator == "+" else operation("sub", 0, distance))

    def _update(self, node: Node, target: Node, operator: str, operand: Node | None) -> Expr:
        amount = self.value(operand) if operand else 1
        place = self.place(target)
        old, own = self.read(place, target), place.type.as_value or INT
        is_postfix = node.operator[0] == "x"
        if is_postfix and place.register:
            old = self.kept(old, own)
        if own.kind == "pointer":
            new = self._moved(old, operator, amount, place.type)
        else:
            other = (self.type_of(operand).scalar if operand else None) or INT
            both = arithmetic.common(own, INT if operator in ("<<", ">>") else other)
            left, right = convert(old, own, both), convert(amount, other, both)
            new = convert(arithmetic.calculate(operator, left, right, both), both, own)
        written = self.write(place, new, node, target)
        return old if is_postfix else written

    def _logical(self, node: Node) -> Expr:
        if isinstance(constant := self._without_effects(node), int):
            return constant
        result, yes, no, after = self.register(INT), *(self.new_block() for _ in range(3))
        self.branch(node, yes, no)
        for block, value in ((yes, 1), (no, 0)):
            self.current = block
            self.emit(ir.Assign(result, value))
            self.end(ir.Jump(after), after)
        return result

    def _without_effects(self, node: Node) -> int | float | None:
        """A constant, where C demands one. Elsewhere clang would fold a call away."""
        return node.constant() if self.is_initializer else None

    def _choice(self, node: Node, condition: Node, first: Node | None, second: Node) -> Expr:
        of = self.type_of(node)
        if first and (constant := self._without_effects(condition)) is not None:
            return self.value_as(first if constant else second, of)
        result = self.register(of.as_value or INT)
        yes, no, after = (self.new_block() for _ in range(3))
        if first:
            self.branch(condition, yes, no)
        else:
            self.emit(ir.Assign(result, self.value_as(condition, of)))
            self._test(arithmetic.truth(result, of.as_value or INT), condition, yes, no)
        for block, operand in ((yes, first), (no, second)):
            self.current = block
            if operand:
                self.emit(ir.Assign(result, self.value_as(operand, of)))
            self.end(ir.Jump(after), after)
        return result

    def branch(self, node: Node, yes: int, no: int) -> None:
        """Ends the block with a jump that depends on the condition."""
        inner = self._condition_in(node)
        operator = inner.operator if inner.kind in (Kind.UNARY, Kind.BINARY) else ""
        if operator == "!":
            self.branch(inner.children[0], no, yes)
        elif operator in ("&&", "||"):
            middle = self.new_block()
            self.branch(inner.children[0], *((middle, no) if operator == "&&" else (yes, middle)))
            self.current = middle
            self.branch(inner.children[1], yes, no)
        else:
            scalar = self.type_of(inner).as_value or INT
            self._test(arithmetic.truth(self.value(inner), scalar), inner, yes, no)

    def _condition_in(self, node: Node) -> Node:
        """Without what only turns it into a truth value, such as `likely(x)` or `(x) != 0`."""
        while True:
            children = node.children
            is_converted = node.kind == Kind.IMPLICIT and len(children) == 1
            if node.kind == Kind.PARENTHESES or (is_converted and _is_truth(children[0])):
                node = children[0]
            elif node.kind == Kind.CALL and bare(children[0]).name in HINTS:
                node = children[1]
            elif node.kind == Kind.BINARY and node.operator == "!=" and _is_truth(children[0]):
                if children[1].kind != Kind.INTEGER or children[1].constant():
                    return node
                node = children[0]
            else:
                return node

    def _test(self, condition: Expr, node: Node, yes: int, no: int) -> None:
        if isinstance(condition, int):
            self.end(ir.Jump(yes if condition else no))
            return
        tested, is_null = ir.tested_by(condition)
        site = self.site(node, spell(node))
        if (
            tested not in self.function.parameters
            or self.function.registers[str(tested)] != POINTER
        ):
            self.end(ir.Branch(condition, yes, no, site))
            return
        if_null = self.new_block()
        self.end(
            ir.Branch(condition, *((if_null, no) if is_null else (yes, if_null)), site), if_null
        )
        remark = f"`{str(tested).partition('%')[0]}` is tested, so a caller may pass null"
        self.emit(ir.Nullable(str(tested), self.site(node, remark), "tested"))
        self.end(ir.Jump(yes if is_null else no))


def _is_null(value: Expr) -> bool:
    return isinstance(value, tuple) and value[0] == "null"


def _is_truth(node: Node) -> bool:
    while node.kind == Kind.PARENTHESES:
        node = node.children[0]
    is_operator = node.kind in (Kind.UNARY, Kind.BINARY)
    return is_operator and node.operator in ("!", "&&", "||", *COMPARISONS)
