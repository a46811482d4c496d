"""`compare` aligns two runs by their calls and loops."""

import pytest
from backslice.analyses.comparing import deeds
from backslice.commands import execute
from backslice.session import Debugger

from tests.support import backslice, compile_program, compile_source, record


@pytest.fixture(scope="module")
def ways():
    return compile_program("comparing/ways.c", flags=["-fstack-protector-all"])


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(deeds, "MOST_KEPT", 1000)


def compared(first, second, options=""):
    with Debugger.open(first.folder) as debugger:
        return execute(debugger, f"compare {second.folder} {options}").data


def listed(data):
    return [(each["kind"], each["line"]) for each in data["differences"]]


def test_two_inputs_meet_again_in_the_same_round_of_a_loop(ways):
    data = compared(record(ways, "loops", 1), record(ways, "loops", 5))
    marks = [("control", "columns"), ("control", "skip"), ("value", "large")]
    assert listed(data) == [(kind, ways.line(mark)) for kind, mark in marks]
    _, skip, large = (each["message"] for each in data["differences"])
    assert skip.startswith(f"The first run goes on to line {ways.line('skip') + 1}, and the second")
    assert large == "`total` becomes 1000000 in the first run, and 5000000 in the second."
    assert (data["complete"], data["notes"]) == (True, [])


@pytest.mark.full
@pytest.mark.usefixtures("little_memory")
def test_a_difference_is_found_far_beyond_what_is_kept_in_memory(ways):
    runs = record(ways, "late", 1), record(ways, "late", 2)
    assert listed(compared(*runs, "--no-values")) == [("control", ways.line("late"))]
    data = compared(*runs)
    assert listed(data) == [("control", ways.line("late")), ("value", ways.line("last"))]
    assert data["complete"]


@pytest.mark.full
@pytest.mark.usefixtures("little_memory")
def test_two_schedules_pair_threads_by_descent_and_name_the_writers(ways):
    data = compared(record(ways, "threads", 0), record(ways, "threads", 1))
    use = ways.line("use")
    assert listed(data) == [("read", use), ("control", use)]
    read, crash = (each["message"] for each in data["differences"])
    assert f"0x0 in the first run (from thread 5 on line {ways.line('withdraw')})" in read
    assert f"in the second (from thread 5 on line {ways.line('publish')})" in read
    assert crash.startswith("The first run is killed by SIGSEGV, and the second goes on")
    assert data["complete"]


@pytest.mark.full
def test_two_builds_are_aligned_although_their_lines_have_moved(faults):
    edited = "\n\n" + faults.source.read_text().replace("quantity > 10", "quantity >= 10")
    mended = compile_source(edited, "faults.c")
    found = compared(record(faults, "prices", 10), record(mended, "prices", 10))["differences"]
    bound = faults.line("bound")
    assert [(each["kind"], each["line"], each["other_line"]) for each in found] == [
        ("source", bound, bound + 2),
        ("control", bound, bound + 2),
    ]


@pytest.mark.full
def test_sameness_is_claimed_only_of_what_was_compared(ways):
    folders = [record(ways, "print", number).folder for number in (1, 2)]
    assert backslice("compare", *folders).stdout.splitlines() == [
        "The runs go the same way through the program's own code, which stores the same numbers.",
        "Their standard output first differs on line 1.",
    ]
    cut = backslice("compare", *folders, "--seconds=0").stdout
    assert "same way" not in cut
    assert "The first run was compared only up to clock 0 of" in cut
