"""Where the variables of C and C++ code lie in memory. Addresses are those in the file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import prod
from pathlib import Path

from backslice.format.elf import open_elf, read_loaded, relocations, symbols
from backslice.model import Range
from backslice.program.debug_entries import Entry, signed, unit_at
from backslice.program.elf import elf_facts, section_span
from backslice.program.ranges import covers, holds, merged

_C_AND_CPP = {0x1, 0x2, 0x4, 0xC, 0x19, 0x1A, 0x1D, 0x21, 0x2A, 0x2B, 0x2C}
_SCOPES = frozenset({"subprogram", "lexical_block", "inlined_subroutine"})
_WANTED = _SCOPES | {"variable", "formal_parameter"}
_ALIASES = {"typedef", "const_type", "volatile_type", "restrict_type", "atomic_type"}
_POINTERS = {"pointer_type", "reference_type", "rvalue_reference_type"}

_FROM_FRAME_BASE, _CALL_FRAME, _RBP, _RSP = b"\x91", b"\x9c", b"\x56", b"\x57"
_DEREFERENCE = b"\x06"
_MOST_VARYING = 3
"""The dimensions for which the tool has room."""
_STATIC = (b"\x03", b"\xa1")
_PLAIN_PROLOGUE = re.compile(rb"(\xf3\x0f\x1e\xfa)?\x55\x48\x89\xe5")
_LONGEST_PROLOGUE = 256

_STT_OBJECT = 1
_COMPILERS_OWN = ("_ZT", "_ZG", "reltable.", "CSWTCH.")
_DATA_SECTIONS = (".data", ".bss", ".rodata", ".data.rel.ro", ".ldata", ".lbss")
"""Not those that a program names itself: it may walk over all their variables as one array."""


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    offset: int
    """From the frame's base, which is just above its return address. A global's address."""
    size: int
    """0 if it is unknown."""
    is_array: bool = False
    scope: tuple[Range, ...] = ()
    """Empty if that is the whole function, or cannot be trusted."""
    declarations: tuple["Declaration", ...] = ()
    """Of a local. There are several if an optimiser has given them one place."""
    last_indexes: tuple[int, ...] = ()
    """Of a variable-length array: the offsets at which those of its varying dimensions are kept.
    `offset` is then where its address is kept, and `size` is to be multiplied by their lengths."""


@dataclass(frozen=True, slots=True, eq=False)
class Declaration:
    name: str
    depth: int
    scope: tuple[Range, ...]
    """The code of the statements that can name it. Empty for the whole function."""


@dataclass(slots=True)
class Function:
    name: str
    code: list[Range]
    """The entry comes first."""
    is_optimized: bool
    variables: list[Variable] = field(default_factory=list)
    declarations: dict[str, list[Declaration]] = field(default_factory=dict)
    """Of all its locals and parameters, also of those without a place in memory."""

    def declaration_of(self, name: str, address: int) -> Declaration | None:
        """What the name means at that instruction, if it is a local's."""
        namesakes = self.declarations.get(name, ())
        visible = (each for each in namesakes if not each.scope or covers(each.scope, address))
        return max(visible, key=lambda each: each.depth, default=None)


def functions_of_unit(path: Path, code_path: Path, offset: int) -> list[Function]:
    """`path` has the debug information, and `code_path` the instructions."""
    unit = unit_at(path, offset)
    if not unit.top or unit.top.number("language") not in _C_AND_CPP:
        return []
    producer = unit.top.text("producer")
    functions: list[Function] = []
    around: list[tuple[int, Function | None, int | None, tuple[Range, ...]]] = []
    for depth, entry in unit.walk(_WANTED):
        while around and around[-1][0] >= depth:
            around.pop()
        _, function, base, scope = around[-1] if around else (0, None, None, ())
        if entry.tag == "subprogram":
            function = _function(entry, producer, code_path)
            functions += [function] if function else []
            base = _frame_base(entry, function, code_path) if function else None
            around.append((depth, function, base, ()))
        elif function and entry.tag in _SCOPES:
            around.append((depth, function, base, merged(entry.code())))
        elif function:
            _declare(function, entry, base, Declaration(_name(entry), depth, scope))
    for function in functions:
        if function.is_optimized:
            fixed = [each for each in function.variables if not each.last_indexes]
            function.variables = _without_overlaps(fixed)
    return functions


def _declare(function: Function, entry: Entry, base: int | None, declaration: Declaration) -> None:
    location = entry.expression("location")
    if location.startswith(_STATIC) or "declaration" in entry.attributes:
        return
    function.declarations.setdefault(declaration.name, []).append(declaration)
    if base is not None and (variable := _local(entry, base, declaration)):
        function.variables.append(variable)
    elif "location" in entry.attributes and not location:
        function.is_optimized = True  # only then does a variable move about


def _name(entry: Entry) -> str:
    return _declared(entry, "name").text("name")


def _function(entry: Entry, producer: str, code_path: Path) -> Function | None:
    code = entry.code()
    # The linker moves the ranges of code that it discarded to address 0 or 1.
    if not code or not any(holds(span, code[0].start) for span in elf_facts(code_path).code):
        return None
    if "clang" in producer:
        is_optimized = not {"call_all_calls", "GNU_all_call_sites"}.isdisjoint(entry.attributes)
    else:
        levels = re.findall(r" -O(\S*)", producer)
        is_optimized = levels[-1] != "0" if levels else " -" not in producer
    is_optimized = is_optimized or not _PLAIN_PROLOGUE.match(
        read_loaded(code_path, code[0].start, 8)
    )
    return Function(_name(entry), code, is_optimized)


def _frame_base(entry: Entry, function: Function, code_path: Path) -> int | None:
    """How far what the locations count from is from the frame's base. None if that varies."""
    base = entry.expression("frame_base")
    if base == _RSP and entry.has_children:
        return _stack_pointer_after_prologue(code_path, function.code[0])
    return {_CALL_FRAME: 0, _RBP: -16}.get(base)


def _stack_pointer_after_prologue(path: Path, code: Range) -> int | None:
    from iced_x86 import Decoder, Mnemonic, OpKind, Register

    offset = -8
    size = min(code.end - code.start, _LONGEST_PROLOGUE)
    for each in Decoder(64, read_loaded(path, code.start, size)):
        if each.mnemonic == Mnemonic.PUSH:
            offset -= 8
        elif each.op0_kind == OpKind.REGISTER and each.op0_register == Register.RSP:
            is_constant = each.mnemonic == Mnemonic.SUB and each.op1_kind != OpKind.REGISTER
            return offset - each.immediate(1) if is_constant else None
        elif each.mnemonic in (Mnemonic.CALL, Mnemonic.POP):
            return offset
    return offset if size < _LONGEST_PROLOGUE else None


def _declared(entry: Entry, attribute: str) -> Entry:
    """An inlined or out-of-line instance leaves its name and type to its declaration."""
    while attribute not in entry.attributes:
        if not (origin := entry.target("abstract_origin") or entry.target("specification")):
            break
        entry = origin
    return entry


def _local(entry: Entry, base: int, declaration: Declaration) -> Variable | None:
    location = entry.expression("location")
    if not location.startswith(_FROM_FRAME_BASE):
        return None
    offset, end = signed(location, 1)
    kind = _underlying(_declared(entry, "type"))
    if location[end:] == _DEREFERENCE:
        return _variable_length_array(kind, base, offset, declaration)
    if end < len(location):
        return None
    is_array = kind is not None and kind.tag == "array_type"
    return Variable(
        declaration.name, base + offset, _size(kind), is_array, declaration.scope, (declaration,)
    )


def _variable_length_array(
    kind: Entry | None, base: int, offset: int, declaration: Declaration
) -> Variable | None:
    """As gcc describes one in unoptimised code."""
    size, last_indexes = 1, []
    while kind and kind.tag == "array_type":
        for dimension in kind.children():
            bound = dimension.expression("upper_bound")
            place, end = signed(bound, 1) if bound.startswith(_FROM_FRAME_BASE) else (0, 0)
            if end and bound[end:] == _DEREFERENCE:
                last_indexes.append(base + place)
            else:
                size *= _length(dimension)
        kind = _underlying(kind)
    if not 0 < len(last_indexes) <= _MOST_VARYING or not (size := size * _size(kind)):
        return None
    scope = declaration.scope
    return Variable(
        declaration.name, base + offset, size, True, scope, (declaration,), tuple(last_indexes)
    )


def _underlying(user: Entry) -> Entry | None:
    kind = user.target("type")
    return _underlying(kind) if kind and kind.tag in _ALIASES else kind


def _size(kind: Entry | None) -> int:
    if kind is None:
        return 0
    if size := kind.number("byte_size"):
        return size
    if kind.tag == "array_type":
        return _size(_underlying(kind)) * prod(map(_length, kind.children()))
    return 8 if kind.tag in _POINTERS else 0


def _length(dimension: Entry) -> int:
    last = dimension.number("upper_bound")
    return dimension.number("count") or (last + 1 if last is not None and last < 2**32 - 1 else 0)


def _without_overlaps(variables: Sequence[Variable]) -> list[Variable]:
    """Variables that share memory become one, which has all their names, between spaces."""
    joined: list[Variable] = []
    for each in sorted(variables, key=lambda each: each.offset):
        if not joined or each.offset >= joined[-1].offset + max(joined[-1].size, 1):
            joined.append(replace(each, scope=()))
            continue
        first = joined[-1]
        size = first.size and each.size and max(first.size, each.offset + each.size - first.offset)
        name = " ".join(dict.fromkeys([*first.name.split(), each.name]))
        is_array, declarations = (
            first.is_array or each.is_array,
            first.declarations + each.declarations,
        )
        joined[-1] = Variable(name, first.offset, size, is_array, (), declarations)
    return joined


@lru_cache(maxsize=16)
def global_variables(path: Path) -> list[Variable]:
    """By address. The symbol table gives their sizes, also for units that never run."""
    with open_elf(path) as elf:
        sections = filter(None, map(elf.get_section_by_name, _DATA_SECTIONS))
        data = merged(map(section_span, sections))
        return _without_overlaps(
            [
                Variable(_source_name(each.name), each.value, each.size)
                for each in symbols(elf, ".symtab")
                if each.kind == _STT_OBJECT and each.size and covers(data, each.value)
                if not each.name.startswith(_COMPILERS_OWN) and "@" not in each.name
            ]
        )


def relocated_words(path: Path) -> Iterator[int]:
    """Where the loader puts addresses."""
    with open_elf(path) as elf:
        return (each.address for each in relocations(elf, ".rela.dyn"))


def _source_name(symbol: str) -> str:
    """gcc calls a function's static `name.1`, and clang `function.name`. C++ mangles it."""
    name = next((part for part in reversed(symbol.split(".")) if not part.isdigit()), symbol)
    if not name.startswith("_Z"):
        return name
    mangled = re.sub(r"(B5cxx11)?E?$", "", name)
    for ending in (mangled, re.sub(r"_\d$", "", mangled)):
        for length in range(1, len(ending)):
            if ending[:-length].endswith(str(length)) and not ending[-length].isdigit():
                return ending[-length:]
    return name
