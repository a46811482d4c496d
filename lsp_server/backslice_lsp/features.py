"""The protocol's methods. None is one that clangd answers better, so the two run side by side."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from backslice.errors import BacksliceError
from backslice.findings.link import has_adapter
from backslice.workspace import find_workspace
from lsprotocol import types

from backslice_lsp import actions, hints, hovers, lenses, plugin_data, wording
from backslice_lsp.analyzing import add_analysis
from backslice_lsp.documents import Document
from backslice_lsp.expressions import expressions_at
from backslice_lsp.server import Server
from backslice_lsp.shown_finding import Entry, Shown, Spot

_QUESTIONS = {
    "slice": "Slice `{}` as it was before this line last ran",
    "why": "Why did `{}` have its value before this line last ran?",
}
_MAX_CODE_ACTIONS = 30
_T = TypeVar("_T")

# Not asyncio's own pool, for which it would wait at exit while a command is still running.
_LINK_THREADS = ThreadPoolExecutor(max_workers=32)


def create_server() -> Server:
    server = Server()
    features: dict[str, Callable[..., object]] = {
        types.INITIALIZED: _initialized,
        types.SHUTDOWN: _shutdown,
        types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: _folders_changed,
        types.TEXT_DOCUMENT_DID_OPEN: _opened,
        types.TEXT_DOCUMENT_DID_CHANGE: _changed,
        types.TEXT_DOCUMENT_DID_CLOSE: _closed,
        types.TEXT_DOCUMENT_CODE_LENS: _code_lenses,
        types.TEXT_DOCUMENT_HOVER: _hover,
        types.TEXT_DOCUMENT_INLAY_HINT: _inlay_hints,
        types.TEXT_DOCUMENT_CODE_ACTION: _code_actions,
    }
    for method, handler in features.items():
        server.feature(method)(handler)
    server.command(actions.RUN)(_run)
    server.command(actions.ASK)(_ask)
    server.command(actions.DESCRIBE)(_describe)
    server.command(actions.CLEAR)(_clear)
    server.command(actions.CLEAR_ALL)(_clear_all)
    server.command(actions.SUBJECT)(_subject)
    server.command(actions.LINES)(_lines)
    server.command(plugin_data.FINDINGS)(_findings)
    server.command(plugin_data.MARKS)(_marks)
    server.command(plugin_data.HIGHLIGHTS)(_highlights)
    add_analysis(server)
    return server


def _initialized(ls: Server, params: object) -> None:
    encoding = ls.server_capabilities.position_encoding or types.PositionEncodingKind.Utf16
    ls.documents.position_encoding = types.PositionEncodingKind(encoding).value
    root = ls.workspace.root_uri
    ls.documents.set_folders(_folder_uris(ls) or ([root] if root else []))
    ls.start_watching()


def _shutdown(ls: Server, params: object) -> None:
    ls.exit_status = 0
    ls.stop_watching()


def _folders_changed(ls: Server, params: object) -> None:
    ls.documents.set_folders(_folder_uris(ls))


def _folder_uris(ls: Server) -> list[str]:
    return [folder.uri for folder in ls.workspace.folders.values()]


def _opened(ls: Server, params: types.DidOpenTextDocumentParams) -> None:
    if document := ls.documents.edit(params.text_document.uri, params.text_document.text):
        ls.resend(document.path)


def _changed(ls: Server, params: types.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    if params.content_changes and (
        document := ls.documents.edit(uri, params.content_changes[-1].text)
    ):
        ls.text_changed(document.path)


def _closed(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    if document := ls.documents.close(params.text_document.uri):
        ls.resend(document.path)


def _on_line(ls: Server, document: Document, line: int) -> list[tuple[Entry, Spot]]:
    return [(entry, spot) for entry, spot in ls.catalog.spots(document) if spot.line == line]


def _code_lenses(ls: Server, params: types.CodeLensParams) -> list[types.CodeLens]:
    document = ls.documents.opened.get(params.text_document.uri)
    return lenses.lenses(document, ls.catalog.entries(document.path)) if document else []


def _hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    document = ls.documents.opened.get(params.text_document.uri)
    if document is None:
        return None
    formats = ls.capability("text_document.hover.content_format") or ()
    markdown = types.MarkupKind.Markdown
    kind = markdown if markdown in formats else types.MarkupKind.PlainText
    return hovers.hover(_on_line(ls, document, params.position.line), kind)


def _inlay_hints(ls: Server, params: types.InlayHintParams) -> list[types.InlayHint]:
    document = ls.documents.opened.get(params.text_document.uri)
    return hints.hints(ls.catalog.spots(document), params.range) if document else []


def _code_actions(ls: Server, params: types.CodeActionParams) -> list[types.Command]:
    document = ls.documents.opened.get(params.text_document.uri)
    if document is None or params.context.only:  # Ours are no fixes or refactorings.
        return []
    line = params.range.start.line
    offered = lenses.line_commands([entry for entry, _ in _on_line(ls, document, line)])
    # With no debugger, a light bulb on every name would be noise.
    unasked = params.context.trigger_kind == types.CodeActionTriggerKind.Automatic
    if not unasked or any(map(has_adapter, ls.catalog.workspaces())):
        offered = _questions(document, params.range) + offered
    return offered[:_MAX_CODE_ACTIONS]


def _questions(document: Document, selection: types.Range) -> list[types.Command]:
    line = selection.start.line
    if selection.end.line != line:
        return []
    start = document.from_client(line, selection.start.character)
    end = document.from_client(line, selection.end.character)
    return [
        types.Command(
            wording.label(title.format(expression)),
            command=actions.ASK,
            arguments=[verb, expression, document.uri, line],
        )
        for expression in expressions_at(document.lines or [], line, start, end)
        for verb, title in _QUESTIONS.items()
    ]


async def _in_background(ls: Server, work: Callable[[], _T]) -> _T | None:
    try:
        return await asyncio.get_running_loop().run_in_executor(_LINK_THREADS, work)
    except BacksliceError as error:
        ls.warn(str(error))
        return None


def _shown(ls: Server, finding: str) -> Shown | None:
    shown = ls.catalog.shown.get(Path(finding))
    if shown is None:
        ls.warn("That result has been cleared. Ask for it again.")
    return shown


async def _run(ls: Server, finding: str, line: str) -> str | None:
    shown = _shown(ls, finding)
    return await _in_background(ls, lambda: actions.run(shown, line)) if shown else None


async def _at_document(
    ls: Server, uri: str, work: Callable[[list[Path], Document], _T]
) -> _T | None:
    document = ls.documents.opened.get(uri)
    if document is None:
        ls.warn("That file has been closed. Open it and ask again.")
        return None
    workspaces = list(
        dict.fromkeys((find_workspace(document.path.parent), *ls.catalog.workspaces()))
    )
    return await _in_background(ls, lambda: work(workspaces, document))


async def _ask(ls: Server, verb: str, expression: str, uri: str, line: int) -> str | None:
    return await _at_document(
        ls, uri, lambda roots, document: actions.ask(roots, verb, expression, document, line)
    )


async def _subject(ls: Server, uri: str, line: int, start: int, end: int) -> object:
    return await _at_document(
        ls, uri, lambda roots, document: actions.subject(roots, document, line, start, end)
    )


async def _lines(ls: Server, uri: str) -> object:
    return await _at_document(ls, uri, actions.recorded_lines)


def _findings(ls: Server) -> list[plugin_data.Json]:
    return plugin_data.findings(list(ls.catalog.shown.values()))


def _marks(ls: Server, finding: str, start: int, count: int) -> list[plugin_data.Json]:
    shown = ls.catalog.shown.get(Path(finding))
    return plugin_data.marks(shown, start, count) if shown else []


def _highlights(ls: Server, finding: str, uri: str) -> list[plugin_data.Json]:
    shown, document = ls.catalog.shown.get(Path(finding)), ls.documents.opened.get(uri)
    return plugin_data.highlights(shown, document) if shown and document else []


def _describe(ls: Server, finding: str) -> None:
    if shown := _shown(ls, finding):
        run = shown.finding.run
        ls.tell(
            wording.summary(shown.finding) + (f", from the recording {run.folder}" if run else "")
        )


async def _clear(ls: Server, finding: str) -> None:
    if shown := _shown(ls, finding):
        await _in_background(ls, lambda: actions.clear([shown]))


async def _clear_all(ls: Server) -> None:
    clearable = [shown for shown in ls.catalog.shown.values() if shown.finding.clearable]
    await _in_background(ls, lambda: actions.clear(clearable))
