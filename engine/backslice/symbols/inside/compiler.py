"""Expressions as agent bytecode, for the address at which the thread stands."""

from __future__ import annotations

import re
from typing import Any

import gdb

from .code import execute
from .kinds import INTEGERS, REFERENCES, is_character, is_signed
from .lookups import may_look_up
from .variables import with_errno

# The values here are made up, so these complaints say nothing of the expression.
_ABOUT_VALUES = re.compile(
    r"Cannot access memory|optimized out|Division by zero|thread-local|DW_OP_|no such vector"
    r"|not available|synthetic pointer|may-call-functions|may be inlined|Invalid floating value"
)
_CHARACTER = re.compile(r""""(?:\\.|[^"\\])*"|(?<!\w)'([ -&(-\[\]-~]|\\.\w{0,2})'""")
_NAME = re.compile(r"(?<![\w$])[A-Za-z_]\w*")
_PATH = re.compile(r"[A-Za-z_]\w*(?:(?:\.|->)\w+|\[\d+\])*")
_WORDS = {4: "unsigned int", 8: "unsigned long"}


def compile_expression(expression: str, condition: bool) -> dict[str, Any] | None:
    expression = _CHARACTER.sub(_as_number, with_errno(expression))
    try:
        execute(f"whatis ({expression})")
    except gdb.error as error:
        is_lookup = may_look_up(expression) and not str(error).startswith(("No symbol", "A syntax"))
        if is_lookup or _ABOUT_VALUES.search(str(error)):
            return None
        raise
    try:
        description = _describe(gdb.parse_and_eval(expression).type)
        if description is None or _misleads_gdb(expression):
            return None
        source = f"({expression}) != 0" if condition else f"({expression})"
        listing = execute(f"maint agent-eval {source}")
        if condition:
            description = {"type": "bool", "kind": "bool", "size": 1, "enumerators": []}
    except gdb.error:
        return None
    return {"listing": listing, **description}


def compile_float(expression: str) -> dict[str, Any] | None:
    """Code that loads the bits of a `float` or `double` that a plain path names in memory."""
    if not _PATH.fullmatch(expression):
        return None
    try:
        steps = re.finditer(r"[.\[]|->|$", expression)
        types = [gdb.parse_and_eval(expression[: step.start()]).type for step in steps]
        plain = types[-1].strip_typedefs()
        if plain.code != gdb.TYPE_CODE_FLT or plain.sizeof not in _WORDS:
            return None
        if any(each.strip_typedefs().code in REFERENCES for each in types):
            return None
        listing = execute(f"maint agent-eval *({_WORDS[plain.sizeof]} *) &({expression})")
    except gdb.error:
        return None
    description = {"type": str(types[-1]), "kind": "float", "size": plain.sizeof}
    return {"listing": listing, "enumerators": [], **description}


def _as_number(literal: re.Match[str]) -> str:
    """gdb does not compile character constants."""
    return f"((char) {int(gdb.parse_and_eval(literal[0]))})" if literal[1] else literal[0]


def _describe(declared: gdb.Type) -> dict[str, Any] | None:
    plain = declared.strip_typedefs()
    enumerators = []
    if plain.code == gdb.TYPE_CODE_PTR:
        kind = "string" if is_character(plain.target()) else "pointer"
    elif plain.code not in INTEGERS or plain.sizeof > 8:
        return None
    elif plain.code == gdb.TYPE_CODE_ENUM:
        kind = "enum"
        enumerators = [(field.enumval, field.name) for field in plain.fields()]
    elif plain.code == gdb.TYPE_CODE_BOOL:
        kind = "bool"
    elif is_signed(plain):
        kind = "char" if is_character(plain) else "signed"
    else:
        kind = "unsigned"
    return {"type": str(declared), "kind": kind, "size": plain.sizeof, "enumerators": enumerators}


def _misleads_gdb(expression: str) -> bool:
    """Whether gdb would compile it without complaint, but wrongly.

    It takes a C++ reference for the address behind it, floating-point bits in a general register
    for an integer, and a cast to `bool` for no operation.
    """
    for name in _NAME.finditer(expression):
        if name[0] in ("bool", "_Bool"):
            return True
        if expression[name.end() :].lstrip().startswith((".", "->", "::")):
            continue
        operand = expression[_operand_start(expression, name.start()) : name.end()]
        try:
            code = gdb.parse_and_eval(operand).type.strip_typedefs().code
        except gdb.error:
            if operand == name[0] and not _is_variable(operand):
                continue  # a type, a keyword, or a word in a literal
            return True
        if code in (gdb.TYPE_CODE_FLT, *REFERENCES):
            return True
    return False


def _is_variable(name: str) -> bool:
    symbol, is_member = gdb.lookup_symbol(name)
    return is_member or (symbol is not None and symbol.addr_class != gdb.SYMBOL_LOC_TYPEDEF)


def _operand_start(expression: str, index: int) -> int:
    """Where the chain of members and subscripts that ends with the name at `index` begins."""
    while True:
        link = re.search(r"\s*(\.|->|::)\s*$", expression[:index])
        if link is None:
            return index
        index, depth = link.start(), 0
        while index and (
            depth or expression[index - 1] in ")]_" or expression[index - 1].isalnum()
        ):
            index -= 1
            depth += (expression[index] in ")]") - (expression[index] in "([")
