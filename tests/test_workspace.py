import subprocess

import pytest
from backslice.errors import RecordingError
from backslice.workspace import (
    find_workspace,
    latest_recording,
    new_recording_folder,
    remember_latest,
    state_folder,
)


def test_the_workspace_is_the_nearest_marked_folder(tmp_path):
    deep = tmp_path / "a" / "b" / "c"
    deep.mkdir(parents=True)
    (tmp_path / ".git").write_text("gitdir: elsewhere")  # As in a worktree.
    assert find_workspace(deep) == tmp_path
    state_folder(tmp_path / "a")
    assert find_workspace(deep) == tmp_path / "a"


@pytest.mark.full
def test_git_does_not_see_the_state_folder(tmp_path):
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    (state_folder(tmp_path) / "result").touch()
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path) == b""


def test_new_names_are_plain_and_distinct(tmp_path):
    first, second = (new_recording_folder(tmp_path, "../my app\x1b" + "x" * 300) for _ in range(2))
    first.mkdir()
    second.mkdir()
    assert first.name.startswith("my_app_x")
    assert first.parent == tmp_path / ".backslice" / "recordings"


def test_the_latest_recording_may_be_anywhere_and_follows_a_moved_workspace(tmp_path):
    workspace, outside = tmp_path / "workspace", tmp_path / "outside"
    (workspace / "inside").mkdir(parents=True)
    outside.mkdir()
    remember_latest(workspace, outside)
    assert latest_recording(workspace) == outside
    remember_latest(workspace, workspace / "inside")
    moved = workspace.rename(tmp_path / "moved")
    assert latest_recording(moved) == moved / "inside"


def test_an_older_recording_never_stands_in_for_the_latest(tmp_path):
    with pytest.raises(RecordingError, match="backslice record"):
        latest_recording(tmp_path)
    for _ in range(2):
        folder = new_recording_folder(tmp_path, "app")
        folder.mkdir()
        remember_latest(tmp_path, folder)
    folder.rmdir()
    with pytest.raises(RecordingError, match="moved or deleted"):
        latest_recording(tmp_path)
