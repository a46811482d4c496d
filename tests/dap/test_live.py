"""A program that runs while it is debugged."""

import os
import re
import signal

import pytest
from backslice.workspace import latest_recording

from tests.dap.editing import assert_all_end
from tests.support import backslice, compile_program, compile_source, record
from tests.support.processes import descendants, is_alive, signal_all

AWKWARD_OUTPUT = "café\n\\x1b[2J\\xff\n"


def test_a_live_run_stops_at_its_end_and_goes_back(client, program, tmp_path):
    stop = client.start({"program": str(program.path), "stopOnEntry": True})
    assert (stop["reason"], client.top()["line"]) == ("entry", program.line("first"))
    story = client.story()
    assert story.index("launch") < story.index("progressStart") < story.index("process")

    assert "exited with status 3" in client.move("continue")["description"]
    assert (client.output("stdout"), client.output("stderr")) == ("begin\ntotal 55\n", "done\n")
    assert not {"exited", "terminated"} & set(client.story())
    client.set_breakpoints(program.source, program.line("add"))
    client.move("reverseContinue")
    assert client.evaluate("total") == "30"

    client.request("terminate")
    client.event("terminated")
    assert client.events("exited") == [{"exitCode": 3}]
    recording = latest_recording(tmp_path)
    assert recording.is_relative_to(tmp_path / ".backslice")
    backslice("verify", recording)


def test_launch_may_come_after_the_configuration(client, program):
    client.initialize()
    client.event("initialized")
    [early] = client.set_breakpoints(program.source, program.line("comment"))
    assert (early["verified"], early["reason"]) == (False, "pending")
    client.request("configurationDone")
    client.request("launch", program=str(program.path), args=["crash"])
    assert client.stop()["hitBreakpointIds"] == [early["id"]]
    bound = client.event("breakpoint")["breakpoint"]
    assert (bound["id"], bound["verified"], bound["line"]) == (
        early["id"],
        True,
        program.line("aim"),
    )

    assert client.move("continue")["reason"] == "exception"
    client.move("stepBack")
    client.move("stepBack")
    assert client.top()["line"] == program.line("corrupt")


def test_the_program_gets_its_arguments_and_its_output_stays_text(client, tmp_path):
    program = compile_program("dap/chatter.c")
    folder = tmp_path / "run here"
    folder.mkdir()
    (folder / "input").write_text("one\ntwo\n")
    launch = {
        "program": str(program.path),
        "args": ["a b", "", "$HOME é"],
        "cwd": "run here",
        "env": {"GREETING": "hello", "HOME": None},
        "stdin": "input",
    }
    client.start(launch, {program.source: [program.line("split")]})
    assert client.output("stdout") == (
        f"arg [a b]\narg []\narg [$HOME é]\ncwd {folder}\nset hello, unset 1\n"
        "read one\nread two\ncaf"
    )
    client.move("continue")
    assert client.output("stdout").endswith(AWKWARD_OUTPUT + "from a child\n")
    assert client.output("stderr") == "Content-Length: 2\n\n{}"


@pytest.mark.full
def test_output_is_not_repeated_where_the_program_ran_ahead_of_the_cursor(client):
    program = compile_source(
        "#include <stdlib.h>\n#include <unistd.h>\n"
        "int main(void) {\n"
        "  char *text = malloc(1);\n"
        "  text[1] = 0;\n"
        '  write(1, "once\\n", 5); /* @write */\n'
        "}\n"
    )
    client.initialize()
    client.request("setExceptionBreakpoints", filters=["heap-overflow"])  # Found only afterwards.
    assert client.start({"program": str(program.path)})["reason"] == "exception"
    client.request("setExceptionBreakpoints", filters=[])
    assert "exited" in client.move("continue")["description"]
    assert client.output("stdout") == "once\n"
    client.command("goto", program.location("write"))
    client.stop()
    client.move("continue")
    assert client.output("stdout") == "once\n"


@pytest.mark.full
def test_recorded_output_stays_text_too(client):
    client.start({"recording": str(record(compile_program("dap/chatter.c")).folder)})
    assert AWKWARD_OUTPUT in client.output("stdout")


@pytest.mark.full
def test_without_debugging_it_runs_through_and_reads_none_of_the_protocol(client):
    program = compile_program("dap/chatter.c")
    launch = {"program": str(program.path), "noDebug": True}
    client.launch(launch, {program.source: [program.line("split")]})
    client.event("terminated")
    assert (client.events("stopped"), client.events("exited")) == ([], [{"exitCode": 3}])
    assert "read " not in client.output("stdout")


@pytest.mark.full
def test_a_crash_in_a_system_header_shows_the_output_so_far_and_the_users_frame(client):
    program = compile_program("editors/shelf.cpp")
    client.start({"program": str(program.path)})
    assert client.output("stdout") == "so far\n"
    header, own, _ = client.frames()
    assert (header["presentationHint"], header["source"]["origin"]) == ("subtle", "system header")
    assert own["line"] == program.line("own") and "presentationHint" not in own

    client.request("restart", arguments={"program": str(program.path), "args": ["full"]})
    assert "exited with status 0" in client.stop()["description"]
    assert {frame["presentationHint"] for frame in client.frames()} == {"normal"}

    client.request("restart", arguments={"program": str(program.path), "noDebug": True})
    client.event("terminated")
    (crash,) = client.events("backslice/crashed")
    assert "SIGSEGV" in crash["description"] and program.location("own") in crash["description"]
    assert crash["description"] in client.output("console")


@pytest.mark.full
def test_threads_and_libraries_come_and_go(client):
    program = compile_program("dap/workers.c")
    plugin = compile_program("dap/plugin.c", flags=["-shared", "-fPIC"])
    client.launch(
        {"program": str(program.path), "args": [str(plugin.path)]},
        {program.source: [program.line("work")], plugin.source: [plugin.line("twice")]},
    )
    assert client.stop()["threadId"] == 2
    assert [thread["id"] for thread in client.request("threads")["threads"]] == [1, 2]
    assert client.frames(threadId=1)[-1]["name"] == "main"
    assert client.move("next")["threadId"] == 2
    assert client.events("breakpoint") == []

    assert client.move("continue")["threadId"] == 1
    assert client.event("breakpoint")["breakpoint"]["verified"]
    assert (client.top()["source"]["name"], client.evaluate("n")) == ("plugin.c", "7")
    assert client.move("reverseContinue")["threadId"] == 2

    changes = [(event["reason"], event["threadId"]) for event in client.events("thread")]
    assert changes == [("started", 1), ("started", 2), ("exited", 2), ("started", 2)]
    modules = [(event["module"]["name"], event["reason"]) for event in client.events("module")]
    assert [reason for name, reason in modules if name == "plugin"] == ["new", "removed"]


@pytest.mark.full
def test_restart_runs_the_rebuilt_program_with_the_same_breakpoints(client, tmp_path):
    text = "int answer;\nint main(void) {\n  answer = 1;\n  return 0; /* @end */\n}\n"
    program = compile_source(text, folder=tmp_path)
    client.start({"program": "program"}, {program.source: [program.line("end")]})
    watch = client.watch("answer")
    old = client.event("process")["systemProcessId"]
    compile_source(text.replace("= 1", "= 2"), folder=tmp_path)

    client.request("restart", arguments={"program": "program", "args": ["again"]})
    assert client.stop()["reason"] == "breakpoint"
    assert client.evaluate("answer") == "2"
    assert "sourceReference" not in client.top()["source"]
    assert not is_alive(old)
    lost = client.event("breakpoint")["breakpoint"]
    assert (lost["id"], lost["verified"]) == (watch["id"], False)


@pytest.mark.full
def test_a_program_without_debug_information_says_so(client):
    program = compile_program("dap/tour.c", flags=["-g0"])
    client.start({"program": str(program.path), "args": ["crash"]})
    assert "-g" in client.output("console")
    assert (client.top()["name"], client.top()["line"]) == ("main", 0)
    client.move("stepBack")  # It cannot be made, but the editor still gets its stop.
    assert "no lines to step by" in client.output("important")


@pytest.mark.full
def test_a_program_that_is_killed_at_a_counted_hit_ends_there(client, program):
    breakpoint = {"line": program.line("add"), "hitCondition": "2"}
    client.start({"program": str(program.path)}, {program.source: [breakpoint]})
    os.kill(client.event("process")["systemProcessId"], signal.SIGKILL)
    while "incomplete" not in client.output("console"):
        client.move("stepBack", granularity="instruction")
        client.move("stepIn", granularity="instruction")
    client.move("stepBack")
    assert client.move("continue")["text"] == "SIGKILL"
    assert client.output("important") == ""


@pytest.fixture
def endless(client):
    """The running program, once it has started its daemon."""
    program = compile_program("dap/endless.c")
    client.launch({"program": str(program.path)})
    client.wait_for_output("\n")
    return program


def test_a_running_program_takes_breakpoints_and_pauses(client, endless):
    client.set_breakpoints(endless.source, endless.line("turn"))
    assert client.stop()["reason"] == "breakpoint"
    before = int(client.evaluate("turns"))
    client.set_breakpoints(endless.source)
    client.request("continue", threadId=1)
    client.set_breakpoints(endless.source, {"line": endless.line("turn"), "condition": "turns < 0"})
    assert client.move("pause")["reason"] == "pause"
    assert int(client.evaluate("turns")) >= before
    assert len(client.events("stopped")) == 2


@pytest.mark.parametrize(
    "ending",
    [
        "disconnect",
        "SIGKILL",
        *(pytest.param(each, marks=pytest.mark.full) for each in ("end of input", "SIGTERM")),
    ],
)
def test_no_process_is_left(client, endless, ending):
    client.move("pause")
    client.frames()
    client.request("continue", threadId=1)
    processes = descendants(client.process.pid)
    assert int(re.findall(r"\d+", client.output("stdout"))[0]) in processes
    if ending == "disconnect":
        client.request("disconnect")
        assert not any(map(is_alive, processes))
    elif ending == "end of input":
        client.process.stdin.close()
    else:
        client.process.send_signal(signal.Signals[ending])
    assert_all_end({client.process.pid, *processes})


@pytest.mark.full
def test_disconnect_does_not_wait_for_a_stuck_helper(client, crash):
    client.start({"recording": str(crash.folder)})
    client.frames()
    processes = descendants(client.process.pid)
    signal_all(processes, signal.SIGSTOP)
    stuck = client.send("stepBack", threadId=1)
    client.request("disconnect")
    assert client.response(stuck)
    assert not any(map(is_alive, processes))
