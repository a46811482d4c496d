"""A run's failures as questions."""

import pytest

from tests.support import compile_program
from tests.support.programs import compile_source
from tests.symptoms.asking import asking

full = pytest.mark.full


@pytest.mark.parametrize(
    ("mode", "kind", "place", "said", "origins"),
    [
        ("assert", "assertion", "assert", "rate == 0.5", ["rate"]),
        pytest.param(
            "throw",
            "exception",
            "throw",
            "`std::range_error`: too high",
            ["wanted", "limit"],
            marks=full,
        ),
        pytest.param("noexcept", "exception", "throw", "too high", ["wanted", "limit"], marks=full),
        pytest.param("future", "exception", "throw", "too high", ["wanted", "limit"], marks=full),
        pytest.param("at", "exception", "at", "out_of_range", ["key"], marks=full),
        pytest.param("twice", "allocator-abort", "twice", "double free", ["block"], marks=full),
        pytest.param("die", "error-exit", "exit", "too many", ["wanted", "limit"], marks=full),
        pytest.param("return", "error-exit", "return", "status 2", ["wanted"], marks=full),
        pytest.param("handled", "signal", "fault", "SIGSEGV", ["nowhere"], marks=full),
    ],
)
def test_how_a_run_ends(mode, kind, place, said, origins, tmp_path):
    with asking(compile_program("symptoms/endings.cpp"), mode, folder=tmp_path) as run:
        [failure] = run.data("info failures")["failures"]
        assert (failure["kind"], run.mark(failure)) == (kind, place)
        assert said in failure["message"]
        assert sorted(run.origins()) == sorted(origins)
        assert set(origins) <= run.sliced()
        assert run.mark(run.data("failure")["stop"]["place"]) == place


@full
def test_an_abort_in_the_allocator_leads_to_the_damage(tmp_path):
    with asking(compile_program("symptoms/endings.cpp"), "overflow", folder=tmp_path) as run:
        symptom = run.data("why")["symptom"]
        assert (symptom["kind"], run.mark(symptom)) == ("allocator-abort", "overflow")


def _framework(name):
    """Its own code, without debug information, as a package has it."""
    if name == "GTEST":
        return "-lgtest", "-lgtest_main"
    macro, header = {
        "CATCH2": ("CATCH_CONFIG_MAIN", "catch2/catch.hpp"),
        "DOCTEST": ("DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN", "doctest/doctest.h"),
    }[name]
    source = f"#define {macro}\n#include <{header}>\n"
    return (str(compile_source(source, "main.cpp", flags=("-c", "-g0")).path),)


@full
@pytest.mark.parametrize("framework", ["GTEST", "CATCH2", "DOCTEST"])
def test_failed_checks(framework, tmp_path):
    flags = (f"-DWITH_{framework}", *_framework(framework))
    with asking(compile_program("symptoms/checks.cpp", flags=flags), folder=tmp_path) as run:
        failures = run.data("info failures")["failures"]
        assert [(each["test"], each["kind"], run.mark(each)) for each in failures[:3]] == [
            ("Shop.Total", "test-check", "equal"),
            ("Shop.Cheap", "test-check", "holds"),
            ("Shop.Throws", "exception", "throw"),
        ]
        assert run.origins() == ["price"]
        assert run.origins("--failure 2") == ["dear"]
        run.data("failure 3")
        assert run.origins() == ["shelf"]
        if framework == "GTEST":  # Its library compares these.
            assert run.origins("--failure 4") == ["letter"]
            assert run.origins("--failure 5") == ["share"]
