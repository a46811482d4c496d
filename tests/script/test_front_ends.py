"""Scripts from the command line, the console and the editor."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from backslice.errors import BacksliceError
from backslice.findings.link import find_adapter
from backslice.findings.store import load, stored_paths

from tests.support import backslice, script
from tests.support.dap_client import DapClient, Refused
from tests.support.processes import wait_until

FAILING = """\
def amount(snapshot):
    return snapshot.read_var("amuont")

print("before")
the_execution.breakpoints("add").map(amount).get_after(0)
"""

# Joins a debug client's pipes to debugpy's port.
BRIDGE = """\
import os, socket, sys, threading
link = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
def down():
    while data := link.recv(65536):
        os.write(1, data)
    os._exit(0)
threading.Thread(target=down, daemon=True).start()
while data := os.read(0, 65536):
    link.sendall(data)
"""


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / ".git").mkdir()
    return tmp_path


def write(workspace, text, name="check.py"):
    (workspace / name).write_text(text)
    return workspace / name


def test_a_script_has_the_execution_its_arguments_and_its_status(shop_run, workspace):
    write(workspace, "NAME = 'add'", "names.py")
    text = """\
import sys, names
calls = the_execution.breakpoints(names.NAME)
print(len(calls), sys.argv[1:])
the_execution.publish(calls.slice(0, calls.get_before(1e99).time), "calls", severity="warning")
the_execution.publish(the_execution.syscalls("write").map(lambda s: "output"))
sys.exit(3)
"""
    done = backslice(
        "script", shop_run.folder, write(workspace, text), "--", "-v", cwd=workspace, status=3
    )
    assert done.stdout == "10 ['-v']\n"
    findings = {finding.name: finding for finding in map(load, stored_paths(workspace))}
    [mark], [output] = findings["calls"].marks, findings["script"].marks
    assert (mark.count, mark.severity, mark.place.text.strip()) == (
        9,
        "warning",
        "int doubled = 2 * amount;",
    )
    assert mark.actions[0].command == f"goto {mark.clock}"
    assert (output.message, output.place.line) == ("script: output", 0)


def test_a_failure_shows_only_the_scripts_own_frames(shop_run, workspace):
    argv = [script("backslice"), "script", shop_run.folder, write(workspace, FAILING)]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "before\n")
    frames = re.findall(r'File ".*/(.*)", line (\d+)', done.stderr)
    assert frames == [("check.py", "5"), ("check.py", "2")]
    assert (
        "UnknownVariable: No variable `amuont` is in scope in `add`. Did you mean `amount`?"
        in done.stderr
    )


@pytest.mark.full
def test_scripts_that_cannot_be_run(shop_run, workspace):
    (workspace / "binary.py").write_bytes(b"\xff\xfe\0")
    for words, message in (
        ([], "Name the script too"),
        (["missing.py"], "Cannot read the script missing.py"),
        (["binary.py"], "is not Python text"),
        ([write(workspace, "if")], "SyntaxError"),
    ):
        assert (
            message in backslice("script", shop_run.folder, *words, cwd=workspace, status=2).stderr
        )


def test_the_console_keeps_names_survives_errors_and_goes_to_items(shop_run, workspace):
    lines = [
        "when",
        f"script {write(workspace, FAILING)}",
        "script calls = the_execution.all_calls().filter(lambda s: s.function == 'add')",
        "script raise SystemExit",
        "script list(calls)[3]",
        "when",
        "goto _",
        "print amount",
        "goto calls.get_after(here.time)",
        "script here.read_var('amount')",
        "goto calls",
        "script print('\\x1b[31m')",
    ]
    argv = [script("backslice"), "debug", shop_run.folder]
    done = subprocess.run(
        argv, input="\n".join(lines), capture_output=True, text=True, cwd=workspace
    )
    first, second = re.findall(r"Clock \d+", done.stdout)
    assert first == second
    assert re.search(
        r"before\n.*Item\(\d+, <Snapshot of a call to add .*= 3\n.*\(int\) 4\n", done.stdout, re.S
    )
    assert "Did you mean `amount`?" in done.stderr and "needs an item" in done.stderr
    assert "\x1b" not in done.stdout


@pytest.fixture
def editor(shop_run, workspace):
    with DapClient(cwd=workspace) as client:
        client.initialize(supportsStartDebuggingRequest=True)
        client.start({"recording": str(shop_run.folder), "startAt": "start"})
        yield client


def test_the_debug_console(editor, workspace, shop_run):
    editor.console("script calls = the_execution.breakpoints('add')")
    assert editor.console("script len(calls)") == "10"
    with pytest.raises(Refused, match="ZeroDivisionError"):
        editor.console("script 1 / 0")
    targets = editor.request("completions", text="script calls.get_b", column=19)["targets"]
    assert [target["label"] for target in targets] == ["calls.get_before"]

    endless = "import time\nwhile True:\n    print('busy')\n    time.sleep(0.1)\n"
    running = editor.send("backslice/script", argument=str(write(workspace, endless)))
    editor.wait_for_output("busy", "console")
    editor.request("cancel", requestId=running)
    assert not editor.response(running)["success"]

    editor.console("goto calls.get_before(float('inf'))")
    editor.stop()
    assert editor.evaluate("amount") == "9"


def test_a_finding_cannot_run_python(editor, workspace, shop_run):
    editor.console("script the_execution.publish(the_execution.breakpoints('add'))")
    [finding] = map(load, stored_paths(workspace))
    link = find_adapter(workspace, finding.run)
    for line in ("script open('x', 'w')", ":scr 1", "goto here and open('x', 'w')"):
        with pytest.raises(BacksliceError, match="cannot run Python"):
            link.execute(line)
    link.execute(finding.marks[0].actions[0].command)
    assert not (workspace / "x").exists()


@pytest.mark.full
def test_a_script_opens_in_a_child_debugger(editor, workspace):
    path = write(
        workspace, "count = len(the_execution.breakpoints('add'))\nprint('count', count)\n"
    )
    asked = []
    editor.handlers["startDebugging"] = lambda arguments: asked.append(arguments) or {}
    editor.console(f"script --debug {path}")
    wait_until(lambda: asked)
    configuration = asked[0]["configuration"]
    assert configuration["connect"]["host"] == "127.0.0.1"
    port = configuration["connect"]["port"]
    listening = [row.split() for row in Path("/proc/net/tcp").read_text().splitlines()]
    assert [row[1] for row in listening if row[1].endswith(f":{port:04X}")] == [
        f"0100007F:{port:04X}"
    ]

    python = DapClient([sys.executable, "-c", BRIDGE, str(port)])
    try:
        python.initialize()
        attach = python.send("attach", **configuration)
        python.event("initialized")
        python.set_breakpoints(path, 2)
        python.request("configurationDone")
        python.result(attach)
        python.stop()
        assert python.evaluate("count") == "10"
        python.request("continue", threadId=python.thread)
        editor.wait_for_output("count 10", "console")
    finally:
        python.close()
