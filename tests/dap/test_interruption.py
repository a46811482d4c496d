"""Requests that come while the cursor moves. Each motion here would take hours to finish."""

import pytest

from tests.dap.editing import Tour
from tests.support import compile_program, record
from tests.support.dap_client import Refused

# Floating point is beyond the tool's bytecode, so gdb is asked at each of the two million hits.
SLOW_CONDITION = "level < -0.5"


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    with Tour(record(compile_program("dap/long.c")), tmp_path_factory.mktemp("long")) as client:
        yield client


@pytest.fixture
def slow(long_run):
    long_run.go("end")
    long_run.break_at("raise", condition=SLOW_CONDITION)
    long_run.skip_events()
    yield long_run
    long_run.tidy()


def test_reverse_execution_refuses_queries_and_can_be_paused(slow):
    slow.request("reverseContinue", threadId=1)
    with pytest.raises(Refused) as refusal:
        slow.frames()
    assert refusal.value.reason == "notStopped"
    assert [thread["id"] for thread in slow.request("threads")["threads"]] == [1]
    assert slow.move("pause")["reason"] == "pause"
    assert slow.top()["name"] == "main"


def test_breakpoints_change_during_reverse_execution(slow):
    slow.request("reverseContinue", threadId=1)
    slow.break_at("raise", condition="i == 5")
    assert slow.stop()["reason"] == "breakpoint"
    assert slow.evaluate("i") == "5"


def test_long_work_shows_progress_which_can_be_cancelled(slow):
    slow.request("reverseContinue", threadId=1)
    progress = slow.event("progressStart")
    assert progress["cancellable"]
    slow.request("cancel", progressId=progress["progressId"])
    assert slow.stop()["reason"] == "pause"
    assert slow.event("progressEnd")["progressId"] == progress["progressId"]


def test_a_cancelled_request_says_so(slow):
    number = slow.send("backslice/reverse-continue")
    slow.event("continued")
    slow.request("cancel", requestId=number)
    assert slow.response(number)["message"] == "cancelled"
    assert slow.stop()["reason"] == "pause"


def test_cancelling_an_answered_request_does_nothing(slow):
    number = slow.send("reverseContinue", threadId=1)
    slow.result(number)
    slow.request("cancel", requestId=number)
    slow.break_at("raise")
    assert slow.stop()["reason"] == "breakpoint"


def test_cancel_can_be_typed(slow):
    assert slow.console("cancel") == "There is nothing to cancel."
    number = slow.send("evaluate", expression="reverse-continue", context="repl")
    slow.event("continued")
    slow.request("evaluate", expression="cancel", context="repl")
    assert slow.response(number)["message"] == "cancelled"
    assert slow.stop()["reason"] == "pause"


def test_restart_gets_through_and_keeps_the_breakpoints(slow):
    slow.request("reverseContinue", threadId=1)
    slow.request("restart")
    assert slow.stop()["reason"] == "pause"
    slow.event("continued")
    assert "exited" in slow.stop()["description"]
    assert SLOW_CONDITION in slow.command("info", "breakpoints")["text"]
