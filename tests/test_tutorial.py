"""Runs the commands of docs/tutorial.md, and looks for the output that it promises."""

import os
import re
import shutil
import subprocess

import pytest

from tests.support import script
from tests.support.cache import ROOT


def steps():
    page = (ROOT / "docs" / "tutorial.md").read_text()
    for block in re.findall(r"```console\n(.*?)```", page, re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *promised = step.splitlines()
            yield command, promised


@pytest.mark.full
def test_each_command_prints_what_the_tutorial_shows(tmp_path):
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "examples" / "checkout.c", tmp_path)
    env = {**os.environ, "PATH": f"{script('backslice').parent}:{os.environ['PATH']}"}
    assert len(list(steps())) > 6
    for command, promised in steps():
        done = subprocess.run(
            f"{command} 2>&1", shell=True, cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == (139 if "record" in command else 0), (command, done.stdout)
        lines = (".*".join(re.escape(part.strip()) for part in p.split("...")) for p in promised)
        assert re.search("(?s:.*)".join(lines), done.stdout), (command, done.stdout)
