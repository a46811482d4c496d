"""Programs that start other programs, recorded from the command line."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from backslice.errors import RecordingError
from backslice.format.recording import Recording
from backslice.replay.timeline.verify import verify

from tests.support import backslice, compile_program, compile_source, record, script
from tests.support.dap_client import DapClient
from tests.support.processes import is_alive, wait_until


@pytest.fixture
def worker():
    return compile_program("processes/worker.c")


@pytest.fixture
def forked():
    return record(compile_program("processes/forked_crash.c"))


def record_script(folder, body, *options, status=0):
    (folder / "run me.sh").write_text(f"#!/bin/sh -u\n{body}\n")
    (folder / "run me.sh").chmod(0o755)
    return backslice("record", "-o", "rec", *options, "./run me.sh", cwd=folder, status=status)


def facts(folder, *options):
    return json.loads(backslice("info", folder, "--json", *options).stdout)


def verify_every_segment(folder):
    with Recording.open(folder) as recording:
        ids = list(recording.manifest.segments())
    for each in ids:
        with Recording.open(folder, each) as recording:
            assert recording.complete
            verify(recording)
    return len(ids)


def test_every_way_to_start_a_program_is_followed_and_changes_nothing(worker):
    starter = compile_program("processes/starter.c")
    run = record(starter, worker.path)
    native = subprocess.run([starter.path, worker.path], capture_output=True, check=True)
    # The core keeps a few descriptors for itself, so the inherited limit on them may be lower.
    assert [line.rsplit(b" ", 1)[0] for line in run.stdout.splitlines()] == [
        line.rsplit(b" ", 1)[0] for line in native.stdout.splitlines()
    ]
    assert b" 4194304 100\n" in run.stdout
    root, *children = facts(run.folder)["processes"]
    assert (root["argv"], root["exit"], root["earlier"][0]["id"]) == (["self"], 0, 1)
    assert [each["argv"][0] for each in children] == ["-short", "n" * 299, "spawned", "by-fd"]
    assert {each["parent"] for each in children} == {root["id"]}
    assert verify_every_segment(run.folder) == 10


def test_a_script_is_recorded_and_the_crash_in_it_is_the_default(worker, tmp_path):
    # `grep` finds nothing, so it reads to the end and `echo` never meets a closed pipe.
    body = f"echo a | grep -q b\n{worker.path} 0\n{worker.path} crash\nexit 3"
    done = record_script(tmp_path, body, status=3)
    assert "SIGSEGV" in done.stderr
    assert "no debug information" not in done.stderr
    folder = shutil.move(tmp_path / "rec", tmp_path / "moved")
    found = facts(folder)
    assert (found["argv"], found["signal"]) == ([str(worker.path), "crash"], "SIGSEGV")
    assert found["process"] == found["default_process"]
    assert facts(folder, "--process", 1)["argv"] == ["/bin/sh", "-u", "./run me.sh"]
    # The list follows the shell's forks, whichever side of the pipeline ran first.
    assert [each["exit"] for each in found["processes"]] == [3, 0, 1, 0, None]
    assert "grep -q b" in backslice("info", folder).stdout
    assert "info" in backslice("verify", folder, "--process", 99, status=2).stderr

    passing = found["processes"][3]["id"]
    with DapClient(cwd=tmp_path) as client:
        client.start({"recording": str(folder), "process": passing})
        assert client.evaluate("1 + 1") == "2"
        assert "status 0" in client.move("continue")["description"]


def test_a_forked_child_has_its_parents_past(forked):
    assert forked.stdout == b"child 0 1\n"
    assert verify_every_segment(forked.folder) == 3
    found = facts(forked.folder)
    assert (found["process"], found["signal"]) == (3, "SIGSEGV")
    with forked.open() as recording:
        (thread,) = recording.threads_at(recording.end)
        assert thread.system_id == found["processes"][2]["pid"]
    shown = backslice("slice", forked.folder).stdout
    assert "@origin" in shown
    assert "@parent_only" not in shown


def test_a_child_whose_parents_log_is_cut_is_refused(forked, tmp_path):
    folder = shutil.copytree(forked.folder, tmp_path / "cut")
    os.truncate(folder / "1-1.log", 100)
    with pytest.raises(RecordingError, match=r"1-1\.log"):
        Recording.open(folder)


@pytest.mark.full
def test_skipped_and_unrecordable_programs_still_run(worker, tmp_path):
    sanitized = compile_source("int main(void) { return 5; }", flags=["-fsanitize=address"])
    body = f"{worker.path} 4; echo $?; {sanitized.path}; echo $?"
    done = record_script(tmp_path, body, "--skip", "work*")
    assert done.stdout == "4\n5\n"
    assert "-fsanitize=address" in done.stderr
    assert {each["argv"][0] for each in facts(tmp_path / "rec")["processes"]} == {"/bin/sh"}


@pytest.mark.parametrize("ending", ["linger", "signal", "killed"])
@pytest.mark.full
def test_no_process_outlives_the_recorder(worker, ending, tmp_path):
    linger = "0" if ending == "linger" else "inf"
    command = [script("backslice"), "record", "-o", "rec", "--linger", linger]
    command += ["sh", "-c", f"{worker.path} wait & read line"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as recorder:
        daemon = int(recorder.stdout.readline())
        print(file=recorder.stdin, flush=True)
        if ending != "linger":
            assert "Waiting for" in recorder.stderr.readline()
            recorder.send_signal(signal.SIGTERM if ending == "signal" else signal.SIGKILL)
        assert ("--linger" in recorder.stderr.read()) == (ending == "linger")
    assert recorder.returncode == (-signal.SIGKILL if ending == "killed" else 0)
    wait_until(lambda: not is_alive(daemon))
    verdict = json.loads(backslice("verify", tmp_path / "rec", "--json").stdout)
    assert (verdict["exact"], verdict["complete"]) == (True, False)


@pytest.mark.parametrize(
    ("first_line", "cause"),
    [("#!/bin/sh\r", r"'/bin/sh\r'"), ("#!", "no interpreter"), ("#!./bad", "too many")],
)
def test_a_bad_script_is_refused_with_the_cause(first_line, cause, tmp_path):
    (tmp_path / "bad").write_text(f"{first_line}\n", newline="")
    (tmp_path / "bad").chmod(0o755)
    assert cause in backslice("record", "./bad", cwd=tmp_path, status=125).stderr


@pytest.mark.full
@pytest.mark.parametrize("driver", ["make", "ctest"])
def test_the_failing_test_of_a_build_system_is_the_default(worker, driver, tmp_path):
    shutil.copy(worker.source, tmp_path / "worker.c")
    if driver == "make":
        recipe = "./worker 0\n\t./worker 7 > log\n\t./worker 0"
        (tmp_path / "Makefile").write_text(f"CFLAGS = -g\ncheck: worker\n\t{recipe}\n")
        command, status = ["make", "check"], 2
    else:
        tests = (f"add_test(t{n} {worker.path} {code})\n" for n, code in enumerate([0, 7, 0]))
        (tmp_path / "CTestTestfile.cmake").write_text("".join(tests))
        command, status = ["ctest", "-j2"], 8
    backslice("record", "-o", "rec", *command, cwd=tmp_path, status=status)
    found = facts(tmp_path / "rec")
    assert (found["argv"][1:], found["exit"]) == (["7"], 7)
    assert not any(each["argv"][0].endswith(("cc1", "cc1plus")) for each in found["processes"])
    assert verify_every_segment(tmp_path / "rec") > 4


@pytest.mark.full
def test_a_live_session_stays_with_the_parent_and_names_the_child_that_crashed(tmp_path):
    program = compile_program("processes/forked_crash.c")
    with DapClient(cwd=tmp_path) as client:
        client.start(
            {"program": str(program.path)}, {program.source: [program.line("parent_only")]}
        )
        assert client.evaluate("slot") == "0x0"
        assert "status 0" in client.move("continue")["description"]
    warnings = facts(tmp_path / ".backslice/latest", "--process", 1)["warnings"]
    assert "Process 3" in warnings[0]


@pytest.mark.full
def test_a_live_session_ends_at_an_exec_and_says_where_the_run_goes_on(worker, tmp_path):
    with DapClient(cwd=tmp_path) as client:
        client.start({"program": "/usr/bin/env", "args": [str(worker.path), "crash"]})
        client.wait_for_output("open process 2", "console")
        wait_until(lambda: facts(tmp_path / ".backslice/latest")["signal"] == "SIGSEGV")
