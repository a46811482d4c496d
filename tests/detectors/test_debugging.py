"""Hits as stops: in the console, and as exception filters of the debug adapter."""

import pytest
from backslice.commands import complete, execute
from backslice.errors import BacksliceError
from backslice.findings.store import load, stored_paths
from backslice.session import Cause, Debugger

from tests.support import compile_source, record
from tests.support.dap_client import DapClient, Refused

SOURCE = """
#include <stdlib.h>
int main(void) {
    char *text = calloc(10, 1);
    for (int i = 9; i < 12; i++)
        text[i] = 1;    /* @overflow */
    free(text);
    int seen = text[9]; /* @dangling */
    text = NULL;        /* @cleared */
    return *text + seen; /* @null */
}
"""


@pytest.fixture
def program(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    return compile_source(SOURCE, "errors.c")


def test_the_console_stops_before_each_hit_in_both_directions(program):
    with Debugger.open(record(program).folder) as debugger:

        def go(command):
            stopped = execute(debugger, command).stopped
            assert stopped.cause is Cause.FINDING
            return stopped.description.split(":")[0], debugger.frame.place.line

        def value(expression):
            return debugger.symbols.evaluate(expression).number

        overflow = ("heap-overflow", program.line("overflow"))
        execute(debugger, "detect on heap-overflow")
        assert (go("continue"), value("i"), value("text[10]")) == (overflow, 10, 0)
        execute(debugger, "detect on")
        assert (go("continue"), value("i")) == (overflow, 11)
        assert go("continue") == ("dangling-pointer", program.line("dangling"))
        assert go("continue") == ("null-pointer", program.line("null"))

        (found,) = execute(debugger, "detect why").data["findings"]
        assert found["chains"][0][-1]["line"] == program.line("cleared")
        execute(debugger, "detect off dangling-pointer")
        assert (go("reverse-continue"), value("i"), value("text[11]")) == (overflow, 11, 0)
        assert "offset 11" in debugger.stopped.description

        execute(debugger, "detect off")
        assert execute(debugger, "reverse-continue").stopped.cause is Cause.START
        with pytest.raises(BacksliceError, match="No rule has a hit here"):
            execute(debugger, "detect why")
        assert complete(debugger, "detect on he").words == ["heap-overflow"]
        assert not any(rule["on"] for rule in execute(debugger, "detect").data["rules"])


@pytest.mark.full
def test_detect_run_and_load(program, tmp_path):
    (tmp_path / "my rules.rules").write_text('suppress [dangling-pointer] in function "main"')
    with Debugger.open(record(program).folder) as debugger:
        execute(debugger, "detect load my rules.rules")
        data = execute(debugger, "detect run").data
    found = [(each["rule"], each["count"]) for each in data["findings"]]
    assert (found, data["suppressed"]) == ([("null-pointer", 1), ("heap-overflow", 2)], 1)


@pytest.mark.full
def test_filters_on_a_live_program(program, tmp_path):
    (tmp_path / "own.rules").write_text('[ten] detect <free r>: Size(r) == 10 say "Ten."')
    with DapClient(cwd=tmp_path) as client:
        offered = {each["filter"] for each in client.initialize()["exceptionBreakpointFilters"]}
        assert {"heap-overflow", "possible-leak"} < offered
        client.request("setExceptionBreakpoints", filters=["heap-overflow"])
        stop = client.start({"program": str(program.path), "rules": ["own.rules"]})
        assert (stop["reason"], client.evaluate("i")) == ("exception", "10")
        info = client.request("exceptionInfo", threadId=client.thread)
        assert info["exceptionId"] == "heap-overflow"
        assert "How the pointer got here" in info["details"]["stackTrace"]
        ((mark,),) = (load(path).marks for path in stored_paths(tmp_path))
        assert mark.place.line == program.line("overflow")

        answer = client.request("setExceptionBreakpoints", filters=["null-pointer", "other"])
        assert [each["verified"] for each in answer["breakpoints"]] == [True, False]
        assert client.move("continue")["description"] == "ten: Ten."
        assert client.move("continue")["description"].startswith("null-pointer")
        assert client.move("reverseContinue")["description"] == "ten: Ten."
        client.console(mark.actions[0].command)
        client.stop()
        assert client.evaluate("i") == "10"


@pytest.mark.full
def test_a_wrong_rule_file_fails_the_launch(program, tmp_path):
    (tmp_path / "own.rules").write_text("[x] detect <fre r>: true")
    with DapClient(cwd=tmp_path) as client:
        client.initialize()
        with pytest.raises(Refused, match=r"own.rules:1:13: .*Did you mean `free`"):
            client.request("launch", program=str(program.path), rules=["own.rules"])
