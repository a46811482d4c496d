"""`calls` lists each call of a function, and the calls that one frame makes."""

import pytest
from backslice.commands import execute
from backslice.errors import BacksliceError
from backslice.session import Debugger

from tests.questions.support import ask, calls, counts
from tests.support import compile_program, record


def test_each_call_has_its_arguments_result_caller_and_thread(debugger, orders):
    found = ask(debugger, "calls add")
    assert found["count"] == 6
    assert [
        (c["arguments"]["amount"], c["result"], c["caller"]["line"], c["thread"])
        for c in found["calls"]
    ] == [
        *((str(i), str(sum(range(i + 1))), orders.line("call"), 1) for i in range(1, 6)),
        ("1000", "1015", orders.line("worker"), 2),
    ]
    execute(debugger, f"goto {found['calls'][-1]['clock']}")
    assert ask(debugger, "print label")["value"] == found["calls"][-1]["arguments"]["label"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("factorial", [("4", "24"), ("3", "6"), ("2", "2"), ("1", "1")]),
        ("factorial --if n % 2", [("3", "6"), ("1", "1")]),
        ("factorial if n > 3", [("4", "24")]),
        ("factorial --if 'ret == 6'", [("3", "6")]),
        ("factorial --limit 2 --skip 1", [("3", "6"), ("2", "2")]),
        ("factorial --limit 2 --skip 1 --last", [("3", "6"), ("2", "2")]),
        ("factorial --limit 3 --skip 3 --last", [("4", "24")]),
        ("factorial --skip 9", []),
        ("countdown --if n==2", [("2", "0")]),  # Its body is also the head of a loop.
        ("checked", [("0", "0"), ("1", None)]),  # Another function then returns to that place.
        ("priced --if 'price > 2'", [("7", "2.5", "{id = 7, price = 2.5}")]),
        ("never_called", []),
    ],
)
def test_the_right_calls_are_listed(debugger, command, expected):
    assert calls(debugger, f"calls {command}") == expected


def test_a_callback_is_called_by_the_users_own_line(debugger, orders):
    (call,) = ask(debugger, "calls ascending")["calls"]
    assert (call["caller"]["line"], call["result"]) == (orders.line("sort"), "1")


def test_a_library_function_shows_its_registers(debugger, orders):
    found = ask(debugger, "calls read --if 'arg1 == 0'")
    assert [(c["caller"]["line"], int(c["result"], 0)) for c in found["calls"]] == [
        (orders.line("read"), 3)
    ]


def test_the_tree_opens_one_level_at_a_time(debugger, orders):
    top = ask(debugger, "calls")
    names = [each["function"] for each in top["calls"]]
    assert top["function"] == "main" and top["count"] == len(names)
    assert names[:8] == [*["add"] * 5, "factorial", "countdown", "countdown"]
    assert {"qsort", "raise", "printf"} <= {*names}
    assert not {"ascending", "handler", "noted", "worker"} & {*names}
    steps = [c for c in top["calls"] if c["caller"]["line"] == orders.line("step")]
    assert [(c["result"], c["returned"] is None) for c in steps] == [
        ("0", False),
        (None, True),
        ("102", False),
    ]
    assert calls(debugger, f"calls --call {top['calls'][5]['clock']}") == [("3", "6")]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("calls factorail", "Did you mean `factorial`"),
        ("calls add --if nonesuch", 'No symbol "nonesuch"'),
        ("calls --if n", "needs a function"),
        ("calls --call 999999999", "no clock"),
        ("calls add --limit -1", "whole number"),
    ],
)
def test_a_mistake_is_explained(debugger, command, message):
    with pytest.raises(BacksliceError, match=message):
        execute(debugger, command)


@pytest.mark.full
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_overloads_exceptions_and_tail_calls(level):
    program = compile_program("questions/shapes.cpp", flags=[level])
    with Debugger.open(record(program).folder) as debugger:
        assert calls(debugger, "calls area") == [("3", "9"), ("1.5", "2", "3"), ("2", "4")]
        assert calls(debugger, "calls area --if 'side == 2'") == [("2", "4")]
        assert calls(debugger, "calls parse") == [('""', None), ('"four"', "4")]
        (outer,) = ask(debugger, "calls doubled_area")["calls"]
        assert outer["result"] == "4"
        assert calls(debugger, f"calls --call {outer['clock']}") == [("2", "4")]
        with pytest.raises(BacksliceError, match=r"inlined.*-O0"):
            execute(debugger, "calls twice")
        if level == "-O2":
            with pytest.raises(BacksliceError, match=r"(optimised out|register).*-O0"):
                execute(debugger, f"history sum --at {program.location('print')}")


@pytest.mark.full
def test_every_value_is_shown_as_gdb_shows_it():
    with Debugger.open(record(compile_program("questions/values.c")).folder) as debugger:
        for function in ("numbers", "pointers", "wide"):
            found = ask(debugger, f"calls {function}")["calls"]
            assert len(found) >= 8
            for call in found:
                execute(debugger, f"goto {call['clock']}")
                shown = ask(debugger, "info args")["arguments"]
                assert call["arguments"] == {each["name"]: each["value"] for each in shown}
                assert call["result"] == ask(debugger, f"print {shown[0]['name']}")["value"]


@pytest.mark.full
def test_libraries_that_share_addresses_are_told_apart(tmp_path):
    adding, doubling = (
        compile_program("questions/plugin.c", flags=["-shared", "-fPIC", *more])
        for more in ([], ["-DDOUBLING"])
    )
    host = compile_program("questions/host.c")
    run = record(host, adding.path, doubling.path, adding.path, folder=tmp_path)
    with Debugger.open(run.folder) as debugger:
        assert calls(debugger, "calls work") == [("1", "101"), ("2", "2", "4"), ("3", "103")]
        assert calls(debugger, "calls work if n > 1") == [("2", "2", "4"), ("3", "103")]
        found = counts(debugger, "coverage plugin.c")
        assert (found[adding.line("adding")], found[adding.line("doubling")]) == (2, 1)


@pytest.mark.full
@pytest.mark.parametrize("flag", ["-O0", "-fomit-frame-pointer", "-fpatchable-function-entry=4"])
def test_unusual_frames_and_conditions_on_results(flag):
    program = compile_program("questions/frames.c", flags=[flag])
    with Debugger.open(record(program).folder) as debugger:
        assert calls(debugger, "calls realigned") == [("10", "11"), ("20", "21"), ("30", "31")]
        assert calls(debugger, "calls realigned if n == 20") == [("20", "21")]
        for command, arguments in {
            "status if n > 1": "2 3",
            "status if ret == 0": "2",  # Not its local of that name.
            "status if ret < 0": "1",
            "status if ret != 0": "1 3",
            "narrow if ret == 0": "256",
            "narrow if ret <= 0": "255 256",
            "position if ret == -1": "2",
            "position if ret > 0": "1 2 3",
        }.items():
            assert [each[0] for each in calls(debugger, f"calls {command}")] == arguments.split()
        for command, message in {
            "half if ret == 1": "integer or a pointer",
            "realigned if cells[0] == 10": "`cells` has no value yet",
        }.items():
            with pytest.raises(BacksliceError, match=message):
                execute(debugger, f"calls {command}")
