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
from backslice_lsp.shown import Shown

# An editor's plug-in keeps `backslice.*` for its own commands: VS Code refuses a name twice.
RUN = "backslice.lsp.run"
ASK = "backslice.lsp.ask"
DESCRIBE = "backslice.lsp.describe"
CLEAR = "backslice.lsp.clear"
CLEAR_ALL = "backslice.lsp.clearAll"


def run(shown: Shown, line: str) -> str:
    return find_adapter(shown.workspace, shown.finding.run).execute(line)


def ask(
    workspaces: Sequence[Path], verb: str, expression: str, document: Document, line: int
) -> str:
    """Runs `slice` or `why` at the recorded line that the buffer's `line` is."""
    adapter = _any_adapter(workspaces)
    recorded = read_source(adapter.recorded_copy(str(document.path)) or document.path)
    if recorded is not None:
        recorded_line = Alignment(recorded, document.lines or []).recorded_line(line)
        if recorded_line is None:
            raise BacksliceError(
                f"Line {line + 1} of {document.path.name} has changed since the recording. "
                "Rebuild the program and record it again."
            )
        line = recorded_line
    location = shlex.quote(f"{document.path}:{line + 1}")
    return adapter.execute(f"{verb} {expression} --at {location}")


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
