"""`backslice debug`, run as a user runs it."""

import os
import pty
import select
import subprocess

import pytest

from tests.support import backslice, compile_program, record, script


def test_commands_run_from_the_end_of_the_run(ledger_recording):
    lines = ["watch account.balance", "reverse-continue", "print amount"]
    done = backslice("debug", ledger_recording.folder, *(f"--command={line}" for line in lines))
    assert "SIGSEGV" in done.stdout and "@crash" in done.stdout
    assert "Old value = 360\nNew value = 450\n" in done.stdout
    assert done.stdout.endswith("amount = 90\n")


def test_the_first_error_ends_the_commands(ledger_recording):
    at = ledger_recording.program.location("credit") + "#2"
    commands = ["-c", "print amount", "-c", "nxet", "-c", "print 77"]
    done = backslice("debug", ledger_recording.folder, "--at", at, *commands, status=2)
    assert done.stdout.endswith("amount = 10\n")
    assert "Did you mean `next`?" in done.stderr


@pytest.mark.full
def test_piped_commands_go_on_after_an_error_and_output_is_inert(ledger_recording):
    typed = "\ufeff# a comment\r\nnxet\r\n\r\nnext 2\n\nprint 6 * 7"
    done = backslice("debug", ledger_recording.folder, "--start", "--memory", "200M", stdin=typed)
    assert "| opening \\x1b[31m[bold]\n" in done.stdout and "\x1b" not in done.stdout
    assert done.stdout.endswith("i++) {\n6 * 7 = 42\n")
    assert done.stderr.count("error") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--memory", "lots"], "not a size"), (["--at", "x"], "not a location")],
)
def test_bad_options(ledger_recording, options, message):
    assert message in backslice("debug", ledger_recording.folder, *options, status=2).stderr


class Terminal:
    def __init__(self, descriptor):
        self.descriptor, self.unread = descriptor, ""

    def type(self, keys, expected):
        os.write(self.descriptor, keys.encode())
        while expected not in self.unread:
            assert select.select([self.descriptor], [], [], 60)[0], self.unread
            self.unread += os.read(self.descriptor, 65536).decode(errors="replace")
        self.unread = self.unread.partition(expected)[2]

    def enter(self, keys, expected):
        self.type(keys + "\r", expected)
        self.type("", "(backslice)")


@pytest.mark.full
def test_at_a_terminal(tmp_path):
    program = compile_program("debugger/spin.c")
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "XDG_STATE_HOME": str(tmp_path)}
    env["PROMPT_TOOLKIT_NO_CPR"] = "1"
    folder = record(program, 30_000_000).folder
    command = ["setsid", "--ctty", "--wait", script("backslice"), "debug", folder, "--start"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=env) as process:
        os.close(theirs)
        try:
            terminal = Terminal(ours)
            terminal.type("", "(backslice)")
            terminal.enter("step", "@spin")
            terminal.enter("", "while (rounds")
            terminal.type("info loc\t", "als")
            terminal.enter("", "No locals.")
            terminal.enter(f"logpoint {program.location('round')} at {{rounds + 0.5}}", "Logpoint")
            terminal.type("continue\r", "at 2.5")
            terminal.type("\x03", "Interrupted.")
            terminal.type("", "(backslice)")
            terminal.enter("print rounds > 1", " = 1")
            os.write(ours, b"\x04")
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(ours)
    assert "+step" in (tmp_path / "backslice" / "history").read_text()
