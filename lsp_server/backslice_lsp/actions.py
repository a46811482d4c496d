"""What lenses and code actions do. These functions block, so they are run on threads."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from backslice.errors import BacksliceError
from backslice.findings import store
from backslice.findings.link import Adapter, NoAdapter, find_adapter
from backslice.findings.text import read_source

from backslice_lsp.alignment import Alignment
from backslice_lsp.documents import Document
from backslice_lsp.expressions import expressions_at
from backslice_lsp.shown_finding import Shown, indent

# An editor's plug-in keeps `backslice.*` for its own commands: VS Code refuses a name twice.
RUN = "backslice.lsp.run"
ASK = "backslice.lsp.ask"
DESCRIBE = "backslice.lsp.describe"
CLEAR = "backslice.lsp.clear"
CLEAR_ALL = "backslice.lsp.clearAll"
SUBJECT = "backslice.lsp.subject"
LINES = "backslice.lsp.lines"


def run(shown: Shown, line: str) -> str:
    return find_adapter(shown.workspace, shown.finding.run).execute(_in_its_thread(shown, line))


def _in_its_thread(shown: Shown, line: str) -> str:
    """A question may be about a thread that waits, and a clock alone leads to the one that runs."""
    for mark in shown.finding.marks:
        if mark.thread is not None and line == f"goto {mark.clock}":
            return f"{line} thread {mark.thread}"
    return line


def ask(
    workspaces: Sequence[Path], verb: str, expression: str, document: Document, line: int
) -> str:
    """Runs `slice` or `why` at the recorded line that the buffer's `line` is."""
    adapter = _any_adapter(workspaces)
    number, _ = _as_recorded(adapter, document, line, 0)
    location = shlex.quote(f"{document.path}:{number}")
    return adapter.execute(f"{verb} {expression} --at {location}")


def subject(
    workspaces: Sequence[Path], document: Document, line: int, start: int, end: int
) -> dict[str, object]:
    """What a selection is in the recording: its file, line, byte column and expressions."""
    start, end = document.from_client(line, start), document.from_client(line, end)
    number, column = _as_recorded(_any_adapter(workspaces), document, line, start)
    expressions = expressions_at(document.lines or [], line, start, end)
    return {
        "file": str(document.path),
        "line": number,
        "column": column,
        "expressions": expressions,
    }


def recorded_lines(workspaces: Sequence[Path], document: Document) -> list[int | None]:
    """For each line of the buffer, the recorded line that it is, from 1. A changed one has none."""
    copy, lines = _any_adapter(workspaces).recorded_copy(str(document.path)), document.lines or []
    if (recorded := read_source(copy or document.path)) is None:
        return []
    found = map(Alignment(recorded, lines).recorded_line, range(len(lines)))
    return [None if line is None else line + 1 for line in found]


def _as_recorded(adapter: Adapter, document: Document, line: int, index: int) -> tuple[int, int]:
    """The recorded line and byte column, both from 1, of an index into a line of the buffer."""
    recorded = read_source(adapter.recorded_copy(str(document.path)) or document.path)
    now = document.line(line)
    if recorded is None:
        return line + 1, len(now[:index].encode("utf-8", "replace")) + 1
    recorded_line = Alignment(recorded, document.lines or []).recorded_line(line)
    if recorded_line is None:
        raise BacksliceError(
            f"Line {line + 1} of {document.path.name} has changed since the recording. "
            "Rebuild the program and record it again."
        )
    then = recorded.lines[recorded_line]
    before = then[: max(0, index + indent(then) - indent(now))]
    return recorded_line + 1, len(before.encode(recorded.encoding, "replace")) + 1


def clear(findings: Sequence[Shown]) -> None:
    for shown in findings:
        store.remove(shown.path)
    # The marks are gone by now, also if the debugger is busy or absent.
    for shown in findings:
        if shown.finding.on_clear:
            with suppress(NoAdapter):
                run(shown, shown.finding.on_clear)


def _any_adapter(workspaces: Sequence[Path]) -> Adapter:
    for workspace in workspaces[:-1]:
        with suppress(NoAdapter):
            return find_adapter(workspace)
    return find_adapter(workspaces[-1])
