"""A finding on show: its marks sorted by file, and its places found in today's text."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from backslice.findings.finding import Action, Chain, Finding, Hop, Mark, Place
from backslice.findings.limits import shorten
from backslice.findings.text import SourceText, read_source
from lsprotocol import types

from backslice_lsp.alignment import BLANKS, Alignment, comparable
from backslice_lsp.documents import Document, Documents, Stamp, real_path


@dataclass(frozen=True, slots=True)
class Entry:
    """Something to show on a line: a mark, or the hops of one of its chains that are on it."""

    shown: "Shown"
    rank: int
    mark: Mark
    place: Place
    chain: Chain | None = None
    hops: tuple[Hop, ...] = ()


class Spot(NamedTuple):
    """Where a place is now."""

    document: Document
    line: int
    stale: bool


class Shown:
    def __init__(
        self,
        path: Path,
        workspace: Path,
        finding: Finding,
        documents: Documents,
        stamp: Stamp,
        is_earlier: bool,
    ) -> None:
        self.path = path
        self.is_earlier = is_earlier
        """The user has moved on to a newer run, of which this may not be true."""
        self.written = stamp[1] if stamp else 0
        """When this version was stored. The file may hold a newer one by now."""
        self.workspace = workspace
        self.finding = finding
        self._documents = documents
        self._real_path = cache(real_path)
        self._copies = {self._real_path(source.file): source.copy for source in finding.sources}
        self._baselines: dict[Path, SourceText] = {}
        self._alignments: dict[str, tuple[Document, Alignment]] = {}
        self.entries: dict[Path, list[Entry]] = {}
        """For each file, in order of rank."""
        for rank, mark in enumerate(finding.marks):
            self._add(Entry(self, rank, mark, mark.place))
            for chain in mark.chains:
                by_line = defaultdict(list)
                for hop in chain.hops:
                    by_line[hop.place.file, hop.place.line].append(hop)
                for hops in by_line.values():
                    self._add(Entry(self, rank, mark, hops[0].place, chain, tuple(hops)))
            for aside in other_moments(mark):
                self._add(Entry(self, rank, aside, aside.place))

    def file_of(self, place: Place) -> Path | None:
        return self._real_path(place.file) if place.line else None

    def locate(self, place: Place, near: Document | None = None) -> Spot | None:
        """Finds a place in any file, preferring `near`'s buffer if it is that file."""
        path = self.file_of(place)
        if path is None:
            return None
        return self.spot(place, near if near and near.path == path else self._documents.of(path)[0])

    def spot(self, place: Place, document: Document) -> Spot:
        if document.lines is None:
            return Spot(document, place.line - 1, stale=True)
        line, same = self._alignment(document).current_line(place.line - 1)
        baseline = self._baselines[document.path]
        if same and place.text not in (None, baseline.lines[place.line - 1]):
            # Without the recording's copy, the baseline may itself be newer than the run.
            then = comparable(place.text or "", baseline.encoding)
            now = baseline.lines[place.line - 1]
            same = then in {comparable(text, baseline.encoding) for text in (now, shorten(now))}
        return Spot(document, line, stale=not same)

    def range(self, place: Place, spot: Spot) -> types.Range:
        """The place's span if it has one that still holds, else its line without the blanks."""
        document, first = spot.document, spot.line
        last, text = first, document.line(first)
        start, end = indent(text), len(text.rstrip(BLANKS))
        if not spot.stale:
            if place.column:
                start = self._index(document, place.line, place.column, first)
            if place.end_line > place.line:
                last, same = self._alignment(document).current_line(place.end_line - 1)
                end = len(document.line(last).rstrip(BLANKS))
                if same and place.end_column:
                    end = self._index(document, place.end_line, place.end_column, last)
            elif place.end_column:
                end = self._index(document, place.line, place.end_column, first)
        if last == first:
            end = max(start, end)
        return types.Range(
            types.Position(first, document.to_client(first, start)),
            types.Position(last, document.to_client(last, end)),
        )

    def _add(self, entry: Entry) -> None:
        if path := self.file_of(entry.place):
            self.entries.setdefault(path, []).append(entry)

    def _index(self, document: Document, recorded_line: int, column: int, line: int) -> int:
        """Turns a recorded byte column into an index into today's line, which may be indented."""
        baseline = self._baselines[document.path]
        then = baseline.lines[recorded_line - 1]
        before = then.encode(baseline.encoding, "replace")[: column - 1]
        index = len(before.decode(baseline.encoding, "ignore"))
        return max(0, index + indent(document.line(line)) - indent(then))

    def _alignment(self, document: Document) -> Alignment:
        known = self._alignments.get(document.uri)
        if known is None or known[0] is not document:
            known = document, Alignment(self._baseline(document), document.lines or [])
            self._alignments[document.uri] = known
        return known[1]

    def _baseline(self, document: Document) -> SourceText:
        """The file as recorded or, failing that, as it was when first seen."""
        path = document.path
        if path not in self._baselines:
            copy = self._copies.get(path)
            text = (read_source(Path(copy)) if copy else None) or read_source(path)
            self._baselines[path] = text or SourceText(document.lines or [])
        return self._baselines[path]


def other_moments(mark: Mark) -> Iterator[Mark]:
    """A quiet mark at the top of each further stack, such as a free, or a race's other access."""
    for stack in mark.stacks:
        top = next((frame for frame in stack.frames if frame.line), None)
        if top is None or (top.file, top.line) == (mark.place.file, mark.place.line):
            continue
        if stack.clock is not None and stack.clock != mark.clock:
            title = ": ".join(filter(None, (mark.code, stack.title)))
            yield Mark(
                top,
                f"{title}. {mark.message}",
                "hint",
                mark.code,
                mark.distance,
                clock=stack.clock,
                thread=stack.thread,
                actions=(Action(title, f"goto {stack.clock}"),),
            )


def indent(line: str) -> int:
    return len(line) - len(line.lstrip(BLANKS))
