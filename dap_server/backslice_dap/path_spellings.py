"""Names files to the client as the client names them, though they are matched by real path."""

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

from backslice.errors import BacksliceError


def real_path(path: str | Path) -> Path:
    try:
        return Path(os.path.realpath(path))
    except ValueError:
        raise BacksliceError(f"{str(path)!r} cannot be the name of a file.") from None


class Spellings:
    """Learns, from the paths that the client sends, which symbolic links it goes through."""

    def __init__(self) -> None:
        self.as_uris = False
        self._known: dict[Path, Path] = {}

    def learn(self, spelled: str) -> Path:
        """Take note of the path of a source file, and return its real path."""
        if spelled.startswith("file://"):
            spelled = unquote(urlsplit(spelled).path, errors="surrogateescape")
        self._known |= _with_parents(Path(spelled))
        return real_path(spelled)

    def guess_from(self, path: Path) -> None:
        """Take note of a path that says less about source files than any seen before it."""
        self._known = _with_parents(path) | self._known

    def spell(self, path: Path) -> str:
        real = real_path(path)
        known = next((each for each in (real, *real.parents) if each in self._known), None)
        spelled = self._known[known] / real.relative_to(known) if known else path
        return spelled.absolute().as_uri() if self.as_uris else str(spelled)


def _with_parents(path: Path) -> dict[Path, Path]:
    if not path.is_absolute():
        return {}
    return {real_path(each): each for each in (path, *path.parents)}
