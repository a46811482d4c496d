"""The text of the files that a page may quote: as recorded wherever the recording kept a copy."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from backslice.analyses.projection.outline import Outline
from backslice.findings.finding import Finding
from backslice.findings.text import read_source
from backslice.format.saved_sources import is_system_source

MAX_PARSED_BYTES = 4 << 20
"""A larger file is shown without its structure."""
MAX_SEARCHED_BYTES = 8 << 20
"""How much source, besides the files on a path, is searched for definitions."""

_HEADERS = (".h", ".hh", ".hpp", ".hxx")
_CODE = (*_HEADERS, ".c", ".cc", ".cpp", ".cxx", ".c++", ".inc", ".inl", ".ipp", ".tcc")


class SourceFile:
    def __init__(self, file: str, copy: Path | None) -> None:
        self.file = file
        self.copy = copy

    @cached_property
    def lines(self) -> list[str]:
        text = read_source(self.copy or Path(self.file))
        return [] if text is None else text.lines

    @cached_property
    def outline(self) -> Outline | None:
        is_code = Path(self.file).suffix.lower() in _CODE
        if is_code and 0 < sum(map(len, self.lines)) <= MAX_PARSED_BYTES:
            return Outline(self.lines, self.file)
        return None

    @property
    def notice(self) -> str | None:
        if not self.lines:
            return (
                f"The source file {self.file} is missing. "
                "Put it back at that path, and make this page again."
            )
        if self.copy is None:
            return f"The recording has no copy of {self.file}, so it is shown as it is today."
        today = read_source(Path(self.file))
        if today is not None and today.lines != self.lines:
            return f"{self.file} has changed since. It is shown as it was recorded."
        return None


class SourceFiles:
    """The files of one recording, by the paths that the user knows them by."""

    def __init__(self) -> None:
        self._files: dict[str, SourceFile] = {}
        self._used: dict[str, SourceFile] = {}
        self._has_recording = True

    def add(self, file: str, copy: Path | None) -> None:
        if copy is not None and copy.is_file():
            self._files.setdefault(file, SourceFile(file, copy))

    def add_from(self, finding: Finding) -> None:
        for source in finding.sources:
            self.add(source.file, Path(source.copy))
        self._has_recording = finding.run is not None

    def use(self, file: str) -> SourceFile | None:
        """None for the system's own code, which is named but not shown."""
        if not file or is_system_source(file):
            return None
        self._used[file] = self._files.setdefault(file, SourceFile(file, None))
        return self._used[file]

    def notices(self) -> list[str]:
        files = (each for each in self._used.values() if self._has_recording or not each.lines)
        return [notice for each in files if (notice := each.notice)]

    def searched(self) -> Iterator[SourceFile]:
        """Where to look for definitions: the files on a path, then headers, then the others."""
        yield from self._used.values()
        others = [each for file, each in self._files.items() if file not in self._used]
        room = MAX_SEARCHED_BYTES
        for each in sorted(others, key=lambda each: not each.file.endswith(_HEADERS)):
            if (room := room - sum(map(len, each.lines))) < 0:
                return
            yield each
