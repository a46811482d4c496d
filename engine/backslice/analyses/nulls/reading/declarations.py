"""What one translation unit declares: the names of its globals, its contracts, and its marks."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from backslice.analyses.nulls import library
from backslice.analyses.nulls.ir import Mode
from backslice.analyses.nulls.reading import clang_api as clang
from backslice.analyses.nulls.reading.c_types import Types
from backslice.analyses.nulls.reading.clang_api import Kind, Node

_NONNULL = re.compile(r"(?:\(\(|::)nonnull(?:\(([\d, ]*)\))?")
_NORETURN = re.compile(r"\b_Noreturn\b|\[\[(?:gnu::)?noreturn")
_UNASKED = re.compile(r"\(\((?:constructor|destructor|used)\b")
_COMMENT = rb"/\*.*?\*/|//[^\n]*"
_MARK = re.compile(
    _COMMENT + rb'|"(?:\\.|[^"\\\n])*"|\bMIX\s*\(\s*(\w+)\s*\)(?:\s|' + _COMMENT + rb")*", re.DOTALL
)


@dataclass
class Contract:
    nonnull: set[int]
    """Arguments, from 0."""
    result: str = ""
    """`_Nonnull`, `_Nullable` or nothing."""
    never_returns: bool = False
    runs_unasked: bool = False
    mode: Mode = ""


@dataclass(frozen=True)
class _Mark:
    mode: Mode
    after: int
    """The offset at which the code before it ends."""
    before: int
    """The offset at which the code after it starts."""


class Declarations:
    def __init__(self, root: Node, unit: str, directory: Path, texts: dict[str, bytes]) -> None:
        self.types = Types()
        self.unit = unit
        self.functions: dict[str, list[Node]] = defaultdict(list)
        self.definitions: dict[str, Node] = {}
        self.variables: dict[str, Node] = {}
        self.system_functions: set[str] = set()
        self.named: list[str] = []
        """The functions defined here that translated code has named so far."""
        self._directory = directory
        self._paths: dict[str, str] = {}
        self._contracts: dict[str, Contract] = {}
        self._marks = {file: _find_marks(text) for file, text in texts.items() if b"MIX" in text}
        for node in root.children:
            if node.kind == Kind.FUNCTION:
                self.functions[name := node.name].append(node)
                if node.is_definition and (node.is_static or not node.in_system_header):
                    self.definitions[name] = node
            elif node.kind == Kind.VARIABLE and node.initializer:
                self.variables[node.name] = node
            elif node.kind == Kind.VARIABLE and not node.is_extern:
                self.variables.setdefault(node.name, node)

    def path(self, file: str) -> str:
        if file not in self._paths:
            self._paths[file] = str((self._directory / file).resolve())
        return self._paths[file]

    def function_name(self, declaration: Node) -> str:
        """The key of one that is defined here. Linking resolves the others."""
        name = declaration.name
        if name in self.definitions:
            self.named.append(name)
            return f"{name}@{self.unit}"
        everywhere = self.functions.get(name) or [declaration]
        if name.startswith(library.BUILTINS) or any(each.in_system_header for each in everywhere):
            plain = name.removeprefix("__builtin_")
            self.system_functions.add(name := plain if plain in library.MODELLED else name)
        return name

    def variable_name(self, declaration: Node) -> str:
        return declaration.name + f"@{self.unit}" * declaration.is_static

    def is_library(self, name: str) -> bool:
        """The project may have a `getline` or a `glob` of its own."""
        declared = self.functions.get(name, ())
        return name not in self.definitions and (
            not declared or any(each.in_system_header for each in declared)
        )

    def contract(self, declaration: Node) -> Contract:
        if (name := declaration.name) not in self._contracts:
            self._contracts[name] = contract = Contract(set())
            if self.is_library(name):
                plain = name.removeprefix("__builtin_")
                contract.nonnull.update(library.NONNULL_ARGUMENTS.get(plain, ()))
                contract.never_returns = plain in library.NEVER_RETURNS
            for each in self.functions.get(name) or [declaration]:
                self._add_to(contract, each)
        return self._contracts[name]

    def _add_to(self, contract: Contract, declaration: Node) -> None:
        text = declaration.declaration_text()
        parameters = [each for each in declaration.children if each.kind == Kind.PARAMETER]
        for index, parameter in enumerate(parameters):
            own = parameter.declaration_text() if parameter.has_attributes else ""
            if clang.nullability(parameter.type) == "_Nonnull" or _NONNULL.search(own):
                contract.nonnull.add(index)
            text = text.replace(own, "", 1)
        for positions in _NONNULL.findall(text):
            listed = [int(each) - 1 for each in re.findall(r"\d+", positions)]
            contract.nonnull.update(listed or range(len(parameters)))
        contract.result = clang.nullability(declaration.result_type) or contract.result
        if "returns_nonnull" in text:
            contract.result = "_Nonnull"
        contract.never_returns |= bool(_NORETURN.search(text)) or declaration.is_noreturn
        contract.runs_unasked |= bool(_UNASKED.search(text))
        contract.mode = self._function_mode(declaration) or contract.mode

    def _function_mode(self, declaration: Node) -> Mode:
        if not self._marks:
            return ""
        file, start, end = declaration.span()
        if declaration.is_definition:
            end = declaration.children[-1].span()[1]
        marks = self._marks.get(self.path(file), ())
        return next((each.mode for each in marks if start <= each.before and each.after <= end), "")

    def block_mode(self, block: Node) -> Mode:
        if not self._marks:
            return ""
        file, start, _ = block.span()
        marks = self._marks.get(self.path(file), ())
        return next((each.mode for each in marks if each.before == start), "")

    def marked_functions(self) -> dict[str, Mode]:
        others = self.functions.keys() - self.definitions.keys() if self._marks else ()
        modes = (
            (name, self._function_mode(node)) for name in others for node in self.functions[name]
        )
        return {name: mode for name, mode in modes if mode}


def _find_marks(text: bytes) -> list[_Mark]:
    marks = []
    for match in _MARK.finditer(text):
        if match[1] in (b"typed", b"symbolic"):
            mode: Mode = "typed" if match[1] == b"typed" else "symbolic"
            marks.append(_Mark(mode, len(text[: match.start()].rstrip()), match.end()))
    return marks
