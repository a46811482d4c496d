import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from backslice.findings import limits
from backslice.findings.finding import Action, Chain, Finding, Hop, Mark, Place, Run, Value
from backslice.findings.store import FindingError, load, publish, stored_paths, withdraw
from msgspec.structs import replace

RUN = Run("r", "/runs/first", 1)
PLACE = Place("/src/a.c", 2)
RELEASED = Path(__file__).with_name("format-1.json")


def finding(*marks, name="1", run=RUN):
    return Finding(run, "slice", name, "Slice", marks)


def test_the_released_format_is_read_and_written_unchanged(tmp_path):
    written = publish(tmp_path, load(RELEASED))
    assert json.loads(written.read_text()) == json.loads(RELEASED.read_text())


def test_a_finding_needs_no_recording(tmp_path):
    static = finding(Mark(PLACE, "may be null"), run=None)
    assert load(publish(tmp_path, static)) == static
    withdraw(tmp_path, None, "slice", "1")
    assert stored_paths(tmp_path) == []


def test_fields_from_a_later_release_are_ignored(tmp_path):
    later = tmp_path / "later.json"
    later.write_text(RELEASED.read_text().replace('"line"', '"new": [{}], "line"'))
    assert load(later) == load(RELEASED)


def test_a_finding_replaces_only_the_one_with_its_run_kind_and_name(tmp_path):
    first = publish(tmp_path, finding(name="../../a b"))
    assert publish(tmp_path, finding(Mark(PLACE, "new"), name="../../a b")) == first
    others = [
        publish(tmp_path, finding(name="../../a-b")),
        publish(tmp_path, finding(name="../../a b", run=replace(RUN, branch="1"))),
        publish(tmp_path, finding(name="../../a b", run=replace(RUN, process=2))),
    ]
    assert stored_paths(tmp_path) == sorted([first, *others])
    assert load(first).marks[0].message == "new"
    withdraw(tmp_path, RUN, "slice", "../../a b")
    assert load(first) is None
    assert sorted(first.parent.iterdir()) == sorted(others)


def test_findings_are_private_and_ignored_by_git(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    path = publish(tmp_path, finding())
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path) == b""
    assert (path.stat().st_mode | path.parent.stat().st_mode) & 0o077 == 0


def test_a_reader_never_sees_half_a_file(tmp_path):
    versions = [finding(*[Mark(PLACE, "m")] * count) for count in (1, 300)]
    path = publish(tmp_path, versions[0])
    with ThreadPoolExecutor(2) as pool:
        writes = [pool.submit(publish, tmp_path, version) for version in versions * 10]
        while not writes[-1].done():
            assert load(path) in versions
    assert {write.result() for write in writes} == {path}


def test_lines_are_stored_as_the_recording_has_them(tmp_path):
    copy = tmp_path / "copy"
    copy.write_bytes(b"one\f\r\ncaf\xe9\r\n")
    mark = Mark(PLACE, "m", chains=(Chain((Hop(replace(PLACE, line=1)), Hop(Place("/b.c", 1)))),))
    stored = load(publish(tmp_path, finding(mark), {PLACE.file: copy}.get))
    assert stored.marks[0].place.text == "café"
    assert [hop.place.text for hop in stored.marks[0].chains[0].hops] == ["one\f", None]
    assert [(source.file, source.copy) for source in stored.sources] == [(PLACE.file, str(copy))]


def test_what_exceeds_a_limit_is_left_out_and_counted(tmp_path):
    hops = tuple(Hop(PLACE, clock=clock) for clock in range(limits.MAX_HOPS + 5))
    command = "print " + "x" * 1000
    big = Mark(
        PLACE,
        "x" * 10**6,
        values=(Value("byte", "\udcff"),) * (limits.MAX_DETAILS + 3),
        chains=(Chain(hops),),
        actions=(Action("Print", command),),
    )
    stored = load(publish(tmp_path, finding(big, *[Mark(PLACE, "m")] * limits.MAX_MARKS)))
    assert (len(stored.marks), stored.omitted) == (limits.MAX_MARKS, 1)
    mark = stored.marks[0]
    assert (len(mark.message), mark.omitted) == (limits.MAX_TEXT, 3)
    assert (mark.chains[0].hops[-1], mark.chains[0].omitted) == (hops[-1], 5)
    assert mark.actions[0].command == command
    assert mark.values[0].value == r"\udcff"


def test_whatever_is_written_is_small_enough_to_be_read(tmp_path):
    heavy = Mark(PLACE, "m", values=(Value("n" * 500, "v" * 500),) * limits.MAX_DETAILS)
    stored = load(publish(tmp_path, finding(*[heavy] * 3000)))
    assert stored.omitted == 3000 - len(stored.marks) > 0


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\xff\xfe\0",
        b"[]",
        b'{"format": 1}',
        b'{"format": 1, "finding": ' + b"[" * 100_000,
        RELEASED.read_bytes()[:300],
        RELEASED.read_bytes().replace(b'"line": 9', b'"line": -9'),
        RELEASED.read_bytes().replace(b"Freed", b"\xe9"),
    ],
    ids=range(8),
)
def test_a_damaged_file_is_named(tmp_path, content):
    path = tmp_path / "bad.json"
    path.write_bytes(content)
    with pytest.raises(FindingError, match=r"bad\.json is damaged"):
        load(path)


def test_a_huge_file_or_a_pipe_is_refused_unread(tmp_path):
    huge, pipe = tmp_path / "huge.json", tmp_path / "pipe.json"
    huge.touch()
    os.truncate(huge, limits.MAX_FILE_BYTES + 1)
    os.mkfifo(pipe)
    with pytest.raises(FindingError, match="larger than"):
        load(huge)
    with pytest.raises(FindingError, match="not a file"):
        load(pipe)


def test_a_workspace_that_cannot_be_written_is_an_error(tmp_path):
    (tmp_path / ".backslice").touch()
    with pytest.raises(FindingError, match="Cannot write"):
        publish(tmp_path, finding())
