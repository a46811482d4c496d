"""A branch starts from the files as they were then, or stops and says which one it lacks."""

import os
import shutil
import signal

import pytest
from backslice.replay.sandbox import Ending, SetMemory, Trials, create_branch

from tests.branching.checks import address_of, clocks_of, opened
from tests.support import compile_program, record

FILES = {"home/conf": "old settings", "home/job": "work", "home/data/big": "untouched"}


@pytest.fixture(scope="module")
def program():
    return compile_program("branching/tidy.c", flags=["-w"])


def lay_out(folder):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def edited_branch(run):
    with opened(run) as timeline, Trials(timeline) as trials:
        edit = SetMemory(address_of(timeline, "edited"), b"\1")
        return trials.run(clocks_of(timeline, "decide")[0], [edit])


DESTROYED = [
    *("+show home/conf", "overwrite home/conf NEW", "+show home/conf", "truncate home/conf"),
    *("+show home/conf", "-replace home/conf other", "+show home/conf"),
    *("+show home/job", "remove home/job", "+show home/job"),
    *("replace home/draft new", "-rename home/draft home/conf", "show home/conf", "+list home"),
    *("-mkdir home/out", "replace home/out/result 1", "-rename home/data home/moved"),
    "+show home/data/big",
]
WRITTEN_BEFORE = ["append home/job +more", "replace home/new fresh", "decide"]


@pytest.mark.parametrize(
    "steps",
    [["decide", *DESTROYED], [*WRITTEN_BEFORE, "+show home/new", *DESTROYED]],
    ids=["at the start", "after its own writes"],
)
def test_it_gives_the_outcome_of_the_real_edit(program, steps, tmp_path):
    native = program.run(*steps, cwd=lay_out(tmp_path / "native"), env={"EDITED": "1"})
    branch = edited_branch(record(program, *steps, folder=lay_out(tmp_path / "recorded")))
    assert (branch.stdout, branch.exit_code) == (native.stdout, 0)


@pytest.mark.full
def test_what_the_run_destroyed_needs_no_real_file(program, tmp_path):
    steps = ["decide", "+show home/job", "remove home/job", "+list home", "+show home/other"]
    run = record(program, *steps, folder=lay_out(tmp_path))
    shutil.rmtree(tmp_path / "home")
    shown = b"home/job: work\n. .. conf data\nhome/other: missing\n"
    assert edited_branch(run).stdout == shown


@pytest.mark.full
def test_a_mapping_ends_with_its_file(program, tmp_path):
    steps = ["decide", "+map home/job 0", "+map home/job 100", "+map home/job 5000"]
    branch = edited_branch(record(program, *steps, folder=lay_out(tmp_path)))
    assert (branch.stdout, branch.signal.number) == (b"home/job: 119\nhome/job: 0\n", signal.SIGBUS)


@pytest.mark.full
def test_format_1_gives_what_it_shows_and_stops_at_the_rest(program, tmp_path, monkeypatch):
    for module in "record.recorder", "format.manifest":
        monkeypatch.setattr(f"backslice.{module}.FORMAT", 1)
    steps = ["decide", "-mkdir out", "replace out/result 1"]
    run = record(program, *steps, folder=lay_out(tmp_path / "first"))
    assert edited_branch(run).stdout == b"out/result: cannot write\n"
    steps = ["decide", "replace draft new", "-rename draft home/conf", "show home/conf"]
    branch = edited_branch(record(program, *steps, folder=lay_out(tmp_path / "second")))
    assert branch.ending is Ending.UNSUPPORTED
    assert "home/conf was. That is not in the recording, and format 1" in branch.message


def edit_in_secret(path):
    before = path.stat()
    path.write_text("x" * before.st_size)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def swap_folder(path):
    path.parent.rename(path.parent.with_name("earlier"))
    path.parent.mkdir()
    path.write_text("another")


@pytest.mark.parametrize(
    "change",
    [edit_in_secret, *(pytest.param(c, marks=pytest.mark.full) for c in (os.unlink, swap_folder))],
)
def test_it_stops_at_a_file_that_has_changed_since(program, change, tmp_path):
    run = record(program, "decide", "+show home/data/big", folder=lay_out(tmp_path))
    assert edited_branch(run).stdout == b"home/data/big: untouched\n"
    change(tmp_path / "home/data/big")
    branch = edited_branch(run)
    assert branch.ending is Ending.UNSUPPORTED
    assert f"{tmp_path}/home" in branch.message
    assert "changed since" in branch.message


@pytest.mark.full
def test_it_names_the_budget_when_a_file_was_too_large_to_keep(program, tmp_path):
    (tmp_path / "large").write_bytes(b"x" * (17 << 20))
    branch = edited_branch(
        record(program, "decide", "+show large", "replace large y", folder=tmp_path)
    )
    assert branch.ending is Ending.UNSUPPORTED
    assert f"of {tmp_path}/large" in branch.message
    assert "16 MB" in branch.message


@pytest.mark.full
def test_keeping_bytes_does_not_drop_the_programs_locks(program, tmp_path):
    assert record(program, "lock home/job", folder=lay_out(tmp_path)).stdout == b"held\n"


@pytest.mark.full
def test_what_a_child_wrote_comes_when_it_did(program, tmp_path):
    steps = ["show home/job", "decide", "+show home/job", "child home/job later", "show home/job"]
    branch = edited_branch(record(program, *steps, folder=lay_out(tmp_path)))
    assert branch.stdout == b"home/job: work\n" * 2 + b"home/job: later\n"


@pytest.mark.full
def test_a_branch_of_a_branch_starts_from_the_files_of_its_parent(program, tmp_path):
    steps = ["decide", "+overwrite home/conf NEW", "+mkdir made", "+replace made/file text"]
    steps += ["decide", "-show home/conf", "-show made/file", "-show home/job", "-list made"]
    run = record(program, *steps, "remove home/job", "remove home/conf", folder=lay_out(tmp_path))
    with opened(run) as timeline:
        edit, undo = (SetMemory(address_of(timeline, "edited"), each) for each in (b"\1", b"\0"))
        first = create_branch(timeline, clocks_of(timeline, "decide")[0], [edit], tmp_path / "b")
        with first, Trials(first.timeline) as trials:
            second = trials.run(clocks_of(first.timeline, "decide")[-1], [undo])
    shown = b"home/conf: NEW settings\nmade/file: text\nhome/job: work\n. .. file\n"
    assert (second.stdout, second.message) == (shown, "")
