"""The demo works from the checkout, and from what a user would install."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import find_marks, script
from tests.support.cache import ROOT

EXAMPLES = ROOT / "examples"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_project(target):
    """Without what git ignores, where other tests are making and deleting files."""
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, target / name)


def check_demo(commands, folder, **environment):
    path = f"{commands}{os.pathsep}{os.environ['PATH']}"
    output = run(EXAMPLES / "demo.sh", folder, env={**os.environ, **environment, "PATH": path})
    marks = find_marks((EXAMPLES / "rainfall.c").read_text())
    at_crash = output.index(f"rainfall.c:{marks['crash']}")
    assert output.index(f"rainfall.c:{marks['corruption']}") > at_crash
    assert "month=12" in output[at_crash:]
    assert f" 1. rainfall.c:{marks['corruption']} " in output


def test_the_demo_runs_backward_to_the_corruption(tmp_path):
    check_demo(script("backslice").parent, tmp_path)


@pytest.mark.full
@pytest.mark.timeout(900)
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installation_outside_the_checkout_records_and_debugs(tmp_path, origin):
    source = tmp_path / "source"
    copy_project(source)
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    commands = tmp_path / "venv" / "bin"
    if origin == "wheel":
        run(commands / "pip", "wheel", "--no-deps", "-w", tmp_path, source)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for step in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "test"]):
            run("git", *step, cwd=source)
        requirement = f"git+{source.as_uri()}"
    run(commands / "pip", "install", "--no-compile", requirement)
    shutil.rmtree(source)

    check_demo(commands, tmp_path / "work", XDG_CACHE_HOME=str(tmp_path / "cache"))
    assert list((tmp_path / "cache").glob("backslice/tool/*/stub"))
    for server in ("backslice_dap", "backslice_lsp", "backslice.mcp"):
        run(commands / "python", "-c", f"import {server}.main", cwd=tmp_path)
