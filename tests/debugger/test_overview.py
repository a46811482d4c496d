"""`info timeline`, against what the replay and the recording say."""

import pytest
from backslice.errors import BacksliceError

from tests.support import compile_source

SOURCE = r"""
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static void *work(void *unused) {
    for (volatile int i = 0; i < 100000; i++) {}
    return write(2, "\x1b[2Jdone\n", 9) ? unused : 0;
}

int main(void) {
    pthread_t thread; pthread_create(&thread, 0, work, 0); /* @first */
    pthread_join(thread, 0);
    for (int i = 0; i < 3000; i++)
        if (write(1, "x", 1) != 1) return 1; /* @write */
    abort(); /* @last */
}
"""


@pytest.fixture(scope="module")
def program():
    return compile_source(SOURCE, "overview.c", flags=["-pthread"])


def test_the_run_is_summed_up_from_main_on(debug, program):
    session = debug(program)
    timeline = session.run("goto end", "checkpoint crash", "info timeline").data
    assert session.run(f"goto {timeline['from']}") and session.is_at("first")
    assert timeline["signals"] == [{"clock": timeline["end"], "name": "SIGABRT", "fatal": True}]
    assert [each["name"] for each in timeline["checkpoints"]] == ["crash"]

    *stdout, stderr = timeline["output"]
    assert len(stdout) < 400
    assert sum(burst["count"] for burst in stdout) == 3000
    assert stderr["text"] == r"\x1b[2Jdone"

    for clock in range(timeline["from"], timeline["to"], 40_000):
        session.debugger.goto(clock)
        [lane] = (each for each in timeline["threads"] if each["id"] == session.debugger.thread)
        assert any(first <= clock <= last for first, last in lane["running"])
    main, worker = timeline["threads"]
    middle = (worker["start"] + worker["end"]) // 2
    assert not any(first <= middle <= last for first, last in main["running"])

    narrow = session.run(f"info timeline {middle} {middle + 5}").data
    assert [each["running"] for each in narrow["threads"]] == [(), ((middle, middle + 5),)]
    assert narrow["output"] == narrow["signals"] == []
    for argument in ("5", "9 3", "a b"):
        with pytest.raises(BacksliceError, match="clock"):
            session.run(f"info timeline {argument}")


def test_it_grows_with_a_live_program(debug_live, program):
    session = debug_live(program)
    assert session.run("info timeline").data["output"] == []
    early = session.run("break {first}", "continue", "info timeline").data
    assert early["from"] == early["clock"]
    late = session.run("break {last}", "continue", "info timeline").data
    assert late["from"] == early["from"]
    assert sum(burst["count"] for burst in late["output"]) == 3001


def stops(session):
    """The clocks at which `continue` stops for a breakpoint, from the start on."""
    session.run("goto start")
    clocks = []
    while session.run("continue").stopped.breakpoints:
        clocks.append(session.debugger.clock)
    return clocks


def test_the_hits_are_where_continue_stops(debug, program):
    session = debug(program)
    session.run("break {write} hits %500", "break work", "break {write} if i == 7", "goto end")
    end = session.debugger.clock
    assert not any(each["hits"] for each in session.run("info hits --known").data["breakpoints"])
    assert session.run("info hits --brief").data["pending"]
    found = session.run("info hits").data
    assert session.debugger.clock == end and not found["pending"]
    hits = [hit for each in found["breakpoints"] for hit in each["hits"]]
    assert sorted(hit["clock"] for hit in hits) == stops(session)
    assert [hit["count"] for hit in hits] == [1] * 8


@pytest.mark.full
def test_hits_grow_with_a_live_program_and_leave_its_counting_alone(debug_live, program):
    session = debug_live(program)
    session.run("break {write} hits %1000")
    for number in (1, 2, 3):
        found = session.run("continue", "info hits").data["breakpoints"][0]["hits"]
        assert len(found) == number and found[-1]["clock"] == session.debugger.clock
        assert session.debugger.symbols.evaluate("i", session.debugger.frame).number % 1000 == 999


def test_many_hits_are_summed_up_and_a_gap_is_named(debug, program):
    session = debug(program)
    session.run("break {write}", "break write if ret == 1", "goto end")
    line, call = session.run("info hits").data["breakpoints"]
    assert len(line["hits"]) < 400 and sum(hit["count"] for hit in line["hits"]) == 3000
    assert line["gap"] is None and "call" in call["gap"]
    second = line["hits"][1]["clock"]
    narrow = session.run(f"info hits {second} {second}").data["breakpoints"][0]
    assert narrow["hits"] == [{"clock": second, "count": 1}]
