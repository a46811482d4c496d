import json
import os
import shutil
import subprocess
import sys

import pytest
from backslice import __version__

from tests.support import backslice, compile_program, record, script


def test_version():
    assert backslice("--version").stdout == f"backslice {__version__}\n"


def test_starting_imports_no_heavy_library():
    code = "import sys, backslice.cli.main; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"elftools", "prompt_toolkit", "pygdbmi", "rich", "zstandard"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["info"], "backslice record"),
        (["verify", "missing"], "missing"),
        (["info", "a-file"], "a-file"),
        (["info", "empty\x1b[2J"], "empty\\x1b[2J"),
    ],
)
def test_what_is_not_a_recording(tmp_path, arguments, words):
    (tmp_path / "a-file").touch()
    (tmp_path / "empty\x1b[2J").mkdir()
    done = backslice(*arguments, cwd=tmp_path, status=2)
    assert words in done.stderr
    assert done.stdout == ""


def test_a_reader_that_has_gone_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    command = [script("backslice"), "info", record(compile_program("replay/eventful.c")).folder]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_doctor_records_and_replays():
    verdict = json.loads(backslice("doctor", "--json").stdout)
    assert verdict["ok"]
    assert "exactly" in verdict["checks"][-1]["detail"]


def test_doctor_names_everything_that_is_missing(tmp_path):
    said = backslice("doctor", env={"PATH": str(tmp_path)}, status=2).stdout
    for package in ("valgrind", "gcc", "gdb"):
        assert f"apt-get install {package}" in said


def test_debugging_without_gdb_names_it(tmp_path):
    folder = record(compile_program("replay/eventful.c")).folder
    (tmp_path / "valgrind").symlink_to(shutil.which("valgrind"))
    for command in (["debug", folder, "-c", "backtrace"], ["gdb", folder]):
        assert "install" in backslice(*command, env={"PATH": str(tmp_path)}, status=2).stderr
