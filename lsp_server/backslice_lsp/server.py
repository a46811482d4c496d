"""The server's state, and the loop that keeps the editor's diagnostics up to date.

All state belongs to the event loop's thread. Only calls over the link run on other threads.
"""

import asyncio
import logging
import os
import time
from pathlib import Path
from typing import Any

from backslice import __version__
from lsprotocol import types
from pygls.lsp.server import LanguageServer

from backslice_lsp import plugin_data, wording
from backslice_lsp.catalog import Catalog
from backslice_lsp.diagnostics import diagnose
from backslice_lsp.documents import Documents
from backslice_lsp.rule_files import is_rule_file, rule_errors

POLL_SECONDS = 0.25
"""Also how long edits are gathered before their diagnostics are sent."""
_YIELD_SECONDS = 0.002
"""Long enough for a waiting request to be read, between the diagnostics of two files."""


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts, as pygls applies partial edits wrongly to a file with a form feed in it.
        super().__init__("backslice", __version__, types.TextDocumentSyncKind.Full)
        self.documents = Documents()
        self.catalog = Catalog(self.documents, self.warn)
        self.exit_status = 1
        self._watcher: asyncio.Task[None] | None = None
        self._outdated: dict[Path, None] = {}
        self._published: dict[Path, dict[str, list[types.Diagnostic]]] = {}
        self._mentions: dict[Path, set[Path]] = {}

    def capability(self, path: str) -> Any:
        """The client's capability at a dotted path, or None."""
        found: Any = self.client_capabilities
        for name in path.split("."):
            found = found and getattr(found, name)
        return found

    def warn(self, message: str) -> None:
        self.tell(message, types.MessageType.Warning)

    def tell(self, message: str, kind: types.MessageType = types.MessageType.Info) -> None:
        self.window_show_message(types.ShowMessageParams(kind, wording.label(message)))

    def start_watching(self) -> None:
        self._watcher = self._watcher or asyncio.create_task(self._watch())

    def stop_watching(self) -> None:
        if self._watcher:
            self._watcher.cancel()

    def shutdown(self) -> None:
        """Ends the process, without waiting for a thread that reads stdin or the link."""
        os._exit(self.exit_status)

    def text_changed(self, path: Path) -> None:
        """Notes that a file's marks, and those that point into it, may have moved."""
        pointing = (file for file, mentioned in self._mentions.items() if path in mentioned)
        self._outdated = dict.fromkeys((path, *self._outdated, *pointing))

    async def _watch(self) -> None:
        # In a container, the client's id may mean nothing. The end of stdin then has to do.
        client = self.process_id if self.process_id and _is_running(self.process_id) else None
        while client is None or _is_running(client):
            try:
                await self._catch_up()
            except BrokenPipeError:
                break
            except Exception:  # One bad file must not end all updates.
                logging.getLogger(__name__).exception("Cannot update the diagnostics")
            await asyncio.sleep(_YIELD_SECONDS if self._outdated else POLL_SECONDS)
        self.shutdown()

    async def _catch_up(self) -> None:
        if changed := self.catalog.scan():
            self._outdated |= dict.fromkeys(changed)
            self._refresh()
        for path in self.documents.changed_on_disk():
            self.text_changed(path)
        opened = {document.path for document in self.documents.opened.values()}
        deadline = time.monotonic() + POLL_SECONDS  # Then look again, so that news does not queue.
        while self._outdated and time.monotonic() < deadline:
            path = next((p for p in self._outdated if p in opened), next(iter(self._outdated)))
            del self._outdated[path]
            self._publish(path)
            await asyncio.sleep(_YIELD_SECONDS)
        if not self.catalog.shown:
            self.documents.forget_disk()

    def _publish(self, path: Path) -> None:
        entries = self.catalog.entries(path)
        related = self.capability("text_document.publish_diagnostics.related_information")
        before = self._published.pop(path, {})
        now = {}
        self._mentions.pop(path, None)
        for document in self.documents.of(path) if entries else ():
            now[document.uri], mentioned = diagnose(document, entries, with_related=related)
            self._mentions.setdefault(path, set()).update(mentioned)
        for document in self.documents.opened.values():
            if document.path == path and is_rule_file(document):
                now[document.uri] = now.get(document.uri, []) + rule_errors(document)
        if now:
            self._published[path] = now
        # Old spellings first: the client may take an old and a new one for the same file.
        dropped = before.keys() - now.keys()
        for uri in dropped:
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
        for uri, diagnostics in now.items():
            if dropped or diagnostics != before.get(uri):
                self.text_document_publish_diagnostics(
                    types.PublishDiagnosticsParams(uri, diagnostics)
                )

    def resend(self, path: Path) -> None:
        """For a file that was opened or closed: some clients forget its diagnostics then."""
        self._published[path] = {uri: [] for uri in self._published.get(path, ())}
        self.text_changed(path)

    def _refresh(self) -> None:
        experimental = self.capability("experimental")
        if isinstance(experimental, dict) and experimental.get("backsliceViews"):
            self.protocol.notify(plugin_data.CHANGED, {})
        if self.capability("workspace.code_lens.refresh_support"):
            self.workspace_code_lens_refresh(None)
        if self.capability("workspace.inlay_hint.refresh_support"):
            self.workspace_inlay_hint_refresh(None)


def _is_running(pid: int) -> bool:
    return Path(f"/proc/{pid}").exists()
