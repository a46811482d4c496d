"""Functions, lines and symbols by address."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from typing import Any

import gdb

_SYMBOL = re.compile(r"(.+?)(?: \+ (\d+))? in section ")
_COROUTINE = re.compile(r"(.+?)\((?!\)).*\.[Ff]rame ?\*\)(?: \[clone \.\w+\])?")
_INSTRUCTION = re.compile(r"^(?:=>)? +(0x[0-9a-f]+)", re.MULTILINE)
_PART = re.compile(r"^Address range (0x[0-9a-f]+) to (0x[0-9a-f]+):", re.MULTILINE)
_CLONE = re.compile(r"\.(isra|constprop|part)\b")
_REALIGNING = rb"\x4c\x8d\x54\x24\x08\x48(\x83\xe4.|\x81\xe4....)\x41\xff\x72\xf8"
_FRAME_SETUP = re.compile(
    rb"(\xf3\x0f\x1e\xfa)?(%b)?\x55\x48(\x89\xe5|\x8b\xec)" % _REALIGNING, re.DOTALL
)
_LONGEST_SETUP = 24
_IN_RAX = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_ENUM)


@lru_cache(maxsize=1)
def _output_comes_as_records() -> bool:
    """Under MI, gdb 18 wraps some of what it captures. Older ones lose errors in the way round."""
    return gdb.execute("output 1", to_string=True) != "1"


def execute(command: str) -> str:
    """The output of a console command."""
    if _output_comes_as_records():
        quoted = re.sub(r'([\\"])', r"\\\1", command)
        command = f'interpreter-exec console "{quoted}"'
    try:
        return gdb.execute(command, to_string=True)
    except UnicodeDecodeError as error:
        return os.fsdecode(error.object)


def file_name(symtab: gdb.Symtab) -> str:
    try:
        return os.path.normpath(symtab.fullname())
    except UnicodeDecodeError as error:
        return os.path.normpath(os.fsdecode(error.object))


def place(symtab: gdb.Symtab | None, line: int) -> tuple[str, int] | None:
    return (file_name(symtab), line) if symtab is not None and line else None


def place_at(address: int) -> tuple[str, int] | None:
    line = gdb.find_pc_line(address)
    return place(line.symtab, line.line)


def symbol_at(address: int) -> tuple[str, int] | None:
    match = _SYMBOL.match(execute(f"info symbol {address:#x}"))
    return (match[1], int(match[2] or 0)) if match else None


def section_at(address: int) -> str:
    match = re.search(r" in section (\S+)", execute(f"info symbol {address:#x}"))
    return match[1] if match else ""


def readable(name: str) -> str:
    """gcc names a coroutine's body after the mangled type of its frame."""
    match = _COROUTINE.fullmatch(name) if "rame" in name else None
    return match[1] if match else name


def demangle(symbol: str) -> str | None:
    try:
        return execute(f"demangle -l c++ -- {symbol}").strip()
    except gdb.error:
        return None


def function_blocks(address: int) -> list[gdb.Block]:
    """The inlined calls that hold `address`, innermost first, and then their function."""
    try:
        block = gdb.block_for_pc(address)
    except RuntimeError:
        return []
    found: list[gdb.Block] = []
    # A nested function has its parent as a superblock, but lies outside its code.
    while block is not None and block.start <= address < block.end:
        if block.function is not None:
            found.append(block)
        block = block.superblock
    return found


def _identity(block: gdb.Block) -> tuple[int, int, str, int]:
    assert block.function
    return block.start, block.end, block.function.name, block.function.line


def starts_at(address: int, level: int) -> bool:
    """Whether a stretch of the inlined call `level` steps out from `address` begins there."""
    blocks = function_blocks(address)
    if level >= len(blocks):
        return False
    return _identity(blocks[level]) not in map(_identity, function_blocks(address - 1))


def function_name(symbol: gdb.Symbol) -> str:
    """The name as a backtrace has it: without the parameters."""
    name = re.sub(r"\)[\w &]*$", ")", symbol.print_name)
    depth = 0
    for index in reversed(range(len(name) if name.endswith(")") else 0)):
        depth += {")": 1, "(": -1}.get(name[index], 0)
        if depth == 0:
            return name if name[:index].endswith("operator") else name[:index]
    return name


def _entry(block: gdb.Block) -> int:
    assert block.function
    address = block.function.value().address
    return block.start if address is None else int(address)


def scopes_at(address: int) -> list[list[Any]]:
    """The name, place and entry of each level of the inline stack, innermost first."""
    where = place_at(address)
    found = []
    for block in function_blocks(address):
        assert block.function
        found.append([function_name(block.function), where, _entry(block)])
        # The symbol of an inlined call stands at the call.
        where = place(block.function.symtab, block.function.line)
    if found:
        return found
    name, offset = symbol_at(address) or (None, 0)
    return [[name, where, address - offset]]


def is_clone(address: int) -> bool:
    """Whether it is in a copy of a function that the compiler has specialised."""
    name, _ = symbol_at(address) or ("", 0)
    return _CLONE.search(name) is not None


def parameters_at(address: int, level: int) -> tuple[list[str], bool]:
    """The names at that level of the inline stack, and whether each has its true position."""
    blocks = function_blocks(address)
    function = blocks[level].function
    assert function
    names = [symbol.name for symbol in blocks[level] if symbol.is_argument]
    # gdb leaves out those without a name, and gcc lists those of a copy in any order.
    is_whole = function.type is not None and len(function.type.fields()) <= len(names)
    is_copy = level < len(blocks) - 1 or is_clone(address)
    return names, is_whole and (len(names) < 2 or not is_copy)


def locals_at(address: int) -> list[str]:
    """Those that are in scope, apart from parameters and static variables."""
    names, block = [], gdb.block_for_pc(address)
    while block and not (block.is_static or block.is_global):
        names += [each.name for each in block if each.is_variable and each.needs_frame]
        block = block.superblock
    return names


def function_at(address: int) -> dict[str, Any] | None:
    blocks = function_blocks(address)
    if not blocks:
        return None
    block = blocks[-1]
    assert block.function
    # Nothing else lists the parts of a function that the compiler has split.
    listing = execute(f"disassemble {address:#x}")
    ranges = sorted((int(start, 16), int(end, 16)) for start, end in _PART.findall(listing))
    ranges = ranges or [(block.start, block.end)]
    starts = sorted(int(text, 16) for text in _INSTRUCTION.findall(listing))
    entry = _entry(block)
    return {
        "name": function_name(block.function),
        "entry": entry,
        "body": _end_of_prologue(entry, block.end),
        "ranges": ranges,
        "rows": _rows(ranges),
        "inlined": _inlined_calls(ranges, starts),
        "is_void": _is_void(block.function),
        "result": _integer_result(block.function),
    }


def _is_void(function: gdb.Symbol) -> bool:
    kind = function.type
    return kind is None or kind.target().strip_typedefs().code == gdb.TYPE_CODE_VOID


def _integer_result(function: gdb.Symbol) -> tuple[int, bool] | None:
    """Its size, and whether it is signed."""
    kind = function.type.target().strip_typedefs() if function.type else None
    if kind is None or kind.code not in (*_IN_RAX, gdb.TYPE_CODE_PTR) or kind.sizeof > 8:
        return None
    return kind.sizeof, kind.code in _IN_RAX and int(gdb.Value(b"\xff" * 8, kind)) < 0


def _end_of_prologue(entry: int, end: int) -> int:
    """As gdb has it: past the line that sets up a frame pointer, if there is one."""
    setup = _FRAME_SETUP.match(
        bytes(gdb.selected_inferior().read_memory(entry, min(_LONGEST_SETUP, end - entry)))
    )
    if setup is None:
        return entry
    body = entry + setup.end()
    line = gdb.find_pc_line(body)
    if line.last is not None and line.pc != body and line.last + 1 < end:
        return line.last + 1
    return body


def _rows(ranges: list[tuple[int, int]]) -> list[list[Any]]:
    statements: dict[tuple[str, int], set[int]] = {}
    rows: list[list[Any]] = []
    for address, end in ranges:
        while address < end:
            line = gdb.find_pc_line(address)
            following = min(end, max(address, line.last or address) + 1)
            where = place(line.symtab, line.line)
            if where and where not in statements:
                # A look-up by line finds only the rows that begin a statement.
                entries = line.symtab.linetable().line(line.line) or ()
                statements[where] = {entry.pc for entry in entries}
            if where is None and rows and rows[-1][1:3] == [address, None]:
                rows[-1][1] = following
            else:
                rows.append(
                    [address, following, where, bool(where and address in statements[where])]
                )
            address = following
    return rows


def _inlined_calls(ranges: list[tuple[int, int]], starts: list[int]) -> list[list[Any]]:
    calls: dict[tuple[object, ...], list[Any]] = {}
    for low, high in ranges:
        edges = [start for start in starts if low <= start < high] + [high]
        for index, start in enumerate(edges[:-1]):
            key: tuple[object, ...] = ()
            for block in reversed(function_blocks(start)[:-1]):
                assert block.function
                key += (_identity(block),)
                if key not in calls:
                    call = place(block.function.symtab, block.function.line)
                    calls[key] = [function_name(block.function), call, [], len(key)]
                calls[key][2].append((start, edges[index + 1]))
    return list(calls.values())


def completions(command: str, text: str) -> list[str]:
    lines = execute(f"complete {command} {text}").splitlines()
    return [
        line[len(command) + 1 :]
        for line in lines
        if line.startswith(f"{command} ") and "*** List may be truncated" not in line
    ]


def complete_function(prefix: str) -> list[str]:
    return [name for name in completions("break -function", prefix) if "@" not in name]
