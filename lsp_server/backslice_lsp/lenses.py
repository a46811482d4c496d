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


def lenses(document: Document, entries: list[Entry]) -> list[types.CodeLens]:
    """A finding's own commands stand at its first mark in each file, and a mark's at the mark."""
    result: dict[Shown, list[types.CodeLens]] = defaultdict(list)
    introduced: set[Shown] = set()
    lines: set[int] = set()
    for entry in by_importance(entries):
        shown = entry.shown
        first = shown not in introduced
        if not first and (entry.chain or len(lines) >= MAX_LINES_WITH_LENSES):
            continue
        introduced.add(shown)
        commands = list(_mark_commands(entry))
        if not first and not commands:
            continue
        spot = shown.spot(entry.place, document)
        if first:
            commands = [_summary(shown, spot), *_finding_commands(shown), *commands, *_clear(shown)]
        lines.add(spot.line)
        start = types.Position(spot.line, 0)
        result[shown] += [types.CodeLens(types.Range(start, start), c) for c in _distinct(commands)]
    # A long row is cut off, so what was asked for last comes first.
    return [lens for shown in sorted(result, key=lambda s: -s.written) for lens in result[shown]]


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
            command.title = wording.label(f"{command.title} ({shown.finding.title})")
        commands += offered
    return _distinct(commands)


def _run(shown: Shown, title: str, line: str) -> types.Command:
    return types.Command(wording.label(title), command=RUN, arguments=[str(shown.path), line])


def _runs(command: types.Command, line: str) -> bool:
    return line in (command.arguments or ())


def _summary(shown: Shown, spot: Spot) -> types.Command:
    title = wording.summary(shown.finding) + (" (stale)" if spot.stale else "")
    clock = shown.finding.marks[0].clock
    if clock is not None:
        return _run(shown, title, f"goto {clock}")
    return types.Command(wording.label(title), command=DESCRIBE, arguments=[str(shown.path)])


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
