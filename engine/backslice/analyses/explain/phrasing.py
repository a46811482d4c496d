"""Says what an experiment did: as an edit of the source if it stands for one, and otherwise as a
change of the machine code."""

from collections.abc import Iterable
from contextlib import suppress

from iced_x86 import ConditionCode, Mnemonic, Register
from tree_sitter import Node

from backslice.analyses.altering.targets import syntax
from backslice.analyses.explain import arithmetic
from backslice.analyses.explain.arithmetic import Constant
from backslice.analyses.explain.code import Code, Variable, size_of, stores
from backslice.analyses.explain.edits import Edit
from backslice.analyses.explain.experiments import Experiment
from backslice.analyses.explain.source_line import SourceLine, literal_value, needs_braces, text
from backslice.format.events import signed
from backslice.program.assembly import decode
from backslice.symbols.descriptions import Frame, Value
from backslice.symbols.errors import EvaluationError
from backslice.symbols.symbols import Symbols

_FRAME_RECORD = 16
"""Bytes between a frame's address and its frame pointer."""
_MOST_FIELDS = 200
_BOUNDS = ("<", "<=", ">", ">=")
_DIVISIONS = ("/", "%", "/=", "%=")
_TESTS = ("if_statement", "conditional_expression", *syntax.LOOPS)
_WRITES = ("assignment_expression", "update_expression", "init_declarator", "field_initializer")
_COMPARES_FLOATS = (
    *(Mnemonic.COMISS, Mnemonic.COMISD, Mnemonic.UCOMISS, Mnemonic.UCOMISD),
    *(Mnemonic.FCOMIP, Mnemonic.FUCOMIP),
)
_IN_MACHINE_CODE = {
    Edit.SWITCH: "Taking a test in this line's machine code the other way, just this once,",
    Edit.NEGATE: "Negating a test in this line's machine code",
    Edit.BOUND: "Moving a bound in this line's machine code",
    Edit.FORCE: "Never letting a test in this line's machine code go this way",
    Edit.CONSTANT: "Changing a number in this line's machine code",
    Edit.OPERATOR: "Changing an operation in this line's machine code",
    Edit.SIGN: "Changing whether an operation in this line's machine code is signed",
    Edit.VARIABLE: "Reading other memory in this line's machine code",
    Edit.SKIP: "Skipping a write in this line's machine code, just this once,",
    Edit.JOIN: "Redirecting a test in this line's machine code",
    Edit.OFFSET: "Moving a number or a pointer that this line's machine code reads",
    Edit.DROP: "Leaving out a write or a call in this line's machine code",
    Edit.ADDITION: "Adding a write to this line's machine code",
    Edit.RETURN: "Leaving the function in this line's machine code, just this once,",
}
_OF_TESTS = {
    Edit.SWITCH: "Taking a test on this line the other way, just this once,",
    Edit.NEGATE: "Negating a test on this line",
    Edit.FORCE: "Never letting a test on this line go this way",
}


def phrase(symbols: Symbols, code: Code, tried: Experiment, frame: Frame | None) -> str:
    """The subject of a sentence. `frame` is about to run the instruction."""
    tally, subject = tried.tally, _IN_MACHINE_CODE[tried.edit]
    if function := symbols.code.function_at(tally.address):
        line = SourceLine(symbols.code, function, tally.line.place, tally.address)
        if frame and line.nodes:
            with suppress(EvaluationError):
                subject = _SourceEdit(symbols, code, tried, line, frame).phrase() or subject
        if not tried.edit.is_single and line.has_copies():
            return f"{subject.rstrip(',')}, only in this copy of `{function.name}`,"
    return subject


class _SourceEdit:
    """Its methods return None unless the experiment is that edit of the source."""

    def __init__(
        self, symbols: Symbols, code: Code, tried: Experiment, line: SourceLine, frame: Frame
    ) -> None:
        self._symbols, self._tried, self._line, self._frame = symbols, tried, line, frame
        self._decoded = code.at(tried.tally.address)
        self._variable = code.function_around(self._decoded.ip).variables.get(self._decoded.ip)

    def phrase(self) -> str | None:
        decoded, line = self._decoded, self._line
        match self._tried.edit, self._tried.change:
            case Edit.ADDITION, (Variable() as target, Variable() | str() as rest):
                return self._addition(target, rest)
            case Edit.RETURN, int(value):
                return self._return(value)
            case Edit.VARIABLE, (Variable() as old, Variable() as new):
                return self._other_variable(old, new)
            case Edit.OFFSET, int(step):
                return self._offset(step)
            case Edit.DROP | Edit.SKIP, _:
                return self._omission()
            case _ if line.operations(_DIVISIONS):  # By a constant, it is many other operations.
                return None
            case Edit.OPERATOR, str(operator):
                return arithmetic.operator_edit(decoded, operator, line)
            case Edit.CONSTANT, (int(old), int(new)) if not self._symbols.code.module_at(old):
                return arithmetic.constant_edit(decoded, new, line, self._constant)
            case Edit.SIGN, _:
                return "Changing whether a number on this line is signed" * self._has_sign() or None
        return self._test() if self._is_test() else None

    def _is_test(self) -> bool:
        """The others come from a macro, a `switch`, a conversion or the handling of a NaN."""
        if self._decoded.condition_code in (ConditionCode.NONE, ConditionCode.P, ConditionCode.NP):
            return False
        kinds = (syntax.is_comparison, syntax.is_logical, syntax.is_negation)
        heads = [syntax.field(each, "condition") for each in self._line.own_nodes(*_TESTS)]
        return any(heads) or any(is_kind(each) for each in self._line.nodes for is_kind in kinds)

    def _test(self) -> str | None:
        match self._tried.edit, self._tried.change:
            case Edit.BOUND, _ if self._line.has_operator(*_BOUNDS):
                if self._compares_floats():
                    return "Changing whether a comparison on this line holds for equal numbers"
                return "Moving the bound of a comparison on this line by one"
            case Edit.JOIN, int(later) if self._shares_a_condition(later):
                return "Joining the tests of this condition in another way, as with `||` for `&&`,"
        return _OF_TESTS.get(self._tried.edit)

    def _shares_a_condition(self, other: int) -> bool:
        line = self._line
        logical = next(filter(syntax.is_logical, line.nodes), None)
        return logical is not None and syntax.extent(logical).holds(line.point(other))

    def _compares_floats(self) -> bool:
        before = (each for each in self._line.instructions if each.ip < self._decoded.ip)
        setters = [each for each in before if each.rflags_modified]
        return bool(setters) and setters[-1].mnemonic in _COMPARES_FLOATS

    def _has_sign(self) -> bool:
        if self._decoded.condition_code:
            return self._line.has_operator(*_BOUNDS) and not self._compares_floats()
        is_shift = self._decoded.mnemonic in (Mnemonic.SAR, Mnemonic.SHR)
        if is_shift:
            return bool(arithmetic.operations(self._decoded, self._line))
        # GCC loads a narrow number without regard to its sign, and then widens it.
        return not any(
            each.ip == self._decoded.next_ip and each.mnemonic in (Mnemonic.MOVSX, Mnemonic.MOVZX)
            for each in self._line.instructions
        )

    def _omission(self) -> str | None:
        if self._decoded.is_call_near:
            calls = self._line.own_nodes("call_expression")
            made = [each for each in self._line.instructions if each.is_call_near]
            whole = [e for e in calls if e.parent and e.parent.type == "expression_statement"]
            return (
                "Leaving out a call on this line" if len(made) == len(calls) == len(whole) else None
            )
        if sum(map(stores, self._line.instructions)) > len(self._line.own_nodes(*_WRITES)):
            return None
        if self._tried.edit is Edit.SKIP:
            return "Skipping a write on this line, just this once,"
        return "Leaving out a write on this line"

    def _return(self, value: int) -> str | None:
        function = self._line.function
        if not self._line.statement_here() or not (function.is_void or function.result):
            return None
        code = decode(function.module, function.ranges)
        targets = {each.near_branch_target for each in code if each.is_call_near}
        callees = filter(None, map(self._symbols.symbol_at, targets))
        cleanup = " and without destructors" * any("::~" in each.name for each in callees)
        result = f" {value}" * (not function.is_void)
        return f"Returning{result} before this line, just this once{cleanup},"

    def _offset(self, step: int) -> str | None:
        named = self._variable and self._named(self._variable)
        is_number = _is_integer(named[1]) if named else size_of(self._decoded) == 4
        if abs(step) != 1 or not is_number:
            return None
        return f"{'Adding 1 to' if step > 0 else 'Taking 1 from'} a value that this line reads"

    def _other_variable(self, old: Variable, new: Variable) -> str | None:
        one, other = self._named(old), self._named(new)
        if not (one and other and _plain_type(one[1]) == _plain_type(other[1])):
            return None
        mentions = self._line.mentions(one[1].name)
        if not mentions or not self._is_usable(new):
            return None
        reads = sum(
            (each.memory_base, each.memory_displacement, stores(each))
            == (self._decoded.memory_base, self._decoded.memory_displacement, False)
            for each in self._line.instructions
        )
        where = ", in one of this line's reads of it," * (max(reads, mentions) > 1)
        return f"Reading `{other[0]}` in place of `{one[0]}`{where}"

    def _addition(self, target: Variable, rest: Variable | str) -> str | None:
        statement, named = self._line.statement_here(), self._named(target)
        if not (statement and named and self._is_usable(target)):
            return None
        name, value = named
        if isinstance(rest, Variable):
            source = self._named(rest)
            if not (source and self._is_usable(rest) and _plain_type(source[1]) == value.type):
                return None
            rest = f" = {source[0]}"
        elif rest in ("++", "--") and not (_is_integer(value) or value.type.endswith("char *")):
            return None
        if _plain_type(value) != value.type:
            return None
        braces = ", in braces with it," * needs_braces(statement)
        return f"Adding `{name}{rest};` before this line{braces}"

    def _constant(self, node: Node) -> Constant | None:
        if (value := literal_value(node)) is not None or node.type == "sizeof_expression":
            return Constant(node, value)
        if node.type != "identifier":
            return None
        try:
            named = self._symbols.evaluate(text(node), self._frame)
        except EvaluationError:
            return Constant(node, None)
        is_fixed = named.address is None or _plain_type(named) != named.type
        return Constant(node, named.number) if is_fixed and _is_integer(named) else None

    def _is_usable(self, variable: Variable) -> bool:
        """Whether its name means it at the start of the line."""
        if variable.base == Register.RIP:
            return True
        local = self._local(variable.displacement if variable.holder is None else variable.holder)
        if local is None or local.name == "this":
            return local is not None
        is_shadowed = self._symbols.evaluate(local.name, self._frame).address != local.address
        return self._line.is_declared(local.name) and not is_shadowed

    def _local(self, displacement: int) -> Value | None:
        frame = self._frame
        known = [*self._symbols.arguments(frame), *self._symbols.locals(frame)]
        return _scalar_at((frame.cfa or 0) - _FRAME_RECORD + signed(displacement), known)

    def _named(self, variable: Variable) -> tuple[str, Value] | None:
        """Only if the instruction accesses all of it."""
        with suppress(EvaluationError):
            name, value = self._lookup(variable)
            if value and value.size == variable.size and not value.is_bit_field:
                return name + value.name, value
        return None

    def _lookup(self, variable: Variable) -> tuple[str, Value | None]:
        """With what comes before its name."""
        symbols, frame = self._symbols, self._frame
        if variable.base == Register.RBP:
            return "", self._local(variable.displacement)
        if variable.holder is None:
            symbol = symbols.symbol_at(variable.displacement)
            value = symbols.evaluate(symbol.name.partition(".")[0] if symbol else "0", frame)
            return "", _scalar_at(variable.displacement, [value])
        if (holder := self._local(variable.holder)) is None or not holder.is_pointer:
            return "", None
        whole = symbols.evaluate(f"(*{holder.name})", frame)
        address = (whole.address or 0) + signed(variable.displacement)
        if _scalar_at(address, [whole]):
            return "", whole
        return f"{holder.name}->", _scalar_at(address, symbols.children(whole, 0, _MOST_FIELDS))


def _scalar_at(address: int, values: Iterable[Value]) -> Value | None:
    scalars = (each for each in values if each.is_pointer or not each.expandable)
    return next((each for each in scalars if each.address == address), None)


def _is_integer(value: Value) -> bool:
    is_truth = _plain_type(value) in ("bool", "_Bool")
    return value.number is not None and not value.is_pointer and not is_truth


def _plain_type(value: Value) -> str:
    """Without a `const` that keeps it from being assigned."""
    return (
        value.type.removesuffix(" const") if value.is_pointer else value.type.removeprefix("const ")
    )
