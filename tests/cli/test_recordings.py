import json
import os
import shutil
import time

import pytest
from backslice.commands import execute
from backslice.findings.finding import Finding, Run
from backslice.findings.store import publish
from backslice.record.recorder import Launch, Recorder
from backslice.session import Debugger
from backslice.workspace import remember_latest

from tests.support import backslice, compile_program, record


@pytest.fixture
def folders(tmp_path):
    """Recordings that are 1, 3 and 5 days old."""
    original = record(compile_program("debugger/ledger.c"), stdin=b"hello").folder
    made = []
    for days in (1, 3, 5):
        folder = shutil.copytree(original, tmp_path / ".backslice" / "recordings" / f"run-{days}")
        os.utime(folder / "manifest.json", (time.time() - days * 86_400,) * 2)
        made.append(folder)
    return made


def run(workspace, *words):
    return json.loads(backslice(*words, "--json", cwd=workspace).stdout)


def test_recordings_are_listed_newest_first(tmp_path, folders):
    named = shutil.move(folders[0], tmp_path / "named")
    remember_latest(tmp_path, named)
    (folders[2] / "manifest.json").write_text("{")
    damaged, latest, older = run(tmp_path, "recordings")["recordings"]
    assert [latest["path"], older["path"]] == [str(named), str(folders[1])]
    assert (latest["exit"], latest["signal"]) == (None, "SIGSEGV")
    assert "ledger" in latest["argv"][0] and latest["size"] > 1000
    assert "damaged" in damaged["problem"]


def test_clean_deletes_only_what_was_asked_for(tmp_path, folders):
    mine = folders[0].with_name("notes")
    mine.mkdir()
    named = shutil.copytree(folders[2], tmp_path / "named")
    mine.with_name("link").symlink_to(named)
    remember_latest(tmp_path, named)
    finding = publish(tmp_path, Finding(Run("r", str(folders[2]), 1), "slice", "1", "", ()))

    assert "--yes" in backslice("clean", cwd=tmp_path).stdout
    assert run(tmp_path, "clean", "--older-than=4", "--yes")["removed"] == [str(folders[2])]
    assert run(tmp_path, "clean", "--keep", 1, "--yes")["removed"] == [str(folders[1])]
    assert sorted(mine.parent.iterdir()) == [mine.with_name("link"), mine, folders[0]]
    assert (named / "manifest.json").exists() and not finding.exists()


def test_a_recording_that_is_in_use_stays(tmp_path, folders, monkeypatch):
    monkeypatch.chdir(tmp_path)
    growing = folders[0].with_name("growing")
    with Debugger.open(folders[1]) as debugger, Recorder(Launch(["sleep", "60"]), growing):
        removed = execute(debugger, "clean --yes").data["removed"]
    assert removed == [str(folders[0]), str(folders[2])]
    assert folders[1].is_dir() and growing.is_dir()
