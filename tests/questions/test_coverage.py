"""`coverage` counts lines as gcov does, and as `FILE:LINE#N` numbers them."""

import pytest
from backslice.commands import execute
from backslice.errors import BacksliceError
from backslice.session import Debugger, parse_location

from tests.questions.support import ask, counts, gcov_counts
from tests.support import compile_program, record


def ran(found):
    return {line for line, count in found.items() if count}


def assert_agrees_with_gcov(ours, theirs, source):
    """Only braces and labels may be known to just one of the two."""
    text = ["", *(line.strip() for line in source.read_text().splitlines())]
    both = ours.keys() & theirs.keys()
    assert ran(ours) & both == ran(theirs) & both
    apart = {text[line] for line in ours.keys() ^ theirs.keys()}
    assert {each for each in apart if not each.endswith(":")} <= {"{", "}"}


def test_the_lines_that_ran_are_gcovs(debugger, orders, tmp_path):
    ours, theirs = counts(debugger), gcov_counts("questions/orders.c", tmp_path, b"abc")
    assert_agrees_with_gcov(ours, theirs, orders.source)
    marks = ("never", "add", "recurse", "down", "loop", "call", "step", "worker", "abort")
    assert [ours[orders.line(each)] for each in marks] == [theirs[orders.line(m)] for m in marks]


def test_a_count_is_the_number_of_the_last_execution(debugger, orders):
    found = counts(debugger)
    for mark in ("recurse", "down", "loop", "step"):
        location = parse_location(orders.location(mark))
        assert found[location.line] == debugger.executions.count(location)


def test_one_call_holds_what_it_calls_and_no_other_thread(debugger, orders):
    line = orders.line
    found = counts(debugger, f"coverage --at {orders.location('recurse')}#2")
    assert (found[line("one")], found[line("recurse")]) == (3, 2)
    assert line("add") not in found
    of_main = counts(debugger, "coverage --frame")
    assert (of_main[line("add")], of_main[line("abort")]) == (5, 0)
    assert line("worker") not in of_main


def test_lcov_has_the_lines_and_functions_and_replaces_only_its_like(debugger, orders, tmp_path):
    target = tmp_path / "run.info"
    for _ in range(2):
        found = counts(debugger, f"coverage --lcov {target}")
    rows = target.read_text().splitlines()
    assert [row for row in rows if row.startswith("DA:")] == [
        f"DA:{line},{count}" for line, count in found.items()
    ]
    totals = f"LF:{len(found)}", f"LH:{len(ran(found))}"
    assert {f"SF:{orders.source}", "FNDA:4,factorial", "FNDA:0,never_called", *totals} <= {*rows}
    assert rows[-1] == "end_of_record"
    target.write_text("int precious;\n")
    with pytest.raises(BacksliceError, match="--force"):
        execute(debugger, f"coverage --lcov {target}")


@pytest.mark.full
def test_cpp_agrees_with_gcov_and_optimised_code_invents_no_line(tmp_path):
    theirs = gcov_counts("questions/shapes.cpp", tmp_path / "gcov")
    for level in ("-O0", "-O2"):
        program = compile_program("questions/shapes.cpp", flags=[level])
        with Debugger.open(record(program, folder=tmp_path / level).folder) as debugger:
            assert {each["file"] for each in ask(debugger, "coverage")["lines"]} == {
                str(program.source)
            }
            ours = counts(debugger)
        both = ours.keys() & theirs.keys()
        assert ran(ours) & both == ran(theirs) & both
        assert (ours[program.line("many")], ours[program.line("print")]) == (0, 1)
