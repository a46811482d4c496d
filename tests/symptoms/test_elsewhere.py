"""Symptoms, catchpoints and a breakpoint's commands in an editor, and in an old recording."""

import shutil

import pytest
from backslice import commands
from backslice.session import Debugger

from tests.formats.samples import KITCHEN, SAMPLES
from tests.support import compile_program
from tests.support.dap_client import DapClient

pytestmark = pytest.mark.full


def test_in_an_editor_s_console_while_the_program_runs(module_workspace):
    program = compile_program("symptoms/printing.c")
    with DapClient(cwd=module_workspace) as editor:
        launch = {"program": str(program.path), "args": ["line"]}
        editor.start(launch, {program.source: [program.line("rows")]})
        assert program.location("pears") in editor.console("why --printed '   42'")
        editor.console("find gathered")
        editor.stop()
        assert editor.top()["line"] == program.line("writev")
        editor.console("catch syscall write")
        editor.console("commands print 6 * 7")
        assert "the system call `write`" in editor.move("reverseContinue")["description"]
        assert "6 * 7 = 42" in editor.output("console")


def test_format_1(tmp_path):
    shutil.copytree(SAMPLES / "format-1" / "run", tmp_path / "run")
    with Debugger.open(tmp_path / "run") as debugger:

        def ask(line):
            return commands.execute(debugger, line).data

        assert ask("find 'total 21'")["count"] == 1
        assert KITCHEN.line("report") in [f["place"]["line"] for f in ask("bt 3")["frames"]]
        assert "total" in ask("why --printed total")["chain"][0]["value"]
        assert [each["kind"] for each in ask("info failures")["failures"]] == ["signal"]
        ask("catch syscall write")
        assert ask("continue")["stop"]["cause"] == "breakpoint"
