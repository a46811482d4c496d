"""`backslice report` and `project`, on real recordings."""

import json

import pytest
from backslice.commands import execute
from backslice.errors import BacksliceError
from backslice.findings.store import stored_paths
from backslice.session import Debugger

from tests.projection.pages import data_of, marked, values, view_of, walk
from tests.support import backslice, compile_program, compile_source, record


def calls(program, **marks):
    return tuple((function, program.line(mark)) for function, mark in marks.items())


def project(debugger, argument=""):
    return data_of(execute(debugger, f"project {argument}").data["html"])


@pytest.fixture
def debugger(twice, workspace):
    with Debugger.open(twice.folder) as opened:
        opened.goto_end()
        yield opened


def test_a_fresh_recording_has_its_stack_hits_slice_and_output(twice, twice_report):
    page, program = data_of(twice_report.read_text()), twice.program
    assert [view["label"] for view in page["views"]] == ["stack", "explain", "double-free", "slice"]
    second = calls(program, main="close", close_log="second", release="free")
    (stack,) = view_of(page, "stack")["paths"]
    assert marked(stack) == {second}
    assert "last_logged" in values(dict(walk(stack["boxes"]))[second[:2]])
    assert "double free" in page["output"]
    assert list(twice_report.parent.glob(".backslice/findings/*")) == []


def test_the_two_chains_of_a_double_free_are_inlined_at_their_own_calls(twice, twice_report):
    view, program = view_of(data_of(twice_report.read_text()), "double-free"), twice.program
    one, other = map(marked, view["paths"][:2])
    first = calls(program, main="deliver", deliver="first", release="free")
    second = calls(program, main="close", close_log="second", release="free")
    assert (second in one, first in one) == (True, False)
    assert (second in other, first in other) == (False, True)
    for chain in (one, other):
        assert ("make_message", program.line("allocation")) in {each[-1] for each in chain}


def test_the_two_accesses_of_a_race_are_two_paths_with_their_locks_and_moments(workspace):
    program = compile_program("concurrency/lost_update.c", flags=["-pthread"])
    backslice("record", "--", program.path, cwd=workspace, status=None)
    with Debugger.open(workspace / ".backslice" / "latest") as debugger:
        execute(debugger, "detect on data-race")
        execute(debugger, "detect run")
        paths = view_of(project(debugger), "data-race")["paths"]
        assert {frozenset(marked(path)) for path in paths} == {
            frozenset({calls(program, take_cash="cash")}),
            frozenset({calls(program, take_cheques="cheque")}),
        }
        for path in paths:
            ((_, line),) = (each for each in walk(path["boxes"]) if each[1]["notes"])
            execute(debugger, f"goto {line['notes'][0]['clock']}")
            assert debugger.frame.place.line == line["number"]
            assert f"thread {debugger.thread}, holding no lock" in path["title"]


def test_a_chain_agrees_with_why_and_with_backtraces_and_the_cursor_stays(debugger, workspace):
    chain = execute(debugger, "why last_logged").data["chain"]
    execute(debugger, "up 2")
    before = debugger.clock, debugger.frame_level
    (path,) = project(debugger, str(*stored_paths(workspace)))["views"][0]["paths"]
    assert (debugger.clock, debugger.frame_level) == before

    drawn = {
        note["hop"]: (where, note) for where, line in walk(path["boxes"]) for note in line["notes"]
    }
    assert sorted(drawn) == list(range(1, len(chain) + 1))
    for number, hop in enumerate(reversed(chain), 1):
        where, note = drawn[number]
        debugger.goto(hop["clock"])
        frames = [(frame.function, frame.place.line) for frame in debugger.frames() if frame.place]
        own = frames[frames.index((hop["function"], hop["line"])) :]
        assert list(where) == own[::-1]
        assert [each["value"] for each in note["values"]] == [hop["value"]]


def test_project_takes_this_runs_findings_and_refuses_bad_arguments(debugger, workspace):
    execute(debugger, "why dropped")
    (path,) = stored_paths(workspace)
    stored = json.loads(path.read_text())
    stored["finding"]["run"]["recording"] = "another"
    foreign = path.with_name("foreign one.json")
    foreign.write_text(json.dumps(stored))
    path.with_name("damaged.json").write_text("{")

    page = project(debugger)
    assert [view["label"] for view in page["views"]] == ["stack", "chain"]
    assert any("damaged.json is damaged" in notice for notice in page["notices"])
    assert data_of((workspace / ".backslice" / "projection.html").read_text()) == page
    assert len(project(debugger, "stack -o 'my page.html'")["views"]) == 1
    assert (workspace / "my page.html").exists()

    # Another run's clocks mean nothing here, so no calls are made up for them.
    (view,) = project(debugger, f"'{foreign}'")["views"]
    assert not view["can_travel"] and not view["paths"][0]["boxes"] and view["paths"][0]["loose"]

    for argument, complaint in {
        "nothing.json": "There is no finding",
        f"{path} 7": "no mark 7",
        f"{path} x": "rank",
        "stack 1": "Write it as",
        "-o": "Write it as",
        "'open": "Write it as",
        "-o no/such/folder.html": "Cannot write",
    }.items():
        with pytest.raises(BacksliceError, match=complaint):
            project(debugger, argument)


@pytest.mark.full
def test_source_is_shown_as_recorded_and_a_clean_run_ends_in_its_own_code(workspace):
    text = "int main(void)\n{\n    int answer = 42;\n    return answer - 42;\n}\n"
    program = compile_source(text, "clean.c", folder=workspace)
    recorded = record(program, folder=workspace)
    program.source.write_text("/* rewritten */\n")
    backslice("report", recorded.folder, "--no-analyze", cwd=workspace)
    html = (workspace / "report.html").read_text()
    page = data_of(html)
    (view,) = page["views"]
    assert "exited with status 0" in view["title"]
    assert [where[-1][0] for where in marked(view["paths"][0])] == ["main"]
    assert "answer" in html and "rewritten" not in html
    assert any("has changed" in notice for notice in page["notices"])


def test_a_slice_tells_an_earlier_call_from_that_of_the_line_it_shows(workspace):
    text = """static int divisor = 1;
static void reset(void) { divisor = 0; }
static void idle(void) {}
static void (*const tasks[])(void) = {reset, idle};
int main(void)
{
    int result = 0;
    for (int i = 0; i < 2; i++)
        result = 6 / divisor, tasks[i]();
    return result;
}
"""
    with Debugger.open(record(compile_source(text, "tasks.c")).folder) as debugger:
        debugger.goto_end()
        execute(debugger, "slice")
        (path,) = view_of(project(debugger), "slice")["paths"]
    callees = [box for _, line in walk(path["boxes"]) for box in line["calls"]]
    assert [(box["function"], box["is_earlier"]) for box in callees] == [("reset", True)]


def test_a_stack_overflow_is_cut_short(workspace):
    text = "static int down(int n)\n{\n    return n ? down(n - 1) + 1 : *(volatile int *)0;\n}\n"
    recorded = record(compile_source(text + "int main(void) { return down(5000); }\n", "deep.c"))
    with Debugger.open(recorded.folder) as debugger:
        debugger.goto_end()
        (where,) = marked(project(debugger, "stack")["views"][0]["paths"][0])
    assert "left out" in where[0][0] and set(where[1:]) == {("down", 3)} and len(where) < 50


@pytest.mark.full
def test_optimised_code_and_code_without_debug_information(workspace):
    optimised = record(compile_program("projection/twice.c", flags=("-O2", "-fno-builtin", "-w")))
    backslice("report", optimised.folder, "-o", "optimised.html", cwd=workspace)
    stack = view_of(data_of((workspace / "optimised.html").read_text()), "stack")["paths"][0]
    assert marked(stack) == {
        calls(optimised.program, main="close", close_log="second", release="free")
    }

    bare = record(compile_program("projection/twice.c", flags=("-g0",)))
    backslice("report", bare.folder, "-o", "bare.html", cwd=workspace)
    page = data_of((workspace / "bare.html").read_text())
    assert view_of(page, "double-free") and any("-g" in notice for notice in page["notices"])


def test_a_bad_destination_is_refused_before_any_work(workspace):
    for destination in (".", "no/such/folder.html"):
        done = backslice("report", "-o", destination, cwd=workspace, status=2)
        assert "name a file in a folder that exists" in done.stderr
