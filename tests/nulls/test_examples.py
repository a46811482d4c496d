"""Programs whose marked lines are the right answer."""

import subprocess

import pytest
from backslice.analyses.nulls import mixing
from backslice.analyses.nulls.analysis import Settings, analyze
from backslice.analyses.nulls.database import HEADERS, Source

from tests.support import PROGRAMS, find_marks

FOLDER = PROGRAMS / "nulls"


def marks_reported(name, *flags, **settings):
    """The confirmed and the unconfirmed lines, by their marks where they have one."""
    source = Source(FOLDER / name, FOLDER, flags)
    result = analyze([source], Settings(uses_cache=False, **settings), lambda *_: None)
    assert not result.problems
    names = {line: mark for mark, line in marks_of(name).items()}
    return tuple(
        {names.get(each.place.line, each.place.line) for each in reports}
        for reports in (result.confirmed, result.unconfirmed)
    )


def marks_of(name):
    return find_marks((FOLDER / name).read_text())


@pytest.mark.parametrize("name", ["shapes.c", "server.c"])
class TestTheShapesOfTheThesis:
    def test_inference_alone_warns(self, name):
        confirmed, unconfirmed = marks_reported(name, mix="none")
        assert not confirmed and unconfirmed >= marks_of(name).keys()

    @pytest.mark.parametrize("mix", ["marked", "auto"])
    def test_the_mix_does_not(self, name, mix):
        assert marks_reported(name, mix=mix) == (set(), set())

    @pytest.mark.parametrize("mix", ["marked", "auto"])
    def test_each_twin_with_a_bug_is_confirmed(self, name, mix):
        assert marks_reported(name, "-DBUG", mix=mix) == (marks_of(name).keys(), set())

    @pytest.mark.full
    def test_no_mark_is_needed(self, name, tmp_path):
        text = (FOLDER / name).read_text()
        (plain := tmp_path / name).write_text(
            text.replace("MIX(typed)", "").replace("MIX(symbolic)", "")
        )
        assert marks_reported(plain) == (set(), set())
        assert marks_reported(plain, "-DBUG") == (marks_of(name).keys(), set())

    def test_gcc_builds_it(self, name):
        subprocess.run(
            ["gcc", "-fsyntax-only", "-Werror", "-I", HEADERS, FOLDER / name], check=True
        )


def test_the_constructs_of_c():
    assert marks_reported("constructs.c") == (marks_of("constructs.c").keys(), set())


def test_effects_that_no_statement_spells_out():
    confirmed, unconfirmed = marks_reported("hidden.c")
    marks = marks_of("hidden.c").keys()
    assert confirmed >= {each for each in marks if each.startswith("sure")}
    assert confirmed | unconfirmed == marks


@pytest.mark.parametrize("name", ["unseen.c", "library.c"])
def test_no_overlooked_effect_refutes_a_real_null(name):
    assert set.union(*marks_reported(name)) == marks_of(name).keys()


def test_a_confirmed_path_has_an_input_that_gives_all_its_answers():
    assert marks_reported("texts.c")[0] == marks_of("texts.c").keys()


def test_a_path_that_needs_unlikely_memory_is_unconfirmed():
    marks = marks_of("invariants.c").keys()
    sure = {each for each in marks if each.startswith("sure")}
    assert marks_reported("invariants.c") == (sure, marks - sure)


def test_a_null_that_is_overwritten_unseen_is_no_source(monkeypatch):
    monkeypatch.setattr(mixing, "MOST_THOROUGH_BLOCKS", 0)  # As in a large program.
    marks = marks_of("building.c").keys()
    assert marks_reported("building.c", mix="none")[1] >= marks
    assert marks_reported("building.c") == (set(), set())
    assert set.union(*marks_reported("building.c", "-DBUG")) == marks


@pytest.mark.parametrize("case", "1234567")
def test_the_nulls_of_a_command_line(case):
    marks = {mark for mark in marks_of("command_line.c") if mark.startswith(case)}
    assert marks_reported("command_line.c", f"-DCASE={case}") == (marks, set())
