"""What any debug adapter must do. debugpy passes too, so these test the protocol, not our habits.

Leaving a client's `with` checks every message against the schema, and that each request got
exactly one response.
"""

import sys
from dataclasses import dataclass

import pytest

from tests.support import compile_program
from tests.support.dap_client import BACKSLICE_DAP, DapClient, Refused, frame
from tests.support.dap_schema import known_values, violations
from tests.support.programs import PROGRAMS, Program

DEBUGPY_FAULTS = ("ErrorResponse: 'body' is a required property",)


@dataclass(frozen=True)
class Subject:
    adapter: tuple[str, ...]
    program: Program
    excused: tuple[str, ...] = ()

    def connect(self, folder):
        client = DapClient(self.adapter, cwd=folder)
        client.excused.update(self.excused)
        return client

    @property
    def launch(self):
        return {"program": str(self.program.path), "console": "internalConsole"}

    def breakpoint(self, mark, **fields):
        return {self.program.source: [{"line": self.program.line(mark), **fields}]}


@pytest.fixture(scope="module", params=["backslice", "debugpy"])
def subject(request):
    if request.param == "backslice":
        return Subject(BACKSLICE_DAP, compile_program("dap/counter.c"))
    script = PROGRAMS / "dap" / "counter.py"
    adapter = (sys.executable, "-m", "debugpy.adapter")
    return Subject(adapter, Program(script, script), DEBUGPY_FAULTS)


@pytest.fixture
def client(subject, tmp_path):
    with subject.connect(tmp_path) as client:
        yield client


@pytest.fixture(scope="module")
def stopped(subject, tmp_path_factory):
    """At the third call of `square`. The tests that share it do not move."""
    with subject.connect(tmp_path_factory.mktemp("stopped")) as client:
        client.start(subject.launch, subject.breakpoint("inside", condition="n == 3"))
        yield client


def test_initialize_is_answered_before_initialized(stopped):
    story = stopped.story()
    assert story.index("initialize") < story.index("initialized") < story.index("stopped")


def test_a_stop_has_a_standard_reason_and_a_listed_thread(stopped):
    [stop] = stopped.events("stopped")
    assert stop["reason"] == "breakpoint"
    assert stop["allThreadsStopped"] is True
    assert stop["threadId"] in [thread["id"] for thread in stopped.request("threads")["threads"]]
    assert {"reason": "started", "threadId": stop["threadId"]} in stopped.events("thread")


def test_the_stack_names_functions_files_and_lines(stopped, subject):
    program = subject.program
    inner, outer = stopped.frames()[:2]
    assert (inner["name"], inner["line"]) == ("square", program.line("inside"))
    assert (outer["name"], outer["line"]) == ("main", program.line("call"))
    assert inner["source"]["path"] == str(program.source)
    assert inner["column"] >= 1
    assert inner["id"] != outer["id"]


def test_the_stack_comes_in_pages(stopped):
    assert [frame["name"] for frame in stopped.frames(startFrame=1, levels=1)] == ["main"]
    assert stopped.frames(startFrame=50, levels=5) == []


def test_each_frame_has_its_own_variables(stopped):
    inner, outer = stopped.frames()[:2]
    assert stopped.locals(inner)["n"]["value"] == "3"
    variables = stopped.locals(outer)
    assert (variables["total"]["value"], variables["total"]["variablesReference"]) == ("5", 0)
    elements = [each["value"] for each in stopped.children(variables["pair"]).values()]
    assert [value for value in elements if value in ("3", "4")] == ["3", "4"]


@pytest.mark.parametrize("context", ["watch", "hover", "repl"])
def test_evaluation_uses_the_given_frame(stopped, context):
    assert stopped.inspect("total + 1", context, stopped.frames()[1])["result"] == "6"


def test_a_bad_expression_is_an_error_response(stopped):
    with pytest.raises(Refused, match="nowhere"):
        stopped.evaluate("nowhere + 1")


def test_completions_offer_a_variable_in_scope(stopped):
    outer = stopped.frames()[1]["id"]
    targets = stopped.request("completions", text="tot", column=4, frameId=outer)["targets"]
    assert "total" in [target["label"] for target in targets]


def test_arguments_may_be_left_out(stopped):
    assert stopped.result(stopped.send_unchecked("threads"))["threads"]


def test_an_empty_set_of_exception_filters_is_answered(stopped):
    assert stopped.response(stopped.send("setExceptionBreakpoints", filters=[]))["success"]


def test_requests_may_overlap(stopped):
    numbers = [stopped.send("stackTrace", threadId=stopped.thread) for _ in range(10)]
    assert {stopped.result(number)["stackFrames"][0]["name"] for number in numbers} == {"square"}


def test_a_message_may_arrive_byte_by_byte(stopped):
    arguments = {"expression": "1 + 1", "frameId": stopped.top()["id"], "context": "watch"}
    request = {"seq": 90001, "type": "request", "command": "evaluate", "arguments": arguments}
    for byte in frame(request | {"remark": "é😀"}):
        stopped.write(bytes([byte]))
    assert stopped.result(90001)["result"] == "2"


@pytest.mark.full
def test_a_whole_session(client, subject):
    program = subject.program
    client.start(subject.launch, subject.breakpoint("call", hitCondition="== 2"))
    assert client.evaluate("i") == "2"

    [replacement] = client.set_breakpoints(program.source, program.line("print"))
    assert (replacement["verified"], replacement["line"]) == (True, program.line("print"))
    assert client.move("stepIn")["reason"] == "step"
    assert client.top()["line"] == program.line("inside")
    client.move("stepOut")
    assert client.top()["name"] == "main"
    client.move("next")
    assert client.top()["line"] == program.line("add")

    client.move("continue")
    assert client.top()["line"] == program.line("print")
    client.request("continue", threadId=client.thread)
    client.wait_for_output("total 58 é")
    assert client.request("threads")["threads"]
    assert client.move("pause")["reason"] == "pause"

    reasons = known_values("StoppedEvent", "body", "reason")
    assert all(stop["reason"] in reasons for stop in client.events("stopped"))
    client.request("disconnect", terminateDebuggee=True)
    client.event("terminated")


@pytest.mark.parametrize(
    "message",
    [
        {"seq": 1, "type": "event", "event": "stopped", "body": {"threadId": 1}},
        {"seq": 1, "type": "response", "request_seq": 1, "command": "threads", "success": True},
        {"seq": 1, "type": "response", "request_seq": 1, "command": "next", "success": False},
        {"seq": 1, "type": "request", "command": "next", "arguments": {"threadId": "one"}},
        {"type": "event", "event": "initialized"},
    ],
)
def test_the_schema_check_finds_faults(message):
    assert violations(message)
