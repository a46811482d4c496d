"""A run that cannot go on is ended and explained. One that only waits is left alone."""

import json
import re

import pytest
from backslice import commands
from backslice.record.chaos.futexes import on_cycles
from backslice.session import Debugger

from tests.support import backslice, compile_program

full = pytest.mark.full
_CYCLE = [
    ("Thread 1", "the mutex <right>, which thread 3 holds", "lock-right"),
    ("Thread 3", "the mutex <left>, which thread 1 holds", "lock-left"),
]
WAITS = {
    "self": [("Thread 1", "the mutex <left>, which it holds itself", "lock-left")],
    "abandoned": [
        ("Thread 1", "the mutex <left>, which thread 2 still held when it ended", "lock-left")
    ],
    "everything": [
        ("Thread 1", "the barrier <meeting>", "barrier"),
        ("Thread 2", "the condition variable <ready>", "condition"),
        ("Thread 3", "the read-write lock <table>, which thread 1 holds", "rwlock"),
        ("Each of threads 4, 5", "the semaphore <tokens>", "semaphore"),
    ],
    "main-gone": [("Thread 2", "the condition variable <ready>", "condition")],
    # In these a third thread runs on, and a signal has a handler.
    "cycle": _CYCLE,
    "special-cycle": _CYCLE,
}


@pytest.fixture(scope="module")
def stuck():
    return compile_program("concurrency/stuck.c")


def waits_in(text):
    text = re.sub(r"at 0x\w+ <(\w+)(\+\d+)?>", r"<\1>", text)
    return re.findall(r"(\w.*) waits for (.*)\n +in \w+ at (\S+)", text)


@pytest.mark.parametrize("way", [pytest.param(way, marks=full) for way in WAITS])
def test_a_deadlock_says_who_waits_for_what_and_where(stuck, way, tmp_path):
    command = ["record", "--until-failure", 1, "--no-chaos", "-o", "kept", stuck.path, way]
    said = backslice(*command, cwd=tmp_path, status=137).stderr
    expected = [(who, what, stuck.location(mark)) for who, what, mark in WAITS[way]]
    assert "The program deadlocked" in said
    assert waits_in(said) == expected
    if way == "cycle":
        with Debugger.open(tmp_path / "kept") as debugger:
            debugger.goto_end()
            result = commands.execute(debugger, "info waits")
        assert waits_in(result.text.plain) == expected
        assert [each["blocker"] for each in result.data["threads"]] == [3, None, 1]


@full
def test_waits_that_something_will_end_are_no_deadlock(tmp_path):
    program = compile_program("concurrency/patient.c")
    done = backslice("record", "--until-failure", 1, program.path, cwd=tmp_path)
    assert "No failure" in done.stderr


@full
def test_the_time_limit_ends_a_run_and_shows_where_it_was(stuck, tmp_path):
    command = ["record", "--until-failure", 2, "--time-limit", 4, stuck.path, "spin"]
    said = backslice(*command, cwd=tmp_path, status=137).stderr
    assert "not ended after 4 s" in said
    assert "eadlock" not in said
    assert f"in main at {stuck.location('spin')}" in said
    assert json.loads(backslice("info", "--json", cwd=tmp_path).stdout)["stopped"] == "time limit"
    backslice("verify", cwd=tmp_path)


def test_only_threads_on_a_cycle_are_on_it():
    assert on_cycles({1: 2, 2: 3, 3: 4, 4: 2, 5: 5, 6: 7}) == {2, 3, 4}
