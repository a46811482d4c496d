"""Paths as the editor spells them, and sources that have moved, changed or gone."""

import shutil

import pytest
from backslice_dap.client_settings import Editor

from tests.support import compile_program, record


@pytest.fixture
def built(tmp_path):
    """A program of the test's own, its recording, and the line to stop at."""
    program = compile_program("dap/tour.c", folder=tmp_path / "my é src")
    recorded = record(program, "crash", folder=tmp_path / "run")
    return program.source, {"recording": str(recorded.folder)}, program.line("add")


def test_a_path_through_a_link_matches_and_is_answered_in_kind(client, built, tmp_path):
    source, launch, line = built
    (tmp_path / "link").symlink_to(source.parent)
    spelled = tmp_path / "link" / source.name
    client.start(launch | {"startAt": "start"})
    assert client.top()["source"]["path"] == str(source)
    [breakpoint] = client.set_breakpoints(spelled, line)
    assert (breakpoint["verified"], breakpoint["source"]["path"]) == (True, str(spelled))
    client.move("continue")
    assert (client.top()["source"]["path"], client.top()["line"]) == (str(spelled), line)
    client.set_breakpoints(source)
    assert client.move("continue")["reason"] == "exception"


@pytest.mark.full
def test_a_client_may_count_from_zero_and_use_uris(client, built):
    source, launch, line = built
    client.initialize(linesStartAt1=False, columnsStartAt1=False, pathFormat="uri")
    client.start(launch, {source.as_uri(): [line - 1]})
    client.move("reverseContinue")
    top = client.top()
    assert (top["source"]["path"], top["line"], top["column"]) == (source.as_uri(), line - 1, 0)
    assert client.evaluate("part") == "25"


@pytest.mark.full
def test_a_source_map_finds_a_moved_tree(client, built, tmp_path):
    source, launch, line = built
    moved = source.parent.rename(tmp_path / "elsewhere") / source.name
    client.start(launch | {"sourceMap": {str(source.parent): "elsewhere"}}, {moved: [line]})
    assert client.move("reverseContinue")["reason"] == "breakpoint"
    assert client.top()["source"] == {"name": "tour.c", "path": str(moved)}


@pytest.mark.parametrize("fate", ["deleted", pytest.param("edited", marks=pytest.mark.full)])
def test_the_recording_supplies_a_source_that_is_no_longer_there(client, built, fate):
    source, launch, line = built
    text = source.read_text()
    if fate == "deleted":
        shutil.rmtree(source.parent)
    else:
        source.write_text("/* A new first line. */\n" + text)
    client.start(launch)
    shown = client.top()["source"]
    reference = shown["sourceReference"]
    assert client.request("source", source=shown, sourceReference=reference)["content"] == text
    client.request("setBreakpoints", source=shown, breakpoints=[{"line": line}])
    client.move("reverseContinue")
    assert (client.top()["source"], client.top()["line"]) == (shown, line)
    if fate == "edited":
        assert "not as it was recorded" in client.set_breakpoints(source, line)[0]["message"]


@pytest.mark.parametrize(("column", "left"), [(1, ""), (2, "é"), (4, "é😀"), (9, "é😀x")])
def test_columns_count_utf16_units(column, left):
    assert Editor().before_column("é😀x", column) == left
