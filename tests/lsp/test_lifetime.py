"""Tests that need a server of their own."""

import asyncio
import subprocess
import sys
import threading

import pytest
import pytest_asyncio
from lsprotocol import types

from tests.lsp.editor import LINE, SERVER, Editor, capabilities, until

pytestmark = pytest.mark.asyncio(loop_scope="session")


@pytest_asyncio.fixture(loop_scope="session")
async def fresh():
    client = await SERVER.start()
    yield client
    if client._server.returncode is None:
        client._server.kill()
    await client.stop()


async def test_a_bare_client_in_a_linked_subfolder(fresh, tmp_path):
    editor = Editor(fresh, tmp_path / "project")
    path = editor.record("src/main.c")
    editor.publish_slice(path)
    (tmp_path / "link").symlink_to(path.parent)
    linked = tmp_path / "link/main.c"
    params = types.InitializeParams(capabilities("bare"), root_uri=linked.parent.as_uri())
    offered = (await fresh.initialize_session(params)).capabilities

    # clangd's features are left to clangd.
    advertised = {name for name in dir(offered) if name.endswith("_provider")}
    assert {name for name in advertised if getattr(offered, name)} == {
        f"{feature}_provider"
        for feature in ("hover", "code_lens", "code_action", "inlay_hint", "execute_command")
    }
    assert (await editor.diagnostics(linked))[0].related_information is None
    editor.open(linked)
    hover = await editor.hover(linked, LINE["use"])
    assert hover.kind == types.MarkupKind.PlainText
    assert f"- copy: p->size = 7 at main.c:{LINE['copy']} " in hover.value
    assert fresh.refreshes == []
    await fresh.shutdown_session()
    assert fresh._server.returncode == 0


async def test_it_exits_when_its_input_ends_even_during_a_command(fresh, tmp_path):
    editor = Editor(fresh, tmp_path / "project")
    path = editor.record()
    editor.publish_slice(path)
    await fresh.initialize_session(types.InitializeParams(capabilities("bare")))
    editor.open(path)
    await editor.diagnostics(path)
    started, released = threading.Event(), threading.Event()
    with editor.adapter(lambda line: started.set() or str(released.wait(300))):
        click = asyncio.ensure_future(
            editor.click((await editor.lenses(path))[LINE["use"], "Next"])
        )
        await until(started.is_set)
        fresh._server.stdin.close()
        await until(lambda: fresh._server.returncode is not None)
        released.set()
    click.cancel()
    assert fresh._server.returncode == 1


async def test_it_exits_when_the_editors_process_does(fresh, tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        editor = Editor(fresh, tmp_path / "project")
        path = editor.record()
        editor.publish_slice(path)
        await fresh.initialize_session(types.InitializeParams(capabilities("bare"), process.pid))
        editor.open(path)
        await editor.diagnostics(path)
    await until(lambda: fresh._server.returncode is not None)
    assert fresh._server.returncode == 1


async def test_help_does_not_load_the_protocol_library():
    code = "import sys, backslice_lsp.main; print('pygls' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
