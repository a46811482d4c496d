"""Branches of runs that have shared memory, or pages that are not recorded."""

import pytest
from backslice.replay.sandbox import Ending, SetMemory, Substitute, outcome_of

from tests.branching.checks import address_of, checked_branch, clocks_of, essence, opened
from tests.shared.test_large_files import OUTPUT, PAGE, write_large_file
from tests.support import compile_program, record

full = pytest.mark.full


def check_reproduced(run, folder, *starts):
    with opened(run) as timeline:
        for start in starts:
            clock = clocks_of(timeline, start)[0]
            branch = checked_branch(timeline, clock, [], folder / start)
            assert essence(branch.outcome) == essence(outcome_of(timeline.recording))
        return branch.outcome.notes


@pytest.fixture(params=["private", pytest.param("shared", marks=full)])
def reader(request, tmp_path):
    write_large_file(tmp_path / "large")
    return record(compile_program("shared/large_file.c"), request.param, folder=tmp_path)


def with_index(run, index, folder):
    with opened(run) as timeline:
        change = SetMemory(address_of(timeline, "place"), index.to_bytes(8, "little"))
        return checked_branch(timeline, clocks_of(timeline, "use")[0], [change], folder).outcome


def test_an_unaltered_branch_needs_no_file(reader, tmp_path):
    (tmp_path / "large").unlink()
    check_reproduced(reader, tmp_path, "main", "use")


def test_another_page_comes_from_the_file_or_ends_the_branch(reader, tmp_path):
    outcome = with_index(reader, 500 * PAGE, tmp_path / "with")
    assert outcome.stdout == b"C straddle given to the kernel. ABB\n"
    (tmp_path / "large").unlink()
    outcome = with_index(reader, 500 * PAGE, tmp_path / "without")
    assert outcome.ending is Ending.UNSUPPORTED and "not recorded" in outcome.message
    assert outcome.stdout == b""


@full
def test_a_large_file_can_be_substituted(reader, tmp_path):
    other = (tmp_path / "large").read_bytes().replace(b"straddle", b"replaced")
    with opened(reader) as timeline:
        start = clocks_of(timeline, "main")[0]
        branch = checked_branch(timeline, start, [Substitute("large", other)], tmp_path / "branch")
    assert branch.outcome.stdout == OUTPUT.replace(b"straddle", b"replaced")


@full
@pytest.mark.parametrize("size", [8192, 64 << 20])
def test_code_from_another_mapping(tmp_path, size):
    check_reproduced(record(compile_program("shared/compiler.c"), size), tmp_path, "main")


@pytest.mark.parametrize(
    "way", ["anonymous", *(pytest.param(w, marks=full) for w in ("large", "twice"))]
)
def test_what_others_wrote_is_as_recorded(tmp_path, way):
    notes = check_reproduced(record(compile_program("shared/ways.c"), way), tmp_path, "main")
    assert any("did not follow the branch" in note for note in notes)


@full
def test_changes_come_between_the_same_instructions(tmp_path):
    run = record(compile_program("shared/contention.c", flags=["-mcx16", "-pthread"]), 500)
    check_reproduced(run, tmp_path, "count")


def edited_outcomes(scene, folder):
    """Yields what a branch gives from each of several starts, once its unaltered twin is right."""
    run = record(compile_program("shared/mapped_edits.c"), scene, folder=folder)
    check_reproduced(run, folder, "main", "late")
    with opened(run) as timeline:
        edit = SetMemory(address_of(timeline, "edited"), b"\1")
        for start in "main", "middle", "late":
            clock = clocks_of(timeline, start)[0]
            yield checked_branch(timeline, clock, [edit], folder / f"edited-{start}").outcome


SCENES = ("written", "Written", "skipped", "Skipped", "truncated", "Moved", "split", "protected")


@pytest.mark.parametrize("scene", ["moved", *(pytest.param(each, marks=full) for each in SCENES)])
def test_a_file_and_its_mapping_follow_each_other_in_an_edited_run(scene, tmp_path):
    native = compile_program("shared/mapped_edits.c").run(scene, "edited", cwd=tmp_path)
    for outcome in edited_outcomes(scene, tmp_path):
        assert (outcome.stdout, outcome.message) == (native.stdout, "")


@full
@pytest.mark.parametrize(
    ("scene", "cause"), [("twice", "is mapped twice"), ("contested", "another process")]
)
def test_an_edited_run_stops_where_the_recorded_bytes_would_be_wrong(scene, cause, tmp_path):
    for outcome in edited_outcomes(scene, tmp_path):
        assert outcome.ending is Ending.UNSUPPORTED and cause in outcome.message


@full
def test_a_database_with_two_writers_is_reproduced(tmp_path):
    run = record(compile_program("shared/lmdb_counter.c", flags=["-llmdb"]))
    check_reproduced(run, tmp_path, "sum_of_all")
