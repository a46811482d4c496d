"""What the adapter's tests have in common."""

import re

import pytest

from tests.support.dap_client import DapClient, Refused
from tests.support.processes import is_alive, wait_until


class Tour(DapClient):
    """An adapter on a recording, which names lines by their marks."""

    def __init__(self, recorded, workspace):
        super().__init__(cwd=workspace)
        self.program = recorded.program
        self.workspace = workspace
        self.start({"recording": str(recorded.folder)})

    def go(self, mark, instance=1):
        self.command("goto", f"{self.program.location(mark)}#{instance}")
        return self.stop()

    def break_at(self, mark, **fields):
        line = self.program.line(mark)
        return self.set_breakpoints(self.program.source, {"line": line, **fields})[0]

    def is_at(self, mark):
        return self.top()["line"] == self.program.line(mark)

    def tidy(self):
        self.set_breakpoints(self.program.source)
        for kind in ("Function", "Instruction", "Data"):
            self.request(f"set{kind}Breakpoints", breakpoints=[])
        self.command("delete")
        self.skip_events()


def refused(text):
    return pytest.raises(Refused, match=re.escape(text))


def assert_all_end(processes):
    wait_until(lambda: not any(map(is_alive, processes)))
