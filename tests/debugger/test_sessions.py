"""Live programs, interrupts, and sessions in trouble."""

import os
import signal

import pytest
from backslice.errors import BacksliceError
from backslice.session import Cause, Debugger, Feature, Listener

from tests.debugger.sessions import Heard
from tests.support import compile_program
from tests.support.processes import descendants, name_of, signal_all


def test_a_live_program_runs_only_as_far_as_the_cursor(debug_live):
    session = debug_live(compile_program("debugger/ledger.c"))
    debugger = session.debugger
    assert debugger.run_to_main().cause is Cause.ENTRY and session.is_at("open")
    session.run("break {credit} hits %3", "continue")
    assert session.value("amount") == 20 and debugger.timeline.live
    assert session.run("instance").data["total"] == 3
    session.run("reverse-next", "reverse-finish")
    assert session.is_at("loop")
    for amount in (20, 50, 80):
        session.run("continue")
        assert session.value("amount") == amount
    [change] = session.stop("delete", "watch history[700]", "continue").changes
    assert (change.old, change.new) == ("0", "5")
    assert session.stop("continue").signal.number == signal.SIGSEGV
    session.run("reverse-next")
    assert session.is_at("crash")
    assert session.heard.printed == b""


def test_an_endless_live_program_can_be_paused_and_stepped_back(debug_live):
    session = debug_live(compile_program("debugger/spin.c"))
    debugger = session.debugger

    class Impatient(Listener):
        def progress(self, done, total):
            debugger.interrupt()

    session.run("tbreak {round}", "continue")
    debugger.listener = Impatient()
    assert session.stop("continue").cause is Cause.PAUSE
    debugger.listener = Listener()
    rounds = session.value("rounds")
    session.run("reverse-next 6")
    assert rounds - 3 <= session.value("rounds") < rounds


@pytest.mark.full
def test_an_interrupt_loses_no_log_message(ledger):
    class Interrupting(Listener):
        def log(self, text):
            logs.append(text)
            ledger.debugger.interrupt()

    logs = []
    ledger.debugger.listener = Interrupting()
    ledger.run("logpoint {credit} {{amount}}", "logpoint {rate} {{amount + 0.5}}")
    while ledger.stop("continue").cause is Cause.PAUSE:
        assert len(logs) <= 20
    assert logs == [f"{n}{half}" for n in range(0, 100, 10) for half in ("", ".5")]


@pytest.mark.parametrize("is_gdb", [True, False])
def test_the_session_survives_the_death_of_its_processes(debug, is_gdb):
    others = set(descendants(os.getpid()))
    session = debug(compile_program("debugger/calls.c"))
    clock = session.stop("break {unwind}", "continue").clock
    ours = set(descendants(os.getpid())) - others
    victims = [p for p in ours if (name_of(p) == "gdb") == is_gdb]
    assert victims
    signal_all(victims, signal.SIGKILL)
    assert session.text("print n") == "n = 2"
    assert session.debugger.clock == clock
    session.run("continue", "delete", "reverse-next")
    assert session.is_at("recurse") and session.value("n") == 3


def test_a_program_without_debug_information_is_said_so(debug):
    session = debug(compile_program("debugger/calls.c", flags=["-g0"]))
    assert session.heard.messages == ["`calls` has no debug information: rebuild it with `-g`."]
    assert session.stop("break factorial", "continue").cause is Cause.BREAKPOINT
    with pytest.raises(BacksliceError, match="stepi"):
        session.run("next")
    assert "in main ()" in session.text("delete", "stepi", "finish")


def test_an_incomplete_recording_is_said_so(debug_live, tmp_path):
    session = debug_live(compile_program("debugger/spin.c"))
    session.run("break {round} hits 3", "continue")
    session.debugger.close()
    with Debugger.open(tmp_path / "live", listener=Heard()) as debugger:
        assert any("incomplete" in message for message in debugger.listener.messages)
        assert "ends here, before the program did" in debugger.goto_end().description


def test_a_feature_s_state_is_made_once_and_closed(debug):
    class State(Feature):
        closed = False

        def __init__(self, debugger):
            self.debugger = debugger

        def close(self):
            self.closed = True

    debugger = debug(compile_program("debugger/calls.c")).debugger
    state = debugger.state(State)
    assert debugger.state(State) is state and not state.closed
    debugger.close()
    assert state.closed
