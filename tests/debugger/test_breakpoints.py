import pytest
from backslice.errors import BacksliceError
from backslice.session import AtLine, Cause, ClockStops, Direction, Mark
from backslice.session.conditions import parse_hit_condition
from hypothesis import given
from hypothesis import strategies as st

from tests.support import compile_program, compile_source


def values_at_stops(session, command, expression):
    values = []
    while session.stop(command).breakpoints:
        values.append(session.value(expression))
    return values


@pytest.mark.parametrize(
    ("where", "amounts"),
    [
        ("deposit if amount % 30 == 0", [0, 30, 60, 90]),
        ("ledger.c:deposit if account.balance > 250", [80, 90]),
        ("{credit} if rate > 14.9", [70, 80, 90]),
        ("{credit} hits 3", [20]),
        ("{credit} hits %4", [30, 70]),
        ("{credit} hits 11", []),
        ("{credit} hits 2 if amount % 30 == 0", [30]),
        ("{credit} hits >1 if rate > 14.9", [80, 90]),
    ],
)
def test_both_directions_stop_at_the_same_hits(ledger, where, amounts):
    ledger.run(f"break {where}")
    assert values_at_stops(ledger, "continue", "amount") == amounts
    assert ledger.debugger.stopped.cause is Cause.SIGNAL
    assert values_at_stops(ledger, "reverse-continue", "amount") == amounts[::-1]
    assert ledger.debugger.stopped.cause is Cause.START


@given(st.sampled_from(["==", ">=", ">", "<=", "<", "%"]), st.integers(2, 9), st.integers(0, 30))
def test_hit_conditions_agree_with_their_operators(operator, n, passed):
    test = f"hit % {n} == 0" if operator == "%" else f"hit {operator} {n}"
    accepted = [hit for hit in range(1, 50) if eval(test)]
    condition = parse_hit_condition(f"{operator}{n}")
    assert condition.after(passed) == min((h for h in accepted if h > passed), default=None)
    assert condition.up_to(passed) == max((h for h in accepted if h <= passed), default=None)


def test_hits_count_from_the_start_wherever_the_breakpoint_is_set(ledger):
    ledger.run("goto {credit}#6", "break {credit} hits 2", "reverse-continue")
    assert ledger.value("amount") == 10


@pytest.mark.full
def test_breakpoints_can_be_changed(ledger):
    id = ledger.run("break deposit").data["id"]
    ledger.run("continue", f"ignore {id} 3", "continue")
    assert ledger.value("amount") == 40
    ledger.run(f"ignore {id} 0", f"condition {id} amount == 70", "continue")
    assert ledger.value("amount") == 70
    assert "if amount == 70" in ledger.text("info breakpoints")
    ledger.run(f"condition {id}", f"disable {id}")
    assert ledger.stop("continue").cause is Cause.SIGNAL
    ledger.run(f"enable {id}", "reverse-continue 2")
    assert ledger.value("amount") == 80


def test_a_temporary_breakpoint_stops_once(ledger):
    ledger.run("tbreak deposit")
    assert values_at_stops(ledger, "continue", "amount") == [0]
    assert [each.deleted for each in ledger.heard.changed] == [True]


@pytest.mark.full
def test_instruction_column_and_library_breakpoints(ledger):
    ledger.run("break *deposit")
    assert values_at_stops(ledger, "continue", "$rdi") == list(range(0, 100, 10))
    text = ledger.program.source.read_text().splitlines()[ledger.program.line("parity") - 1]
    ledger.run("delete", f"break {{parity}}:{text.index('odd') + 1}")
    assert values_at_stops(ledger, "reverse-continue", "i") == [9, 7, 5, 3, 1]
    ledger.run("delete", "break fflush")
    assert len(values_at_stops(ledger, "continue", "$rdi")) == 2


def test_a_line_without_code_breaks_at_the_next(ledger):
    [site] = ledger.run("break {blank}").data["sites"]
    assert site["line"] == ledger.program.line("grow")


@pytest.mark.parametrize(
    ("expression", "first"), [("amount", "0"), ("amount / 2.0", "0"), ("*(int *)0", "<")]
)
def test_logpoints_log_in_both_directions_without_stopping(ledger, expression, first):
    where = AtLine("ledger.c", ledger.program.line("credit"))
    ledger.debugger.breakpoints.add(where, log=f"{{{{{{calls}}}}}} {{{expression}}}")
    assert ledger.stop("continue").cause is Cause.SIGNAL
    logs = list(ledger.heard.logs)
    assert [line.split()[0] for line in logs] == [f"{{{n}}}" for n in range(1, 11)]
    assert logs[0].split()[1].startswith(first)
    ledger.run("reverse-continue")
    assert ledger.heard.logs[10:] == logs[::-1]


def test_a_condition_that_cannot_be_tested_stops_and_says_so(ledger):
    stopped = ledger.stop("break deposit if *(int *)0 == 1", "continue")
    assert "could not be tested" in stopped.description


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("break depositt", "deposit"),
        ("break nowhere.c:3", "nowhere.c"),
        ("break deposit if missing > 1", "missing"),
        ("break deposit if", "condition is missing"),
        ("break deposit hits 0", "counted from 1"),
        ("break deposit hits often", "not a hit condition"),
        ("break {credit}#2", "goto"),
        ("logpoint deposit", "needs a message"),
        ("watch 1 + 2", "not in memory"),
        ("delete 9999", "no breakpoint 9999"),
    ],
)
def test_a_bad_breakpoint_is_refused_and_not_kept(ledger, command, message):
    with pytest.raises(BacksliceError, match=message):
        ledger.run(command)
    assert not list(ledger.debugger.breakpoints)


@pytest.mark.full
def test_stop_sources_act_as_breakpoints(ledger):
    clocks = [ledger.stop(f"goto {{rate}}#{n}").clock for n in (2, 5)]
    ledger.debugger.stop_sources.append(ClockStops(Mark(clock, 1, "Found") for clock in clocks))
    ledger.run("goto start")
    stops = [ledger.debugger.resume() for _ in range(2)]
    assert [(s.cause, s.clock, s.description) for s in stops] == [
        (Cause.FINDING, clock, "Found") for clock in clocks
    ]
    assert ledger.debugger.resume(Direction.BACKWARD).clock == clocks[0]
    assert ledger.stop("goto {loop}#5", "next").clock == clocks[1]
    assert ledger.stop("goto {parity}#5", "reverse-next").clock == clocks[1]


def changes(session, command):
    seen = []
    while (stopped := session.stop(command)).cause is Cause.WATCHPOINT:
        seen += [(change.old, change.new, change.place.line) for change in stopped.changes]
    return seen


def test_a_watchpoint_sees_every_write_in_both_directions(ledger):
    ledger.run("goto {open}", "watch account.balance")
    balances = [str(5 * n * (n - 1)) for n in range(11)]
    line = ledger.program.line("credit")
    expected = [(balances[n], balances[n + 1], line) for n in range(10)]
    assert changes(ledger, "continue") == expected
    assert changes(ledger, "reverse-continue") == expected[::-1]


@pytest.mark.parametrize("clause", ["if account.balance == 60", "hits 4"])
@pytest.mark.full
def test_a_watchpoint_takes_conditions(ledger, clause):
    ledger.run("goto {open}", f"watch account.balance {clause}")
    expected = [("30", "60", ledger.program.line("credit"))]
    assert changes(ledger, "continue") == expected
    assert changes(ledger, "reverse-continue") == expected


def test_a_watchpoint_sees_a_system_call(ledger):
    [change] = ledger.stop("goto end", "watch input[1]", "reverse-continue").changes
    assert change.by_syscall and change.place.line == ledger.program.line("read")
    assert (change.old[0], change.new) == ("0", "101 'e'")
    assert ledger.value("input[1]") == 0
    assert "by a system call" in ledger.text("continue")
    assert ledger.value("input[1]") == ord("e")


def test_watchpoints_of_any_number_and_size(ledger):
    ledger.run("goto end", "watch history", *(f"watch history[{i}]" for i in range(690, 710)))
    whole, element = ledger.stop("reverse-continue").changes
    assert ledger.is_at("history")
    assert (element.expression, element.old, element.new) == ("history[700]", "0", "5")
    assert whole.old != whole.new


@pytest.mark.full
def test_read_and_access_watchpoints(ledger):
    ledger.run("goto {open}", "rwatch odd")
    assert [new for _, new, _ in changes(ledger, "continue")] == list("012345")
    ledger.run("delete", "awatch odd")
    assert len(changes(ledger, "reverse-continue")) >= 11


def test_a_local_is_watched_only_during_its_own_call(ledger):
    lines = [ledger.program.line(mark) for mark in ("local", "local-again")]
    ledger.run("goto {local}#1", "watch local")
    assert [change[1:] for change in changes(ledger, "continue")] == [
        *zip("13", lines, strict=True)
    ]
    assert [change[1] for change in changes(ledger, "reverse-continue")] == ["3", "1"]
    ledger.run("delete", "goto {local}#1", "watch -l local", "continue 4")
    assert ledger.value("local") == 22


@pytest.mark.full
def test_a_watchpoint_names_the_thread_that_wrote(debug):
    session = debug(compile_program("debugger/workers.c"))
    session.run("goto {report}", "watch last_writer")
    for _ in range(9):
        stopped = session.stop("reverse-continue")
        assert stopped.changes[0].new == str(stopped.thread) and session.is_at("write")


def plugins():
    flags = ["-shared", "-fPIC"]
    plugin = compile_program("debugger/plugin.c", flags=flags)
    other = compile_source(plugin.source.read_text(), "other.c", flags=flags)
    return plugin, [other.path, plugin.path, other.path, plugin.path]


@pytest.mark.full
def test_a_library_s_breakpoint_ignores_another_at_the_same_address(debug):
    plugin, paths = plugins()
    session = debug(compile_program("debugger/host.c"), *paths)
    session.run(f"break {plugin.location('run')}")
    assert values_at_stops(session, "continue", "turn") == [2, 4]
    assert values_at_stops(session, "reverse-continue", "turn") == [4, 2]
    session.run("delete", "goto {call}#2", "step")
    assert session.debugger.frame.place.file == str(plugin.source)


def test_a_pending_breakpoint_is_resolved_when_a_live_program_loads_it(debug_live):
    plugin, paths = plugins()
    session = debug_live(compile_program("debugger/host.c"), *paths)
    assert not session.run(f"break {plugin.location('run')}").data["verified"]
    session.run("tbreak {load}", "continue", "next")
    assert session.is_at("loaded")
    assert values_at_stops(session, "continue", "turn") == [2, 4]
    assert session.heard.changed[-1].verified
    assert "status 100" in session.debugger.stopped.description
