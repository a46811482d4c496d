"""Marks and the hops of their chains as diagnostics."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from backslice.findings.finding import Mark, Place
from lsprotocol import types

from backslice_lsp import wording
from backslice_lsp.documents import Document
from backslice_lsp.shown_finding import Entry, Spot

SOURCE = "backslice"
MAX_DIAGNOSTICS = 1000
"""For one file. VS Code shows no more."""
MAX_RELATED = 5000
"""For one file, as they are sent again after every edit. Hovers have the rest."""

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "hint": types.DiagnosticSeverity.Hint,
}
_INFORMATION = types.DiagnosticSeverity.Information


def severity(entry: Entry) -> types.DiagnosticSeverity:
    if entry.shown.is_earlier:
        return types.DiagnosticSeverity.Hint
    own = _SEVERITIES.get(entry.mark.severity, _INFORMATION)
    if entry.chain is not None and own < _INFORMATION:
        return types.DiagnosticSeverity.Hint  # A hit is one row in the list of problems.
    return own


def by_importance(entries: list[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (severity(entry), entry.rank))


def diagnose(
    document: Document, entries: list[Entry], *, with_related: bool
) -> tuple[list[types.Diagnostic], set[Path]]:
    """A file's diagnostics, and the files that their related information points into."""
    entries = by_importance([entry for entry in entries if not _repeats_its_mark(entry)])
    kept = entries if len(entries) <= MAX_DIAGNOSTICS else entries[: MAX_DIAGNOSTICS - 1]
    room = MAX_RELATED if with_related else 0
    diagnostics = []
    mentioned: set[Path] = set()
    for entry in kept:
        spot = entry.shown.spot(entry.place, document)
        diagnostic = _diagnostic(entry, spot)
        if room > 0:
            here = types.Location(document.uri, diagnostic.range)
            related = [
                _related(entry, place, text, document, here, mentioned)
                for place, text in islice(_rows(entry), MAX_RELATED)
            ]
            diagnostic.related_information = related or None
            room -= len(related)
        diagnostics.append(diagnostic)
    if left_out := len(entries) - len(kept):
        diagnostics.append(
            types.Diagnostic(
                types.Range(types.Position(0, 0), types.Position(0, 0)),
                f"{wording.counted(left_out, 'more distant mark')} in this file are not listed. "
                "Hover over a line to see its marks.",
                _INFORMATION,
                code=_code(entries[len(kept)]),
                source=SOURCE,
            )
        )
    return diagnostics, mentioned


def _repeats_its_mark(entry: Entry) -> bool:
    hop, mark = entry.place, entry.mark.place
    return entry.chain is not None and (hop.file, hop.line) == (mark.file, mark.line)


def _code(entry: Entry) -> str:
    return "chain" if entry.chain else wording.plain(entry.mark.code or entry.shown.finding.kind)


def _diagnostic(entry: Entry, spot: Spot) -> types.Diagnostic:
    mark, finding = entry.mark, entry.shown.finding
    if entry.chain is None:
        message, clock = mark.message or finding.title, mark.clock
    else:
        title = wording.chain_title(mark, entry.chain, finding)
        message, clock = f"{title}: {wording.hops_text(entry)}", entry.hops[0].clock
    if staleness := wording.staleness(entry.shown, spot):
        message = f"({staleness}) {message}"
    return types.Diagnostic(
        entry.shown.range(entry.place, spot),
        wording.plain(message),
        severity(entry),
        code=_code(entry),
        source=SOURCE,
        data={
            "finding": str(entry.shown.path),
            "kind": finding.kind,
            "rank": entry.rank,
            "distance": mark.distance,
            "clock": clock,
            "stale": bool(staleness),
        },
    )


def _rows(entry: Entry) -> Iterator[tuple[Place, str]]:
    if entry.chain is None:
        yield from _mark_rows(entry.mark)
    else:
        yield entry.mark.place, entry.mark.message


def _mark_rows(mark: Mark) -> Iterator[tuple[Place, str]]:
    for number, chain in enumerate(mark.chains, 1):
        title = chain.title or (f"chain {number}" if len(mark.chains) > 1 else "")
        for hop in chain.hops:
            text = wording.hop_text(chain, hop)
            yield hop.place, f"{title}: {text}" if title else text
    for stack in mark.stacks:
        for depth, frame in enumerate(stack.frames):
            yield frame, f"{stack.title}: #{depth} {frame.function}".rstrip()
    for edge in mark.dependences:
        text = ": ".join(filter(None, (edge.kind, wording.binding(edge))))
        if edge.thread is not None and edge.thread != mark.thread:
            text += f" (thread {edge.thread})"
        yield edge.place, text


def _related(
    entry: Entry,
    place: Place,
    text: str,
    document: Document,
    here: types.Location,
    mentioned: set[Path],
) -> types.DiagnosticRelatedInformation:
    spot = entry.shown.locate(place, document)
    if spot is not None:
        mentioned.add(spot.document.path)
    if spot is None or spot.document.lines is None:
        # There is nothing to open, but the row may be the one that says where the value began.
        location, text = here, f"{text} [no source: {wording.place_name(place, None)}]"
    else:
        location = types.Location(spot.document.uri, entry.shown.range(place, spot))
        if spot.stale:
            text += " (stale)"
    return types.DiagnosticRelatedInformation(location, wording.plain(text))
