"""Lines that must be in a slice, and lines that must be out, with and without optimisation.

`raced`, `dispatched` and `saved` are the situations of figures 5.4, 5.6 and 5.7 of Wang's thesis.
"""

from pathlib import Path

import pytest
from backslice.analyses.slicing.answers import Kind

from tests.slicing.support import lines_of, marks_of, opened
from tests.support import compile_program, find_marks, record

PROGRAMS = Path(__file__).parent.parent / "programs" / "slicing"
LEVELS = (pytest.param("-O0", marks=pytest.mark.full), "-O2")
IN_FROM = {"value": Kind.VALUE, "address": Kind.DATA, "control": Kind.FULL}
WIDTH = [Kind.VALUE, Kind.DATA, Kind.FULL]


def scenes_in(name):
    return sorted({mark.split("_")[0] for mark in find_marks((PROGRAMS / name).read_text())})


def open_scenes(name, level):
    # These passes copy a line into both arms of an `if`, on which each copy then does depend.
    program = compile_program(
        f"slicing/{name}",
        flags=(level, "-freorder-blocks-algorithm=simple", "-fno-shrink-wrap", "-Wl,-z,lazy"),
    )
    with opened(record(program)) as (_, slicer):
        yield program, slicer


@pytest.fixture(scope="module", params=LEVELS)
def c_scenes(request):
    yield from open_scenes("scenes.c", request.param)


@pytest.fixture(scope="module", params=LEVELS)
def cpp_scenes(request):
    yield from open_scenes("exceptions.cpp", request.param)


def check(scenes, scene, kind):
    program, slicer = scenes
    found = lines_of(slicer.slice(slicer.expression(scene), kind), program)
    wanted, unwanted = set(), set()
    for role, lines in marks_of(program, scene).items():
        if role == "some":
            wanted |= lines if kind is Kind.FULL else set()
        elif role != "out" and WIDTH.index(kind) >= WIDTH.index(IN_FROM[role]):
            wanted |= lines
        else:
            unwanted |= lines
    assert (wanted - found, unwanted & found) == (set(), set())


KINDS = [Kind.FULL, *(pytest.param(kind, marks=pytest.mark.full) for kind in WIDTH[:2])]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("scene", scenes_in("scenes.c"))
def test_c(c_scenes, scene, kind):
    check(c_scenes, scene, kind)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("scene", scenes_in("exceptions.cpp"))
def test_cpp(cpp_scenes, scene, kind):
    check(cpp_scenes, scene, kind)
