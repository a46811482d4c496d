"""Real slices and chains, from the adapter and the command line to the language server."""

import pytest
from backslice.findings.link import has_adapter

from tests.lsp.conftest import client, editor, vscode  # noqa: F401 (fixtures)
from tests.lsp.editor import lines_of, span, until
from tests.support import backslice, compile_source, find_marks, record
from tests.support.dap_client import DapClient

pytestmark = pytest.mark.asyncio(loop_scope="session")

SOURCE = """\
int main(void)
{
    int seed = 7;            /* @seed */
    int extra = 5;           /* @extra */
    int noise = 1;           /* @noise */
    int copy = seed;         /* @copy */
    int sum = copy + extra;  /* @sum */
    return sum * noise - 12; /* @use */
}
"""
LINE = find_marks(SOURCE)


@pytest.mark.full
async def test_slices_and_chains_reach_the_editor_and_its_lenses_drive_the_adapter(editor):  # noqa: F811
    program = compile_source(SOURCE, "main.c", folder=editor.root)
    path = program.source
    editor.open(path)

    async def shows(*marks):
        lines = {LINE[mark] for mark in marks}
        await editor.diagnostics(path, lambda found: set(lines_of(found)) == lines)

    async def click(title):
        lenses = await editor.lenses(path)
        await editor.click(next(lens for (_, name), lens in lenses.items() if name == title))

    with DapClient(cwd=editor.root) as debugger:
        debugger.start({"program": str(program.path)}, {path: [LINE["use"]]})
        await until(lambda: has_adapter(editor.root))
        debugger.command("slice", "sum")
        await shows("use", "sum", "copy", "extra", "seed")
        assert "extra" in (await editor.hover(path, LINE["sum"])).value

        await click("Go to origin")
        debugger.stop()
        assert debugger.top()["line"] == LINE["seed"]
        await click("Next")
        debugger.stop()
        assert debugger.top()["line"] == LINE["extra"]
        debugger.command("snext")
        debugger.stop()
        assert debugger.top()["line"] == LINE["copy"]
        [edge] = debugger.command("info", "edges")["data"]["edges"]
        assert (edge["variable"], edge["value"], edge["line"]) == ("seed", "7", LINE["seed"])

        await click("Prune extra")
        await shows("use", "sum", "copy", "seed")
        await click("Clear")
        await shows()

        on_copy = span(LINE["sum"], 15, 15)
        await editor.click((await editor.actions(path, on_copy))[0])
        await shows("sum", "copy", "seed")
        await click("Clear")
        await shows()

        debugger.move("next")
        debugger.command("why", "copy")
        await shows("sum", "copy", "seed")
        hints = {hint.position.line + 1: hint.label for hint in await editor.hints(path)}
        assert "seed = 7" in hints[LINE["seed"]]
        await click("Clear")
        await shows()

    recorded = record(program, folder=editor.root / "run")
    backslice("slice", recorded.folder, "noise", "--at", program.location("use"), cwd=editor.root)
    await shows("use", "noise")
