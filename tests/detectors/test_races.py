"""`data-race` fires on each race, with both of its lines, and on no correctly synchronised twin."""

import json

import pytest
from backslice.analyses.detectors import pass_protocol as wire
from backslice.commands import execute
from backslice.findings.store import load, stored_paths
from backslice.session import Cause, Debugger

from tests.detectors.checking import build, helgrind, reports_of
from tests.support import backslice, compile_program, compile_source, find_marks, record
from tests.support.dap_client import DapClient

full = pytest.mark.full

# Why Helgrind has no error on these lines. It has one on every other that the rule reports.
UNSEEN_BY_HELGRIND = {"freed": "by default it does not count `free` as a write"}


def races_of(recorded, *files):
    return reports_of(recorded, *files, only=["data-race"])


def line_pairs(reports):
    return {tuple(each.place.line for each in report.race) for report in reports}


def cases_of(program):
    """Each case's later and earlier line."""
    marks = find_marks(program.source.read_text())
    names = [name for name in marks if f"{name}_earlier" in marks]
    return {name: (marks[name], marks[f"{name}_earlier"]) for name in names}


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("races.c", "-O2"),
        pytest.param("races.c", "-O0", marks=full),
        pytest.param("races.cpp", "-O0 -std=c++20", marks=full),
        pytest.param("races.cpp", "-O2 -std=c++20", marks=full),
    ],
)
def test_each_race_is_found_at_its_lines_and_no_twin_is(name, flags):
    program = build(name, *flags.split())
    assert line_pairs(races_of(record(program, "all", "bad"))) == set(cases_of(program).values())
    assert races_of(record(program, "all")) == []


@full
def test_helgrind_sees_the_same_races():
    program = build("races.c", "-O2")
    theirs = {line for _, stack in helgrind([program.path, "all", "bad"]) for _, line in stack}
    unseen = {name for name, (line, _) in cases_of(program).items() if line not in theirs}
    assert unseen <= set(UNSEEN_BY_HELGRIND)


@full
@pytest.mark.parametrize("name", ["lost_update.c", "atomicity_violation.c", "order_violation.c"])
def test_a_rare_bug_is_found_in_a_run_that_passes(name):
    racy, fixed = (compile_program(f"concurrency/{name}", flags=f) for f in ([], ["-DFIXED"]))
    assert races_of(record(racy))
    assert races_of(record(fixed)) == []


def test_a_race_in_json_sarif_and_the_editors_store(workspace):
    program = build("races.c", "-O2")
    check = ("check", record(program, "mutex", "bad").folder, "--only", "data-race")
    done = backslice(*check, "--json", "--sarif", "out.sarif", cwd=workspace, status=1)
    (found,) = json.loads(done.stdout)["findings"]
    assert found["message"] == (
        "A read of 8 bytes races with an earlier write in thread 2 "
        f"({program.location('mutex_earlier')}), on `mutex_data`."
    )
    later, earlier = found["accesses"]
    assert [lock["name"] for lock in later["locks"]] == ["other_lock"]
    assert [(lock["name"], lock["line"]) for lock in earlier["locks"]] == [
        ("lock", program.line("mutex_taken"))
    ]

    (result,) = json.loads((workspace / "out.sarif").read_text())["runs"][0]["results"]
    steps = [flow["locations"][0]["location"] for flow in result["codeFlows"][0]["threadFlows"]]
    lines = [step["physicalLocation"]["region"]["startLine"] for step in steps]
    assert lines == [program.line("mutex_earlier"), program.line("mutex")]

    ((mark,),) = (load(path).marks for path in stored_paths(workspace))
    assert [(stack.title, stack.clock) for stack in mark.stacks] == [
        ("read by thread 3, holding `other_lock`", later["clock"]),
        ("write by thread 2, holding `lock`", earlier["clock"]),
    ]
    assert [each.command for each in mark.actions] == [f"goto {s.clock}" for s in mark.stacks]


def test_the_console_stops_at_a_race_and_goes_to_the_earlier_access(workspace):
    program = build("races.c", "-O2")
    with Debugger.open(record(program, "freed", "bad").folder) as debugger:
        execute(debugger, "goto start")
        execute(debugger, "detect on data-race")
        assert execute(debugger, "continue").stopped.cause is Cause.FINDING
        (found,) = execute(debugger, "detect why").data["findings"]
        assert (found["line"], found["clock"]) == (program.line("freed"), debugger.clock)
        assert found["allocated"][-1]["line"] == program.line("block")
        earlier = found["accesses"][1]
        execute(debugger, f"goto {earlier['clock']}")
        assert debugger.frame.thread == earlier["thread"] != found["thread"]
        assert debugger.frame.place.line == program.line("freed_earlier")
        execute(debugger, "goto end")
        assert execute(debugger, "reverse-continue").stopped.cause is Cause.FINDING
        assert debugger.clock == found["clock"]


@full
def test_the_filter_passes_over_atomics_on_a_live_program(workspace):
    program = build("races.c", "-O2")
    with DapClient(cwd=workspace) as client:
        offered = {each["filter"] for each in client.initialize()["exceptionBreakpointFilters"]}
        assert "data-race" in offered
        client.request("setExceptionBreakpoints", filters=["data-race"])
        stop = client.start({"program": str(program.path), "args": ["release", "bad"]})
        assert "`release_data`" in stop["description"]
        text = client.request("exceptionInfo", threadId=client.thread)["details"]["stackTrace"]
        assert "The earlier write by thread 2, holding no lock" in text


def test_a_suppression_may_name_either_access(tmp_path):
    recorded = record(build("races.c", "-O2"), "mutex", "bad")
    for function, left in (("mutex_first", 0), ("mutex_second", 0), ("spin_first", 1)):
        (tmp_path / "known.rules").write_text(f'suppress [data-race] in function "{function}"')
        assert len(races_of(recorded, tmp_path / "known.rules")) == left


@full
def test_without_source_a_race_is_a_warning_since_it_may_be_atomic(workspace):
    folder = record(build("races.c", "-O2", "-s"), "release", "bad").folder
    done = backslice("check", folder, "--only", "data-race", cwd=workspace)
    assert done.stdout == "No findings.\n"
    assert "Build with `-g`" in done.stderr


@full
def test_a_history_that_is_too_large_is_dropped_with_no_false_report(monkeypatch):
    monkeypatch.setattr(wire, "HISTORY_SIZE", 300_000)
    with Debugger.open(record(build("races.c", "-O2"), "all").folder) as debugger:
        execute(debugger, "detect on data-race")
        data = execute(debugger, "detect run").data
    assert data["findings"] == []
    assert "more memory than can be remembered" in data["warnings"][0]


@full
def test_a_cut_that_begins_within_a_wait(workspace):
    program = build("races.c", "-O0")
    with Debugger.open(record(program, "condition").folder) as debugger:
        execute(debugger, f"cut --from {program.location('condition_ready')} -o cut")
    with Debugger.open(workspace / "cut") as debugger:
        execute(debugger, "detect on data-race")
        assert execute(debugger, "detect run").data["findings"] == []


@full
def test_more_threads_than_lanes():
    program = compile_source(
        """
        #include <pthread.h>
        #include <semaphore.h>
        #include <unistd.h>
        sem_t done;
        long results[300], last;
        void *work(void *index) {
            results[(long)index] = 1;
            if ((long)index >= 298)
                last = 1; /* @last */
            return sem_post(&done), NULL;
        }
        int main(void) {
            sem_init(&done, 0, 0);
            for (long i = 0; i < 300; i++) {
                pthread_t thread;
                pthread_create(&thread, NULL, work, (void *)i);
                pthread_detach(thread);
                usleep(200);
            }
            for (int i = 0; i < 300; i++)
                sem_wait(&done);
            for (int i = 0; i < 300; i++)
                last += results[i];
        }
        """
    )
    (report,) = races_of(record(program))
    assert line_pairs([report]) == {(program.line("last"),) * 2}
    assert {each.access.thread for each in report.race} == {300, 301}
