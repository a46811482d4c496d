"""Matches the source lines of two builds."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from enum import Enum, auto
from functools import cache
from pathlib import PurePath

from backslice.analyses.symptoms.expected_output import common_length
from backslice.format.saved_sources import is_system_source
from backslice.session import Debugger
from backslice.session.statements import source_lines
from backslice.symbols.descriptions import Place


class Edit(Enum):
    NONE = auto()
    CHANGED = auto()
    UNMATCHED = auto()
    """The other build has no such line."""


class Sources:
    """Of one run, beside the other's."""

    def __init__(self, first: Debugger, second: Debugger, *, is_second: bool) -> None:
        self.is_second = is_second
        self._runs = first, second
        self._pairs = {pair[is_second]: pair for pair in file_pairs(first, second)}
        self._lines = cache(self._match_lines)

    def identify(self, place: Place) -> tuple[object, Edit]:
        """A name that the line has in both builds."""
        pair = self._pairs.get(place.file)
        if pair is None:
            return (self.is_second, place), Edit.UNMATCHED
        lines = self._lines(pair)
        if lines is not None and place.line not in lines:
            return (self.is_second, place), Edit.UNMATCHED
        line, edit = lines[place.line] if lines else (place.line, Edit.NONE)
        return (pair, line), edit

    def _match_lines(self, pair: tuple[str, str]) -> dict[int, tuple[int, Edit]] | None:
        """The first build's number for each of this one's lines. None if they are the same."""
        ours, theirs = (
            [line.strip() for line in source_lines(run.symbols.code, file) or ()]
            for run, file in zip(self._runs, pair, strict=True)
        )
        if not ours or not theirs or ours == theirs:
            return None
        return {
            both[self.is_second] + 1: (both[0] + 1, Edit.NONE if tag == "equal" else Edit.CHANGED)
            for tag, *edges in SequenceMatcher(None, ours, theirs).get_opcodes()
            for both in zip(range(*edges[:2]), range(*edges[2:]), strict=False)
        }


def own_files(run: Debugger) -> dict[str, list[str]]:
    """By their names."""
    files: dict[str, list[str]] = {}
    for file in run.symbols.code.files():
        if not is_system_source(file):
            files.setdefault(PurePath(file).name, []).append(file)
    return files


def file_pairs(first: Debugger, second: Debugger) -> Iterator[tuple[str, str]]:
    """Among files of one name, those whose paths end most alike belong together."""
    their_files = own_files(second)
    for name, ours in own_files(first).items():
        pairs = [(one, other) for one in ours for other in their_files.get(name, ())]
        pairs.sort(key=lambda pair: common_length(pair[0][::-1], pair[1][::-1]))
        while pairs:
            yield (best := pairs.pop())
            pairs = [pair for pair in pairs if pair[0] != best[0] and pair[1] != best[1]]
