"""The adapter under a client that we did not write: the one that tests VS Code's own adapters."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import find_marks, script

pytestmark = pytest.mark.full


def test_microsofts_client_debugs_a_crash(program, tmp_path):
    shutil.copytree(Path(__file__).with_name("microsoft"), tmp_path, dirs_exist_ok=True)
    install = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund"]
    subprocess.run(install, cwd=tmp_path, check=True)
    subject = {
        "python": sys.executable,
        "adapter": str(script("backslice-dap")),
        "program": str(program.path),
        "source": str(program.source),
        "lines": find_marks(program.source.read_text()),
    }
    done = subprocess.run(
        ["node", "--test", "--test-reporter=tap", "session.test.js"],
        cwd=tmp_path,
        env={**os.environ, "SUBJECT": json.dumps(subject)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "# pass 1" in done.stdout
