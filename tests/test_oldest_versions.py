"""The oldest Python and libraries that `pyproject.toml` allows are enough.

The Python is conda-forge's, which is built for an old glibc and so lacks parts of `os` and `mmap`.
"""

import re
import subprocess
import tomllib

import pytest

from tests.support import conda
from tests.support.cache import CACHE, ROOT, digest, filled_once

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
TEST_TOOLS = [
    *(each for each in PROJECT["optional-dependencies"]["dev"] if each.startswith("hypothesis")),
    "jsonschema",
    "markdown-it-py",
    "pytest",
    "pytest-asyncio",
    "pytest-lsp",
    "pytest-timeout",
]
# Between them, these use every library.
TESTS = [
    "tests/agents/test_mcp.py::test_from_a_crash_to_its_cause",
    "tests/agents/test_mcp.py::test_long_work_tells_its_progress_and_can_be_cancelled",
    "tests/formats/test_format_1.py",
    "tests/nulls/test_examples.py",
    "tests/recording/test_saved_sources.py",
    "tests/debugger/test_console.py::test_at_a_terminal",
    "tests/lsp/test_rule_files.py",
    "tests/lsp/test_text.py",
    "tests/reduce/test_event_graph.py",
    "tests/script/test_front_ends.py::test_a_script_opens_in_a_child_debugger",
    "tests/test_manual.py::test_each_command_prints_what_the_page_shows[altering]",
]


def oldest(requirement):
    pinned, count = re.subn(r">=([\d.]+).*", r"==\1", requirement)
    assert count, f"{requirement} names no oldest version"
    return pinned


@pytest.mark.full
@pytest.mark.timeout(1200)
def test_the_oldest_versions_work():
    python = conda.program(
        oldest("python" + PROJECT["requires-python"]).replace("==", "="), "python"
    )
    wanted = [*map(oldest, PROJECT["dependencies"]), *TEST_TOOLS, "--editable", ROOT]

    def install(folder):
        subprocess.run([python, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *wanted], check=True)

    venv = filled_once(CACHE / f"oldest-{digest(python, wanted, PROJECT['scripts'])}", install)
    command = [
        venv / "bin/python",
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "-m",
        "",
        *TESTS,
    ]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
