"""`backslice analyze` through the server."""

import pytest
from lsprotocol import types

from tests.lsp.editor import lines_of
from tests.support import find_marks

pytestmark = pytest.mark.asyncio(loop_scope="session")

SOURCE = """\
int main(int argc, char **argv) {
    int *p = 0;   /* @origin */
    if (argc > 1) /* @condition */
        p = &argc;
    return *p;    /* @use */
}
"""
LINE = find_marks(SOURCE)


@pytest.mark.full
async def test_by_command_and_then_on_save(editor):
    def configure(is_on):
        settings = types.DidChangeConfigurationParams({"backslice": {"analyzeOnSave": is_on}})
        editor.client.workspace_did_change_configuration(settings)

    (path := editor.root / "main.c").write_text(SOURCE)
    editor.open(path)
    await editor.click(types.Command("", command="backslice.lsp.analyze"))
    assert (await editor.message()).startswith("1 finding in 1 file")
    (found,) = (each for each in await editor.diagnostics(path) if each.code == "possible-null")
    assert lines_of([found]) == [LINE["use"]]
    related = lines_of(each.location for each in found.related_information)
    assert related == [LINE["use"], LINE["condition"], LINE["origin"]]
    titles = ["p is dereferenced, and can be null", "Clear"]
    assert list(await editor.lenses(path)) == [(LINE["use"], title) for title in titles]

    configure(True)
    path.write_text(SOURCE.replace("argc > 1", "1"))
    saved = types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(path.as_uri()))
    editor.client.text_document_did_save(saved)
    await editor.cleared(path)
    configure(False)
