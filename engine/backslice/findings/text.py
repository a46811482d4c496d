"""Source files as lines, read the same way by those who write findings and those who show them."""

import re
from dataclasses import dataclass
from pathlib import Path

from backslice.decoding import decode

MAX_SOURCE_BYTES = 32 << 20

# Compilers and editors agree on these three. `str.splitlines` would also break at a form feed.
_LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class SourceText:
    lines: list[str]
    encoding: str = "utf-8"
    """What turns a line back into the bytes that a place's columns count."""


def split_lines(text: str) -> list[str]:
    return _LINE_END.split(text.removeprefix("\ufeff"))


def read_source(path: Path) -> SourceText | None:
    """The file's lines, or None if it is missing, too large or not an ordinary file."""
    try:
        if not path.is_file() or path.stat().st_size > MAX_SOURCE_BYTES:
            return None
        data = path.read_bytes()
    except (OSError, ValueError):
        return None
    text, encoding = decode(data)
    return SourceText(split_lines(text), "latin-1" if encoding == "latin_1" else "utf-8")
