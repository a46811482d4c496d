"""Findings as data, for a plug-in's own trees and highlights. Places are given in today's text."""

from typing import Any

from backslice.findings.finding import Chain, Dependence, Hop, Mark, Place, Stack

from backslice_lsp import wording
from backslice_lsp.documents import Document
from backslice_lsp.shown_finding import Shown, other_moments

FINDINGS = "backslice.lsp.findings"
MARKS = "backslice.lsp.marks"
HIGHLIGHTS = "backslice.lsp.highlights"
CHANGED = "backslice/changed"
"""A notification, for a client with the experimental capability `backsliceViews`."""

MAX_PAGE = 200
_MAX_MOMENTS = 200

Json = dict[str, Any]


def findings(shown: list[Shown]) -> list[Json]:
    """Newest first."""
    return [_finding(each) for each in sorted(shown, key=lambda each: -each.written)]


def marks(shown: Shown, start: int, count: int) -> list[Json]:
    start = max(start, 0)
    page = shown.finding.marks[start : start + min(max(count, 0), MAX_PAGE)]
    return [_mark(shown, mark) for mark in page]


def highlights(shown: Shown, document: Document) -> list[Json]:
    """One for each unchanged line that the finding marks, however many there are.

    `nearness` falls from 1 at the criterion, or a chain's use, towards 0. It goes by the order
    of the distances, as a loop makes their sizes leap.
    """
    distances = sorted({mark.distance or 0 for mark in shown.finding.marks})
    order = {distance: index for index, distance in enumerate(distances)}
    by_line: dict[int, float] = {}
    for entry in shown.entries.get(document.path, ()):
        if entry.chain is None:
            nearness = 1 - order[entry.mark.distance or 0] / len(order)
        else:
            nearness = 1 - entry.chain.hops.index(entry.hops[0]) / len(entry.chain.hops)
        spot = shown.spot(entry.place, document)
        if not spot.stale:
            by_line[spot.line] = max(nearness, by_line.get(spot.line, 0))
    return [{"line": line, "nearness": round(by_line[line], 4)} for line in sorted(by_line)]


def _finding(shown: Shown) -> Json:
    finding, run = shown.finding, shown.finding.run
    return {
        "id": str(shown.path),
        "version": str(shown.written),
        "kind": finding.kind,
        "name": finding.name,
        "title": wording.label(wording.summary(finding)),
        "recording": run and run.recording,
        "folder": run and run.folder,
        "process": run and run.process,
        "branch": run and run.branch,
        "partial": finding.partial,
        "earlier": shown.is_earlier,
        "marks": len(finding.marks),
        "clearable": finding.clearable,
        "moments": _moments(shown),
    }


def _moments(shown: Shown) -> list[Json]:
    """For a timeline: the clocks of the first marks, their chains' hops and their stacks."""
    moments: dict[int, Json] = {}
    for mark in shown.finding.marks[:_MAX_MOMENTS]:
        items: list[tuple[Mark | Hop, str, bool]] = [(mark, mark.message, mark.severity == "error")]
        items += [(h, wording.hop_text(c, h), False) for c in mark.chains for h in c.hops]
        items += [(aside, aside.actions[0].title, False) for aside in other_moments(mark)]
        for item, text, is_error in items:
            if item.clock is not None and (is_error or item.clock not in moments):
                label = wording.plain(f"{wording.place_name(item.place, None)}: {text}")
                moments[item.clock] = {"clock": item.clock, "text": label, "error": is_error}
    return sorted(moments.values(), key=lambda moment: not moment["error"])[:_MAX_MOMENTS]


def _place(shown: Shown, place: Place) -> Json:
    """`uri` is null for code without source; `missing` says that the file cannot be read."""
    spot = shown.locate(place)
    return {
        "name": wording.plain(wording.place_name(place, spot)),
        "function": wording.plain(place.function),
        "text": wording.plain((place.text or "").replace("\t", " ").strip()),
        "uri": spot.document.uri if spot else None,
        "line": spot.line if spot else 0,
        "stale": bool(spot and spot.stale),
        "missing": bool(spot and spot.document.lines is None),
    }


def _mark(shown: Shown, mark: Mark) -> Json:
    return {
        "place": _place(shown, mark.place),
        "message": wording.plain(mark.message),
        "severity": mark.severity,
        "code": wording.plain(mark.code),
        "count": mark.count,
        "clock": mark.clock,
        "values": [
            {"name": wording.plain(each.name), "value": wording.plain(each.value)}
            for each in mark.values
        ],
        "dependences": [_dependence(shown, edge) for edge in mark.dependences],
        "chains": [_chain(shown, chain) for chain in mark.chains],
        "stacks": [_stack(shown, stack) for stack in mark.stacks],
        "actions": [{"title": wording.label(a.title), "command": a.command} for a in mark.actions],
    }


def _dependence(shown: Shown, edge: Dependence) -> Json:
    return {
        "place": _place(shown, edge.place),
        "kind": wording.plain(edge.kind),
        "text": wording.plain(wording.binding(edge)),
        "clock": edge.clock,
    }


def _chain(shown: Shown, chain: Chain) -> Json:
    hops = [
        {
            "place": _place(shown, hop.place),
            "text": wording.plain(wording.hop_text(chain, hop)),
            "clock": hop.clock,
        }
        for hop in chain.hops
    ]
    return {"title": wording.plain(chain.title), "hops": hops}


def _stack(shown: Shown, stack: Stack) -> Json:
    frames = [_place(shown, frame) for frame in stack.frames]
    return {"title": wording.plain(stack.title), "frames": frames, "clock": stack.clock}
