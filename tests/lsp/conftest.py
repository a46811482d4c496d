"""Servers start slowly, so tests share one for each kind of client. Each has its own folder."""

import pytest
import pytest_asyncio
import pytest_lsp
from lsprotocol import types
from pytest_lsp import LanguageClient

from tests.lsp.editor import SERVER, Editor, capabilities


@pytest_lsp.fixture(scope="session", config=SERVER)
async def vscode(client: LanguageClient):
    await client.initialize_session(types.InitializeParams(capabilities("vscode")))
    yield
    await client.shutdown_session()


@pytest_lsp.fixture(scope="session", config=SERVER)
async def neovim(client: LanguageClient):
    await client.initialize_session(types.InitializeParams(capabilities("neovim")))
    yield
    await client.shutdown_session()


@pytest.fixture
def client(request):
    return request.getfixturevalue(getattr(request, "param", "vscode"))


@pytest_asyncio.fixture(loop_scope="session")
async def editor(client, tmp_path):
    root = tmp_path / "my prøject"
    (root / ".git").mkdir(parents=True)
    folder = types.WorkspaceFolder(root.as_uri(), root.name)

    def change(added, removed):
        event = types.WorkspaceFoldersChangeEvent(added, removed)
        client.workspace_did_change_workspace_folders(types.DidChangeWorkspaceFoldersParams(event))

    change([folder], [])
    editor = Editor(client, root)
    yield editor
    for uri in list(editor.opened):
        editor.close(uri)
    change([], [folder])
    unread = list(client.messages)
    client.messages.clear()
    assert unread == []
