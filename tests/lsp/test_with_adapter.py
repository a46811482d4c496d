"""Both servers at once, on a real recording."""

import pytest
from backslice.findings.finding import Action, Mark, Place
from backslice.findings.link import find_adapter, has_adapter

from tests.lsp.editor import LINE, PROGRAM, stale_lines, until
from tests.support import compile_source, record
from tests.support.dap_client import DapClient

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_a_lens_moves_the_debugger(editor):
    program = compile_source(PROGRAM, "main.c", folder=editor.root)
    recorded = record(program, folder=editor.root / "run")
    path = program.source
    with DapClient(cwd=editor.root) as debugger:
        debugger.start({"recording": str(recorded.folder)})
        await until(lambda: has_adapter(editor.root))
        adapter = find_adapter(editor.root)
        editor.run, editor.copy_of = adapter.run, adapter.recorded_copy
        go = Action("Go there", f"goto {program.location('copy')}")
        editor.open(path, "\n" + PROGRAM)
        editor.publish(Mark(Place(str(path), LINE["copy"]), "here", actions=(go,)))
        assert stale_lines(await editor.diagnostics(path)) == []
        lens = (await editor.lenses(path))[LINE["copy"] + 1, "Go there"]
        await editor.click(lens)
        debugger.stop()
        assert debugger.top()["line"] == LINE["copy"]
        assert debugger.evaluate("seed") == "7"
    await editor.click(lens)
    assert "No debugger has this recording open" in await editor.message()


JOINING = """\
#include <pthread.h>
#include <unistd.h>
static volatile int sent;
static void *crash(void *nothing) {
    while (!sent)
        usleep(1000);
    return *(void **)nothing;
}
int main(void) {
    pthread_t thread;
    pthread_create(&thread, 0, crash, 0);
    sent = 1; pthread_join(thread, 0); /* @join */
}
"""


@pytest.mark.full
async def test_a_lens_about_a_waiting_thread_goes_to_that_thread(editor):
    program = compile_source(JOINING, "main.c", folder=editor.root)
    recorded = record(program, folder=editor.root / "run")
    with DapClient(cwd=editor.root) as debugger:
        assert debugger.start({"recording": str(recorded.folder)})["threadId"] == 2
        debugger.request("backslice/why", argument="sent", threadId=1)
        await editor.open_first(program.source)
        await editor.diagnostics(program.source)
        lenses = await editor.lenses(program.source)
        await editor.click(next(lens for (_, title), lens in lenses.items() if "Why" in title))
        assert debugger.stop()["threadId"] == 1
        assert debugger.frames()[-1]["line"] == program.line("join")
