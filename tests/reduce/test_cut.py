"""Recordings of a region and of a slice, and snapshots, against the run that they come from."""

import json
import random
import shutil

import pytest
from backslice.commands import execute
from backslice.errors import BacksliceError
from backslice.format.recording import Recording
from backslice.replay.timeline.timeline import Timeline
from backslice.replay.timeline.verify import verify
from backslice.session import Debugger

from tests.support import backslice, compile_program, record

WATCHED = ("noise", "signals", "divisor", "grown[0]")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    program = compile_program("reduce/phases.c")
    recorded = record(program, 100_000, folder=tmp_path_factory.mktemp("phases"))
    with Debugger.open(recorded.folder) as debugger:
        debugger.goto_end()
        yield debugger, program


def printed(debugger, *expressions):
    return [debugger.symbols.evaluate(each).text for each in expressions]


def test_a_region_has_the_original_state_at_every_clock(original, tmp_path):
    debugger, program = original
    region = f"--from {program.location('first')} --to {program.location('crash')}"
    data = execute(debugger, f"cut {region} -o {tmp_path}/cut").data
    shutil.move(tmp_path / "cut", tmp_path / "sent")
    with Debugger.open(tmp_path / "sent") as cut:
        verify(cut.recording)
        assert (cut.recording.start, cut.recording.end) == (data["from"], data["to"])
        assert (cut.recording.complete, cut.recording.fatal_signal) == (True, None)
        assert b"".join(each.data for each in cut.recording.output()) == b"during\nafter\n"
        for clock in random.Random(1).sample(range(data["from"], data["to"]), 6):
            cut.timeline.seek(clock)
            debugger.timeline.seek(clock)
            assert cut.timeline.threads() == debugger.timeline.threads()
            assert cut.timeline.registers() == debugger.timeline.registers()
            assert printed(cut, "noise", "signals") == printed(debugger, "noise", "signals")
        cut.goto_end()
        assert printed(cut, "hidden[0]", "grown[0]") == ["104 'h'", "103 'g'"]
        chain = execute(cut, "why seed").data
        assert (chain["end"], chain["detail"]) == (
            "outside the recorded regions",
            "before this cut begins",
        )
    debugger.goto_end()


@pytest.mark.full
def test_a_region_that_reaches_the_end_keeps_the_crash(original, tmp_path):
    debugger, program = original
    folder, start = debugger.recording.folder, program.location("divisor")
    backslice("cut", folder, "--from", start, "-o", tmp_path / "cut", cwd=tmp_path)
    found = json.loads(backslice("slice", tmp_path / "cut", "--json", cwd=tmp_path).stdout)
    assert [each["line"] for each in found["lines"]] == [
        program.line("crash"),
        program.line("divisor"),
    ]


def test_a_slice_runs_without_the_other_code_but_with_its_effects(original, tmp_path, monkeypatch):
    debugger, program = original
    monkeypatch.chdir(tmp_path)
    execute(debugger, "slice --kind data")
    data = execute(debugger, "cut --slice -o cut").data
    assert data["instructions_after"] < data["instructions_before"] / 100
    with Debugger.open(tmp_path / "cut") as cut:
        verify(cut.recording)
        assert cut.goto_end().signal.number == debugger.recording.fatal_signal.number
        assert printed(cut, *WATCHED) == printed(debugger, *WATCHED)
        cut.goto_location(program.location("divisor"))
        assert printed(cut, "seed") == ["42"]
        with pytest.raises(BacksliceError, match="never ran"):
            cut.goto_location(program.location("noise"))
    assert "one slice" in backslice("check", "cut", cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cut --from end --to start -o x", "region is empty"),
        ("cut -o x", "Say what to keep"),
        ("cut --from start", "with -o"),
        ("cut --from start -o .", "already exists"),
        ("cut --from 99999999999 -o x", "no clock"),
        ("cut --form start -o x", "not an option"),
        ("snapshot", "needs no snapshot"),
    ],
)
def test_a_wrong_request_writes_nothing(original, tmp_path, monkeypatch, line, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BacksliceError, match=message):
        execute(original[0], line)
    assert not list(tmp_path.iterdir())


@pytest.mark.full
def test_a_snapshot_spares_the_replay_from_the_start(tmp_path):
    folder = record(compile_program("reduce/phases.c"), 12_000_000, folder=tmp_path).folder
    with Debugger.open(folder) as debugger:
        debugger.goto_end()
        expected = debugger.timeline.registers(), printed(debugger, *WATCHED)
        execute(debugger, "snapshot")
    with Debugger.open(folder) as debugger:
        debugger.goto_end()
        assert (debugger.timeline.registers(), printed(debugger, *WATCHED)) == expected
        assert debugger.timeline.replayed < debugger.recording.end / 3

    (snapshot,) = folder.glob("*.snapshot")
    snapshot.write_bytes(snapshot.read_bytes()[:-1])
    with (
        Recording.open(folder) as recording,
        Timeline(recording) as timeline,
        pytest.raises(BacksliceError, match="damaged"),
    ):
        timeline.seek(recording.end)
