"""Runs a Lua script of `tests/editors/nvim/` in real Neovim, with the plug-in on its path."""

import json
import os
import subprocess

from tests.support import conda, find_marks, script
from tests.support.cache import ROOT

SCRIPTS = ROOT / "tests" / "editors" / "nvim"


def run_neovim(name, program, *plug_ins, **facts):
    """The script gets `facts`, and works in the program's folder. A failed check fails the test."""
    workspace = program.source.parent
    facts |= {
        "bin": str(script("backslice").parent),
        "source": str(program.source),
        "marks": find_marks(program.source.read_text()),
        "plug_ins": [str(each) for each in (ROOT / "nvim", *plug_ins)],
    }
    home = {f"XDG_{kind}_HOME": str(workspace / ".home") for kind in ("CONFIG", "DATA", "STATE")}
    done = subprocess.run(
        [conda.program("nvim=0.12", "nvim"), "--clean", "--headless", "-n", "-l", SCRIPTS / name],
        cwd=workspace,
        env={**os.environ, **home, "FACTS": json.dumps(facts), "LUA_PATH": f"{SCRIPTS}/?.lua;;"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=280,
    )
    assert done.returncode == 0 and done.stdout.endswith("finished"), done.stdout + done.stderr
