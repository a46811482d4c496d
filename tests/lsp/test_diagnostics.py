import shutil
from pathlib import Path

import pytest
from backslice.findings.finding import Chain, Hop, Mark, Place, Stack
from backslice.findings.store import withdraw
from lsprotocol import types

from tests.lsp.editor import LINE, lines_of, span

pytestmark = pytest.mark.asyncio(loop_scope="session")

SLICE = [LINE["use"], LINE["copy"], LINE["origin"]]


def rows(diagnostic):
    return [
        (row.location.range.start.line + 1, row.message) for row in diagnostic.related_information
    ]


async def test_a_slice_appears_unasked_and_is_cleared_with_an_empty_list(editor):
    path = editor.record()
    await editor.lenses(path)  # The server now knows the folder, which has no findings yet.
    assert not (editor.root / ".backslice").exists()
    editor.publish_slice(path)
    found = await editor.diagnostics(path)
    assert lines_of(found) == SLICE
    assert {(each.source, each.code) for each in found} == {("backslice", "slice")}
    assert [each.data["distance"] for each in found] == [0, 1, 2]
    assert rows(found[0]) == [(LINE["copy"], "copy: p->size = 7 (thread 2)")]
    withdraw(editor.root, editor.run, "slice", "1")
    await editor.cleared(path)


async def test_the_state_folder_may_be_deleted_and_made_again(editor):
    path = editor.record()
    editor.publish_slice(path)
    await editor.diagnostics(path)
    shutil.rmtree(editor.root / ".backslice")
    await editor.cleared(path)
    editor.publish_slice(path)
    assert lines_of(await editor.diagnostics(path)) == SLICE


async def test_a_partial_slice_is_replaced(editor):
    path = editor.record()
    editor.open(path)
    editor.publish(Mark(Place(str(path), LINE["use"]), "near"), partial=True)
    await editor.diagnostics(path)
    assert (LINE["use"], "Slice 1 (partial)") in await editor.lenses(path)
    editor.publish_slice(path)
    await editor.diagnostics(path, lambda found: lines_of(found) == SLICE)
    assert (LINE["use"], "Slice 1") in await editor.lenses(path)


async def test_a_chain_marks_each_hop_and_says_why_it_ends(editor):
    path = editor.record()
    editor.publish_chain(path)
    found = await editor.diagnostics(path)
    assert lines_of(found) == SLICE
    assert {each.code for each in found} == {"chain"}
    assert rows(found[0]) == [
        (LINE["use"], "p->size = 7"),
        (LINE["copy"], "p->size = 7"),
        (LINE["origin"], "seed = 7 (origin: constant)"),
    ]
    assert found[2].message == "Why `p->size`: seed = 7 (origin: constant)"


async def test_a_hit_has_its_rule_chains_and_stacks_across_files(editor):
    path, other = editor.record(), editor.record("lib/other.c")
    here, there = Place(str(path), LINE["use"]), Place(str(other), LINE["origin"], function="make")
    chains = tuple(Chain((Hop(there, "p", "0x10"),), "computed", t) for t in ("first", "second"))
    stack = Stack("freed", (Place("./malloc/malloc.c", 3, function="free"), there))
    hit = Mark(here, "Freed twice", "error", "double-free", chains=chains, stacks=(stack,))
    editor.publish(hit, kind="check")
    [found] = await editor.diagnostics(path)
    assert (found.code, found.severity) == ("double-free", types.DiagnosticSeverity.Error)
    assert [(row.location.uri, row.message) for row in found.related_information] == [
        (other.as_uri(), "first: p = 0x10 (origin: computed)"),
        (other.as_uri(), "second: p = 0x10 (origin: computed)"),
        (path.as_uri(), "freed: #0 free [no source: malloc.c:3]"),
        (other.as_uri(), "freed: #1 make"),
    ]
    assert {hop.severity for hop in await editor.diagnostics(other)} == {
        types.DiagnosticSeverity.Hint
    }
    other.write_text("\n\n" + other.read_text())
    await editor.diagnostics(path, lambda found: rows(found[0])[0][0] == LINE["origin"] + 2)


async def test_a_new_kind_of_finding_needs_no_new_server(editor):
    path = editor.record("input.json", '{"a":\n  [1, 2],\n  "b": 3}\n')
    place = Place(str(path), 2, column=4, end_line=3, end_column=6)
    editor.publish(Mark(place, "derived", severity="unheard-of"), kind="inputs")
    [found] = await editor.diagnostics(path)
    assert (found.code, found.severity) == ("inputs", types.DiagnosticSeverity.Information)
    assert found.range == types.Range(types.Position(1, 3), types.Position(2, 5))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b'{"format": 1, "finding": {"ru', "damaged"), (b'{"format": 99}', "Upgrade")],
)
async def test_a_bad_file_is_skipped_with_one_message(editor, content, cause):
    path = editor.record()
    bad = editor.publish_slice(path).with_name("bad.json")
    bad.with_suffix(".tmp").write_bytes(content)
    bad.with_suffix(".tmp").rename(bad)
    message = await editor.message()
    assert "bad.json" in message
    assert cause in message
    bad.write_bytes(content + b" ")
    editor.publish_chain(path)
    await editor.diagnostics(path, lambda found: len(found) == 6)
    assert editor.client.messages == []


async def test_findings_go_with_their_recording(editor):
    path = editor.record()
    editor.publish_slice(path)
    await editor.diagnostics(path)
    shutil.rmtree(editor.run.folder)
    await editor.cleared(path)


async def test_a_file_outside_the_editors_folders_brings_its_own_workspace(editor, tmp_path):
    editor.root = tmp_path / "elsewhere"
    path = editor.record("src/deep/main.c")
    editor.open(path)
    editor.publish_slice(path)
    assert lines_of(await editor.diagnostics(path)) == SLICE


async def test_a_file_is_named_as_the_editor_spells_it(editor, tmp_path):
    path = editor.record("c++ é/main.c")
    (tmp_path / "link").symlink_to(path.parent)
    editor.publish_slice(path)
    await editor.diagnostics(path)
    for uri in ((tmp_path / "link/main.c").as_uri(), path.as_uri().replace("%2B", "+")):
        editor.open(path, uri=uri)
        found = await editor.diagnostics(uri)
        assert found[0].related_information[0].location.uri == uri
        await editor.cleared(path)
        editor.close(uri)
        await editor.cleared(uri)
        await editor.diagnostics(path)


async def test_a_finding_may_name_a_file_through_a_link(editor, tmp_path):
    path = editor.record()
    (tmp_path / "link").symlink_to(editor.root)
    editor.publish_slice(tmp_path / "link/main.c")
    assert lines_of(await editor.diagnostics(path)) == SLICE


@pytest.mark.parametrize("client", ["vscode", "neovim"], indirect=True)
async def test_lenses_and_hints_are_refreshed_if_the_client_can(editor):
    editor.client.refreshes.clear()
    path = editor.record()
    editor.publish_chain(path)
    await editor.diagnostics(path)  # They are sent after the refreshes.
    assert types.WORKSPACE_INLAY_HINT_REFRESH in editor.client.refreshes
    lenses = editor.client.capabilities.workspace.code_lens
    wanted = bool(lenses and lenses.refresh_support)
    assert (types.WORKSPACE_CODE_LENS_REFRESH in editor.client.refreshes) == wanted


async def test_thousands_of_marks_are_bounded_and_all_can_be_reached(editor):
    text = "".join(f"int v{number} = {number};\n" for number in range(1, 5001))
    path = editor.record(data=text)
    editor.open(path)
    marks = [Mark(Place(str(path), n), f"mark {n}", clock=n) for n in range(1, 5001)]
    marks[-1] = Mark(marks[-1].place, "the one error", "error")
    editor.publish(*marks)
    found = await editor.diagnostics(path)
    assert len(found) == 1000
    assert lines_of(found[:3]) == [5000, 1, 2]
    assert found[-1].message.startswith("4,001 more distant marks")
    editor.type(path, "\n" + text)
    assert "mark 4000" in (await editor.hover(path, 4001)).value
    assert "goto 4000" in (await editor.actions(path, span(4001, 0, 0)))[0].arguments


async def test_places_that_are_no_ordinary_file_do_no_harm(editor):
    path = editor.record()
    odd = (str(editor.root), "relative.c", "", "/a\0b", str(editor.root / "gone.c"))
    marks = [Mark(Place(file, 1), "odd") for file in odd]
    editor.publish(
        *marks, Mark(Place(str(path), 2**31 - 1), "far"), Mark(Place(str(path), 0), "no")
    )
    [far] = await editor.diagnostics(path)
    assert far.data["stale"]
    [gone] = await editor.diagnostics(Path(odd[-1]))
    assert gone.message == "(stale: the file is missing or unreadable) odd"
