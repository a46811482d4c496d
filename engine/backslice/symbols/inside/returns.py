"""Where the System V ABI leaves a function's result."""

from __future__ import annotations

import re

import gdb

from .code import execute, function_blocks, is_clone
from .kinds import INTEGERS, RECORDS, REFERENCES, array_length, data_members, type_of


class _Unknown(Exception):
    """The debug information does not settle how the type is returned."""


def return_value(function: int) -> gdb.Value | None:
    blocks = function_blocks(function)
    symbol = blocks[-1].function if blocks else None
    # The compiler's specialised copies of a function need not keep to the ABI.
    if symbol is None or symbol.type is None or is_clone(function):
        return None
    declared = symbol.type.target()
    kind = declared.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_VOID:
        return None
    if kind.code == gdb.TYPE_CODE_FLT and kind.name == "long double":
        return gdb.parse_and_eval("$st0").cast(declared)
    if kind.code in RECORDS and kind.sizeof > 16:
        return gdb.parse_and_eval("$rax").cast(declared.pointer()).dereference()
    try:
        integer_words = _integer_words(kind, 0)
    except _Unknown:
        return None
    integers, vectors = ["$rax", "$rdx"], ["$xmm0.v2_int64[0]", "$xmm1.v2_int64[0]"]
    data = b""
    for word in range((kind.sizeof + 7) // 8):
        register = (integers if word in integer_words else vectors).pop(0)
        data += int(gdb.parse_and_eval(register)).to_bytes(8, "little", signed=True)
    return gdb.Value(data, declared)


def _integer_words(kind: gdb.Type, offset: int) -> set[int]:
    """Which eight-byte words of a small value travel in general registers."""
    kind = kind.strip_typedefs()
    if kind.code in RECORDS:
        # A class with its own destructor or copying goes through memory, unless that is
        # `= default`, which gdb does not tell.
        own = re.escape(re.sub(r"<.*", "", kind.tag or "").rpartition("::")[2])
        if own and re.search(rf"~|virtual|\b{own}\((const )?[^()]*&\)", _declaration(kind)):
            raise _Unknown
        words: set[int] = set()
        for field in data_members(kind):
            start = offset + (field.bitpos or 0) // 8
            words |= {start // 8} if field.bitsize else _integer_words(type_of(field), start)
        return words
    if kind.code == gdb.TYPE_CODE_ARRAY and "vector_size" not in str(kind):
        element = kind.target()
        starts = (offset + index * element.sizeof for index in range(array_length(kind)))
        return set().union(*(_integer_words(element, start) for start in starts))
    if kind.code == gdb.TYPE_CODE_COMPLEX and kind.sizeof <= 16:
        return set()
    if not kind.sizeof or offset % kind.sizeof:
        raise _Unknown
    if kind.code == gdb.TYPE_CODE_FLT and kind.sizeof <= 8:
        return set()
    if kind.code in (*INTEGERS, *REFERENCES, gdb.TYPE_CODE_PTR):
        return {offset // 8, (offset + kind.sizeof - 1) // 8}
    raise _Unknown


def _declaration(kind: gdb.Type) -> str:
    gdb.set_convenience_variable("backslice_type", gdb.Value(bytes(kind.sizeof), kind))
    return execute("ptype/r $backslice_type")
