"""Stepping and continuing, in both directions."""

import pytest

from tests.dap.editing import refused
from tests.support import compile_program, record
from tests.support.dap_schema import known_values

MOTIONS = ["next", "stepIn", "stepOut", "stepBack", "continue", "reverseContinue"]


def test_a_recording_opens_at_its_crash(tour):
    first = tour.events("stopped")[0]
    assert (first["reason"], first["text"]) == ("exception", "SIGSEGV")


@pytest.mark.parametrize("motion", MOTIONS)
def test_the_response_comes_before_a_complete_stop(tour, motion):
    tour.go("square", 2)
    since = len(tour.received)
    stop = tour.move(motion)
    assert [name for name in tour.story(since) if name in (motion, "stopped")] == [
        motion,
        "stopped",
    ]
    assert (stop["threadId"], stop["allThreadsStopped"]) == (1, True)
    assert stop["reason"] in known_values("StoppedEvent", "body", "reason")


def test_steps_go_over_into_and_out_of_calls(tour):
    tour.go("call", 2)
    assert tour.move("next")["reason"] == "step"
    assert tour.is_at("add")
    tour.go("call", 3)
    tour.move("stepIn")
    assert tour.is_at("square")
    tour.move("stepOut")
    assert tour.top()["name"] == "main"
    assert tour.locals()["(returned)"]["value"] == "9"


def test_step_back_is_a_reverse_next(tour):
    tour.go("add", 3)
    assert tour.move("stepBack")["reason"] == "step"
    assert tour.is_at("call")
    assert (tour.evaluate("i"), tour.evaluate("part")) == ("3", "4")


def test_reverse_step_in_and_out_are_custom_requests(tour):
    tour.go("add", 3)
    while tour.top()["name"] == "main":
        tour.command("reverse-step")
        tour.stop()
    assert (tour.top()["name"], tour.evaluate("n")) == ("square", "3")
    tour.command("reverse-finish")
    tour.stop()
    assert tour.is_at("call")


@pytest.mark.parametrize("forward", ["next", "stepIn"])
def test_an_instruction_step_and_its_reverse(tour, forward):
    tour.go("add")
    here = tour.top()["instructionPointerReference"]
    following = tour.request("disassemble", memoryReference=here, instructionCount=2)
    tour.move(forward, granularity="instruction")
    assert tour.top()["instructionPointerReference"] == following["instructions"][1]["address"]
    tour.move("stepBack", granularity="instruction")
    assert tour.top()["instructionPointerReference"] == here


def test_both_ends_of_history_are_stops(tour):
    tour.go("aim")
    for motion in ("reverseContinue", "reverseContinue", "stepBack"):
        assert "history" in tour.move(motion)["description"]
        assert tour.frames()
    assert tour.move("continue")["reason"] == "exception"
    for motion in ("continue", "next"):
        tour.move(motion)
        assert tour.is_at("last")
    assert not tour.events("terminated")
    assert not tour.events("exited")


def test_exception_info_tells_of_the_signal(tour):
    tour.go("last")
    with refused("not stopped at a signal"):
        tour.request("exceptionInfo", threadId=1)
    tour.move("continue")
    info = tour.request("exceptionInfo", threadId=1)
    assert info["exceptionId"] == "SIGSEGV"
    assert "0x0" in info["description"]


def test_recorded_output_appears_when_the_cursor_first_passes_it(client, program, crash):
    client.start({"recording": str(crash.folder), "stopOnEntry": True})
    client.command("goto", program.location("begin"))
    client.stop()
    assert client.output("stdout") == ""
    client.move("next")
    assert client.output("stdout") == "begin\n"
    client.move("stepBack")
    client.move("continue")
    assert client.output("stdout", "stderr") == "begin\ntotal 55\ndone\n"


@pytest.mark.full
def test_a_failed_tests_recording_opens_at_its_failed_check(client):
    flags = ("-DWITH_GTEST", "-lgtest", "-lgtest_main")
    program = compile_program("symptoms/checks.cpp", flags=flags)
    launch = {"recording": str(record(program).folder)}
    assert "total()" in client.start(launch)["description"]
    assert client.top()["line"] == program.line("equal")

    client.console("catch throw")
    assert client.move("continue")["reason"] == "exception"
    assert "out_of_range" in client.request("exceptionInfo", threadId=1)["description"]

    client.request("restart", arguments=launch | {"startAt": "end"})
    assert "exited with status 1" in client.stop()["description"]
