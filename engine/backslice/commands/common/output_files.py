"""Writes the files that commands make for the user: pages, logs and exported slices.

They can quote the debugged program's memory, so only their owner may read them. A mistyped name
must not destroy a source file, so one replaces only a file of its own kind, unless it is forced.
"""

import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from backslice.commands import Option
from backslice.errors import BacksliceError

Force = Annotated[
    bool, Option(help="Replace the file even if it holds something else.", typed_only=True)
]

_HEAD_BYTES = 4096


@dataclass(frozen=True)
class FileKind:
    name: str
    head: bytes
    """A regular expression for how such a file begins."""

    def check(self, path: Path, force: bool) -> None:
        """Call it before the work, so that a bad name costs no time."""
        if path.is_dir() or not path.parent.is_dir():
            raise BacksliceError(f"Cannot write {path}: name a file in a folder that exists.")
        if force or not path.is_file():
            return
        try:
            with path.open("rb") as file:
                head = file.read(_HEAD_BYTES)
        except OSError as error:
            raise _unwritable(path, error) from None
        if head and not re.match(self.head, head, re.DOTALL):
            raise BacksliceError(
                f"{path} exists, and is not {self.name} from Backslice. "
                "Name another file, or add --force to replace it."
            )

    def write(self, path: Path, content: str, force: bool = False) -> None:
        """Replaces the file in one step, so that a failure leaves the old one."""
        self.check(path, force)
        try:
            if path.exists() and not path.is_file():  # Such as /dev/stdout.
                path.write_text(content, encoding="utf-8")
                return
            target = Path(os.path.realpath(path))
            descriptor, draft = tempfile.mkstemp(".tmp", ".", target.parent)
            try:
                with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                    file.write(content)
                Path(draft).replace(target)
            finally:
                Path(draft).unlink(missing_ok=True)
        except OSError as error:
            raise _unwritable(path, error) from None


PAGE = FileKind("a page", rb"<!DOCTYPE html>.*<title>Path Projection</title>")
SARIF = FileKind("a SARIF log", rb'\{.*"driver": \{\s*"name": "Backslice"')
LCOV = FileKind("an lcov file", rb"TN:backslice\n")
SLICE_JSON = FileKind("a slice", rb'\{\s*"id": \d+,\s*"criterion": ')
SLICE_GRAPH = FileKind("a slice", rb"digraph slice \{")


def _unwritable(path: Path, error: OSError) -> BacksliceError:
    return BacksliceError(f"Cannot write {path} ({error.strerror}). Name another file.")
