"""Branches in a session: which instances are altered, and what comes along."""

import re

import pytest
from backslice.errors import BacksliceError
from backslice.findings.store import load, stored_paths

from tests.support import backslice


def passed(session, *lines):
    return int(session.run(*lines).data["outcome"]["stdout"].split()[-2])


def marks(workspace, kind):
    findings = map(load, stored_paths(workspace))
    return [mark for each in findings if each.kind == kind for mark in each.marks]


def test_all_once_and_numbers(grades):
    assert passed(grades, "switch {boundary}") == 3
    assert passed(grades, "branch undo", "switch {boundary} 1") == 1
    assert passed(grades, "branch undo", "switch {boundary}#-2") == 1
    assert passed(grades, "branch undo", "goto {count}#2", "switch {boundary} once") == 3
    assert grades.is_at("count")
    assert passed(grades, "branch undo", "goto {count}#2", "switch {boundary} all") == 4
    assert passed(grades, "branch undo", "goto {count}#4", "suppress {count} once") == 1
    assert passed(grades, "branch undo", "goto {loop}#1", "goto end", "suppress {loop}") == 0
    assert passed(grades, "branch undo", "suppress {yes} 1") == 1
    assert "bonus" in grades.run("branch undo", "switch {macro}").data["outcome"]["stdout"]


def test_the_outcome_is_compared(grades):
    result = grades.run("switch {boundary} 3")
    assert result.data["comparison"]["stdout_diff"] == "@@ -1,1 +1,1 @@\n-2 passed\n+3 passed\n"
    assert "It exited with status 0, like the original." in result.text.plain
    assert result.data["alteration"]["fired"] == 1


def test_a_nested_branch_keeps_earlier_and_later_alterations(grades):
    assert passed(grades, "switch {boundary} 3") == 3
    assert passed(grades, "switch {boundary} 5") == 4
    assert passed(grades, "switch {boundary} 2") == 5
    listed = grades.run("branch").data
    assert [(each["id"], each["parent"]) for each in listed["branches"]][1:] == [
        (1, 0),
        (2, 1),
        (3, 2),
    ]
    assert grades.run("branch delete 2").data | {"stop": None} == {
        "deleted": [2, 3],
        "current": 1,
        "stop": None,
    }
    assert grades.value("summary.passed") == 3


@pytest.mark.full
def test_motion_breakpoints_and_slices_work_in_a_branch(grades):
    grades.run("break {yes}", "goto {count}#3", "checkpoint", "switch {boundary} once", "continue")
    assert (grades.is_at("yes"), grades.value("mark")) == (True, 50)
    assert grades.run("instance").data | {"place": 0} == {"place": 0, "instance": 2, "total": 3}
    grades.run("reverse-continue")
    assert grades.value("mark") == 71
    lines = [each["line"] for each in grades.run("slice summary.passed --at {print}").data["lines"]]
    assert grades.program.line("yes") in lines
    grades.run("rollback")
    assert grades.run("instance").data["instance"] == 3
    grades.run("continue")
    assert grades.value("mark") == 88


def test_altered_lines_are_marked_in_the_current_branch_only(grades, workspace):
    grades.run("switch {boundary} 3", "suppress {count} 5")
    first, second = marks(workspace, "alteration")
    assert (first.place.line, first.actions[0].title) == (grades.program.line("boundary"), "Undo")
    grades.run(second.actions[0].command)
    assert len(marks(workspace, "alteration")) == 1
    grades.run("branch enter 0")
    assert marks(workspace, "alteration") == []


@pytest.mark.full
def test_a_condition_in_a_slice_has_a_switch_lens(grades, workspace):
    grades.run("slice summary.passed --at {print}")
    [mark] = [
        m for m in marks(workspace, "slice") if m.place.line == grades.program.line("boundary")
    ]
    [switch] = [action for action in mark.actions if action.title == "Switch"]
    assert passed(grades, switch.command) == 3


def test_setting_values(grades):
    assert passed(grades, "goto {loop}#1", "set bonus = 20") == 4
    assert grades.value("bonus") == 20
    grades.run("set var summary.flag = is_pass(60) + 4", "set summary.mean = 0.5")
    assert (grades.value("summary.flag"), grades.value("summary.mean == 0.5")) == (5, 1)
    assert grades.value("calls") == 0
    grades.run("branch enter 0")
    assert grades.value("bonus") == 0
    for line, reason in [
        ("set 1 = 2", "not an lvalue"),
        ("set bonus += 1", "EXPR = VALUE"),
        ("set *(int *) 8 = 1", "Cannot access memory"),
        ("set bonus = nothing", "No symbol"),
    ]:
        with pytest.raises(BacksliceError, match=reason):
            grades.run(line)


def test_calls_leave_the_timeline_alone(grades):
    grades.run("goto {print}")
    calls = grades.value("calls")
    assert grades.value("is_pass(51) + is_pass(99) + is_pass(2)") == 2
    assert "mean = 3" in grades.text("print scaled(1.5)")
    assert grades.value('(int) atoi("42")') == 42
    with pytest.raises(BacksliceError, match=r"did not return.*Segmentation"):
        grades.value("follow(0)")
    assert (grades.value("calls"), grades.is_at("print")) == (calls, True)
    grades.run("break {count} if is_pass(mark)", "reverse-continue")
    assert grades.value("mark") == 88


def test_the_live_end_alters_the_real_program(live_grades, workspace):
    live = live_grades
    assert live.run("switch {boundary} 3").data["live"]
    live.run("suppress {count} all")
    live.run(marks(workspace, "alteration")[1].actions[0].command)
    live.run("tbreak {count} if i == 4", "continue")
    assert live.run("set mark = 99").data["live"]
    assert live.value("mark") == 99
    live.run("continue")
    assert (workspace / "stdout").read_text() == "4 passed\n"
    assert passed(live, "switch {boundary} 1") == 2
    backslice("verify", workspace / "live")


@pytest.mark.full
def test_the_debugger_outlives_a_branch_gone_wrong(debug):
    hazards = debug("hazards.c")
    hazards.run("branch limit 5000000")
    told = {
        "endless": "limit of 5,000,000",
        "deadlock": "(?i)deadlock",
        "memory": "(?i)memory",
        "unsupported": "clone|fork",
        "wild": "SIGSEGV",
    }
    for mark, pattern in told.items():
        result = hazards.run(f"switch {{{mark}}}")
        assert re.search(pattern, result.text.plain)
        assert result.data["outcome"]["finished"] == (mark == "wild")
        assert "main" in hazards.text("backtrace")
        assert "exited with status 0" in hazards.text("branch undo")


@pytest.mark.full
def test_detectors_that_are_on_follow_into_a_branch(debug):
    hazards = debug("hazards.c")
    hits = hazards.run("detect on", "switch {overflow}").data["comparison"]["detectors"]
    assert [hit["rule"] for hit in hits["new"]] == ["heap-overflow"]
    hazards.run("reverse-continue")
    assert hazards.is_at("beyond")


@pytest.mark.full
def test_a_forked_child_can_be_altered(debug):
    session = debug("../processes/forked_crash.c")
    assert session.run("switch {choice}").data["outcome"]["stdout"] == "child 0 1\nsurvived 1\n"
    session.run("branch undo")
    session.run("goto {origin}")
    session.run("next")
    outcome = session.run("set slot = slots").data["outcome"]
    assert outcome["stdout"] == "child 0 1\nsurvived 1\n"


SLOW_WAITS = "mutex semaphore timed barrier pipe socket eventfd poll epoll sigwait sigsuspend"


@pytest.mark.parametrize(
    "way",
    ["join", "condition", *(pytest.param(w, marks=pytest.mark.full) for w in SLOW_WAITS.split())],
)
def test_a_thread_that_was_waiting_at_the_crash_is_released(debug, way):
    outcome = debug("waiter.c", way).run("switch {wrong}").data["outcome"]
    assert (outcome["exit"], outcome["stdout"]) == (0, "released\n")
