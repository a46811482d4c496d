"""A disk that is really full: a small tmpfs, in a mount namespace of the test's own."""

import subprocess
from pathlib import Path

import pytest

from tests.support import backslice, compile_program, compile_source
from tests.support.cache import ROOT

pytestmark = pytest.mark.full

NO_SPACE = "No space left on device"
NOISY = """
#include <sys/random.h>
char noise[1 << 16];
int main(void) { for (int i = 0; i < 400; i++) getrandom(noise, sizeof noise, 0); }
"""


class Disk:
    """Commands run in the namespace, and the test looks into it through /proc."""

    def __init__(self, holder, mount_point):
        self.mount_point = mount_point
        self.files = Path(f"/proc/{holder}/root{mount_point}")
        self._enter = [
            "nsenter",
            f"--target={holder}",
            "--user",
            "--mount",
            "--preserve-credentials",
        ]
        (self.files / ".git").mkdir()

    def leave_free(self, size):
        with (self.files / "filler").open("wb", buffering=0) as filler:
            filler.truncate(filler.write(bytes(32 << 20)) - size)

    def backslice(self, *args, **options):
        launcher = [*self._enter, "env", f"--chdir={self.mount_point}"]
        return backslice(*args, launcher=launcher, **options).stderr


@pytest.fixture
def disk(tmp_path):
    hold = 'mount -t tmpfs -o size=16m none "$0" && echo mounted && read _'
    with subprocess.Popen(
        ["unshare", "--map-root-user", "--mount", "sh", "-c", hold, tmp_path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as holder:
        if not holder.stdout.readline():
            pytest.skip("This machine allows no user namespace in which to mount a small disk.")
        yield Disk(holder.pid, tmp_path)


@pytest.fixture
def checkout():
    return compile_program(ROOT / "examples" / "checkout.c")


def test_a_recording_that_cannot_start_leaves_nothing_and_git_stays_out(disk, checkout):
    disk.leave_free(0)
    assert NO_SPACE in disk.backslice("record", "--", checkout.path, status=125)
    assert not any(disk.files.glob(".backslice/recordings/*"))
    disk.leave_free(8 << 20)
    disk.backslice("record", "--", checkout.path, status=139)
    assert (disk.files / ".backslice/.gitignore").read_text() == "*\n"


def test_a_disk_that_fills_while_libraries_are_copied_promises_nothing(disk, checkout):
    disk.leave_free(100 << 10)
    said = disk.backslice("record", "-o", "run", "--", checkout.path, status=125)
    assert f"({NO_SPACE}). Nothing of the run was saved" in said
    assert [*disk.files.glob("run/files/*.*"), *disk.files.glob("run/*.new")] == []
    assert "record again" in disk.backslice("verify", "run", status=2)


def test_a_disk_that_fills_during_the_run_keeps_its_start(disk):
    disk.leave_free(12 << 20)
    said = disk.backslice("record", "-o", "run", "--", compile_source(NOISY).path, status=125)
    assert f"({NO_SPACE}). It opens up to its last whole chunk" in said
    assert "incomplete" in disk.backslice("verify", "run")


def test_a_recording_on_a_full_disk_still_answers_and_is_not_harmed(disk, checkout):
    disk.backslice("record", "-o", "run", "--", checkout.path, status=139)
    disk.leave_free(0)
    before = {file: file.read_bytes() for file in disk.files.rglob("*") if file.is_file()}
    assert NO_SPACE in disk.backslice("slice")
    assert NO_SPACE in disk.backslice(
        "cut", "--from", checkout.location("stored"), "-o", "cut", status=2
    )
    assert NO_SPACE in disk.backslice("alter", "--switch", checkout.location("bound"), status=2)
    assert NO_SPACE in disk.backslice("report", status=2)
    assert {file: file.read_bytes() for file in disk.files.rglob("*") if file.is_file()} == before


@pytest.mark.parametrize("free", [0, 200 << 10])
def test_a_tool_that_does_not_fit_blames_the_disk(disk, checkout, free):
    disk.leave_free(free)
    cache = {"XDG_CACHE_HOME": str(disk.mount_point)}
    said = disk.backslice("record", "--", checkout.path, env=cache, status=125)
    assert f"({NO_SPACE}): make room there, or set XDG_CACHE_HOME" in said
