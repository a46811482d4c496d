"""Ordinary programs, recorded by the first release, are debugged with the present code."""

import subprocess
import sys

import pytest
from backslice.format.recording import Recording

from tests.real.tour import take_tour
from tests.replay.checks import check_replay
from tests.support import backslice, compile_program, compile_source
from tests.support.cache import CACHE, ROOT, filled_once

pytestmark = [pytest.mark.full, pytest.mark.timeout(900)]

RELEASE = "6df20fc"


@pytest.fixture(scope="module")
def released():
    """The release's `backslice` command, installed from this repository's history."""

    def install(folder):
        known = subprocess.run(["git", "-C", ROOT, "cat-file", "-e", RELEASE])
        assert known.returncode == 0, f"This test needs commit {RELEASE}: git fetch --unshallow"
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        requirement = f"git+{ROOT.as_uri()}@{RELEASE}"
        subprocess.run([folder / "bin/pip", "install", "--quiet", requirement], check=True)

    return filled_once(CACHE / f"release-{RELEASE}", install) / "bin/backslice"


def record_with(command, program, folder):
    """Returns the recording's folder, and what the program printed."""
    (folder / ".git").mkdir()
    argv = [command, "record", "-o", "recording", "--", program.path]
    done = subprocess.run(argv, cwd=folder, input=b"", capture_output=True)
    with Recording.open(folder / "recording") as recording:
        assert recording.format == 1
    return folder / "recording", done.stdout


@pytest.mark.parametrize(
    "name",
    [
        "exceptions.cpp",
        "floating_point.c",
        "handled_segv.c",
        "mapped_files.c",
        "mappings.c",
        "racy_threads.c",
        "sockets.c",
        "time_and_chance.c",
        "timer_signals.c",
    ],
)
def test_the_replay_is_exact(released, name, tmp_path):
    program = compile_program(f"replay/{name}", flags=["-lm"])
    check_replay(*record_with(released, program, tmp_path))


def test_the_run_can_be_sliced_checked_and_altered(released, tmp_path):
    program = compile_program("real/many_threads.c")
    folder, _ = record_with(released, program, tmp_path)
    take_tour(folder, program.source, instance="all")


def test_the_release_asks_for_an_upgrade_to_open_a_new_recording(released, tmp_path):
    backslice("record", "-o", "new", "--", "true", cwd=tmp_path)
    done = subprocess.run([released, "info", "new"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2
    assert "upgrade Backslice" in done.stderr


def test_a_run_with_shared_memory_is_not_passed_off_as_exact(released, tmp_path):
    program = compile_source(
        """
        #include <stdio.h>
        #include <sys/mman.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int main(void)
        {
            int *cell = mmap(0, 4, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
            if (!fork())
                return *cell = 42, 0;
            wait(0);
            printf("%d", *cell);
        }
        """
    )
    folder, stdout = record_with(released, program, tmp_path)
    assert stdout == b"42"
    assert "diverged" in backslice("verify", folder, status=1).stdout
    assert "record the run again" in backslice("info", folder).stdout
