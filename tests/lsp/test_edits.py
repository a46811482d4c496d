"""Marks stay on their code, whatever happens to the file and however it is saved."""

import codecs
from urllib.parse import quote

import pytest
from backslice.findings.finding import Mark, Place
from backslice.workspace import remember_latest

from tests.lsp.editor import LINE, PROGRAM, lines_of, span, stale_lines

pytestmark = pytest.mark.asyncio(loop_scope="session")

SLICE = [LINE["use"], LINE["copy"], LINE["origin"]]


def moved(by):
    return lambda found: lines_of(found) == [line + by for line in SLICE]


async def test_the_results_of_an_earlier_run_do_not_pass_for_current(editor):
    path = editor.record()
    editor.open(path)
    editor.publish_chain(path)
    assert stale_lines(await editor.diagnostics(path)) == []
    newer = editor.root / "newer"
    newer.mkdir()
    remember_latest(editor.root, newer)
    found = await editor.diagnostics(path, lambda found: stale_lines(found) == SLICE)
    assert all(each.data["stale"] and "earlier run" in each.message for each in found)
    assert await editor.hints(path) == []
    assert [title for _, title in await editor.lenses(path)] == [
        "Why p->size (earlier run)",
        "Clear",
    ]

    editor.publish_slice(path)  # The user has come back to it.
    await editor.diagnostics(path, lambda found: len(found) == 6 and not stale_lines(found))


@pytest.mark.parametrize("form", ["debug:{}?session%3D1%26ref%3D2", "dap-src://1/2/{}"])
async def test_the_adapters_copy_of_an_edited_file_has_its_marks_too(editor, form):
    path = editor.record()
    path.write_text("// new\n" + PROGRAM)
    copy = form.format(quote(str(path)) if form.startswith("debug") else path)
    editor.open(path, PROGRAM, copy)
    editor.publish_chain(path)
    await editor.diagnostics(copy, moved(0))
    await editor.diagnostics(path, moved(1))


async def test_marks_follow_typing_go_stale_and_recover_on_undo(editor):
    path = editor.record()
    editor.open(path)
    editor.publish_chain(path)
    await editor.diagnostics(path)

    longer = "// one\n// two\n" + PROGRAM.replace("    p->size", "\tp->size")
    editor.type(path, longer)
    assert stale_lines(await editor.diagnostics(path, moved(2))) == []
    assert (LINE["use"] + 2, "Go to origin") in await editor.lenses(path)

    editor.type(path, longer.replace("seed = 7", "seed = 8"))
    assert stale_lines(await editor.diagnostics(path, stale_lines)) == [LINE["origin"] + 2]
    assert "It was `int seed = 7;" in (await editor.hover(path, LINE["origin"] + 2)).value
    assert LINE["origin"] + 1 not in [hint.position.line for hint in await editor.hints(path)]

    editor.type(path, PROGRAM)
    assert stale_lines(await editor.diagnostics(path, moved(0))) == []


async def test_deleted_lines_are_stale_and_closing_returns_to_the_disk(editor):
    path = editor.record()
    await editor.open_first(path, "")
    editor.publish_slice(path)
    assert stale_lines(await editor.diagnostics(path)) == [1, 1, 1]
    editor.close(path.as_uri())
    assert stale_lines(await editor.diagnostics(path, moved(0))) == []


async def test_a_file_that_changed_on_disk_since_the_recording(editor):
    path = editor.record()
    path.write_text("\n" + PROGRAM.replace("= seed", "= -seed"))
    editor.publish_slice(path)
    found = await editor.diagnostics(path, moved(1))
    assert stale_lines(found) == [LINE["copy"] + 1]
    assert found[0].related_information[0].message.endswith("(stale)")
    path.write_text(PROGRAM)
    assert stale_lines(await editor.diagnostics(path, moved(0))) == []


async def test_without_the_recordings_copy_the_lines_text_tells(editor):
    path = editor.record()
    marks = [
        Mark(Place(str(path), LINE["use"], text=PROGRAM.split("\n")[LINE["use"] - 1]), "same"),
        Mark(Place(str(path), LINE["copy"], text="p->size = 0;"), "changed"),
        Mark(Place(str(path), LINE["origin"]), "not known"),
    ]
    editor.copies.clear()
    editor.open(path, "\n" + PROGRAM)
    editor.publish(*marks)
    assert stale_lines(await editor.diagnostics(path, moved(1))) == [LINE["copy"] + 1]


TEXT = '/* é */ int a;\n\f\n\tputs("é"); use(target);  \nint last;'
SAVED = {
    "crlf": (TEXT.replace("\n", "\r\n").encode(), TEXT.replace("\n", "\r\n")),
    "cr": (TEXT.replace("\n", "\r").encode(), TEXT),
    "bom": (codecs.BOM_UTF8 + TEXT.encode(), TEXT),
    "latin-1": (TEXT.encode("latin-1"), TEXT),
    "latin-1 read as UTF-8": (TEXT.encode("latin-1"), TEXT.replace("é", "\ufffd")),
}


@pytest.mark.parametrize("form", SAVED)
async def test_files_as_people_save_them(editor, form):
    data, buffer = SAVED[form]
    path = editor.record(data=data)
    column = data.splitlines()[2].index(b"target") + 1
    editor.publish(
        Mark(Place(str(path), 1), "first"),
        Mark(Place(str(path), 3), "line"),
        Mark(Place(str(path), 3, column, end_column=column + 6), "span"),
        Mark(Place(str(path), 4), "last"),
    )
    expected = [(1, 0, 14), (3, 1, 24), (3, 16, 22), (4, 0, 9)]
    closed = await editor.diagnostics(path)
    assert [each.range for each in closed] == [span(*each) for each in expected]
    editor.open(path, "\n" + buffer)
    opened = await editor.diagnostics(path, lambda found: lines_of(found)[0] == 2)
    assert [each.range for each in opened] == [span(n + 1, a, b) for n, a, b in expected]
    assert stale_lines(closed + opened) == []


async def test_a_client_that_keeps_the_byte_order_mark_counts_it(editor):
    path = editor.record(data=codecs.BOM_UTF8 + b"int a;\n")
    await editor.open_first(path)
    editor.publish(Mark(Place(str(path), 1, 5, end_column=6), "a"))
    [found] = await editor.diagnostics(path)
    assert (found.range, found.data["stale"]) == (span(1, 5, 6), False)


@pytest.mark.parametrize(("client", "start"), [("vscode", 10), ("neovim", 13)], indirect=["client"])
async def test_columns_are_in_the_negotiated_units(editor, start):
    path = editor.record(data='f("é😋", target);\n')
    await editor.open_first(path, ' f("é😋", target);\n')
    editor.publish(Mark(Place(str(path), 1, 13, end_column=19), "here"))
    [found] = await editor.diagnostics(path)
    assert found.range == span(1, start, start + 6)
    assert (await editor.actions(path, span(1, start, start)))[0].arguments[1] == "target"
    before = await editor.actions(path, span(1, start - 1, start - 1))
    assert not any("target" in action.arguments for action in before)


async def test_a_very_long_line_is_not_stale_for_being_stored_short(editor):
    path = editor.record(data="  int a[] = {" + "1, " * 1000 + "};\n")
    editor.publish(Mark(Place(str(path), 1), "long"))
    assert stale_lines(await editor.diagnostics(path)) == []
