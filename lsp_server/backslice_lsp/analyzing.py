"""Runs `backslice analyze` by a command, or on save if the user turns that on.

It is a process of its own, and its findings come back as all others do, through the workspace.
"""

import asyncio
import ctypes
import signal
import sys
from pathlib import Path

from backslice.workspace import find_workspace
from lsprotocol import types

from backslice_lsp.server import Server

ANALYZE = "backslice.lsp.analyze"
_ON_SAVE = "analyzeOnSave"
_PR_SET_PDEATHSIG = 1
_FAILED = 2
_MOST_MESSAGES = 3


def add_analysis(server: Server) -> None:
    analyzer = _Analyzer(server)

    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        analyzer.configure(params.initialization_options)

    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def configure(params: types.DidChangeConfigurationParams) -> None:
        if isinstance(params.settings, dict):
            analyzer.configure(params.settings.get("backslice"))

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    async def saved(params: types.DidSaveTextDocumentParams) -> None:
        document = server.documents.opened.get(params.text_document.uri)
        if analyzer.runs_on_save and document and document.path.suffix in (".c", ".h"):
            await analyzer.run(find_workspace(document.path.parent))

    @server.command(ANALYZE)
    async def analyze() -> None:
        for workspace in server.catalog.workspaces():
            if summary := await analyzer.run(workspace):
                server.tell(summary)


class _Analyzer:
    def __init__(self, server: Server) -> None:
        self.runs_on_save = False
        self._server = server
        self._turn = asyncio.Lock()
        self._waiting: set[Path] = set()
        self._warned: dict[Path, list[str]] = {}

    def configure(self, settings: object) -> None:
        if isinstance(settings, dict) and _ON_SAVE in settings:
            self.runs_on_save = settings[_ON_SAVE] is True

    async def run(self, workspace: Path) -> str | None:
        """Returns the summary. Saves that come during one run share the next."""
        if workspace in self._waiting:
            return None
        self._waiting.add(workspace)
        try:
            await self._turn.acquire()
        finally:
            self._waiting.remove(workspace)
        try:
            status, output, messages = await _analyze(workspace)
        finally:
            self._turn.release()
        if status == _FAILED or messages != self._warned.get(workspace):
            for message in messages[-_MOST_MESSAGES:]:
                self._server.warn(message.removeprefix("backslice: "))
        self._warned[workspace] = messages
        return output[-1] if output else None


async def _analyze(workspace: Path) -> tuple[int | None, list[str], list[str]]:
    prctl = ctypes.CDLL(None).prctl
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "backslice", "analyze"),  # -P: import nothing of the project.
        cwd=workspace,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0),
    )
    try:
        output, messages = (each.decode(errors="replace") for each in await process.communicate())
    finally:
        if process.returncode is None:
            process.kill()
    return process.returncode, output.splitlines(), messages.splitlines()
