"""What Backslice leaves on the disk: shared libraries, whole copies, and no temporary folders."""

import os
import shutil
import signal
import subprocess

import pytest
from backslice.errors import RecordingError
from backslice.format.recording import Recording
from backslice.format.saved_sources import saved_source, source_warnings
from backslice.replay.timeline.verify import verify
from backslice.scratch import ScratchFolder

from tests.support import compile_program, compile_source, record, script
from tests.support.cache import ROOT
from tests.support.processes import wait_until

CHECKOUT = ROOT / "examples" / "checkout.c"


def inodes(folder):
    return {file.name: file.stat().st_ino for file in (folder / "files").iterdir()}


def replays(folder):
    with Recording.open(folder) as recording:
        verify(recording)
        return recording.complete


def test_a_workspace_s_recordings_share_libraries_and_each_stands_alone(tmp_path):
    workspace, program = tmp_path / "workspace", compile_program(CHECKOUT)
    (workspace / ".backslice").mkdir(parents=True)
    first, second = (record(program, folder=workspace / name).folder for name in "ab")
    assert len(inodes(first)) >= 3
    assert inodes(first) == inodes(second)

    shutil.copytree(second, tmp_path / "copy", symlinks=True)
    shutil.rmtree(first)
    assert replays(second)
    shutil.rmtree(workspace)
    assert replays(tmp_path / "copy")


def test_a_damaged_library_is_not_passed_on(tmp_path):
    (tmp_path / ".backslice").mkdir()
    program = compile_program(CHECKOUT)
    first = record(program, folder=tmp_path / "a").folder
    for file in (first / "files").iterdir():
        file.write_bytes(bytes(file.stat().st_size))
    second, third = (record(program, folder=tmp_path / name).folder for name in "bc")
    assert replays(second)
    assert inodes(second) == inodes(third) != inodes(first)


@pytest.mark.parametrize(
    "damage", [lambda text: text[:300], bytes.swapcase], ids=["cut", "changed"]
)
def test_a_damaged_source_copy_is_refused_until_it_is_deleted(tmp_path, damage):
    folder = shutil.copytree(record(compile_program(CHECKOUT)).folder, tmp_path / "recording")
    copy = saved_source(folder, CHECKOUT)
    copy.write_bytes(damage(copy.read_bytes()))
    with pytest.raises(RecordingError, match=r"checkout\.c was cut short or changed"):
        Recording.open(folder)
    copy.unlink()
    assert replays(folder)


def test_debug_information_that_cannot_be_read_is_reported(tmp_path):
    program = compile_source("int main(void) { return 0; }", folder=tmp_path)
    (tmp_path / "garbage").write_bytes(b"\x40\0\0\0\x63\0" * 20)
    update = ["objcopy", "--update-section", ".debug_line=garbage", program.path]
    subprocess.run(update, cwd=tmp_path, check=True)
    (warning,) = source_warnings(record(program, folder=tmp_path).folder)
    assert f"debug information of {program.path} cannot be read" in warning


@pytest.mark.parametrize(
    "number",
    [
        signal.SIGKILL,
        pytest.param(signal.SIGTERM, marks=pytest.mark.full),
        pytest.param(signal.SIGHUP, marks=pytest.mark.full),
    ],
    ids=lambda number: number.name,
)
def test_a_killed_session_leaves_no_temporary_folder(tmp_path, number):
    program = compile_program(CHECKOUT)
    temporary, branches = tmp_path / "tmp", tmp_path / ".backslice" / "branches"
    temporary.mkdir()
    branches.mkdir(parents=True)
    with subprocess.Popen(
        [script("backslice"), "debug", record(program).folder],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(temporary)},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    ) as session:
        session.stdin.write(f"switch {program.location('bound')} 6\n".encode())
        session.stdin.flush()
        wait_until(lambda: any(branches.glob("*/1/manifest.json")))
        assert any(temporary.iterdir())
        os.killpg(session.pid, number)
    wait_until(lambda: not any(temporary.iterdir()) and not any(branches.iterdir()))


def test_only_abandoned_scratch_folders_are_swept(tmp_path):
    abandoned, other = tmp_path / "backslice-scratch-old", tmp_path / "backslice-notes"
    for folder in (abandoned, other):
        (folder / "inner").mkdir(parents=True)
    with ScratchFolder(tmp_path) as held:
        assert abandoned.exists(), "its maker may be about to lock it"
        for folder in (abandoned, other, held.path):
            os.utime(folder, (0, 0))
        ScratchFolder(tmp_path).close()
        assert set(tmp_path.iterdir()) == {other, held.path}
    assert set(tmp_path.iterdir()) == {other}
