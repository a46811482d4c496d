"""`explain` puts the cause among its first suspects, and confirms only what it has shown."""

import json
import os

import pytest
from backslice.commands import execute
from backslice.errors import BacksliceError
from backslice.findings import store
from backslice.session import Debugger, Listener

from tests.support import backslice, compile_program, compile_source, record

pytestmark = pytest.mark.usefixtures("workspace")


def explained(program, arguments, options="", expected=None, workspace=None):
    if expected is not None:
        (workspace / "expected").write_text(expected)
        options += " --expect-stdout expected"
    with Debugger.open(record(program, *arguments.split()).folder) as debugger:
        return execute(debugger, f"explain {options}").data


def lines(data, most=10):
    return [each["line"] for each in data["suspects"][:most]]


def confirmed(data):
    return [each["line"] for each in data["suspects"] if each["confirmed"]]


def test_a_failed_assertion_leads_to_its_cause_which_is_confirmed(faults, workspace):
    with Debugger.open(record(faults, "checked", 10).folder) as debugger:
        data = execute(debugger, "explain --budget 40").data
        assert debugger.clock == debugger.recording.start
        first = data["suspects"][0]
        assert (data["symptom"]["kind"], data["weak"]) == ("assertion", False)
        assert (first["line"], first["confirmed"]) == (faults.line("bound"), True)
        assert first["values"] == [{"name": "quantity", "value": "10"}]
        assert faults.line("assertion") not in confirmed(data)
        assert faults.location("bound") in execute(debugger, first["command"]).text.plain
        assert execute(debugger, first["alteration"]).data["outcome"]["exit"] == 0
    (finding,) = map(store.load, store.stored_paths(workspace))
    assert [mark.place.line for mark in finding.marks] == [faults.line("assertion"), *lines(data)]


@pytest.mark.full
def test_wrong_output_is_explained_on_one_screen(faults, workspace):
    (workspace / "right").write_bytes(b"\xef\xbb\xbf150\r\n800\r\n400")
    folder = record(faults, "prices", 10).folder
    shown = backslice("explain", folder, "--expect-stdout", "right", "--budget", "40").stdout
    assert f" 1. {faults.location('bound')} in discount: if (quantity > 10)" in shown
    assert "Confirmed: " in shown
    assert len(shown.splitlines()) <= 36


def test_the_expected_output_may_come_through_a_pipe(faults):
    source, sink = os.pipe()
    with os.fdopen(source):
        with os.fdopen(sink, "w") as pipe:
            pipe.write("150\n800\n400\n")
        data = explained(faults, "prices 10", f"--budget 40 --expect-stdout /dev/fd/{source}")
    assert faults.line("bound") in confirmed(data)


@pytest.mark.full
def test_accents_in_a_value_need_no_utf8_locale(monkeypatch):
    source = 'int main(void) {\n  char *name = "caf\\303\\251";\n  return *name;\n}\n'
    folder = record(compile_source(source, "accent.c")).folder
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    assert '"caf' in backslice("explain", folder, "--budget", "0").stdout.partition("name = 0x")[2]


def test_bad_questions_say_what_to_do(faults, workspace):
    failing = record(faults, "prices", 10).folder
    other = record(compile_source("int main(void) { return 0; }", "other.c")).folder
    (workspace / "same").write_text("150\n800\n500\n")
    with Debugger.open(failing) as debugger:
        for options, remedy in {
            "": "did not fail.*--expect-stdout.*--printed",
            "--expect-stdout same": "just what was expected",
            f"--printed 500 --passing {failing}": "no passing run.*same way",
            f"--printed 500 --passing {other}": "another program",
        }.items():
            with pytest.raises(BacksliceError, match=remedy):
                execute(debugger, f"explain {options}")


@pytest.mark.full
def test_a_program_without_debug_information_is_refused():
    bare = compile_program("explain/faults.c", flags=["-g0"])
    with pytest.raises(BacksliceError, match="rebuild it with `-g`"):
        explained(bare, "unchecked")


@pytest.mark.full
def test_a_missing_statement_is_found_beside_its_gap(faults, workspace):
    data = explained(faults, "omission", "--budget 0", "7\n0\n", workspace)
    assert faults.line("gap") in lines(data)
    assert data["weak"]
    assert "weak" in data["notes"][-1]


@pytest.mark.full
def test_memory_errors_lead_to_the_declaration_and_the_second_owner(faults, workspace):
    data = explained(faults, "unset 3", "", "-1\n", workspace)
    assert lines(data, 1) == [faults.line("unset")]
    assert faults.line("alias") in lines(explained(faults, "twice", "--budget 20"), 3)


@pytest.mark.full
@pytest.mark.parametrize(("arguments", "mark"), [("unchecked", "null"), ("refuse 9", "refusal")])
def test_stepping_around_a_failure_confirms_nothing(faults, arguments, mark):
    data = explained(faults, arguments, "--budget 100")
    assert faults.line(mark) in lines(data)
    assert data["trials"] > 10
    assert confirmed(data) == []


@pytest.mark.full
def test_printed_text_and_a_passing_run_need_no_trials(faults):
    passing = record(faults, "prices", 11).folder
    data = explained(faults, "prices 10", f"--printed 500 --passing {passing} --budget 0")
    assert faults.line("bound") in lines(data, 3)


@pytest.mark.full
def test_a_race_names_both_accesses_and_their_order(faults):
    data = explained(faults, "race 1")
    assert set(lines(data, 2)) == {faults.line("withdrawn"), faults.line("used")}
    order = (
        f"{faults.location('withdrawn')} came before thread 1's read at {faults.location('used')}"
    )
    assert order in data["suspects"][0]["reason"]


@pytest.mark.full
def test_a_deadlock_and_an_endless_loop_are_symptoms(faults):
    data = explained(faults, "relock")
    assert data["symptom"]["kind"] == "deadlock"
    assert set(lines(data, 2)) == {faults.line("waits"), faults.line("taken")}
    data = explained(faults, "spin 7", "--seconds 2 --budget 0")
    assert data["symptom"]["kind"] == "hang"
    assert faults.line("loop") in lines(data, 3)


@pytest.mark.full
def test_a_test_is_not_said_to_supply_a_value():
    source = "#include <stdlib.h>\nint main(int n) {\n  if (n < 2)\n    exit(2);\n  return 0;\n}\n"
    data = explained(compile_source(source, "usage.c"), "", "--budget 0")
    reasons = {each["line"]: each["reason"] for each in data["suspects"]}
    assert reasons[3] == "It is a test on the way to the failing line."


@pytest.mark.full
def test_optimised_code_is_explained_too(workspace):
    program = compile_program("explain/faults.c", flags=["-O2"])
    data = explained(program, "prices 10", "--budget 40", "150\n800\n400\n", workspace)
    assert program.line("bound") in lines(data, 3)


@pytest.mark.full
def test_an_interrupt_gives_the_best_so_far(faults):
    class Interrupter(Listener):
        def progress(self, done, total):
            if done and not total:
                debugger.interrupt()

    with Debugger.open(record(faults, "checked", 10).folder, listener=Interrupter()) as debugger:
        result = execute(debugger, "explain")
    assert (result.status, result.data["partial"]) == (130, True)
    assert faults.line("bound") in lines(result.data)


@pytest.mark.full
def test_the_failing_process_of_a_script_is_explained(faults):
    folder = record(
        "/bin/sh", "-c", f"{faults.path} prices 1; {faults.path} checked 10; true"
    ).folder
    data = json.loads(backslice("explain", folder, "--budget", "0", "--json").stdout)
    assert data["symptom"]["line"] == faults.line("assertion")


@pytest.mark.full
@pytest.mark.parametrize(
    ("case", "expected", "cause"),
    [(1, "tea\nrice\nsalt\n", "joined"), (2, "stock\nlow\n", "warned"), (3, "low\n", "warned")],
)
def test_output_that_ends_too_soon_with_no_test_behind_it(workspace, case, expected, cause):
    program = compile_program("explain/cut_short.c", flags=[f"-DCASE={case}"])
    data = explained(program, "", expected=expected, workspace=workspace)
    assert data["symptom"]["kind"] == "missing-output"
    assert program.line(cause) in confirmed(data)
