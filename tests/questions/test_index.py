"""The index of a long run gives the answers that a whole replay would, and is only a cache."""

import json
import random
import shutil

import pytest
from backslice.commands import execute
from backslice.index.index import WORTH_INDEXING
from backslice.record.recorder import Launch
from backslice.session import Debugger

from tests.formats.samples import KITCHEN, SAMPLES
from tests.questions.support import ask, calls, counts, writes
from tests.support import backslice, compile_program, record

ROUNDS = 4_000_000


@pytest.fixture(scope="module")
def program():
    return compile_program("questions/long.c")


@pytest.fixture(scope="module")
def indexed(program, tmp_path_factory):
    folder = record(program, ROUNDS, folder=tmp_path_factory.mktemp("long")).folder
    with Debugger.open(folder) as debugger:
        assert debugger.recording.end > WORTH_INDEXING
        assert counts(debugger)[program.line("tick")] == ROUNDS
    return folder


def stored(folder):
    return {path.name: path.read_bytes() for path in (folder / "index").iterdir()}


@pytest.mark.full
def test_rare_things_are_found_with_little_replay(indexed, program):
    with Debugger.open(indexed) as debugger:
        debugger.goto_end()
        index, whole = debugger.index, debugger.recording.end
        assert calls(debugger, "calls rare") == [("0", "10"), (str(ROUNDS // 2), "20")]
        line = program.line("setting")
        assert writes(debugger, "history setting.value") == [(line, "10"), (line, "20")]
        before = debugger.timeline.replayed
        ask(debugger, "calls rare")
        ask(debugger, "history setting.value")
        ask(debugger, "coverage")
        assert debugger.timeline.replayed - before < whole / 2
        assert sum(edge.times for edge in index.edges()) > ROUNDS


@pytest.mark.full
def test_millions_are_counted_and_listed_by_the_page(indexed):
    with Debugger.open(indexed) as debugger:
        found = ask(debugger, "calls tick --skip 3000000 --limit 2")
        assert (found["count"], found["skipped"]) == (ROUNDS, 3_000_000)
        assert calls(debugger, "calls tick --skip 3000000 --limit 2") == [
            ("3000000", "1500000"),
            ("3000001", "1500001"),
        ]
        assert calls(debugger, "calls tick --last --limit 1") == [("3999999", "2000000")]
        assert calls(debugger, "calls tick --if round==7") == [("7", "4")]
        last = ask(debugger, "history ticks --last --limit 1")
        assert (last["count"], last["writes"][0]["value"]) == (ROUNDS, "2000000")
        first = ask(debugger, "calls spin")["calls"][0]["clock"]
        tree = ask(debugger, f"calls --call {first}")
        assert (tree["count"], len(tree["calls"])) == (ROUNDS // 2, 1000)


def test_a_missing_or_damaged_index_is_rebuilt(debugger, tmp_path):
    expected, folder = counts(debugger), tmp_path / "copy"
    shutil.copytree(debugger.recording.folder, folder)
    whole = stored(folder)
    (folder / "index/1.lines").unlink()
    data = bytearray(whole["1.intervals"])
    data[len(data) // 2] ^= 1
    (folder / "index/1.intervals").write_bytes(data)
    with Debugger.open(folder) as other:
        assert counts(other) == expected
        assert stored(folder).keys() == whole.keys() and stored(folder)["1.intervals"] != data


@pytest.mark.full
@pytest.mark.parametrize("damage", [b"", b"BSLI", random.Random(0).randbytes(4096)], ids=len)
def test_damage_to_an_open_index_is_survived(indexed, tmp_path, damage):
    folder = shutil.copytree(indexed, tmp_path / "copy")
    with Debugger.open(folder) as debugger:
        expected = calls(debugger, "calls rare")
        for path in (folder / "index").iterdir():
            path.write_bytes(damage)
        assert calls(debugger, "calls rare") == expected


@pytest.mark.full
def test_a_recording_that_cannot_be_written_still_answers(program, tmp_path):
    folder = record(program, 10, folder=tmp_path).folder
    (folder / "index").write_text("in the way, even of root")
    folder.chmod(0o555)
    lines = json.loads(backslice("coverage", folder, "--json").stdout)["lines"]
    assert {each["line"]: each["count"] for each in lines}[program.line("tick")] == 10


@pytest.mark.full
def test_a_branch_has_its_own_answers(program, tmp_path):
    with Debugger.open(record(program, 10, folder=tmp_path).folder) as debugger:
        assert counts(debugger)[program.line("tick")] == 10
        execute(debugger, f"goto {program.location('seed')}")
        execute(debugger, "set var rounds = 4")
        execute(debugger, "continue")
        assert counts(debugger)[program.line("tick")] == 4
        assert calls(debugger, "calls rare") == [("0", "10"), ("2", "20")]
        assert ask(debugger, "history ticks")["count"] == 4
        found = writes(debugger, f"history rounds --at {program.location('print')}")
        assert [(line is None, value) for line, value in found] == [(False, "10"), (True, "4")]


@pytest.mark.full
def test_a_live_program_is_answered_as_far_as_it_has_run(program, tmp_path):
    with Debugger.launch(Launch([str(program.path), "10"]), tmp_path / "live") as debugger:
        for mark, ticks in (("copied", 5), ("print", 10)):
            execute(debugger, f"break {program.location(mark)}")
            debugger.resume()
            assert counts(debugger)[program.line("tick")] == ticks
            assert ask(debugger, "calls tick")["count"] == ticks
            assert ask(debugger, "history ticks")["count"] == ticks


@pytest.mark.full
def test_a_recording_of_format_1_is_answered(tmp_path):
    with Debugger.open(shutil.copytree(SAMPLES / "format-1/run", tmp_path / "run")) as debugger:
        debugger.goto_end()
        found = counts(debugger)
        assert [found[KITCHEN.line(each)] for each in ("cook", "child", "crash")] == [6, 0, 1]
        assert calls(debugger, "calls serve") == [("42", "42")]
        assert writes(debugger, "history bell") == [(KITCHEN.line("ring"), "10")]


@pytest.mark.full
def test_a_cut_that_begins_within_a_call_lists_none_of_its_calls_as_the_frames(tmp_path):
    with Debugger.open(shutil.copytree(SAMPLES / "format-1/region", tmp_path / "cut")) as debugger:
        debugger.goto_end()
        assert {each["caller"]["function"] for each in ask(debugger, "calls")["calls"]} == {"main"}
