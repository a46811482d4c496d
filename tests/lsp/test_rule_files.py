"""A rule file's errors appear as it is typed."""

import pytest

from tests.lsp.editor import span

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_name_and_syntax_errors_come_and_go(editor):
    path = editor.root / "own.rules"
    text = '[a] "😀" detect <free r>: Alocated(r)\r\n[b] detect <free r>: Size(q) == 1'
    editor.open(path, text)
    first, second = await editor.diagnostics(path)
    assert (first.range, second.range) == (span(1, 26, 34), span(2, 26, 27))
    assert "Did you mean `Allocated`?" in first.message

    editor.type(path, "[a] detect <free r> true")
    (only,) = await editor.diagnostics(path, lambda found: len(found) == 1)
    assert "Expected `:`" in only.message

    editor.type(path, "[a] detect <free r>: true")
    await editor.cleared(path)
