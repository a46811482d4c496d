"""What the client said of itself, and its way of counting lines and columns."""

from typing import Literal

import msgspec

from backslice_dap.protocol.request import Arguments


class Editor(Arguments, frozen=True):
    """The arguments of `initialize`. The engine counts lines from 1."""

    lines_from_one: bool = msgspec.field(default=True, name="linesStartAt1")
    columns_from_one: bool = msgspec.field(default=True, name="columnsStartAt1")
    path_format: Literal["path", "uri"] = "path"
    supports_progress_reporting: bool = False
    supports_run_in_terminal_request: bool = False
    supports_start_debugging_request: bool = False

    @property
    def first_column(self) -> int:
        return int(self.columns_from_one)

    def line_out(self, line: int) -> int:
        return line if self.lines_from_one else line - 1

    def line_in(self, line: int) -> int:
        return line if self.lines_from_one else line + 1

    def before_column(self, text: str, column: int) -> str:
        """The part of a line that is left of a column. Columns count UTF-16 units."""
        units = max(0, column - self.first_column)
        return _utf16(text)[: 2 * units].decode("utf-16-le", "surrogatepass")


def utf16_length(text: str) -> int:
    return len(_utf16(text)) // 2


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")
