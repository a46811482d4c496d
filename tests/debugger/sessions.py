"""What the debugger's tests share."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from backslice import commands
from backslice.session import Debugger, Listener

from tests.support import find_marks


def skip_if_gdb_steps_otherwise(options):
    """In inlined code our rules are gdb 13's, and later versions have changed theirs."""
    if "-O2" in options:
        query = ["gdb", "-nx", "-batch", "-ex", "output $_gdb_major"]
        if int(subprocess.check_output(query)) > 13:
            pytest.skip("this gdb steps through inlined code by other rules")


class Heard(Listener):
    def __init__(self):
        self.messages, self.logs, self.changed, self.printed = [], [], [], b""

    def message(self, text):
        self.messages.append(text)

    def log(self, text):
        self.logs.append(text)

    def output(self, output):
        self.printed += output.data

    def breakpoint_changed(self, breakpoint):
        self.changed.append(breakpoint)


class Session:
    """Types commands as a user would. `{mark}` in one stands for the mark's FILE:LINE."""

    def __init__(self, debugger: Debugger, program):
        self.debugger, self.program, self.heard = debugger, program, debugger.listener

    def __getitem__(self, mark):
        return self.program.location(mark)

    def run(self, *lines):
        for line in lines:
            result = commands.execute(self.debugger, line.format_map(self))
            json.dumps(result.data)
        return result

    def text(self, *lines):
        return self.run(*lines).text.plain

    def stop(self, *lines):
        return self.run(*lines).stopped

    def value(self, expression):
        return self.debugger.symbols.evaluate(expression, self.debugger.frame).number

    @property
    def line(self):
        place = self.debugger.frame.place
        return place.line if place else None

    def is_at(self, mark):
        return self.line == self.program.line(mark)


def live_gdb_stops(program, commands, *args, start="main"):
    """Where gdb stops in the real program, which sees no debug information for libraries."""
    last_line = find_marks(program.source.read_text()).get("last")
    request = {"start": start, "commands": commands, "last_line": last_line}
    script = Path(__file__).with_name("live_gdb_script.py")
    quiet = ["-iex", "set debug-file-directory /nonexistent", "-iex", "set debuginfod enabled off"]
    done = subprocess.run(
        ["gdb", "-nx", "-batch", *quiet, "-x", script, "--args", program.path, *args],
        env={**os.environ, "REQUEST": json.dumps(request)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert "STOPS " in done.stdout, done.stderr
    return json.loads(done.stdout.rpartition("STOPS ")[2].partition("\n")[0])
