"""The commands that give a plug-in its findings as data."""

import pytest
from backslice.findings.finding import Chain, Hop, Mark, Place
from lsprotocol import types

from tests.lsp.editor import LINE, PROGRAM

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def ask(editor, name, *arguments):
    return await editor.click(
        types.Command("", command=f"backslice.lsp.{name}", arguments=[*arguments])
    )


async def test_findings_are_listed_newest_first_with_their_moments(editor):
    path = editor.record()
    editor.open(path)
    editor.publish_slice(path)
    await editor.diagnostics(path)
    editor.publish_chain(path)
    await editor.diagnostics(path, lambda found: any(each.code == "chain" for each in found))
    chain, sliced = await ask(editor, "findings")
    assert (chain["kind"], sliced["kind"], sliced["marks"]) == ("chain", "slice", 3)
    assert [moment["clock"] for moment in chain["moments"]] == [300, 200, 100]
    [mark] = await ask(editor, "marks", chain["id"], 0, 10)
    origin = mark["chains"][0]["hops"][-1]
    assert origin["text"] == "seed = 7 (origin: constant)"
    assert (origin["place"]["uri"], origin["place"]["line"]) == (path.as_uri(), LINE["origin"] - 1)


async def test_highlights_fade_with_distance_and_follow_edits(editor):
    path = editor.record()
    editor.open(path)
    finding = str(editor.publish_slice(path))
    await editor.diagnostics(path)
    lines = await ask(editor, "highlights", finding, path.as_uri())
    assert [each["line"] + 1 for each in lines] == [LINE["origin"], LINE["copy"], LINE["use"]]
    assert 0 < lines[0]["nearness"] < lines[1]["nearness"] < lines[2]["nearness"] == 1

    editor.type(path, "\n" + PROGRAM.replace("seed = 7", "seed = 8"))
    lines = await ask(editor, "highlights", finding, path.as_uri())
    assert [each["line"] for each in lines] == [LINE["copy"], LINE["use"]]


async def test_a_large_slice_comes_in_pages_and_is_highlighted_whole(editor):
    count = 1500  # More than a file's diagnostics.
    path = editor.record(data="".join(f"x += {n};\n" for n in range(count)))
    editor.open(path)
    marks = (Mark(Place(str(path), n + 1), "", distance=n * n) for n in range(count))
    finding = str(editor.publish(*marks))
    await editor.diagnostics(path)
    page = await ask(editor, "marks", finding, 1000, 10**9)
    assert [mark["place"]["line"] for mark in page] == list(range(1000, 1200))
    lines = await ask(editor, "highlights", finding, path.as_uri())
    assert (len(lines), lines[count // 2]["nearness"]) == (count, 0.5)


async def test_a_place_says_when_there_is_nothing_to_open(editor):
    path, gone = editor.record(), editor.record("gone.c")
    editor.open(path)
    gone.unlink()
    hops = (Hop(Place(str(gone), 1)), Hop(Place("", 0, function="memcpy")))
    finding = str(editor.publish(Mark(Place(str(path), 1), "", chains=(Chain(hops),))))
    await editor.diagnostics(path)
    [mark] = await ask(editor, "marks", finding, 0, 1)
    deleted, sourceless = (hop["place"] for hop in mark["chains"][0]["hops"])
    assert (deleted["missing"], sourceless["uri"], sourceless["name"]) == (True, None, "memcpy")
    assert await ask(editor, "marks", "/no/such/finding", 0, 1) == []


async def test_a_selection_is_named_as_it_was_recorded(editor):
    path = editor.record()
    editor.open(path, "\n\n" + PROGRAM.replace("    p->size = seed", "\tp->size = seed"))
    with editor.adapter(lambda line: ""):
        subject = await ask(editor, "subject", path.as_uri(), LINE["copy"] + 1, 4, 4)
    expected = {"line": LINE["copy"], "column": 8, "expressions": ["p->size"]}
    assert subject == {"file": str(path), **expected}
