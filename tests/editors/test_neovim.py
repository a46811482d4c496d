"""The plug-in in real Neovim, with the real servers. The checks are in `nvim/*.lua`."""

import os
from pathlib import Path

import pytest

from tests.editors.neovim import run_neovim
from tests.support import backslice, compile_program, find_marks
from tests.support.cache import ROOT
from tests.support.dap_client import DapClient

pytestmark = pytest.mark.full


@pytest.fixture
def rainfall(tmp_path):
    workspace = tmp_path / "the user's prójéct"
    (workspace / ".git").mkdir(parents=True)
    return compile_program(ROOT / "examples" / "rainfall.c", folder=workspace)


def test_health_help_and_missing_parts(rainfall):
    run_neovim("installation.lua", rainfall)


def test_results_and_commands(rainfall):
    workspace = rainfall.source.parent
    backslice("record", "-o", "crash.rec", "--", rainfall.path, cwd=workspace, status=139)
    backslice("check", cwd=workspace, status=1)
    with DapClient(cwd=workspace) as client:
        client.start({"recording": str(workspace / "crash.rec")})
        run_neovim("results.lua", rainfall)
        assert client.frames()[0]["line"] == rainfall.line("corruption")


@pytest.mark.skipif("NVIM_DAP" not in os.environ, reason="NVIM_DAP names no checkout of nvim-dap")
def test_debugging_with_nvim_dap(rainfall):
    command = ["sh", "-c", "./rainfall; true"]
    backslice("record", "-o", "tree.rec", "--", *command, cwd=rainfall.source.parent)
    shelf = compile_program("editors/shelf.cpp")
    facts = {"tree": "tree.rec", "shelf": str(shelf.path), "own_line": shelf.line("own")}
    checkout = compile_program(ROOT / "examples" / "checkout.c", folder=rainfall.source.parent)
    facts["checkout"] = {
        "path": "./checkout",
        "source": "checkout.c",
        "marks": find_marks(checkout.source.read_text()),
    }
    run_neovim("debugging.lua", rainfall, Path(os.environ["NVIM_DAP"]).resolve(), **facts)
