"""`break FUNC if argN == V`, `ret == V` and `read|write|access ADDR` stop at the call site."""

import pytest
from backslice.commands import execute
from backslice.errors import BacksliceError
from backslice.session import Cause, Debugger, Direction

from tests.support import compile_program, record


def build(level):
    return compile_program("debugger/library_calls.c", flags=[level, "-fno-builtin"])


@pytest.fixture(scope="module", params=["-O0", "-O2"])
def opened(request):
    program = build(request.param)
    with Debugger.open(record(program).folder) as debugger:
        yield debugger, program


@pytest.fixture
def session(opened):
    debugger, _ = opened
    execute(debugger, "delete")
    debugger.goto_end()
    return opened


def stops(debugger, direction):
    found = []
    while (stopped := debugger.resume(direction)).cause is Cause.BREAKPOINT:
        found.append((stopped.clock, debugger.frame.place.line))
    return found


@pytest.mark.parametrize(
    ("breakpoint", "marks"),
    [
        ("free if arg1 == second", ["tail"]),
        ("malloc if ret == second", ["malloc"]),
        ("malloc if ret == copy", ["strdup"]),
        ("close if arg1 == -1", ["close"]),
        ("close if ret == -1", ["close"]),
        ("pick if arg7 == 2", ["pick"]),
        ("strcpy if write name", ["name"]),
        ("strcpy if write &other[2] 1", ["other"]),
        ("strcpy if access other", ["other", "name"]),
        ("strcpy hits 2 if access other", ["name"]),
        ("give_up if write &guarded", []),
        ("scale if arg1 == 3", ["scale"]),
    ],
)
def test_both_directions_stop_at_the_same_calls(session, breakpoint, marks):
    debugger, program = session
    execute(debugger, f"break {breakpoint}")
    backward = stops(debugger, Direction.BACKWARD)
    assert [line for _, line in reversed(backward)] == [program.line(mark) for mark in marks]
    assert stops(debugger, Direction.FORWARD) == backward[::-1]


@pytest.mark.parametrize(
    ("breakpoint", "message"),
    [
        ("free if arg0 == 1", "counted from 1"),
        ("free if arg1 == 1.5", "not an integer"),
        ("free if arg1 == 1 && arg2 == 2", "one thing"),
        ("free if write nowhere", "nowhere"),
        ("free if write name 0", "no range"),
    ],
)
def test_a_wrong_condition_is_refused(session, breakpoint, message):
    with pytest.raises(BacksliceError, match=message):
        execute(session[0], f"break {breakpoint}")


def test_a_live_program_that_then_blocks_still_stops_at_the_call(debug_live):
    program = build("-O0")
    debugger = debug_live(program, "wait").debugger
    debugger.run_to_main()
    execute(debugger, "break close if ret == -1")
    assert debugger.resume().cause is Cause.BREAKPOINT
    assert debugger.frame.place.line == program.line("close")
