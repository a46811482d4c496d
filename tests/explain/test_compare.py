"""`compare` aligns two runs by their calls."""

import pytest
from backslice.commands import execute
from backslice.session import Debugger

from tests.support import backslice, compile_source, record


def differences(first, second):
    with Debugger.open(first.folder) as debugger:
        return execute(debugger, f"compare {second.folder}").data["differences"]


def test_two_inputs_part_in_a_value_and_then_in_control(faults):
    found = differences(record(faults, "prices", 10), record(faults, "prices", 11))
    assert found[0]["message"] == "`number` becomes 10 in the first run, and 11 in the second."
    (parting,) = [each for each in found if each["kind"] == "control"]
    assert parting["line"] == faults.line("bound")
    assert f"the second goes on to line {faults.line('granted')}" in parting["message"]
    assert [each["clock"] for each in found] == sorted(each["clock"] for each in found)


@pytest.mark.full
def test_two_builds_are_aligned_although_their_lines_have_moved(faults):
    edited = "\n\n" + faults.source.read_text().replace("quantity > 10", "quantity >= 10")
    mended = compile_source(edited, "faults.c")
    found = differences(record(faults, "prices", 10), record(mended, "prices", 10))
    bound = faults.line("bound")
    assert [(each["kind"], each["line"], each["other_line"]) for each in found] == [
        ("source", bound, bound + 2),
        ("control", bound, bound + 2),
    ]


@pytest.mark.full
def test_a_run_does_not_differ_from_itself(faults):
    folder = record(faults, "prices", 10).folder
    assert "go the same way" in backslice("compare", folder, folder).stdout
