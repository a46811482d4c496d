"""Lenses and code actions, with the link's real serving end in the adapter's place."""

import asyncio
import shlex
import threading

import pytest
from backslice.errors import BacksliceError
from backslice.findings.finding import Action, Mark, Place, Stack
from lsprotocol import types
from msgspec.structs import replace

from tests.lsp.editor import LINE, PROGRAM, span

pytestmark = pytest.mark.asyncio(loop_scope="session")

ON_SIZE = span(LINE["use"], 24, 24)


class Console(list):
    def __call__(self, line):
        self.append(line)
        return f"ran {line}"


async def shown_slice(editor, **more):
    path = editor.record()
    editor.open(path)
    editor.publish_slice(path, **more)
    await editor.diagnostics(path)
    return path, await editor.lenses(path)


async def test_lenses_drive_the_adapter_that_has_the_recording(editor):
    path, lenses = await shown_slice(editor, on_clear="sdelete 1")
    use = LINE["use"]
    expected = {
        (use, "Slice 1"): "goto 300 thread 1",
        (use, "Go to origin"): "goto 100",
        (use, "Next"): "snext",
        (use, "Previous"): "sprev",
        (LINE["copy"], "Prune seed"): "prune seed",
        (use, "Clear"): "sdelete 1",
    }
    assert lenses.keys() == expected.keys()
    ours, other = Console(), Console()
    with editor.adapter(ours), editor.adapter(other, replace(editor.run, recording="another")):
        outputs = [await editor.click(lenses[key]) for key in expected]
    assert (ours, other) == (list(expected.values()), [])
    assert outputs[0] == "ran goto 300 thread 1"
    await editor.cleared(path)


async def test_with_no_adapter_a_lens_says_so_and_clear_still_works(editor):
    path, lenses = await shown_slice(editor, on_clear="sdelete 1")
    await editor.click(lenses[LINE["use"], "Next"])
    assert f"Start debugging {editor.run.folder}" in await editor.message()
    await editor.click(lenses[LINE["use"], "Clear"])
    await editor.cleared(path)
    assert await editor.lenses(path) == {}
    await editor.click(lenses[LINE["use"], "Next"])
    assert "has been cleared" in await editor.message()


async def test_a_refusal_is_shown_as_plain_text(editor):
    def refuse(line):
        raise BacksliceError("No \x1b[2J[link](command:x) here.")

    _, lenses = await shown_slice(editor)
    with editor.adapter(refuse):
        await editor.click(lenses[LINE["use"], "Next"])
    assert await editor.message() == r"No \x1b[2J[link] (command:x) here."


async def test_a_slow_command_does_not_hold_up_the_server(editor):
    path, lenses = await shown_slice(editor)
    released = threading.Event()
    with editor.adapter(lambda line: str(released.wait(120))):
        click = asyncio.ensure_future(editor.click(lenses[LINE["use"], "Next"]))
        editor.publish_chain(path)
        await editor.diagnostics(path, lambda found: len(found) == 6)
        assert await editor.hover(path, LINE["use"])
        released.set()
        assert await click == "True"


async def test_a_chain_gets_a_lens_to_its_origin(editor):
    path = editor.record()
    editor.open(path)
    editor.publish_chain(path)
    await editor.diagnostics(path)
    lenses = await editor.lenses(path)
    assert [title for _, title in lenses] == ["Why p->size", "Go to origin", "Clear"]
    with editor.adapter(Console()):
        assert await editor.click(lenses[LINE["use"], "Go to origin"]) == "ran goto 100"
    await editor.click(lenses[LINE["use"], "Why p->size"])
    assert editor.run.folder in await editor.message()


async def test_a_row_of_lenses_fits_on_the_screen(editor):
    title = "Slice 1 of `a ? b: c` at main.c:10#2 (full): 13 lines of 29 executed, 24 instances"
    path, _ = await shown_slice(editor, title=title)
    actions = tuple(Action(f"Prune `{name * 30}`", f"prune {name}") for name in "xyz")
    use = Mark(Place(str(path), LINE["use"]), "Criterion", actions=actions)
    editor.publish(use, name="2", title=title.replace("1", "2", 1))
    await editor.diagnostics(path, lambda found: len(found) == 4)
    row = [title for line, title in await editor.lenses(path) if line == LINE["use"]]
    assert row == ["Slice 2 of a ? b: c at main.c:10#2", f"Prune {'x' * 30}", "Clear"]
    offered = [each.title for each in await editor.actions(path, span(LINE["use"], 0, 0))]
    assert any("z" * 30 in each for each in offered) and any("Next" in each for each in offered)


async def test_each_access_of_a_race_has_a_lens_to_its_moment(editor):
    path = editor.record()
    editor.open(path)
    use, copy = (Place(str(path), LINE[name]) for name in ("use", "copy"))
    stacks = Stack("read by thread 3", (use,), 900, 3), Stack("write by thread 2", (copy,), 500, 2)
    race = Mark(use, "A race.", "error", "data-race", clock=900, thread=3, stacks=stacks)
    editor.publish(race, kind="check", title="1 finding")
    await editor.diagnostics(path, lambda found: len(found) == 2)
    lenses = await editor.lenses(path)
    keys = (LINE["use"], "Detectors: 1 finding"), (LINE["copy"], "data-race: write by thread 2")
    with editor.adapter(Console()):
        outputs = [await editor.click(lenses[key]) for key in keys]
    assert outputs == ["ran goto 900 thread 3", "ran goto 500"]


async def test_an_altered_line_can_be_undone_but_not_dismissed(editor):
    path, _ = await shown_slice(editor)
    altered = Mark(Place(str(path), LINE["unused"]), "Off", actions=(Action("Undo", "branch 0"),))
    editor.run = replace(editor.run, branch="1-d613df6a")
    editor.publish(altered, kind="alteration", title="Suppressed", clearable=False)
    await editor.diagnostics(path, lambda found: len(found) == 4)
    await editor.click(types.Command("", command="backslice.lsp.clearAll"))
    await editor.diagnostics(path, lambda found: len(found) == 1)
    assert [title for _, title in await editor.lenses(path)] == ["Suppressed (branch 1)", "Undo"]


async def test_a_marked_line_offers_its_findings_commands(editor):
    path, _ = await shown_slice(editor)
    offered = await editor.actions(path, span(LINE["origin"], 0, 0))
    assert [action.title for action in offered] == [
        f"{title} (Slice 1)" for title in ("Go to origin", "Next", "Previous", "Clear")
    ]


async def test_slice_and_why_name_the_line_as_it_was_recorded(editor):
    path = editor.record("it's é.c")
    editor.open(path, "\n\n" + PROGRAM)
    console = Console()
    with editor.adapter(console):
        for action in await editor.actions(path, span(LINE["use"] + 2, 24, 24)):
            await editor.click(action)
    location = f"{path.resolve()}:{LINE['use']}"
    assert [shlex.split(line) for line in console] == [
        ["slice", "p->size", "--at", location],
        ["why", "p->size", "--at", location],
    ]


async def test_a_changed_line_is_not_sliced(editor):
    path = editor.record()
    editor.open(path, PROGRAM.replace("%d", "%x"))
    console = Console()
    with editor.adapter(console):
        await editor.click((await editor.actions(path, ON_SIZE))[0])
    assert console == []
    assert "has changed since the recording" in await editor.message()


async def test_without_a_debugger_questions_are_offered_only_on_request(editor):
    path = editor.record()
    editor.open(path)
    unasked = {"trigger_kind": types.CodeActionTriggerKind.Automatic}
    assert await editor.actions(path, ON_SIZE, **unasked) == []
    assert await editor.actions(path, ON_SIZE, only=["source.fixAll"]) == []
    await editor.click((await editor.actions(path, ON_SIZE))[0])
    assert "No Backslice debugger is running" in await editor.message()
    with editor.adapter(Console()):
        assert len(await editor.actions(path, ON_SIZE, **unasked)) == 2


async def test_a_buffer_that_is_no_file_is_left_alone(editor):
    editor.open(None, PROGRAM, uri="untitled:Untitled-1")
    document = types.TextDocumentIdentifier("untitled:Untitled-1")
    assert not await editor.client.text_document_code_lens_async(types.CodeLensParams(document))
