"""A run of many requests becomes one of the few that its failure needs."""

import json
from functools import partial

import pytest
from backslice.commands import execute
from backslice.errors import BacksliceError
from backslice.format.recording import Recording
from backslice.replay.sandbox.past.history import history_of
from backslice.replay.timeline.verify import verify
from backslice.session import Debugger

from tests.support import backslice, compile_program, compile_source, find_marks, record, services
from tests.support.programs import PROGRAMS

MARKS = find_marks((PROGRAMS / "reduce/requests.h").read_text())

record_event_loop = partial(services.record_server, source="reduce/event_loop.c")


def assert_holds_the_cause(folder):
    with Debugger.open(folder) as debugger:
        verify(debugger.recording)
        debugger.goto_end()
        assert debugger.frame.place.line == MARKS["crash"]
        assert debugger.symbols.evaluate("served").number <= 4
        lines = execute(debugger, "slice").data["lines"]
    found = {each["line"] for each in lines if each["file"].endswith("requests.h")}
    assert {MARKS["cause"], MARKS["unlock"]} <= found


@pytest.mark.parametrize(
    ("record_service", "causes", "traced"),
    [
        (services.record_command_loop, (1, 3), False),
        pytest.param(services.record_server, (450, 1210), True, marks=pytest.mark.full),
        pytest.param(services.record_command_loop, (700, 900), True, marks=pytest.mark.full),
        pytest.param(record_event_loop, (450, 1210), True, marks=pytest.mark.full),
    ],
)
def test_only_the_requests_that_matter_stay(tmp_path, monkeypatch, record_service, causes, traced):
    monkeypatch.chdir(tmp_path)
    folder = record_service(services.requests(2000, *causes), tmp_path)
    before = {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    done = json.loads(backslice("fast-forward", folder, "-o", "short", "--json").stdout)
    assert done["events_before"] > 4000 > 100 > done["events_after"]
    assert done["traced"] == traced
    assert {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()} == before
    assert_holds_the_cause(tmp_path / "short")


def test_the_example_of_table_1_as_a_program(tmp_path):
    (tmp_path / "data").write_bytes(b"123456")
    recorded = record(compile_program("reduce/menu.c"), stdin=b"aoacrccr", folder=tmp_path)
    with Debugger.open(recorded.folder) as debugger:
        execute(debugger, f"fast-forward -o {tmp_path}/short")
    with Recording.open(tmp_path / "short") as short:
        history = history_of(short)
        calls = history.calls[history.calls_by(history.loaded) :]
        shown = [call.contents(call.writes) if call.name == "read" else call.name for call in calls]
    # The table also keeps the first `r`, for the file's offset. We give the read what it got.
    assert shown == ["gettimeofday", b"o", "openat", b"r", b"56", "close", "write", "exit_group"]


COUNTS = "#include <unistd.h>\nint main() { char c; int n = 0; while (read(0, &c, 1)) n++; %s }"


@pytest.mark.parametrize(
    ("ending", "stdin", "message"),
    [
        ("return 0;", b"abc", "did not fail"),
        ("return 7 / n;", b"", "does not read its input in a loop"),
        ("return 7 / (n - 40);", b"x" * 40, "failure went away"),
    ],
)
@pytest.mark.full
def test_a_run_that_cannot_be_reduced_gets_a_plain_statement(tmp_path, ending, stdin, message):
    with (
        Debugger.open(record(compile_source(COUNTS % ending), stdin=stdin).folder) as debugger,
        pytest.raises(BacksliceError, match=message),
    ):
        execute(debugger, f"fast-forward -o {tmp_path}/short")
    assert not (tmp_path / "short").exists()


GUARDED = """
#include <stdlib.h>
#include <unistd.h>
int ready, armed;
int main(void) {
    for (char c; read(0, &c, 1) == 1;) {
        if (c == 'r') ready = 1;
        if (c == 'a') armed = 1;
        if (c == 'z' && !ready)
            FAIL;
        if (c == 'z' && armed)
            FAIL; /* @failure */
    }
}
"""


@pytest.mark.parametrize("failure", ["abort()", pytest.param("exit(3)", marks=pytest.mark.full)])
@pytest.mark.full
def test_the_same_end_from_another_line_is_another_failure(tmp_path, failure):
    program = compile_source(GUARDED.replace("FAIL", failure))
    given = b"." * 300 + b"r" + b"." * 200 + b"a" + b"." * 300 + b"z"
    with Debugger.open(record(program, stdin=given).folder) as debugger:
        done = execute(debugger, f"fast-forward -o {tmp_path}/short").data
    assert done["traced"] and done["events_before"] - done["events_after"] == 800
    with Debugger.open(tmp_path / "short") as debugger:
        debugger.goto_end()
        stack = debugger.symbols.stack(debugger.thread, 0, 20)
        assert next(f for f in stack if f.function == "main").place.line == program.line("failure")


@pytest.mark.full
def test_an_interrupted_search_leaves_its_best_result(tmp_path):
    folder = services.record_command_loop(services.requests(2000, 9, 12), tmp_path)
    with Debugger.open(folder) as debugger:
        # The sixth guess, of the first and last 16 requests, is the first that holds.
        debugger.timeline.progress = lambda done, total: (
            (done, total) == (7, 0) and (debugger.interrupt())
        )
        done = execute(debugger, f"fast-forward -o {tmp_path}/short").data
    assert done["interrupted"]
    assert done["events_after"] < 200
    with Debugger.open(tmp_path / "short") as debugger:
        debugger.goto_end()
        assert debugger.frame.place.line == MARKS["crash"]
