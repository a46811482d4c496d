"""The protocol's `Source` for each file that the debug information names."""

from pathlib import Path

from backslice.decoding import decode
from backslice.errors import BacksliceError
from backslice.format.saved_sources import is_system_source
from backslice.symbols.descriptions import Place
from backslice.symbols.source_paths import Sources
from backslice.terminal import printable_line

from backslice_dap.path_spellings import Spellings
from backslice_dap.protocol.framing import Json


class SourceCatalog:
    """A file that is gone or has changed is shown as it was recorded, through a reference."""

    def __init__(self, spellings: Spellings) -> None:
        self._spellings = spellings
        self._references: dict[tuple[str, Path], int] = {}
        """By file and copy: editors keep a reference's text, which a restart may change."""

    def describe(self, sources: Sources, place: Place | None) -> Json | None:
        """None if there is no text to show."""
        if place is None or place.line < 1:
            return None
        found = sources.find(place.file)
        if found.path is None:
            return None
        source: Json = {"name": printable_line(Path(place.file).name)}
        if found.saved and (found.changed or found.path == found.saved):
            reference = self._references.setdefault(
                (place.file, found.saved), len(self._references) + 1
            )
            source |= {"path": place.file, "sourceReference": reference, "origin": "as recorded"}
        else:
            source["path"] = self._spellings.spell(found.path)
        if is_system_source(place.file):
            source |= {"origin": "system header", "presentationHint": "deemphasize"}
        return source

    def file_of(self, reference: int) -> str:
        for (file, _), number in self._references.items():
            if number == reference:
                return file
        raise BacksliceError(f"There is no source with the reference {reference}.")


def read_source(path: Path) -> str:
    try:
        text, _ = decode(path.read_bytes())
    except OSError as error:
        raise BacksliceError(f"Cannot read {path}: {error.strerror}.") from None
    return text
