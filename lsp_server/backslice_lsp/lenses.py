"""What can be done with a finding, offered as code lenses and as code actions."""

from collections import defaultdict
from collections.abc import Iterator

from lsprotocol import types

from backslice_lsp import wording
from backslice_lsp.actions import CLEAR, DESCRIBE, RUN
from backslice_lsp.diagnostics import by_importance
from backslice_lsp.documents import Document
from backslice_lsp.shown_finding import Entry, Shown, Spot

MAX_LINES_WITH_LENSES = 100
"""For one file. Each takes a row of the screen; further lines have theirs as code actions."""
MAX_ROW = 100
"""Characters. Editors do not wrap a row of lenses, so the rest is offered as code actions."""
_LONGEST_TITLE = 36
_LONGEST_VERDICT = 80


def lenses(document: Document, entries: list[Entry]) -> list[types.CodeLens]:
    """A finding's own commands stand at its first mark in each file, and a mark's at the mark."""
    rows: dict[int, dict[Shown, list[types.Command]]] = defaultdict(lambda: defaultdict(list))
    introduced: set[Shown] = set()
    for entry in by_importance(entries):
        shown = entry.shown
        if shown.finding.run is None:
            if entry.chain is None and len(rows) < MAX_LINES_WITH_LENSES:
                spot = shown.spot(entry.place, document)
                rows[spot.line].setdefault(shown, [_verdict(entry, spot), *_clear(shown)])
            continue
        first = shown not in introduced
        if not first and (entry.chain or shown.is_earlier or len(rows) >= MAX_LINES_WITH_LENSES):
            continue
        introduced.add(shown)
        commands = [] if shown.is_earlier else list(_mark_commands(entry))
        if not first and not commands:
            continue
        spot = shown.spot(entry.place, document)
        if first and not shown.is_earlier:
            commands = [*_finding_commands(shown), *commands]
        for command in commands:
            command.title = wording.shortened(command.title, _LONGEST_TITLE)
        if first:
            commands = [_summary(shown, spot), *commands, *_clear(shown)]
        rows[spot.line][shown] += commands
    return [
        types.CodeLens(types.Range(start, start), command)
        for line, row in rows.items()
        for start in [types.Position(line, 0)]
        for command in _fitting(row)
    ]


def _fitting(row: dict[Shown, list[types.Command]]) -> Iterator[types.Command]:
    """What was asked for last comes first. A finding's first lens and its last go together."""
    room = MAX_ROW
    for shown in sorted(row, key=lambda each: -each.written):
        commands = _distinct(row[shown])
        while len(commands) > 2 and _width(commands) > room:
            del commands[-2]
        if room == MAX_ROW or _width(commands) <= room:
            room -= _width(commands)
            yield from commands


def _width(commands: list[types.Command]) -> int:
    return sum(len(command.title) + len(" | ") for command in commands)


def line_commands(entries: list[Entry]) -> list[types.Command]:
    """Everything that can be done from one line, titled so as to stand in a menu."""
    commands = []
    for entry in by_importance(entries):
        shown = entry.shown
        clock = entry.hops[0].clock if entry.hops else entry.mark.clock
        offered = [*_mark_commands(entry), *_finding_commands(shown), *_clear(shown)]
        if clock is not None and not any(_runs(c, f"goto {clock}") for c in offered):
            offered.insert(0, _run(shown, "Go to this moment", f"goto {clock}"))
        for command in offered:
            command.title = _title(f"{command.title} ({shown.finding.title})")
        commands += offered
    return _distinct(commands)


def _title(text: str) -> str:
    return wording.label(wording.unquoted(text))


def _run(shown: Shown, title: str, line: str) -> types.Command:
    return types.Command(_title(title), command=RUN, arguments=[str(shown.path), line])


def _runs(command: types.Command, line: str) -> bool:
    return line in (command.arguments or ())


def _summary(shown: Shown, spot: Spot) -> types.Command:
    note = " (earlier run)" if shown.is_earlier else " (stale)" if spot.stale else ""
    title = wording.brief_summary(shown.finding) + note
    clock = shown.finding.marks[0].clock
    if clock is not None:
        return _run(shown, title, f"goto {clock}")
    return types.Command(wording.label(title), command=DESCRIBE, arguments=[str(shown.path)])


def _verdict(entry: Entry, spot: Spot) -> types.Command:
    """Marks that come from the source alone are unrelated, so each speaks of its own line."""
    text = wording.unquoted(entry.mark.message.partition(". ")[0].removesuffix("."))
    title = wording.shortened(text, _LONGEST_VERDICT) + " (stale)" * spot.stale
    return types.Command(wording.label(title), command=DESCRIBE, arguments=[str(entry.shown.path)])


def _finding_commands(shown: Shown) -> list[types.Command]:
    return [_run(shown, action.title, action.command) for action in shown.finding.actions]


def _clear(shown: Shown) -> list[types.Command]:
    command = types.Command("Clear", command=CLEAR, arguments=[str(shown.path)])
    return [command] if shown.finding.clearable else []


def _mark_commands(entry: Entry) -> Iterator[types.Command]:
    mark = entry.mark
    if entry.chain is None:
        for action in mark.actions:
            yield _run(entry.shown, action.title, action.command)
    for number, chain in enumerate(mark.chains, 1):
        clock = chain.hops[-1].clock if chain.hops else None
        if clock is not None and (entry.chain is None or entry.chain is chain):
            which = f": {chain.title or f'chain {number}'}" if len(mark.chains) > 1 else ""
            yield _run(entry.shown, f"Go to origin{which}", f"goto {clock}")


def _distinct(commands: list[types.Command]) -> list[types.Command]:
    return list({(c.title, *(c.arguments or ())): c for c in commands}.values())
