"""Cuts from the sources what a page needs: the functions on its paths, and what those name."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from backslice.analyses.projection.outline import Declared, blocks, descend, first_line, last_line
from backslice.analyses.projection.page_content import Definition, Excerpt, Piece
from backslice.analyses.projection.quoted_files import SourceFile, SourceFiles
from backslice.findings.finding import Place

MAX_LINE_LENGTH = 400
MAX_UNIT_LINES = 5_000
"""Of a longer function, only the surroundings of a line are shown."""
MAX_DEFINITION_LINES = 20_000
"""In all. Names that are met after that cannot be revealed."""

_WINDOW = 20
_NAMESAKES = 4
_DEPTH = 2
"""A name in a revealed definition can be revealed too, but that is where it ends."""

_CLASSES = {
    "comment": "comment",
    **dict.fromkeys(("string_literal", "raw_string_literal", "char_literal"), "string"),
    **dict.fromkeys(("number_literal", "null", "true", "false"), "constant"),
    **dict.fromkeys(("primitive_type", "type_identifier"), "type"),
}
_NAMES = ("identifier", "type_identifier", "field_identifier")


@dataclass(frozen=True)
class _Cut:
    number: int
    source: SourceFile
    unit: Node
    depth: int


class Excerpts:
    """Adds to `every`, which the excerpts of other recordings may share."""

    def __init__(self, files: SourceFiles, every: list[Excerpt]) -> None:
        self._files = files
        self._every = every
        self._numbers: dict[tuple[str, int, int], int] = {}
        self._at: dict[tuple[str, int], int | None] = {}
        self._cuts: list[_Cut] = []
        self._room = MAX_DEFINITION_LINES

    def around(self, place: Place) -> int | None:
        """The number of the excerpt that shows the place, if it has source."""
        key = place.file, place.line
        if key not in self._at:
            self._at[key] = self._find(place)
        return self._at[key]

    def finish(self) -> None:
        """Colours the code and links its names, which adds the excerpts that define them."""
        for cut in self._cuts:  # It grows meanwhile, so nearer definitions are served first.
            self._every[cut.number].lines = self._colour(cut)

    def _find(self, place: Place) -> int | None:
        source = self._files.use(place.file) if place.line else None
        if source is None:
            return None
        if place.line > len(source.lines):
            if place.text is None:
                return None
            self._every.append(Excerpt(place.file, place.line, [_plain(place.text)]))
            return len(self._every) - 1
        unit = source.outline.unit_at(place.line) if source.outline else None
        if unit is not None and _length(unit) <= MAX_UNIT_LINES:
            return self._cut(source, unit, depth=0)
        first = place.line - (place.line - 1) % _WINDOW
        return self._add(source, first, first + _WINDOW - 1)

    def _add(self, source: SourceFile, first: int, last: int) -> int:
        key = source.file, first, last
        if key not in self._numbers:
            self._numbers[key] = len(self._every)
            lines = [_plain(line) for line in source.lines[first - 1 : last]]
            self._every.append(Excerpt(source.file, first, lines))
        return self._numbers[key]

    def _cut(self, source: SourceFile, unit: Node, depth: int) -> int:
        known = len(self._every)
        number = self._add(source, first_line(unit), last_line(unit))
        if number == known:
            self._every[number].blocks = blocks(unit)
            self._cuts.append(_Cut(number, source, unit, depth))
            self._room -= _length(unit) if depth else 0
        return number

    def _colour(self, cut: _Cut) -> list[list[Piece]]:
        lines: list[list[Piece]] = [[]]
        for piece in self._pieces(cut):
            if "\n" not in piece[1]:
                lines[-1].append(piece)
                continue
            here, *below = piece[1].split("\n")
            lines[-1].append((piece[0], here))
            lines += ([(piece[0], text)] for text in below)
        return [_tidied(line) for line in lines[: _length(cut.unit)]]

    def _pieces(self, cut: _Cut) -> Iterator[Piece]:
        """The whole lines of the unit, in order."""
        outline = cut.source.outline
        assert outline is not None
        text, variables = outline.text, outline.locals(cut.unit)
        done = text.rfind(b"\n", 0, cut.unit.start_byte) + 1
        for node in descend(cut.unit, lambda node: node.type not in _CLASSES):
            if node.child_count and node.type not in _CLASSES:
                continue
            word = outline.name(node)
            is_keyword = not node.is_named and word.lstrip("#").isidentifier()
            kind = _CLASSES.get(node.type, "keyword" if is_keyword else "")
            yield "", text[done : node.start_byte].decode(errors="replace")
            done = node.end_byte
            found: tuple[Definition, ...] = ()
            if node.type in _NAMES:
                near = variables.get(word, []) if node.type == "identifier" else []
                if local := next((v for v in reversed(near) if node.start_byte in v.visible), None):
                    found = (Definition(cut.number, local.line, is_local=True),)
                elif cut.depth < _DEPTH:
                    found = self._definitions(cut, node, word)
            here = cut.number, first_line(node)
            is_itself = any((each.excerpt, each.line) == here for each in found)
            yield (kind, word, found) if found and not is_itself else (kind, word)
        yield "", text[done : text.find(b"\n", done - 1)].decode(errors="replace")

    def _definitions(self, cut: _Cut, name: Node, word: str) -> tuple[Definition, ...]:
        found = self._declared.get(word, [])
        if name.type == "field_identifier":
            found = [each for each in found if each[1].is_member]
        elif cut.source.file.endswith(".c"):  # In C++, a bare name may be a member of `this`.
            found = [each for each in found if not each[1].is_member]
        if name.type != "field_identifier":
            is_type = name.type == "type_identifier"
            found = [each for each in found if each[1].is_type == is_type] or found
        found = [each for each in found if not each[1].is_promise] or found
        if name.type != "field_identifier":  # A file's own `static` hides those of other files.
            found = [each for each in found if each[0] is cut.source] or found
        if len(found) > _NAMESAKES or self._room <= 0:
            return ()
        definitions = (
            Definition(self._cut(source, declared.unit, cut.depth + 1), declared.line)
            for source, declared in found
            if _length(declared.unit) <= MAX_UNIT_LINES
        )
        return tuple(dict.fromkeys(definitions))

    @cached_property
    def _declared(self) -> dict[str, list[tuple[SourceFile, Declared]]]:
        found: dict[str, list[tuple[SourceFile, Declared]]] = defaultdict(list)
        for source in self._files.searched():
            for name, each in source.outline.declared.items() if source.outline else ():
                found[name] += [(source, declared) for declared in each]
        return found


def _length(unit: Node) -> int:
    return last_line(unit) - first_line(unit) + 1


def _plain(text: str) -> list[Piece]:
    return _tidied([("", text)])


def _tidied(pieces: list[Piece]) -> list[Piece]:
    """Joins plain neighbours, and cuts a line that is too long to read."""
    line: list[Piece] = []
    room = MAX_LINE_LENGTH
    for piece in pieces:
        if len(piece[1]) > room:
            return [*line, (piece[0], piece[1][:room]), ("comment", " …")]
        room -= len(piece[1])
        if line and len(piece) == len(line[-1]) == 2 and piece[0] == line[-1][0]:
            line[-1] = piece[0], line[-1][1] + piece[1]
        elif piece[1]:
            line.append(piece)
    return line
