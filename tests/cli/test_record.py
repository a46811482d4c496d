import json
import os
import pty
import signal
import stat
import subprocess

import pytest

from tests.support import backslice, compile_program, compile_source, script

MAIN = "int main(void) { return 0; }\n"


def info(folder):
    return json.loads(backslice("info", "--json", cwd=folder).stdout)


def test_the_program_keeps_its_streams_arguments_and_status(tmp_path):
    (tmp_path / "below").mkdir()
    argv = [str(compile_program("replay/standard_input.c").path), "-o", "--help", "\x1b[2J"]
    done = backslice(
        "record", *argv, cwd=tmp_path / "below", stdin="line\n", env={"REPLAY_TEST": "x"}, status=3
    )
    assert done.stdout == (
        "read line\nargument '-o'\nargument '--help'\nargument '\x1b[2J'\nvariable x\n"
    )

    facts = info(tmp_path)
    assert facts["recording"].startswith(f"{tmp_path}/.backslice/")
    assert (facts["exit"], facts["signal"], facts["complete"]) == (3, None, True)
    assert (facts["format"], facts["threads"]) == (2, 1)
    assert [process["argv"] for process in facts["processes"]] == [argv]
    assert f"{facts['instructions']:,} instructions" in done.stderr
    assert "\x1b" not in backslice("info", cwd=tmp_path).stdout


def test_a_crash_in_a_named_recording_that_is_then_not_overwritten(tmp_path):
    command = ["record", "-o", "runs/one", "--", compile_program("replay/fatal.c").path, "null"]
    assert "SIGSEGV" in backslice(*command, cwd=tmp_path, status=139).stderr
    assert stat.S_IMODE((tmp_path / "runs/one").stat().st_mode) == 0o700

    refused = backslice(*command, cwd=tmp_path, status=125)
    assert "runs/one already exists" in refused.stderr
    assert refused.stdout == ""
    facts = info(tmp_path)
    assert (facts["exit"], facts["signal"]) == (None, "SIGSEGV")
    assert json.loads(backslice("verify", "--json", cwd=tmp_path).stdout)["exact"]
    assert "99" in backslice("info", "--process", 99, cwd=tmp_path, status=2).stderr


def test_the_program_inherits_descriptors_and_the_environment_unchanged(tmp_path):
    reader, writer = os.pipe()
    program = compile_source(
        "#include <stdio.h>\n#include <stdlib.h>\n"
        'int main(int n, char **v) { dprintf(atoi(v[1]), "%d", !getenv("LC_CTYPE")); }\n'
    )
    kept = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    command = [script("backslice"), "record", program.path, str(writer)]
    subprocess.run(command, cwd=tmp_path, env=kept, pass_fds=[writer], check=True)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        assert pipe.read() == "1"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Missing argument"),
        (["--unknown", "true"], "--unknown"),
        (["./missing"], "does not exist"),
        (["-o", "/dev/null/below", "true"], "/dev/null"),
    ],
)
def test_our_own_failures_exit_with_125_and_leave_nothing(tmp_path, arguments, words):
    assert words in backslice("record", *arguments, cwd=tmp_path, status=125).stderr
    assert list(tmp_path.iterdir()) == [tmp_path / ".git"]


def test_warnings_about_the_build(tmp_path):
    bare = compile_source(MAIN, flags=["-g0"])
    assert "rebuild it with `-g`" in backslice("record", bare.path, cwd=tmp_path).stderr
    stale = compile_source(MAIN, folder=tmp_path)
    os.utime(stale.source, (0, stale.path.stat().st_mtime + 5))
    assert "changed after the build" in backslice("record", stale.path, cwd=tmp_path).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGABRT])
def test_a_signal_to_the_recorder_ends_the_program_and_not_the_recording(tmp_path, number):
    command = [script("backslice"), "record", compile_program("replay/endless.c").path]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as recorder:
        recorder.stdout.readline()
        recorder.send_signal(number)
    assert recorder.returncode == 128 + number
    facts = info(tmp_path)
    assert (facts["signal"], facts["complete"]) == (number.name, True)


def test_ctrl_c_on_a_terminal_reaches_the_programs_handler(tmp_path):
    def take_terminal():
        os.login_tty(inside)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    outside, inside = pty.openpty()
    program = compile_program("replay/endless.c")
    command = [script("backslice"), "record", program.path, str(signal.SIGINT.value)]
    with (
        os.fdopen(outside, "r+b", buffering=0) as terminal,
        subprocess.Popen(command, cwd=tmp_path, preexec_fn=take_terminal) as recorder,
    ):
        os.close(inside)
        terminal.readline()
        terminal.write(b"\x03")
        assert b"handled 2" in terminal.readline()
    assert recorder.returncode == 42
    assert info(tmp_path)["complete"]
