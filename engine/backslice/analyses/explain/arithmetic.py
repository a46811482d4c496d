"""Finds the operator or the constant of the source that an instruction stands for."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from iced_x86 import ConditionCode, Instruction, Mnemonic, RegisterExt
from tree_sitter import Node

from backslice.analyses.altering.targets.syntax import field, is_comparison, operator, unwrapped
from backslice.analyses.explain.code import size_of
from backslice.analyses.explain.edits import constant_of
from backslice.analyses.explain.source_line import TRUTHS, SourceLine, literal_value, text

_M = Mnemonic
_OPERATORS = {
    **dict.fromkeys((_M.ADD, _M.LEA, _M.ADDSS, _M.ADDSD), "+"),
    **dict.fromkeys((_M.SUB, _M.SUBSS, _M.SUBSD), "-"),
    **dict.fromkeys((_M.IMUL, _M.MULSS, _M.MULSD), "*"),
    **dict.fromkeys((_M.SHR, _M.SAR), ">>"),
    **{_M.SHL: "<<", _M.AND: "&", _M.OR: "|", _M.XOR: "^"},
}
_OPPOSITES = {"+": "-", "-": "+"}
_COMPARES = (_M.CMP, _M.TEST)
_NOT_STORED = ("binary_expression", "subscript_expression", "subscript_argument_list")


class Constant(NamedTuple):
    node: Node
    value: int | None
    """None for a macro, or a `sizeof`."""


def operator_of(decoded: Instruction) -> str | None:
    """As a programmer would write it: to add -1 is to subtract."""
    found, number = _OPERATORS.get(decoded.mnemonic), constant_of(decoded)
    if decoded.mnemonic == _M.LEA:
        is_sum = decoded.memory_index_scale == 1 and bool(decoded.memory_index) != bool(number)
        found = found if is_sum and decoded.memory_base != decoded.memory_index else None
    elif decoded.op_count == 2 and decoded.op0_register == decoded.op1_register != 0:
        return None  # It doubles, or clears.
    elif found in ("&", "|", "^") and _width(decoded) < 4:
        return None  # It works on one byte of a number.
    return _OPPOSITES.get(found or "", found) if (number or 0) < 0 else found


def operations(decoded: Instruction, line: SourceLine) -> list[Node]:
    """It stands for one of these. None, if the compiler has added more of its kind."""
    sign = operator_of(decoded)
    if sign is None:
        return []
    found = line.operations((sign, f"{sign}=", *[2 * sign] * (sign in _OPPOSITES)))
    alike = [each for each in line.at_same_column() if operator_of(each) == sign]
    return found if len(alike) <= len(found) else []


def operator_edit(decoded: Instruction, new: str, line: SourceLine) -> str | None:
    """`new` is what the instruction does in place of its own operation."""
    found, number = operations(decoded, line), constant_of(decoded)
    if not found:
        return None
    is_negative = (number or 0) < 0 and operator_of(decoded) in _OPPOSITES
    if new == "*" and (is_negative or (_width(decoded) == 8 and operator_of(decoded) == "+")):
        return None  # The latter may be a pointer.
    if is_negative and decoded.mnemonic != _M.LEA:
        new = _OPPOSITES[new]
    old = operator(found[0])
    if len({operator(each) for each in found}) > 1 or (old in ("++", "--") and new == "*"):
        return None
    is_left_constant = any(literal_value(field(e, "left") or e) is not None for e in found)
    if new == "-" and (is_left_constant or (number is None and decoded.op0_register)):
        return f"Subtracting one side of a `{old}` on this line from the other"
    new = 2 * new if old in ("++", "--") else new + "=" * old.endswith("=")
    nearby = (node for each in found for node in (each.parent, *each.children) if node)
    may_regroup = {old, new} != {"+", "-"} and any(n.type == "binary_expression" for n in nearby)
    operands = ", with the same operands," * (may_regroup and not old.endswith("="))
    return f"Using `{new}` in place of a `{old}` on this line{operands}"


def constant_edit(
    decoded: Instruction, new: int, line: SourceLine, constant: Callable[[Node], Constant | None]
) -> str | None:
    """`new` takes the place of the instruction's own number."""
    old = constant_of(decoded) or 0
    known = list(filter(None, map(constant, _operands(decoded, line))))
    alike = [e for e in line.instructions if _kind(e) == _kind(decoded) and constant_of(e) == old]
    matches = [
        (each.node, changed)
        for each in known
        if each.value is not None
        and (changed := _changed(decoded, each.value, old, new, each.node)) is not None
    ]
    if len(matches) == 1 >= len(alike):
        node, changed = matches[0]
        if sum(text(each) == text(node) for each in line.own_nodes(node.type)) == 1:
            if node.type in TRUTHS:
                return f"Changing `{text(node)}` to `{TRUTHS[changed]}` on this line"
            name = text(node) if node.type == "number_literal" else f"`{text(node)}`"
            return f"Changing {name} to {changed} on this line"
    count = len(matches) or sum(each.value is None for each in known)
    return "Changing a constant on this line" if count >= max(len(alike), 1) else None


def _operands(decoded: Instruction, line: SourceLine) -> Iterator[Node]:
    """The parts of the line that its number may stand for."""
    if decoded.mnemonic in (_M.MOV, _M.PUSH):
        for each in line.own_nodes():
            if each.parent and each.parent.type not in _NOT_STORED and not _is_called(each):
                yield each
        return
    found = operations(decoded, line)
    subscript = line.token and line.token.parent
    if operator_of(decoded) == "+" and subscript and subscript.type.startswith("subscript"):
        yield from subscript.named_children[-1:]
    if decoded.mnemonic in _COMPARES:
        later = (each for each in line.instructions if each.ip > decoded.ip)
        condition = next(filter(None, (each.condition_code for each in later)), None)
        is_equality = condition in (ConditionCode.E, ConditionCode.NE)
        comparisons = filter(is_comparison, line.nodes)
        found = [each for each in comparisons if (operator(each) in ("==", "!=")) == is_equality]
    for each in found:
        yield from map(unwrapped, filter(None, (field(each, "left"), field(each, "right"))))


def _changed(decoded: Instruction, value: int, old: int, new: int, node: Node) -> int | None:
    """What the source's `value` becomes. None if it is not behind the instruction's number."""
    if operator_of(decoded) in _OPPOSITES:  # A pointer moves by whole elements.
        is_scaled = value > 0 and old % value == 0 and _width(decoded) == 8
        scale = old // value if is_scaled else old // abs(old) if abs(old) == value > 0 else 0
        return new // scale if scale and new % scale == 0 else None
    # A compiler writes `x >= 10` as `x > 9`.
    is_bound = node.parent is not None and operator(node.parent) in ("<", "<=", ">", ">=")
    gaps = (0, 1, -1) if is_bound else (0,)
    is_same = any((value - old + gap) % (1 << 8 * _width(decoded)) == 0 for gap in gaps)
    return value + new - old if is_same and (node.type not in TRUTHS or new in (0, 1)) else None


def _kind(decoded: Instruction) -> object:
    return operator_of(decoded) or decoded.mnemonic in _COMPARES


def _is_called(node: Node) -> bool:
    return node.parent is not None and field(node.parent, "function") == node


def _width(decoded: Instruction) -> int:
    return RegisterExt.size(decoded.op0_register) or size_of(decoded) or 8
