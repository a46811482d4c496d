"""C's conversions and operators, as expressions on 64 bits."""

import struct

from backslice.analyses.nulls.ir import INT, UNKNOWN, Expr, Scalar
from backslice.analyses.nulls.symbolic import terms

COMPARISONS = ("==", "!=", "<", ">", "<=", ">=")

_OPERATORS = {"+": "add", "-": "sub", "*": "mul", "&": "and", "|": "or", "^": "xor", "<<": "shl"}
_BY_SIGN = {"/": ("udiv", "sdiv"), "%": ("urem", "srem"), ">>": ("lshr", "ashr")}


def operation(operator: str, left: Expr, right: Expr) -> Expr:
    if isinstance(left, int) and isinstance(right, int):
        folded = terms.fold(operator, left, right)
        return UNKNOWN if folded is None else folded
    return operator, left, right


def wrapped(value: Expr, to: Scalar) -> Expr:
    if to.bits >= 64:
        return value
    if isinstance(value, int):
        return terms.wrap_number(value, to.bits, to.kind == "signed")
    return "wrap", to.bits, to.kind == "signed", value


def float_constant(number: float, of: Scalar) -> Expr:
    """A floating-point value is its bits."""
    if of.bits > 64:
        return UNKNOWN
    packed = struct.pack("<d" if of.bits == 64 else "<f", number)
    return int.from_bytes(packed, "little", signed=of.bits == 64)


def truth(value: Expr, of: Scalar) -> Expr:
    """Something that is zero exactly if the value is."""
    return compare("!=", value, 0, of) if of.kind == "float" or _is_function(value) else value


def _is_function(value: Expr) -> bool:
    """Only a weak one is worth testing, and the linker decides whether that is null."""
    return isinstance(value, tuple) and value[0] == "function"


def convert(value: Expr, source: Scalar, to: Scalar) -> Expr:
    if (source.kind, source.bits) == (to.kind, to.bits):
        return value
    if max(source.bits, to.bits) > 64:
        return UNKNOWN
    if to.bits == 1 and to.kind == "unsigned":
        return compare("!=", value, 0, source)
    if to.kind == "float":
        if source.kind == "float":
            return "float", "resize", to.bits, value, source.bits
        if isinstance(value, int):
            return float_constant(value % (1 << 64) if source.kind == "unsigned" else value, to)
        return "float", f"from_{source.kind}", to.bits, value, 0
    if source.kind == "float":
        return wrapped(("float", "truncate", source.bits, value, 0), to)
    fits = source.bits < to.bits and (source.kind == "unsigned" or to.kind == "signed")
    return value if fits else wrapped(value, to)


def compare(operator: str, left: Expr, right: Expr, of: Scalar) -> Expr:
    if of.bits > 64 or (0 in (left, right) and any(map(_is_function, (left, right)))):
        return UNKNOWN
    if operator in (">", ">="):
        operator, left, right = operator.replace(">", "<"), right, left
    if operator == "!=":
        return operation("eq", compare("==", left, right, of), 0)
    if of.kind == "float":
        return "float", {"==": "eq", "<": "lt", "<=": "leq"}[operator], of.bits, left, right
    if operator == "==":
        return operation("eq", left, right)
    less = "ult" if of.kind == "unsigned" and of.bits == 64 else "slt"
    if operator == "<":
        return operation(less, left, right)
    return operation("eq", operation(less, right, left), 0)


def calculate(operator: str, left: Expr, right: Expr, of: Scalar) -> Expr:
    """Signed overflow is undefined, so it is taken not to happen."""
    if of.bits > 64:
        return UNKNOWN
    if of.kind == "float":
        return "float", _OPERATORS.get(operator, "div"), of.bits, left, right
    is_signed = of.kind == "signed"
    if operator in _BY_SIGN:
        return operation(_BY_SIGN[operator][is_signed or of.bits < 64], left, right)
    result = operation(_OPERATORS[operator], left, right)
    may_wrap = operator == "<<" or (operator in "+-*" and not is_signed)
    return wrapped(result, of) if may_wrap or isinstance(result, int) else result


def common(left: Scalar, right: Scalar) -> Scalar:
    """The usual arithmetic conversions."""
    return max(INT, left, right, key=lambda s: (s.kind == "float", s.bits, s.kind == "unsigned"))
