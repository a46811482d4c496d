"""The recorded values along a chain, as inlay hints at the ends of its lines."""

from lsprotocol import types

from backslice_lsp import wording
from backslice_lsp.alignment import BLANKS
from backslice_lsp.shown_finding import Entry, Spot

MAX_HINTS_ON_A_LINE = 4
MAX_HINT_LENGTH = 100


def hints(spots: list[tuple[Entry, Spot]], visible: types.Range) -> list[types.InlayHint]:
    result = []
    on_line: dict[int, set[str]] = {}
    for entry, spot in spots:
        # Beside code that has changed, a value would read as that code's.
        if entry.chain is None or spot.stale or entry.shown.is_earlier:
            continue
        if not visible.start.line <= spot.line <= visible.end.line:
            continue
        text = wording.plain(wording.hops_text(entry))
        if not any(hop.value for hop in entry.hops):  # A value's own backquotes are data.
            text = wording.unquoted(text)
        seen = on_line.setdefault(spot.line, set())
        if text in seen or len(seen) == MAX_HINTS_ON_A_LINE:
            continue
        label = text if len(text) <= MAX_HINT_LENGTH else text[: MAX_HINT_LENGTH - 1] + "…"
        label = f"| {label}" if seen else label
        seen.add(text)
        document = spot.document
        end = document.to_client(spot.line, len(document.line(spot.line).rstrip(BLANKS)))
        title = wording.chain_title(entry.mark, entry.chain, entry.shown.finding)
        result.append(
            types.InlayHint(
                types.Position(spot.line, end),
                label,
                tooltip=wording.plain(f"{title}: {text}"),
                padding_left=True,
            )
        )
    return result
