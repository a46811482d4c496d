"""Where the text of a source file is today."""

import filecmp
import os
from collections.abc import Mapping
from pathlib import Path

from backslice.format.saved_sources import saved_source, saved_sources
from backslice.symbols.descriptions import SourceFile


class Sources:
    def __init__(
        self, recording_folder: Path, cwd: str, source_map: Mapping[str, str] | None = None
    ) -> None:
        self._folder = recording_folder
        self._cwd = cwd
        prefixes = [(Path(old), Path(new)) for old, new in (source_map or {}).items()]
        self._prefixes = sorted(prefixes, key=lambda pair: -len(pair[0].parts))

    def find(self, file: str) -> SourceFile:
        """`file` is as a `Place` has it."""
        saved = saved_source(self._folder, file)
        for path in self._candidates(file):
            if os.access(path, os.R_OK) and path.is_file():
                changed = saved is not None and not filecmp.cmp(path, saved, shallow=False)
                return SourceFile(path, saved, changed)
        return SourceFile(saved, saved, changed=False)

    def spellings(self, file: str) -> set[str]:
        """The real paths by which an editor may know `file`."""
        saved = saved_source(self._folder, file)
        return {os.path.realpath(path) for path in [*self._candidates(file), saved] if path}

    def _candidates(self, file: str) -> list[Path]:
        path = Path(file)
        found = [
            new / path.relative_to(old)
            for old, new in self._prefixes
            if path.is_relative_to(old) and path.is_absolute() == old.is_absolute()
        ]
        recorded = [Path(s.real_path) for s in saved_sources(self._folder) if s.path == file]
        if path.is_absolute():
            return [*found, path, *recorded]
        return [*found, *recorded, Path(self._cwd, path)]  # as `-ffile-prefix-map` leaves it
