"""Picks the code of one statement or condition out of a line that has several."""

import re
from itertools import pairwise

from backslice.model import Range
from backslice.program.ranges import covers, merged
from backslice.symbols.code import Code
from backslice.symbols.descriptions import LineCode, Place
from backslice.symbols.errors import LocationError

_TOKEN = re.compile(rb"""//.*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|\S""")
_CONTROLS = (b"if", b"while", b"for", b"switch")


def source_lines(code: Code, file: str) -> list[bytes] | None:
    """The file's text as it was when the run was recorded, if that was kept."""
    source = code.sources.find(file)
    path = source.saved or source.path
    try:
        return path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines() if path else None
    except OSError:
        return None


def statement_code(code: Code, place: Place, column: int) -> list[LineCode]:
    """The code of the statement that holds `column`, in each function that has some."""
    lines = source_lines(code, place.file)
    if lines is None or place.line > len(lines):
        raise LocationError(f"A column needs the text of `{place.file}`, which was not found.")
    columns = statement_columns(lines[place.line - 1], column)
    found = [
        LineCode(line.function, ranges)
        for line in code.line_code(place)
        if (ranges := _within_columns(code, line, place, columns))
    ]
    if not found:
        raise LocationError(
            f"The debug information has no code at column {column} of {place.file}:{place.line}. "
            "Leave the column out."
        )
    return found


def statement_columns(text: bytes, column: int) -> range:
    """The columns of the statement around `column`. DWARF only gives those of its operators."""
    edges = [1]
    opened_by: list[bytes] = []
    previous = b""
    for match in _TOKEN.finditer(text):
        token = match.group()
        ends = token in (b";", b"{", b"}", b"else")
        if token == b"(":
            opened_by.append(previous)
        elif token == b")" and opened_by:
            ends = opened_by.pop() in _CONTROLS
        if ends:
            edges.append(match.end() + 1)
        previous = token
    edges.append(len(text) + 1)
    return next((range(a, b) for a, b in pairwise(edges) if a <= column < b), range(0))


def _within_columns(code: Code, line: LineCode, place: Place, columns: range) -> tuple[Range, ...]:
    chosen = []
    inside = False
    for span, column in sorted(code.columns(line.function)):
        if covers(line.ranges, span.start):
            row = line.function.row_at(span.start)
            # Inlined code has the columns of another line, and goes with the code before it.
            if row is not None and row.place == place:
                inside = column in columns
            if inside:
                chosen.append(span)
    return merged(chosen)
