"""Variables and expressions in a frame.

A value is named by a path: a kind of root, which one, and then the index of each child taken.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gdb

from . import frames
from .code import completions, execute, file_name
from .kinds import INTEGERS, REFERENCES
from .limits import python_time
from .lookups import with_lookups
from .nodes import Node
from .returns import return_value
from .summary import OPTIMISED_OUT, summary

_SUMMARY_SECONDS = 0.3
_PAGE_SECONDS = 10.0
_MAX_VARIABLES = 1000
_ERRNO = re.compile(r""""(?:\\.|[^"\\])*"|(?<![\w.:$'])(?<!->)(errno)\b""")
_REGISTERS = (
    *("rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "rsp"),
    *(f"r{index}" for index in range(8, 16)),
    *("rip", "eflags", "fs_base", "gs_base", "mxcsr"),
    *(f"xmm{index}" for index in range(16)),
    *(f"st{index}" for index in range(8)),
    *("fctrl", "fstat", "ftag"),
)
_STATIC_PATH = re.compile(r"(?:'[^']+'::|::)?[A-Za-z_]\w*(?:::\w+)*(?:\.\w+|\[\d+\])*")
_SYSTEM_HEADERS = ("/usr/include/", "/usr/lib/")
_nodes: dict[tuple[Any, ...], Node] = {}


def forget() -> None:
    _nodes.clear()


def with_errno(expression: str) -> str:
    """Rewrites `errno` so that gdb can read it.

    It is a macro that calls a function, and the variable behind it has no known type.
    """
    return _ERRNO.sub(lambda match: "(*(int *) &'errno')" if match[1] else match[0], expression)


def _for_gdb(expression: str) -> str:
    with python_time(_PAGE_SECONDS):
        return with_lookups(with_errno(expression))


def _blocks(frame: gdb.Frame) -> Iterator[gdb.Block]:
    """The scopes of the frame's function, innermost first."""
    try:
        block: gdb.Block | None = frame.block()
    except RuntimeError:
        return
    while block is not None and not block.is_static:
        yield block
        block = None if block.function else block.superblock


def _is_data(symbol: gdb.Symbol) -> bool:
    if symbol.type is not None and symbol.type.name == "__CORE_ADDR":
        return False  # a label, perhaps one that was optimised out
    if symbol.is_constant and symbol.type is not None:
        # The constants are enumerators, and variables whose value the compiler worked out.
        kind = symbol.type.strip_typedefs()
        names = [field.name for field in kind.fields()] if kind.code == gdb.TYPE_CODE_ENUM else []
        return symbol.name not in names
    return symbol.is_variable or symbol.is_argument


def _symbols(frame: gdb.Frame, scope: str) -> list[tuple[str, gdb.Symbol, bool]]:
    """Each variable's label and symbol, and whether its name reaches it."""
    seen: set[str] = set()
    found: list[tuple[str, gdb.Symbol, bool]] = []
    blocks = list(_blocks(frame))
    for block in blocks:
        own = []
        for symbol in filter(_is_data, block):
            hidden = symbol.name in seen
            seen.add(symbol.name)
            wanted = scope == ("arguments" if symbol.is_argument else "locals")
            if wanted and symbol.name not in ("__func__", "__PRETTY_FUNCTION__", "__FUNCTION__"):
                label = f"{symbol.name} @{symbol.line}" if hidden else symbol.name
                own.append((label, symbol, not hidden))
        found[:0] = own if scope == "arguments" else sorted(own, key=lambda entry: entry[1].line)
    if scope == "globals" and blocks:
        symbols = {
            symbol.name: symbol
            for block in (blocks[0].global_block, blocks[0].static_block)
            for symbol in block or ()
            if _is_data(symbol) and not file_name(symbol.symtab).startswith(_SYSTEM_HEADERS)
        }
        found = [(name, symbols[name], name not in seen) for name in sorted(symbols)]
    return found[:_MAX_VARIABLES]


def _read(frame: gdb.Frame, label: str, symbol: gdb.Symbol, visible: bool) -> Node:
    return Node(label, symbol.value(frame), symbol.name if visible else None)


@contextmanager
def _calls_allowed() -> Iterator[None]:
    """Only what the user wrote may run code: each call costs a process."""
    execute("set may-call-functions on")
    try:
        yield
    finally:
        execute("set may-call-functions off")


def _root(frame: gdb.Frame, kind: str, which: Any) -> Node | None:
    if kind == "expression":
        text = _for_gdb(which)
        with python_time(_PAGE_SECONDS), _calls_allowed():
            node = Node(which, gdb.parse_and_eval(text), which)
        node.bits = _bit_field(node, which)
        return node
    if kind == "registers":
        name = _REGISTERS[which]
        return Node(name, frame.read_register(name), f"${name}")
    if kind == "return":
        value = return_value(which)
        return None if value is None else Node("(return value)", value, None)
    return _read(frame, *_symbols(frame, kind)[which])


def _bit_field(node: Node, expression: str) -> tuple[int, int] | None:
    """A value does not tell that it is a bit-field, but the record that holds it does."""
    member = re.fullmatch(r"(.+)(?:\.|->)\s*(\w+)", expression)
    if member is None or node.address is None or node.type.code not in INTEGERS:
        return None
    try:
        outer = Node("", gdb.parse_and_eval(member[1]), None)
        siblings = outer.children(0, _MAX_VARIABLES) if outer.length is None else []
    except gdb.error:
        return None
    same = (each for each in siblings if (each.name, each.address) == (member[2], node.address))
    return next((each.bits for each in same), None)


def _find(level: int, path: tuple[Any, ...]) -> Node | None:
    frame = frames.select(level)
    key = (level, *path)
    if key not in _nodes:
        if len(path) == 2:
            node = _root(frame, *path)
        else:
            parent = _find(level, path[:-1])
            with python_time(_PAGE_SECONDS):
                node = next(iter(parent.children(path[-1], 1)), None) if parent else None
        if node is None:
            return None
        _nodes[key] = node
    return _nodes[key]


def _record(name: str, declared: gdb.Type | None, text: str = "") -> dict[str, Any]:
    return {
        "name": name,
        "type": "" if declared is None else str(declared),
        "text": text,
        "expression": None,
        "address": None,
        "size": 0,
        "number": None,
        "is_pointer": False,
        "truth": None,
        "available": False,
        "expandable": False,
        "indexed": None,
        "is_bit_field": False,
    }


def _describe(node: Node, hexadecimal: bool, strict: bool = False) -> dict[str, Any]:
    record = _record(node.name, node.declared)
    try:
        with python_time(_SUMMARY_SECONDS):
            record["address"], record["size"] = node.bits or (node.address, node.type.sizeof)
            record["expression"], record["is_bit_field"] = node.expression, bool(node.bits)
            record["is_pointer"] = node.type.code == gdb.TYPE_CODE_PTR
            record["text"] = summary(node, hexadecimal)
            if record["text"] in (OPTIMISED_OUT, "<not saved>", "<unavailable>"):
                return record
            record.update(_scalar(node), expandable=node.expandable, indexed=node.length)
            record["available"] = True
    except Exception as error:  # a pretty-printer may raise anything
        if strict and isinstance(error, gdb.error) and "optimized out" not in str(error):
            raise
        record["text"] = _failure(error)
    return record


def _failure(error: Exception) -> str:
    return OPTIMISED_OUT if "optimized out" in str(error) else f"<unreadable: {error}>"


def _scalar(node: Node) -> dict[str, Any]:
    code = node.type.code
    if code == gdb.TYPE_CODE_FLT:
        return {"truth": bool(node.value)}
    if code == gdb.TYPE_CODE_PTR and node.is_synthetic:
        return {"truth": True}
    if code not in (*INTEGERS, gdb.TYPE_CODE_PTR):
        return {}
    # gdb converts nothing wider than 64 bits.
    wide = node.type.sizeof > 8
    number = int(str(node.value), 0) if wide else int(node.value)
    return {"number": number, "truth": number != 0}


def variables(level: int, scope: str, hexadecimal: bool) -> list[dict[str, Any]]:
    frame = frames.select(level)
    if scope == "registers":
        nodes = (_root(frame, scope, index) for index in range(len(_REGISTERS)))
        return [_describe(node, True) for node in nodes if node]
    records = []
    for index, (label, symbol, visible) in enumerate(_symbols(frame, scope)):
        try:
            node = _nodes[level, scope, index] = _read(frame, label, symbol, visible)
        except gdb.error as error:
            records.append(_record(label, symbol.type, _failure(error)))
        else:
            records.append(_describe(node, hexadecimal))
    return records


def describe(level: int, path: list[Any], hexadecimal: bool) -> dict[str, Any] | None:
    try:
        node = _find(level, tuple(path))
    except gdb.error as error:
        if _failure(error) != OPTIMISED_OUT:
            raise
        return _record(str(path[1]), None, OPTIMISED_OUT)
    return _describe(node, hexadecimal, strict=True) if node else None


def children(
    level: int, path: list[Any], start: int, count: int, hexadecimal: bool
) -> list[dict[str, Any]]:
    node = _find(level, tuple(path))
    with python_time(_PAGE_SECONDS):
        page = node.children(start, count) if node else []
    return [_describe(child, hexadecimal) for child in page]


def format_expression(level: int, expression: str, letter: str) -> str:
    frames.select(level)
    text = _for_gdb(expression)
    with python_time(_PAGE_SECONDS), _calls_allowed():
        return execute(f"output{letter and '/'}{letter} ({text})")


def type_definition(level: int, text: str, offsets: bool) -> str:
    frames.select(level)
    return execute(f"ptype{'/o' * offsets} {_for_gdb(text)}")


def location(level: int, name: str) -> str:
    frames.select(level)
    return execute(f"info address {name}")


def scopes_holding(level: int, address: int, code: list[int]) -> list[tuple[int, int]]:
    """The scopes around the addresses `code` that have a variable at `address` in this frame."""
    frame = frames.select(level)
    blocks: dict[tuple[int, int], bool] = {}
    for pc in code:
        block = gdb.block_for_pc(pc)
        while block is not None and not block.is_static:
            if not blocks.get(span := (block.start, block.end)):
                blocks[span] = any(_lies_at(symbol, frame, address) for symbol in block)
            block = block.superblock
    return [span for span, holds in blocks.items() if holds]


def _lies_at(symbol: gdb.Symbol, frame: gdb.Frame, address: int) -> bool:
    try:
        value = symbol.value(frame) if symbol.is_variable else None
        if value is None or value.address is None or value.type.code in REFERENCES:
            return False
        return 0 <= address - int(value.address) < value.type.sizeof
    except gdb.error:
        return False


def offset_within(level: int, name: str, path: list[str | int]) -> int:
    """Where a member or an element lies in a variable, which need not be in memory."""
    frames.select(level)
    part = gdb.Value(0).cast(gdb.parse_and_eval(name).type.pointer()).dereference()
    for step in path:
        part = part[step]
    return int(part.address or 0)


def assign(level: int, target: str, source: str) -> None:
    frames.select(level)
    if gdb.parse_and_eval(_for_gdb(target)).is_optimized_out:
        raise gdb.GdbError(f"`{target}` is optimised out here. Rebuild with -O0 to set it.")
    gdb.parse_and_eval(_for_gdb(f"({target}) = {source}"))


def static_span(expression: str) -> tuple[int, int] | None:
    """The address and size of a global or a part of one. None if they depend on the moment."""
    if not _STATIC_PATH.fullmatch(expression):
        return None
    for step in re.finditer(r"[.\[](?![^']*'::)|$", expression):
        try:
            value = gdb.parse_and_eval(expression[: step.start()])
        except gdb.error as error:
            if re.match("No symbol|There is no member", str(error)):
                raise
            return None
        code = value.type.strip_typedefs().code
        if code in REFERENCES or (step[0] and code == gdb.TYPE_CODE_PTR):
            return None
    node = Node(expression, value, expression)
    if node.address is None:
        return None
    return _bit_field(node, expression) or (node.address, node.type.sizeof)


def is_variable(level: int, name: str) -> bool:
    frame = frames.select(level)
    block = next(_blocks(frame), None)
    symbol, is_member = gdb.lookup_symbol(name, block) if block else gdb.lookup_symbol(name)
    if is_member:
        try:
            return gdb.parse_and_eval(name).type.code != gdb.TYPE_CODE_METHOD
        except gdb.error as error:
            return "method" not in str(error)
    return symbol is not None and _is_data(symbol)


def complete_name(prefix: str) -> list[str]:
    return completions("print", prefix)


def complete(level: int, text: str) -> list[str]:
    frame = frames.select(level)
    # gdb stops at a limit, and what is nearest must not be cut off.
    word = re.search(r"(?<![\w.:>$])\w*$", text)
    names = (symbol.name for block in _blocks(frame) for symbol in filter(_is_data, block))
    near = (
        [text[: word.start()] + name for name in names if name.startswith(word[0])] if word else []
    )
    others = [line for line in completions("print", text) if "@" not in line[len(text) :]]
    return list(dict.fromkeys(sorted(near) + [line for line in others if line.startswith(text)]))
