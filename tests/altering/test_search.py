import json
import os

import pytest
from backslice.analyses.altering.expected_output import as_the_program_writes
from backslice.analyses.altering.verdicts import Expectation
from backslice.errors import BacksliceError
from backslice.replay.sandbox import Ending, Outcome

from tests.support import backslice, compile_program, record


def found(data):
    return [(each["line"], each["instance"]) for each in data["critical"]]


@pytest.mark.full
def test_expected_output_from_the_command_line(workspace):
    program = compile_program("altering/grades.c")
    folder = record(program).folder
    (workspace / "right").write_text("3 passed\n")
    done = backslice("search", folder, "--expect-stdout", "right", "--json")
    boundary = program.line("boundary")
    assert found(json.loads(done.stdout))[:3] == [(boundary, 5), (boundary, 3), (boundary, 2)]
    (workspace / "right").write_text("7 passed\n")
    done = backslice("search", folder, "--expect-stdout", "right", "--order", "latest", status=1)
    assert "No single switch" in done.stdout


@pytest.mark.full
def test_a_rare_condition_is_tried_early_although_it_is_in_no_slice(debug):
    session = debug("rare.c")
    data = session.run("search --expect-exit 0 --check 'grep -q 1000' --first 1 --budget 20").data
    assert found(data) == [(session.program.line("rare"), 1)]


@pytest.mark.full
def test_a_check_command_and_the_budget(grades):
    check = """--check 'grep -q bonus && test "$BACKSLICE_EXIT" = 0'"""
    assert found(grades.run(f"search {check}").data) == [(grades.program.line("macro"), 1)]
    data = grades.run("search --check false --budget 3").data
    assert (data["tried"], data["complete"], data["critical"]) == (3, False, [])
    data = grades.run("search --check 'grep -q ^1' --first 1 --slice summary --at {print}").data
    assert found(data) == [(grades.program.line("loop"), 4)]


@pytest.mark.full
def test_an_interrupt_keeps_what_was_found(grades):
    def progress(done, total):
        if (done, total) == (2, 50):
            grades.debugger.interrupt()

    grades.heard.progress = progress
    data = grades.run("search --check 'grep -q .' --expect-exit 1 --budget 50").data
    assert 2 <= data["tried"] < 15
    assert "interrupted" in data["notes"][0]


def test_bad_questions(grades):
    for line, reason in {
        "search": "no failure to go by",
        "search --expect-exit 0": "already does",
        "search --expect-stdout missing": "Cannot read",
        "search --check ./missing": "could not run",
        "search --budget": "needs a value",
        "search --budget 0": "whole number",
        "search --fast": "no option",
        "search --check 'open": "quotes",
    }.items():
        with pytest.raises(BacksliceError, match=reason):
            grades.run(line)


@pytest.mark.full
def test_a_read_beyond_a_mapped_file(debug):
    session = debug("short_file.c")
    assert found(session.run("search").data) == [(session.program.line("grow"), 1)]


def test_nothing_is_blamed_if_an_unaltered_branch_passes(debug):
    # The failure is a child's doing, and children do not run again.
    with pytest.raises(BacksliceError, match="nothing altered"):
        debug("short_file.c", "child").run("search")


@pytest.mark.full
@pytest.mark.parametrize("cores", [1, 4])
def test_threads_on_any_number_of_cores(debug, monkeypatch, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(cores)))
    session = debug("tellers.c")
    data = session.run("search").data
    [critical] = data["critical"]
    assert (critical["line"], data["complete"]) == (session.program.line("limit"), True)
    assert critical["thread"] == 3
    assert session.run(critical["command"]).data["outcome"]["stdout"] == "115\n"


@pytest.mark.full
def test_lua_compiles_a_bitwise_or_wrongly(lua, workspace):
    # With over 255 constants, a constant operand has to go through a register.
    padding = ",".join(f"{number}.5" for number in range(300))
    (workspace / "or.lua").write_text(f"local pad = {{{padding}}}\nprint(4 | (8 or 1))\n")
    recorded = record(lua, workspace / "or.lua")
    if recorded.stdout == b"12\n":
        pytest.skip("this Lua has the bug fixed")
    (workspace / "right").write_text("12\n")
    options = ("--expect-stdout", "right", "--first", "1", "--json")
    critical = json.loads(backslice("search", recorded.folder, *options, timeout=280).stdout)
    [best] = critical["critical"]
    assert best["file"].endswith("lcode.c")  # The compiler, and not the virtual machine.


def test_a_run_that_gives_up_does_not_pass_and_a_budget_is_no_proof(debug):
    session = debug("batches.c")
    line, at = session.program.line, session.program.location
    data = session.run("search").data
    assert {(line("guard"), 6), (line("batch"), 6)} <= set(found(data))
    assert not {line("usage"), line("negative")} & {each for each, _ in found(data)}
    assert (line("batch"), 1) not in found(data)
    assert at("usage") in data["notes"][0] and at("negative") in data["notes"][0]
    shown = session.text("search --expect-exit 9 --budget 2")
    assert "No single switch" not in shown and "budget ran out" in shown


@pytest.mark.full
def test_results_are_grouped_by_line(grades, workspace):
    (workspace / "right").write_text("3 passed\n")
    shown = grades.text("search --expect-stdout right")
    assert shown.count(grades.program.location("boundary")) == 1
    assert "; also #3, #2" in shown


SAVED = [
    b"one\r\ntwo\r\n",
    b"one\ntwo",
    b"\xef\xbb\xbfone\r\ntwo",
    b"one\rtwo\r",
    "one\r\ntwo\r\n".encode("utf-16"),
]


@pytest.mark.parametrize("saved", SAVED)
def test_expected_output_as_people_save_it(saved):
    def adapted(written):
        return as_the_program_writes(
            Expectation(saved), Outcome(Ending.EXITED, 9, 0, stdout=written)
        )

    assert adapted(b"one\nsix\n") == (Expectation(b"one\ntwo\n"), "")
    expectation, _ = adapted(b"")
    assert b"one\ntwo\n" in (expectation.stdout, *expectation.other_stdouts)
    expectation, note = adapted(b"one\ntwo\n")
    assert expectation.stdout == saved and "differs from the recorded one only in" in note


@pytest.mark.parametrize(
    "saved", ["café 2  \n", "café 2\n\n  \n", "café\N{NO-BREAK SPACE}2\n", "cafe\u0301 2\n"]
)
def test_what_an_editor_does_not_show_makes_no_difference(saved):
    def adapted(written):
        outcome = Outcome(Ending.EXITED, 9, 0, stdout=written.encode())
        return as_the_program_writes(Expectation(saved.encode()), outcome)

    expectation, _ = adapted("café 1\n")
    assert (expectation.stdout.decode(), *expectation.other_stdouts) == ("café 2\n", saved.encode())
    assert "differs from the recorded one only in" in adapted("café 2\n")[1]


@pytest.mark.full
def test_a_file_saved_on_windows_gives_the_same_results(grades, workspace):
    (workspace / "right").write_bytes(b"\xef\xbb\xbf3 passed\r\n")
    data = grades.run("search --expect-stdout right --first 1").data
    assert found(data) == [(grades.program.line("boundary"), 5)]
