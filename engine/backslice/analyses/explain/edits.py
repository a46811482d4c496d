"""Rewrites of one unoptimised instruction, each of which stands for a small edit of its line.

They are the kinds of edit that fixes are made of: see Pan, Kim and Whitehead, "Toward an
Understanding of Bug Fix Patterns".
"""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from iced_x86 import Code as Opcode
from iced_x86 import (
    Code_,
    ConditionCode,
    FlowControl,
    Instruction,
    MemoryOperand,
    Mnemonic,
    OpKind,
    Register,
    Register_,
    RegisterExt,
)

from backslice.analyses.explain.code import Function, Variable, is_local, size_of, stores
from backslice.format.events import signed
from backslice.program.assembly import jump_to, negated

_MOST_OTHER_VARIABLES = 16
_LONGEST_TEST = 24
"""Instructions from one test of a condition to the next."""
_STRIDES = (1, 4, 8, 16)

_IMMEDIATES = {
    OpKind.IMMEDIATE8: 8,
    OpKind.IMMEDIATE16: 16,
    OpKind.IMMEDIATE32: 32,
    OpKind.IMMEDIATE8TO32: 32,
    OpKind.IMMEDIATE8TO64: 64,
    OpKind.IMMEDIATE32TO64: 64,
}
_WIDER = {OpKind.IMMEDIATE8TO32: OpKind.IMMEDIATE32, OpKind.IMMEDIATE8TO64: OpKind.IMMEDIATE32TO64}
_BOUNDS = {"B": "BE", "A": "AE", "L": "LE", "G": "GE"}
"""Conditions that differ only where the operands are equal."""
_BOUNDS |= {other: one for one, other in _BOUNDS.items()}
_SIGNS = {"L": "B", "LE": "BE", "G": "A", "GE": "AE", "MOVSX": "MOVZX", "SAR": "SHR"}
"""Conditions and instructions for signed numbers, and their twins for unsigned ones."""
_SIGNS |= {other: one for one, other in _SIGNS.items()}
_OPERATORS = {
    "ADD": (("SUB", "-"), ("IMUL", "*")),
    "SUB": (("ADD", "+"),),
    "IMUL": (("ADD", "+"),),
    "AND": (("OR", "|"),),
    "OR": (("AND", "&"),),
    "SHL": (("SHR", ">>"),),
    "SHR": (("SHL", "<<"),),
    "SAR": (("SHL", "<<"),),
    **{f"ADD{kind}": ((f"SUB{kind}", "-"), (f"MUL{kind}", "*")) for kind in ("SS", "SD")},
    **{f"{name}{kind}": ((f"ADD{kind}", "+"),) for name in ("SUB", "MUL") for kind in ("SS", "SD")},
}
_OPCODES: dict[str, Code_] = {
    name: number for name, number in vars(Opcode).items() if name.isupper()
}
_NAMES = {number: name for name, number in _OPCODES.items()}
_FRAME_AND_CODE = (Register.RBP, Register.RSP, Register.RIP, Register.NONE)


class Edit(Enum):
    """The mildest first."""

    SWITCH = auto()
    BOUND = auto()
    NEGATE = auto()
    JOIN = auto()
    SIGN = auto()
    CONSTANT = auto()
    OPERATOR = auto()
    VARIABLE = auto()
    FORCE = auto()
    OFFSET = auto()
    DROP = auto()
    ADDITION = auto()
    RETURN = auto()
    SKIP = auto()

    @property
    def changes_a_test(self) -> bool:
        return self in (Edit.SWITCH, Edit.BOUND, Edit.FORCE, Edit.NEGATE, Edit.JOIN)

    @property
    def is_replacement(self) -> bool:
        """Of one token of the line by another, which is the commonest sort of fix."""
        return Edit.BOUND.value <= self.value <= Edit.VARIABLE.value

    @property
    def is_far_fetched(self) -> bool:
        """There are so many of these that some always avoid a failure, by chance."""
        return self in (Edit.OFFSET, Edit.DROP, Edit.ADDITION, Edit.SKIP)

    @property
    def is_single(self) -> bool:
        """It alters one execution, where the others alter the code."""
        return self in (Edit.SWITCH, Edit.SKIP, Edit.RETURN)


Change = tuple[int, int] | tuple[Variable, Variable | str] | str | int | None
"""The old and new constant or variable; a variable, and what is done or assigned to it; the new
operator; a number that is added or returned; or the address of the test that is joined."""


class Rewrite(NamedTuple):
    edit: Edit
    instructions: Sequence[Instruction]
    """In the place of the original."""
    odds: float = 1
    """Against others of its kind."""
    change: Change = None


def rewrites(decoded: Instruction, function: Function) -> Iterator[Rewrite]:
    if decoded.condition_code != ConditionCode.NONE:
        yield from _of_a_test(decoded, function)
    elif decoded.is_call_near:
        yield Rewrite(Edit.DROP, ())
    elif decoded.flow_control == FlowControl.NEXT and decoded.op0_register != Register.RSP:
        yield from _of_constants(decoded)
        yield from _of_an_operator(decoded)
        if stores(decoded):
            yield Rewrite(Edit.DROP, ())
        elif size_of(decoded) and decoded.mnemonic not in (Mnemonic.LEA, Mnemonic.NOP):
            yield from _of_a_read(decoded, function)


def forced(jump: Instruction, taken: bool) -> Rewrite:
    """So that it never goes that way."""
    return Rewrite(Edit.FORCE, () if taken else [jump_to(jump.near_branch_target)])


def additions(variable: Variable, first: Instruction, function: Function) -> Iterator[Rewrite]:
    """A statement before the line that begins with `first`."""
    bits = 8 * variable.size
    if variable.size not in (1, 2, 4, 8):
        return
    before = []
    if variable.holder is not None:
        holder = MemoryOperand(Register.RBP, displ=signed(variable.holder), displ_size=1)
        before.append(Instruction.create_reg_mem(Opcode.MOV_R64_RM64, Register.R11, holder))
    target = MemoryOperand(variable.base, displ=signed(variable.displacement), displ_size=1)
    for name, number, text in (("MOV", 0, " = 0"), ("ADD", 1, "++"), ("SUB", 1, "--")):
        opcode = _OPCODES[f"{name}_RM{bits}_IMM{min(bits, 32)}"]
        statement = Instruction.create_mem_i32(opcode, target, number)
        yield Rewrite(Edit.ADDITION, [*before, statement, first], change=(variable, text))
    others = [each for each in function.locals if each.size == variable.size and each != variable]
    for other in others[:_MOST_OTHER_VARIABLES] if bits >= 32 else ():
        scratch = Register.R10 if bits == 64 else Register.R10D
        source = MemoryOperand(Register.RBP, displ=signed(other.displacement), displ_size=1)
        load = Instruction.create_reg_mem(_OPCODES[f"MOV_R{bits}_RM{bits}"], scratch, source)
        store = Instruction.create_mem_reg(_OPCODES[f"MOV_RM{bits}_R{bits}"], target, scratch)
        added = [*before, load, store, first]
        yield Rewrite(Edit.ADDITION, added, 1 / len(others), (variable, other))


def returns(function: Function) -> Iterator[Rewrite]:
    for value, odds in ((0, 1), (1, 0.4), (-1, 0.3)) if function.epilogue else ():
        result = Instruction.create_reg_i32(Opcode.MOV_RM64_IMM32, Register.RAX, value)
        yield Rewrite(Edit.RETURN, [result, jump_to(function.epilogue or 0)], odds, value)


def constant_of(decoded: Instruction) -> int | None:
    """The number that it works with. To test a register is to compare it with 0."""
    last = decoded.op_count - 1
    if last >= 0 and (bits := _IMMEDIATES.get(decoded.op_kind(last))):
        return signed(decoded.immediate(last), bits)
    if decoded.mnemonic == Mnemonic.LEA and decoded.memory_base not in _FRAME_AND_CODE:
        return signed(decoded.memory_displacement) or None
    is_test = decoded.mnemonic == Mnemonic.TEST and decoded.op0_register == decoded.op1_register
    return 0 if is_test else None


def _of_a_test(decoded: Instruction, function: Function) -> Iterator[Rewrite]:
    name, _, operands = _NAMES[decoded.code].partition("_")
    kind = next((each for each in ("J", "SET", "CMOV") if name.startswith(each)), None)
    if kind is None:  # Such as `loop`.
        return
    yield Rewrite(Edit.NEGATE, [negated(decoded)])
    if bound := _BOUNDS.get(name.removeprefix(kind)):
        yield Rewrite(Edit.BOUND, [_as(decoded, _OPCODES[f"{kind}{bound}_{operands}"])])
    if twin := _SIGNS.get(name.removeprefix(kind)):
        yield Rewrite(Edit.SIGN, [_as(decoded, _OPCODES[f"{kind}{twin}_{operands}"])])
    if decoded.is_jcc_short_or_near:
        ways: dict[int, int] = {}
        for target, test in _ways_of_later_tests(decoded, function):
            ways.setdefault(target, test)
        for target, test in ways.items():
            if target != decoded.near_branch_target:
                other = negated(decoded)
                other.near_branch64 = target
                yield Rewrite(Edit.JOIN, [other], change=test)


def _ways_of_later_tests(jump: Instruction, function: Function) -> Iterator[tuple[int, int]]:
    """To swap `&&` and `||`, a test is negated, and leads where the rest of its condition can."""
    later = function.after(jump.next_ip, _LONGEST_TEST)
    for each in later:
        if each.is_jcc_short_or_near:
            yield from ((each.next_ip, each.ip), (each.near_branch_target, each.ip))
        elif each.is_jmp_short_or_near or stores(each):
            return


def _of_constants(decoded: Instruction) -> Iterator[Rewrite]:
    last = decoded.op_count - 1
    if last >= 0 and (bits := _IMMEDIATES.get(decoded.op_kind(last))):
        old = signed(decoded.immediate(last), bits)
        is_address = bits == 64 and decoded.mnemonic in (Mnemonic.ADD, Mnemonic.SUB)
        for new, odds in _numbers_near(old, is_address):
            if other := _with_immediate(decoded, new):
                yield Rewrite(Edit.CONSTANT, [other], odds, (old, new))
    elif decoded.mnemonic == Mnemonic.LEA and decoded.memory_base not in _FRAME_AND_CODE:
        old = signed(decoded.memory_displacement)
        is_address = RegisterExt.size(decoded.op0_register) == 8
        for new, odds in _numbers_near(old, is_address) if old else ():
            yield Rewrite(Edit.CONSTANT, [_displaced(decoded, new)], odds, (old, new))
        if old:
            yield Rewrite(Edit.OPERATOR, [_displaced(decoded, -old)], change="-+"[old < 0])
        if old > 1 and not decoded.memory_index:
            registers = RegisterExt.full_register(decoded.op0_register), decoded.memory_base
            product = Instruction.create_reg_reg_i32(Opcode.IMUL_R64_RM64_IMM32, *registers, old)
            yield Rewrite(Edit.OPERATOR, [product], 0.3, "*")
    elif decoded.mnemonic == Mnemonic.TEST and decoded.op0_register == decoded.op1_register != 0:
        bits = 8 * RegisterExt.size(decoded.op0_register)
        if bits == 32:
            other = Instruction.create_reg_i32(Opcode.CMP_RM32_IMM8, decoded.op0_register, 1)
            yield Rewrite(Edit.CONSTANT, [other], 0.5, (0, 1))


def _with_immediate(decoded: Instruction, number: int) -> Instruction | None:
    """A number that outgrows a short form gets the long one, so that it keeps its sign."""
    other, last = decoded.copy(), decoded.op_count - 1
    kind = decoded.op_kind(last)
    if kind in _WIDER and signed(number, 8) != number:
        other.code = _OPCODES[_NAMES[decoded.code].replace("IMM8", "IMM32")]
        other.set_op_kind(last, _WIDER[kind])
    elif kind == OpKind.IMMEDIATE32TO64 and signed(number, 32) != number:
        return None
    other.set_immediate_i64(last, number)
    return other


def _numbers_near(old: int, is_address: bool) -> Iterator[tuple[int, float]]:
    """A pointer moves by whole elements."""
    steps = [each for each in _STRIDES if old % each == 0 and is_address][-2:] or [1]
    near = {old + sign * step: 1 / len(steps) for step in steps for sign in (-1, 1)}
    yield from ({0: 0.2} | near).items() if old else near.items()


def _of_an_operator(decoded: Instruction) -> Iterator[Rewrite]:
    name, _, operands = _NAMES[decoded.code].partition("_")
    for other, sign in _OPERATORS.get(name, ()) if not decoded.has_lock_prefix else ():
        if opcode := _OPCODES.get(f"{other}_{operands}"):
            yield Rewrite(Edit.OPERATOR, [_as(decoded, opcode)], 0.3 if sign == "*" else 1, sign)
        elif other == "IMUL" and (product := _as_product(decoded)):
            yield Rewrite(Edit.OPERATOR, [product], 0.3, sign)
    if opcode := _OPCODES.get(f"{_SIGNS.get(name)}_{operands}"):
        yield Rewrite(Edit.SIGN, [_as(decoded, opcode)])
    if name == "ADD" and decoded.op0_register and decoded.op1_register:
        # A compiler may have swapped the sides of a sum.
        opcode = _OPCODES[f"NEG_RM{8 * RegisterExt.size(decoded.op0_register)}"]
        negation = Instruction.create_reg(opcode, decoded.op0_register)
        yield Rewrite(Edit.OPERATOR, [negation, decoded], change="-")
    is_sum = name == "LEA" and decoded.memory_index_scale == 1 and decoded.memory_index
    if is_sum and decoded.memory_base not in _FRAME_AND_CODE:
        for register in (decoded.memory_index, decoded.memory_base):
            yield Rewrite(Edit.OPERATOR, _with_negated(decoded, register), 0.5, "-")


def _as_product(addition: Instruction) -> Instruction | None:
    target, bits = addition.op0_register, 8 * RegisterExt.size(addition.op0_register)
    if bits >= 32 and addition.op1_register:
        opcode = _OPCODES[f"IMUL_R{bits}_RM{bits}"]
        return Instruction.create_reg_reg(opcode, target, addition.op1_register)
    if bits >= 32 and (width := _IMMEDIATES.get(addition.op1_kind)):
        opcode, factor = _OPCODES[f"IMUL_R{bits}_RM{bits}_IMM32"], addition.immediate(1)
        return Instruction.create_reg_reg_i32(opcode, target, target, signed(factor, width))
    return None


def _with_negated(decoded: Instruction, register: Register_) -> list[Instruction]:
    negation = Instruction.create_reg(Opcode.NEG_RM64, register)
    is_result = RegisterExt.full_register(decoded.op0_register) == register
    return [negation, decoded] if is_result else [negation, decoded, negation]


def _of_a_read(decoded: Instruction, function: Function) -> Iterator[Rewrite]:
    if is_local(decoded):
        old, size = signed(decoded.memory_displacement), size_of(decoded)
        others = [signed(each.displacement) for each in function.locals if each.size == size]
        others = sorted(set(others) - {old}, key=lambda slot: abs(slot - old))
        for slot in others[:_MOST_OTHER_VARIABLES]:
            odds = 1 / min(len(others), _MOST_OTHER_VARIABLES) ** 0.5
            change = Variable(Register.RBP, old, size), Variable(Register.RBP, slot, size)
            yield Rewrite(Edit.VARIABLE, [_displaced(decoded, slot)], odds, change)
    elif (field := function.variables.get(decoded.ip)) and field.holder is not None:
        fields = function.fields_like(field)[:_MOST_OTHER_VARIABLES]
        for other in fields:
            read = _displaced(decoded, other.displacement)
            yield Rewrite(Edit.VARIABLE, [read], 1 / len(fields) ** 0.5, (field, other))
    register = decoded.op0_register
    if decoded.mnemonic == Mnemonic.MOV and (size := size_of(decoded)) >= 4 and register:
        opcode = Opcode.ADD_RM64_IMM8 if size == 8 else Opcode.ADD_RM32_IMM8
        steps = _STRIDES if size == 8 else (1,)
        for step in (sign * each for each in steps for sign in (1, -1)):
            added = Instruction.create_reg_i32(opcode, register, step)
            yield Rewrite(Edit.OFFSET, [decoded, added], 1 / len(steps), step)


def _as(decoded: Instruction, opcode: Code_) -> Instruction:
    other = decoded.copy()
    other.code = opcode
    return other


def _displaced(decoded: Instruction, displacement: int) -> Instruction:
    other = decoded.copy()
    other.memory_displacement = displacement % 2**64
    other.memory_displ_size = 1
    return other
