"""Parses the way that a user names a moment: `FILE:LINE[:COLUMN][#N]`."""

import re
from dataclasses import dataclass

from backslice.symbols.errors import LocationError

_NUMBER = "[0-9]{1,18}"
_LOCATION = re.compile(
    rf"(?P<file>.+?):(?P<line>{_NUMBER})(?::(?P<column>{_NUMBER}))?(?:#(?P<instance>-?{_NUMBER}))?"
)


@dataclass(frozen=True)
class Location:
    file: str
    line: int
    column: int | None = None
    instance: int | None = None
    """Counts executions from 1, or from the last if negative."""

    @property
    def statement(self) -> str:
        """The location without its instance."""
        return f"{self.file}:{self.line}" + (f":{self.column}" if self.column else "")

    def __str__(self) -> str:
        return self.statement + (f"#{self.instance}" if self.instance else "")


def is_location(text: str) -> bool:
    return _LOCATION.fullmatch(text.strip()) is not None


def parse_location(text: str) -> Location:
    match = _LOCATION.fullmatch(text.strip())
    if match is None:
        raise LocationError(
            f"`{text}` is not a location. Write FILE:LINE, FILE:LINE:COLUMN, or FILE:LINE#N "
            "for the line's N-th execution."
        )
    line = int(match["line"])
    column, instance = (int(match[key]) if match[key] else None for key in ("column", "instance"))
    if line == 0 or column == 0:
        raise LocationError(f"In `{text}`: lines and columns are counted from 1.")
    if instance == 0:
        raise LocationError(f"In `{text}`: executions are counted from 1, and #-1 is the last.")
    return Location(match["file"].strip('"'), line, column, instance)
