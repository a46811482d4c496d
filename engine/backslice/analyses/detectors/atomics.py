"""Tells atomic loads and stores from plain ones.

On x86-64 both are the same instructions, so only the source can say. The tool has already ordered
each read after the write that it saw; what is left to decide is whether that pair is itself a race.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache, cached_property, lru_cache
from pathlib import Path

from backslice.analyses.detectors.hit_records import Access
from backslice.findings.text import read_source
from backslice.format.saved_sources import is_system_source
from backslice.symbols.code import Code

_NOT_CODE = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|/\*.*?\*/|//[^\n]*""", re.S)
_WORD = re.compile(r"[A-Za-z_]\w*")
_OPERATION = re.compile(r"(?i)(?:\b|_)atomic_\w*\s*\(|\b__sync_\w+|\bmemory_order|\b__ATOMIC_")
_OPENMP = re.compile(r"\s*#\s*pragma\s+omp\s+atomic\b")
_INCLUDE = re.compile(r'(?m)^[ \t]*#[ \t]*include[ \t]*["<]([^">\n\0]{1,200})[">]')
_DEFINE = re.compile(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)((?:\\\r?\n|[^\n])*)")
_DECLARATION = re.compile(r"\b(?:_Atomic|atomic_[a-z0-9_]+(?=\s+[\w*]))\b([^;{}=]{0,200})")
_DECLARED = re.compile(r"(\w+)\s*(?:\[[^\]]*\]\s*)*(?:,|$)")
_LIKE_A_MACRO = re.compile(r"\b(_*[A-Z][A-Z0-9_]+)\s*\(")
_MOST_HEADERS = 2000


class Nature(Enum):
    PLAIN = auto()
    ATOMIC = auto()
    UNKNOWN = auto()


class Atomics:
    def __init__(self, code: Code) -> None:
        self._code = code
        self._text = cache(_text)
        self._vocabulary = cache(self._read_vocabulary)
        self._nature_at = cache(self._read_nature)

    def nature(self, access: Access) -> Nature:
        return Nature.PLAIN if access.agent else self._nature_at(access.stack[0])

    def _read_nature(self, address: int) -> Nature:
        place = self._code.exact_place(address)
        callers = (scope.place for scope in self._code.scopes_at(address)[1:])
        files = (each.file for each in (place, *callers) if each)
        if any(is_system_source(file) and "atomic" in Path(file).name for file in files):
            return Nature.ATOMIC
        found = self._code.sources.find(place.file) if place else None
        path = found and (found.saved or found.path)
        lines = without_comments(self._text(path)).split("\n") if path else []
        if not place or not found or not path or place.line > len(lines):
            return Nature.UNKNOWN
        line = lines[place.line - 1]
        if _OPERATION.search(line) or any(map(_OPENMP.match, lines[: place.line][-2:])):
            return Nature.ATOMIC
        if is_system_source(place.file):
            return Nature.PLAIN
        atomic, macros = self._vocabulary(path, (found.path or path).parent)
        if atomic.intersection(_WORD.findall(line)):
            return Nature.ATOMIC
        return Nature.PLAIN if macros.issuperset(_LIKE_A_MACRO.findall(line)) else Nature.UNKNOWN

    def _read_vocabulary(self, path: Path, folder: Path) -> tuple[set[str], set[str]]:
        """The variables and macros of a file and its headers that are atomic, and all macros."""
        atomic: set[str] = set()
        uses: dict[str, set[str]] = {}
        for text in map(without_comments, self._with_headers(path, folder)):
            for declarators in _DECLARATION.findall(text):
                atomic.update(_DECLARED.findall(declarators.strip()))
            for name, body in _DEFINE.findall(text):
                uses.setdefault(name, set()).update(_WORD.findall(body))
                if _OPERATION.search(body):
                    atomic.add(name)
        while more := {name for name, words in uses.items() if words & atomic} - atomic:
            atomic |= more
        return atomic, set(uses)

    def _with_headers(self, path: Path, folder: Path) -> Iterator[str]:
        """A header of only macros is not in the debug information, so it is searched for."""
        files = [(path, folder)]
        seen: set[str] = set()
        for file, beside in files:
            yield (text := self._text(file))
            for name in _INCLUDE.findall(text):
                if name not in seen and len(seen) < _MOST_HEADERS:
                    seen.add(name)
                    found = (each / name for each in (beside, *self._include_folders))
                    if header := next(filter(self._text, found), None):
                        files.append((header, header.parent))

    @cached_property
    def _include_folders(self) -> list[Path]:
        own = (
            self._code.sources.find(f).path for f in self._code.files() if not is_system_source(f)
        )
        near = {folder for path in own if path for folder in path.parents[:2]}
        folders = (each for folder in sorted(near) for each in (folder, folder / "include"))
        return [each for each in folders if each.is_dir() and not is_system_source(f"{each}/")]


def _text(path: Path) -> str:
    source = read_source(path)
    return "\n".join(source.lines) if source else ""


@lru_cache(maxsize=32)
def without_comments(text: str) -> str:
    """And without strings. The lines keep their numbers."""
    return _NOT_CODE.sub(lambda found: " " + "\n" * found[0].count("\n"), text)
