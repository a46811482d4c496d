"""Source files as lines, read the same way by those who write findings and those who show them."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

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
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return SourceText(split_lines(data.decode("utf-16", "replace")))
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return SourceText(split_lines(data.decode()))
    except UnicodeDecodeError:
        return SourceText(split_lines(data.decode("latin-1")), "latin-1")
