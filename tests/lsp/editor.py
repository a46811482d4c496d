"""An editor's side of a test: a project folder, its buffers, and a client of the real server."""

import asyncio
import itertools
import shutil
from pathlib import Path

from backslice.findings.finding import Action, Chain, Dependence, Finding, Hop, Mark, Place, Run
from backslice.findings.link import LinkServer
from backslice.findings.store import publish
from backslice_lsp.documents import real_path
from lsprotocol import types
from pytest_lsp import ClientServerConfig, client_capabilities, make_test_lsp_client

from tests.support import find_marks, script

PROGRAM = """\
#include <stdio.h>

struct box { int size; };

int main(void) {
    struct box b, *p = &b;
    int seed = 7;               /* @origin */
    int unused = 1;             /* @unused */
    p->size = seed;             /* @copy */
    printf("%d\\n", p->size);    /* @use */
    return unused;
}
"""
LINE = find_marks(PROGRAM)
"""From 1, as in findings. The protocol counts from 0."""


def _counting_client():
    client = make_test_lsp_client()
    client.refreshes = []
    for method in (types.WORKSPACE_CODE_LENS_REFRESH, types.WORKSPACE_INLAY_HINT_REFRESH):
        client.feature(method)(_counter(client, method))
    return client


def _counter(client, method):
    return lambda params: client.refreshes.append(method)


SERVER = ClientServerConfig([str(script("backslice-lsp")), "--stdio"], _counting_client)


def capabilities(name):
    if name == "bare":
        return types.ClientCapabilities()
    if name == "neovim":
        return client_capabilities("neovim@v0.11")
    found = client_capabilities("visual-studio-code")
    found.workspace.inlay_hint = types.InlayHintWorkspaceClientCapabilities(refresh_support=True)
    return found


async def until(probe):
    """Waits until `probe` gives something true, and returns that."""
    for _ in range(3000):
        if found := probe():
            return found
        await asyncio.sleep(0.02)
    raise AssertionError("The server never got there.")


def span(line, start, end):
    return types.Range(types.Position(line - 1, start), types.Position(line - 1, end))


def lines_of(diagnostics):
    return [diagnostic.range.start.line + 1 for diagnostic in diagnostics]


def stale_lines(diagnostics):
    return lines_of([each for each in diagnostics if each.message.startswith("(stale")])


class Editor:
    def __init__(self, client, root):
        self.client = client
        self.root = root
        self.copies = {}
        self.opened = set()
        self._versions = itertools.count(1)
        recording = root.parent / "recording"
        recording.mkdir(exist_ok=True)
        self.run = Run("recording-1", str(recording), 1)

    def record(self, name="main.c", data=PROGRAM):
        """Writes a source file, and keeps a copy as a recording does."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        copy = Path(self.run.folder, f"source-{len(self.copies)}")
        self.copies[str(path.resolve())] = Path(shutil.copy(path, copy))
        return path

    def copy_of(self, file):
        return self.copies.get(str(real_path(file)))

    def publish(self, *marks, kind="slice", name="1", title="Slice 1", **more):
        finding = Finding(self.run, kind, name, title, marks, **more)
        return publish(self.root, finding, self.copy_of)

    def publish_slice(self, path, **more):
        use, copy, origin = (Place(str(path), LINE[name]) for name in ("use", "copy", "origin"))
        return self.publish(
            Mark(
                use,
                "Criterion `p->size`",
                distance=0,
                clock=300,
                thread=1,
                dependences=(Dependence("copy", copy, "p->size", "7", clock=200, thread=2),),
            ),
            Mark(copy, "Distance 1", distance=1, actions=(Action("Prune seed", "prune seed"),)),
            Mark(origin, "Distance 2", distance=2, clock=100),
            actions=(
                Action("Go to origin", "goto 100"),
                Action("Next", "snext"),
                Action("Previous", "sprev"),
            ),
            **more,
        )

    def publish_chain(self, path):
        hops = tuple(
            Hop(Place(str(path), LINE[mark]), variable, "7", clock, thread=1)
            for mark, variable, clock in (
                ("use", "p->size", 300),
                ("copy", "p->size", 200),
                ("origin", "seed", 100),
            )
        )
        mark = Mark(hops[0].place, "`p->size` is 7", chains=(Chain(hops, "constant"),))
        return self.publish(mark, kind="chain", name="why", title="Why `p->size`")

    def adapter(self, execute, run=None):
        return LinkServer(
            self.root, current=lambda: run or self.run, execute=execute, recorded=self.copy_of
        )

    def open(self, path, text=None, uri=None):
        uri = uri or path.as_uri()
        text = path.read_bytes().decode() if text is None else text
        self.opened.add(uri)
        item = types.TextDocumentItem(uri, "c", next(self._versions), text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    async def open_first(self, path, text=None):
        """Opens it before any finding comes, which would else be placed in the file on disk."""
        self.open(path, text)
        await self.lenses(path)

    def type(self, path, text):
        self.client.text_document_did_change(
            types.DidChangeTextDocumentParams(
                types.VersionedTextDocumentIdentifier(next(self._versions), path.as_uri()),
                [types.TextDocumentContentChangeWholeDocument(text)],
            )
        )

    def close(self, uri):
        self.opened.remove(uri)
        self.client.text_document_did_close(
            types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri))
        )

    async def diagnostics(self, path, expected=bool):
        """Waits until the diagnostics of a path or URI are as `expected`."""
        uri = path if isinstance(path, str) else path.as_uri()
        known = self.client.diagnostics
        await until(lambda: uri in known and expected(list(known[uri])))
        return list(known[uri])

    async def cleared(self, path):
        await self.diagnostics(path, lambda found: found == [])

    async def message(self):
        await until(lambda: self.client.messages)
        return self.client.messages.pop(0).message

    async def lenses(self, path):
        params = types.CodeLensParams(types.TextDocumentIdentifier(path.as_uri()))
        found = await self.client.text_document_code_lens_async(params)
        return {(lens.range.start.line + 1, lens.command.title): lens.command for lens in found}

    async def hover(self, path, line):
        found = await self.client.text_document_hover_async(
            types.HoverParams(types.TextDocumentIdentifier(path.as_uri()), span(line, 5, 5).start)
        )
        return found and found.contents

    async def hints(self, path, first=1, last=10**6):
        visible = types.Range(types.Position(first - 1, 0), types.Position(last - 1, 999))
        params = types.InlayHintParams(types.TextDocumentIdentifier(path.as_uri()), visible)
        return list(await self.client.text_document_inlay_hint_async(params))

    async def actions(self, path, selection, **context):
        params = types.CodeActionParams(
            types.TextDocumentIdentifier(path.as_uri()),
            selection,
            types.CodeActionContext([], **context),
        )
        return list(await self.client.text_document_code_action_async(params))

    async def click(self, command):
        params = types.ExecuteCommandParams(command.command, command.arguments)
        return await self.client.workspace_execute_command_async(params)
