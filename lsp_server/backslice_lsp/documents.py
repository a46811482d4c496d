"""Today's text of each file: the editor's buffer if it is open, else what is on disk.

Files are known by their real path, and named to the client in its own spelling.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

from backslice.findings.text import read_source, split_lines

Stamp = tuple[int, int, int] | None


def stamp_of(path: Path) -> Stamp:
    """Differs whenever the file has been written or replaced."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size


def path_of_uri(uri: str) -> Path | None:
    """Also of the debug adapter's copy of a file, as VS Code and nvim-dap name that."""
    if in_neovim := re.fullmatch(r"dap-src://\d+/\d+/(.+)", uri):
        return Path(in_neovim[1])
    parts = urlsplit(uri)
    if parts.scheme not in ("file", "debug"):
        return None
    return Path(os.fsdecode(unquote_to_bytes(parts.path)))


def real_path(file: str | Path) -> Path | None:
    """None for a name that is no file of the user's, such as a library's `./string/memcpy.c`."""
    try:
        return Path(os.path.realpath(file)) if Path(file).is_absolute() else None
    except ValueError:  # It has a NUL, or a letter that this locale's file names cannot have.
        return None


@dataclass(frozen=True, eq=False)
class Document:
    """One version of a file's text."""

    uri: str
    path: Path
    lines: list[str] | None
    """None if the file cannot be read."""
    position_encoding: str

    def line(self, number: int) -> str:
        return self.lines[number] if self.lines and number < len(self.lines) else ""

    def to_client(self, line: int, index: int) -> int:
        """The client's column for an index into a line."""
        return self._width(self.line(line)[:index])

    def from_client(self, line: int, column: int) -> int:
        text = self.line(line)
        for index, character in enumerate(text):
            column -= self._width(character)
            if column < 0:
                return index
        return len(text)

    def _width(self, text: str) -> int:
        if text.isascii() or self.position_encoding == "utf-32":
            return len(text)
        if self.position_encoding == "utf-8":
            return len(text.encode("utf-8", "surrogatepass"))
        return len(text.encode("utf-16-le", "surrogatepass")) // 2


class Documents:
    def __init__(self) -> None:
        self.position_encoding = "utf-16"
        self.folders: dict[Path, Path] = {}
        """The editor's folders: their real paths, and its spelling of them."""
        self.opened: dict[str, Document] = {}
        self._on_disk: dict[Path, tuple[Stamp, Document]] = {}

    def set_folders(self, uris: list[str]) -> None:
        paths = filter(None, map(path_of_uri, uris))
        self.folders = {real: path for path in paths if (real := real_path(path))}

    def edit(self, uri: str, text: str) -> Document | None:
        path = path_of_uri(uri)
        if path is None or (real := real_path(path)) is None:
            return None
        lines = split_lines(text)
        if text.startswith("\ufeff"):  # A client that sends the mark also counts it.
            lines[0] = "\ufeff" + lines[0]
        self.opened[uri] = Document(uri, real, lines, self.position_encoding)
        return self.opened[uri]

    def close(self, uri: str) -> Document | None:
        return self.opened.pop(uri, None)

    def of(self, path: Path) -> list[Document]:
        """The file under each name by which it is open, or else as on disk; then its copies."""
        buffers = [document for document in self.opened.values() if document.path == path]
        files = [document for document in buffers if document.uri.lower().startswith("file:")]
        copies = [document for document in buffers if document not in files]
        return [*(files or [self._from_disk(path)]), *copies]

    def _from_disk(self, path: Path) -> Document:
        if path not in self._on_disk:
            stamp = stamp_of(path)
            text = read_source(path)
            lines = text.lines if text else None
            self._on_disk[path] = (
                stamp,
                Document(self._uri(path), path, lines, self.position_encoding),
            )
        return self._on_disk[path][1]

    def changed_on_disk(self) -> set[Path]:
        """The files that were written since they were last read, which are then forgotten."""
        changed = {path for path, (stamp, _) in self._on_disk.items() if stamp != stamp_of(path)}
        for path in changed:
            del self._on_disk[path]
        return changed

    def forget_disk(self) -> None:
        self._on_disk.clear()

    def _uri(self, path: Path) -> str:
        for real, spelled in self.folders.items():
            if path.is_relative_to(real):
                return (spelled / path.relative_to(real)).as_uri()
        return path.as_uri()
