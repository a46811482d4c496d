"""Each switch or suppression gives the output of the same edit in the source, or is refused."""

import pytest

from tests.altering.oracle import compare_all

FULL = pytest.mark.full


@pytest.mark.parametrize(
    ("seed", "compiler"),
    [
        (0, "gcc"),
        *(pytest.param(1, each, marks=FULL) for each in ("gcc", "g++", "clang", "clang++")),
    ],
)
def test_unoptimised_code(seed, compiler):
    tally = compare_all(seed, compiler, "-O0")
    assert tally.wrong == []
    assert min(tally.agreed["switch"], tally.agreed["suppress"]) >= 10


@FULL
@pytest.mark.parametrize(("compiler", "level"), [("gcc", "-O2"), ("gcc", "-Os"), ("clang", "-O2")])
def test_optimised_code(compiler, level):
    tally = compare_all(0, compiler, level)
    assert tally.wrong == []
    assert tally.agreed.total() > 0
    assert any("-O0" in message for _, message in tally.refused)
