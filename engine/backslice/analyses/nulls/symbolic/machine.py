"""What both kinds of execution share: values of expressions, initial memory, and the budget."""

from dataclasses import dataclass, field

from backslice.analyses.nulls import ir, library
from backslice.analyses.nulls.program import GLOBAL, Program
from backslice.analyses.nulls.symbolic.facts import NONZERO, ZERO, Domain, complement, union
from backslice.analyses.nulls.symbolic.solver import Solver
from backslice.analyses.nulls.symbolic.terms import Null, Number, Term, Terms, Value, number, split

Key = tuple[Term | None, int]
"""A place in memory: an address without its constant part, and that in bits."""
Registers = dict[str, Value]


class OutOfBudget(Exception):
    pass


@dataclass
class Contents:
    """What a global or a string holds when the program starts."""

    values: dict[int, tuple[Value, int]] = field(default_factory=dict)
    """With their sizes, by their offsets. Both are in bits."""
    zeroed_by: str = ""
    """The site that leaves all the rest zero, if one does."""
    zeroed_bits: int = 0


def key_of(address: Value, scalar: ir.Scalar) -> Key:
    base, offset = split(number(address))
    return base, 8 * offset + scalar.first_bit


def ways_out(how: ir.Branch | ir.Switch) -> list[tuple[int, Domain]]:
    """Each target, with the values that lead there."""
    if isinstance(how, ir.Branch):
        return [(how.yes, NONZERO), (how.no, ZERO)]
    cases: dict[int, list[Domain]] = {}
    for low, high, target in how.cases:
        cases.setdefault(target, []).append(((low, high),))
    ways = [(target, union(*domains)) for target, domains in cases.items()]
    return [*ways, (how.default, complement(union(*(domain for _, domain in ways))))]


def literal_at(value: Value) -> bytes | None:
    base, offset = split(number(value))
    if base and base.operands[:1] == ("string",) and isinstance(base.operands[1], bytes):
        return bytes(base.operands[1][offset:].partition(b"\0")[0])
    return None


def size_given(name: str, arguments: list[Value]) -> Value | None:
    at = library.SIZE_ARGUMENT.get(name, len(arguments))
    return arguments[at] if at < len(arguments) else None


class Machine:
    def __init__(self, program: Program, budget: int, effort: int) -> None:
        self.program = program
        self.terms = Terms()
        self.solver = Solver(effort)
        self.budget = budget
        self.executed = 0
        self.consulted: set[str] = set()
        """The functions and globals that the result depends on."""
        self._contents: dict[Term, Contents | None] = {}

    @property
    def steps(self) -> int:
        return self.executed + self.solver.steps

    def spend(self, steps: int) -> None:
        self.executed += steps
        if self.executed + self.solver.steps > self.budget:
            raise OutOfBudget

    def enter(self, key: str) -> tuple[ir.Function, int]:
        """The function, and a serial number for its locals."""
        self.consulted.add(key)
        self.terms.serial += 1
        return self.program.functions[key], self.terms.serial

    def evaluate(self, expression: ir.Expr, registers: Registers, frame: int) -> Value:
        terms = self.terms
        if isinstance(expression, str):
            if (value := registers.get(expression)) is None:  # It was never assigned.
                value = registers[expression] = terms.symbol(is_guess=True)
            return value
        if isinstance(expression, int):
            return expression
        match operator := expression[0]:
            case "field" | "whole":
                return self.evaluate(expression[-1], registers, frame)
            case "offset":
                pointer = self.evaluate(expression[1], registers, frame)
                return terms.offset(pointer, self.number(expression[2], registers, frame))
            case "wrap":
                return terms.wrap(self.number(expression[3], registers, frame), *expression[1:3])
            case "null":
                return Null(expression[1])
            case "local":
                return terms.address(operator, expression[1], frame)
            case "global" | "string":
                return terms.address(operator, expression[1])
            case "function":
                keys = self.program.definitions.get(expression[1], ())
                return terms.address(operator, keys[0] if len(keys) == 1 else expression[1])
            case "unknown":
                return terms.symbol(is_guess=True)
        left = self.number(expression[-2], registers, frame)
        right = self.number(expression[-1], registers, frame)
        if operator == "float":
            return terms.floating(expression[1], expression[2], left, right)
        return terms.apply(operator, left, right)

    def number(self, expression: ir.Expr, registers: Registers, frame: int) -> Number:
        value = self.evaluate(expression, registers, frame)
        return value.displacement if isinstance(value, Null) else value

    def as_type(self, value: Value, scalar: ir.Scalar) -> Value:
        """Memory can be read with another sign than it was written with."""
        if scalar.kind == "pointer":
            return value
        return self.terms.wrap(
            number(value), min(scalar.bits, 64), scalar.kind == "signed" or scalar.bits >= 64
        )

    def targets(self, call: ir.Call, function: Value) -> tuple[str, ...]:
        if (
            isinstance(function, Term)
            and function.is_object
            and function.operands[1] in call.targets
        ):
            return (function.operands[1],)
        return call.targets

    def of_literals(self, call: ir.Call, name: str, arguments: list[Value]) -> Value | None:
        """The result of a string function, if its arguments are constants."""
        match name, [literal_at(each) if isinstance(each, Term) else each for each in arguments]:
            case "strlen", [bytes(text)]:
                return len(text)
            case "strcmp", [bytes(first), bytes(second)]:
                return (first > second) - (first < second)
            case "strchr" | "strstr", [bytes(text), bytes() | int() as wanted]:
                at = (text + b"\0").find(wanted & 0xFF if isinstance(wanted, int) else wanted)
                return self.terms.offset(arguments[0], at) if at >= 0 else Null(call.site)
        return None

    def range_of_result(self, name: str, arguments: list[Value]) -> tuple[int, int] | None:
        if self.program.is_foreign(name):
            return None
        if name.endswith("scanf") and (at := library.FORMAT_ARGUMENT.get(name)) is not None:
            text = literal_at(arguments[at]) if arguments[at:] else None
            return None if text is None else (-1, library.conversions(text))
        found, size = library.RESULT_RANGES.get(name), size_given(name, arguments)
        if found and isinstance(size, int) and 0 <= size < found[1] and name != "recv":
            return found[0], size  # `recv` may tell the size of what did not fit.
        return found

    def is_fixed(self, root: Term, cells: ir.Cells) -> bool:
        """Whether this part of an object keeps its initial value."""
        if not root.is_object:
            return False
        kind, name = root.operands
        if kind == "global":
            self.consulted.add(GLOBAL + name)
        return kind == "string" or (kind == "global" and self.program.is_fixed(name, cells))

    def contents(self, root: Term) -> Contents | None:
        if root not in self._contents:
            self._contents[root] = self._read_contents(*root.operands)
        return self._contents[root]

    def _read_contents(self, kind: str, name: str | bytes) -> Contents | None:
        if isinstance(name, bytes):
            return Contents({8 * index: (byte, 8) for index, byte in enumerate(name)})
        if kind != "global":
            return None
        self.consulted.add(GLOBAL + name)
        definitions = self.program.globals.get(name, ())
        if len(definitions) != 1 or not definitions[0].is_complete:
            return None
        found, (block, *others) = Contents(), definitions[0].initializer.blocks
        for step in block.instructions:
            if isinstance(step, ir.Clear):
                found.zeroed_by = step.site
                found.zeroed_bits = 8 * step.size if isinstance(step.size, int) else 0
            elif isinstance(step, ir.Store):
                base, bit = key_of(self.evaluate(step.address, {}, 0), step.scalar)
                if base and base.operands == (kind, name):
                    found.values[bit] = self.evaluate(step.value, {}, 0), step.scalar.bits
            else:
                return None
        return None if others else found

    def initial_value(self, root: Term, bit: int, scalar: ir.Scalar) -> Value | None:
        if (contents := self.contents(root)) is None:
            return None
        if found := contents.values.get(bit):
            return self.as_type(found[0], scalar) if found[1] == scalar.bits else None
        overlaps = (at < bit + scalar.bits and bit < at + v[1] for at, v in contents.values.items())
        if not contents.zeroed_by or any(overlaps):
            return None
        return Null(contents.zeroed_by) if scalar.kind == "pointer" else 0
