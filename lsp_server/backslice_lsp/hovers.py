"""A marked line's values, dependences, chains and stacks, in Markdown or plain text."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from backslice.findings.finding import Chain, Place
from backslice.model import ThreadId, Time
from lsprotocol import types

from backslice_lsp import wording
from backslice_lsp.shown_finding import Entry, Spot

MAX_SECTIONS = 10


def hover(spots: list[tuple[Entry, Spot]], kind: types.MarkupKind) -> types.Hover | None:
    """`spots` are those on the line. A mark is described once, however many hops are there."""
    writer = _Markdown if kind == types.MarkupKind.Markdown else _PlainText
    marks: dict[int, tuple[Entry, Spot]] = {}
    for entry, spot in spots:
        marks.setdefault(id(entry.mark), (entry, spot))
    sections = [writer(*pair).section() for pair in list(marks.values())[:MAX_SECTIONS]]
    if len(marks) > MAX_SECTIONS:
        sections.append(f"And {wording.counted(len(marks) - MAX_SECTIONS, 'more mark')}.")
    if not sections:
        return None
    return types.Hover(types.MarkupContent(kind, "\n\n---\n\n".join(sections)))


class _PlainText:
    def __init__(self, entry: Entry, spot: Spot) -> None:
        self._entry = entry
        self._spot = spot

    def prose(self, text: str) -> str:
        return wording.plain(text)

    def code(self, text: str) -> str:
        return wording.plain(text)

    def heading(self, text: str) -> str:
        return wording.plain(text)

    def link(self, name: str, spot: Spot) -> str:
        return wording.plain(name)

    def section(self) -> str:
        return "\n\n".join(filter(None, self._paragraphs()))

    def _paragraphs(self) -> Iterator[str]:
        entry = self._entry
        mark, finding = entry.mark, entry.shown.finding
        yield self.heading(wording.summary(finding))
        if staleness := wording.staleness(entry.shown, self._spot):
            yield f"{staleness.capitalize()}."
        if self._spot.stale and entry.place.text:
            yield f"It was {self.code(entry.place.text.strip().expandtabs(1))}"
        if mark.message != finding.title:
            yield self.prose(mark.message)
        if entry.chain is None:
            facts = [f"{mark.count:,} times"] if mark.count != 1 else []
            if mark.distance is not None:
                facts.append(f"distance {mark.distance}")
            yield ", ".join([*facts, *_moment(mark.clock, mark.thread)])
            values = [self.code(f"{value.name} = {value.value}") for value in mark.values]
            yield from self._list("Values", values)
            yield from self._list("Depends on", list(self._dependences()))
        for chain in mark.chains:
            yield from self._list(chain.title or "Chain", list(self._hops(chain)))
        for stack in mark.stacks:
            frames = [self._row(frame.function, frame, []) for frame in stack.frames]
            if stack.omitted:
                frames.append(wording.counted(stack.omitted, "more frame"))
            yield from self._list(stack.title or "Stack", frames)
        if mark.omitted:
            yield f"{wording.counted(mark.omitted, 'more detail')} not shown."
        if finding.run:
            yield f"Recording {self.code(Path(finding.run.folder).name)}"

    def _dependences(self) -> Iterator[str]:
        for edge in self._entry.mark.dependences:
            row = self._row(wording.binding(edge), edge.place, _moment(edge.clock, edge.thread))
            yield f"{self.prose(edge.kind)}: {row}"

    def _hops(self, chain: Chain) -> Iterator[str]:
        for index, hop in enumerate(chain.hops, 1):
            if index == len(chain.hops) and chain.omitted:
                yield wording.counted(chain.omitted, "more hop")
            notes = [self.prose(hop.note)] if hop.note else []
            yield self._row(wording.binding(hop), hop.place, notes + _moment(hop.clock, hop.thread))
        if chain.end:
            yield self.prose(wording.ending(chain))

    def _list(self, title: str, rows: list[str]) -> Iterator[str]:
        if rows:
            yield f"{self.prose(title)}:"
            yield "\n".join(f"- {row}" for row in rows)

    def _row(self, subject: str, place: Place, notes: list[str]) -> str:
        spot = self._entry.shown.locate(place, self._spot.document)
        name = wording.place_name(place, spot)
        if spot is None or spot.document.lines is None:
            where = self.prose(name)
        else:
            where = self.link(name, spot)
            notes = [*notes, "stale"] if spot.stale else notes
        row = f"{self.code(subject)} at {where}" if subject else where
        return f"{row} ({', '.join(notes)})" if notes else row


class _Markdown(_PlainText):
    def prose(self, text: str) -> str:
        return wording.prose(text)

    def code(self, text: str) -> str:
        return wording.code(text)

    def heading(self, text: str) -> str:
        return f"#### {wording.prose(text)}"

    def link(self, name: str, spot: Spot) -> str:
        return f"[{wording.prose(name)}]({quote(spot.document.uri, safe='%/:')}#L{spot.line + 1})"


def _moment(clock: Time | None, thread: ThreadId | None) -> list[str]:
    parts = (("thread", thread), ("clock", clock))
    return [f"{name} {number}" for name, number in parts if number is not None]
