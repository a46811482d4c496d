"""Groups the types that gdb knows by how their values are shown."""

from __future__ import annotations

import gdb

INTEGERS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_ENUM)
RECORDS = (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)
REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)


def is_character(kind: gdb.Type) -> bool:
    plain = kind.strip_typedefs()
    return plain.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR) and plain.sizeof == 1


def is_signed(kind: gdb.Type) -> bool:
    return int(gdb.Value(-1).cast(kind)) < 0


def array_length(kind: gdb.Type) -> int:
    low, high = kind.range()
    return max(0, high - low + 1) if kind.sizeof else 0  # a flexible member claims one element


def type_of(field: gdb.Field) -> gdb.Type:
    assert field.type is not None  # only enumerators have none
    return field.type.strip_typedefs()


def data_members(kind: gdb.Type) -> list[gdb.Field]:
    """The members and bases that each object has, without the compiler's own."""
    return [field for field in kind.fields() if hasattr(field, "bitpos") and not field.artificial]
