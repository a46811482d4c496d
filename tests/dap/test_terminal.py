"""`runInTerminal`, with a pseudo-terminal in the part of the editor's."""

import os
import select
import subprocess
import termios
import time

import pytest

from tests.dap.editing import assert_all_end, refused
from tests.support import compile_program
from tests.support.dap_client import PATIENCE_SECONDS
from tests.support.processes import descendants


class Terminal:
    def __init__(self):
        self.keyboard, self._device = os.openpty()
        self.resize(100)
        self.screen = ""
        self.kind = self.shell = None

    def run(self, arguments):
        """Like VS Code: a shell runs the command, and only the shell's id is returned."""
        self.kind = arguments["kind"]
        self.shell = subprocess.Popen(
            [
                "setsid",
                "--ctty",
                "sh",
                "-c",
                'trap : INT; "$@"; echo prompt',
                "sh",
                *arguments["args"],
            ],
            cwd=arguments["cwd"],
            env={**os.environ, "TERM": "teletype"},
            stdin=self._device,
            stdout=self._device,
            stderr=self._device,
        )
        return {"shellProcessId": self.shell.pid}

    def resize(self, columns):
        termios.tcsetwinsize(self.keyboard, (24, columns))

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def expect(self, text):
        while text not in self.screen:
            assert select.select([self.keyboard], [], [], PATIENCE_SECONDS)[0], self.screen
            self.screen += os.read(self.keyboard, 4096).decode()

    def close(self):
        os.close(self.keyboard)
        os.close(self._device)
        if self.shell:
            self.shell.kill()
            self.shell.wait()


@pytest.fixture
def terminal(client):
    terminal = Terminal()
    client.handlers["runInTerminal"] = terminal.run
    yield terminal
    terminal.close()


@pytest.fixture
def interactive():
    return compile_program("dap/interactive.c")


def in_terminal(program):
    return {"program": str(program.path), "console": "integratedTerminal"}


def test_the_program_has_the_terminal(client, terminal, interactive):
    client.launch(in_terminal(interactive), {interactive.source: [interactive.line("greet")]})
    terminal.expect("teletype has 100 columns, name?")
    assert terminal.kind == "integrated"
    terminal.type("Ash\n")
    client.stop()
    assert "Ash" in client.evaluate("name")
    client.request("continue", threadId=1)
    terminal.expect("hello Ash")
    terminal.resize(61)
    terminal.expect("now 61 columns")
    terminal.type("\x03")
    terminal.expect("interrupted")
    assert "exited with status 0" in client.stop()["description"]
    assert client.output("stdout") == ""
    client.request("disconnect")
    terminal.expect("prompt")


@pytest.mark.full
def test_a_program_that_waits_for_input_pauses_and_dies_with_the_adapter(
    client, terminal, interactive
):
    client.launch(in_terminal(interactive))
    terminal.expect("name?")
    assert client.move("pause")["reason"] == "pause"
    assert client.frames()[-1]["name"] == "main"
    processes = descendants(terminal.shell.pid) + descendants(client.process.pid)
    assert client.event("process")["systemProcessId"] in processes
    client.process.kill()
    assert_all_end(processes)
    terminal.expect("prompt")


@pytest.mark.full
def test_a_program_that_waits_is_altered_only_once_it_has_run_on(client, terminal, interactive):
    client.launch(in_terminal(interactive) | {"console": "externalTerminal"})
    terminal.expect("name?")
    assert terminal.kind == "external"
    client.move("pause")
    while "read" not in client.console("x/i $pc") or "syscall" not in client.console("x/i $pc - 2"):
        client.request("continue", threadId=1)
        time.sleep(0.1)
        client.move("pause")
    main = client.frames()[-1]["id"]
    with refused("waiting in a system call"):
        client.request("setExpression", expression="name[0]", value="66", frameId=main)
    terminal.type("Ash\n")
    client.set_breakpoints(interactive.source, interactive.line("greet"))
    client.move("continue")
    client.request("setExpression", expression="name[0]", value="66", frameId=client.top()["id"])
    client.stop()
    client.request("continue", threadId=1)
    terminal.expect("hello Bsh")


def test_an_editor_that_cannot_open_a_terminal_is_told_what_to_do(client, program):
    client.launch(in_terminal(program))
    client.event("terminated")
    assert '"internalConsole"' in client.output("important")


def test_waiting_for_the_terminal_can_be_cancelled(client, program):
    client.handlers["runInTerminal"] = lambda arguments: {}
    client.initialize()
    client.request("launch", **in_terminal(program))
    client.request("cancel", progressId=client.event("progressStart")["progressId"])
    assert client.event("terminated") == {}


@pytest.mark.full
def test_a_restart_during_the_start_does_not_end_debugging(client, program):
    client.handlers["runInTerminal"] = lambda arguments: {}
    client.initialize()
    client.request("configurationDone")
    client.request("launch", **in_terminal(program))
    client.request("restart", arguments={"program": str(program.path)})
    assert "exited with status 3" in client.stop()["description"]
    assert client.output("important") == ""


@pytest.mark.full
def test_an_editor_without_terminals_gets_the_output_in_its_console(client, program):
    client.initialize(supportsRunInTerminalRequest=False, supportsProgressReporting=False)
    client.start(in_terminal(program))
    assert client.output("stdout").startswith("begin\n")
    assert not {"runInTerminal", "progressStart"} & set(client.story())
