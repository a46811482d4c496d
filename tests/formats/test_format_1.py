"""All that the first release stored still opens whole, and gives the answers that it gave then."""

import json
import shutil
import struct
from contextlib import contextmanager

import msgspec
import pytest
from backslice import commands
from backslice.errors import RecordingError
from backslice.findings import store
from backslice.format.layout import C
from backslice.format.manifest import FORMAT, load_manifest
from backslice.format.recording import Recording
from backslice.format.saved_sources import saved_source
from backslice.replay.timeline.timeline import Timeline
from backslice.replay.timeline.verify import verify
from backslice.session import Debugger

from tests.formats.samples import HOME, KITCHEN, SAMPLES
from tests.replay.checks import symbol_span
from tests.support import backslice

PRINTED = b"total 21\ncrumb 0\nserved 42\n"
SIGSEGV = 11
line, at = KITCHEN.line, KITCHEN.location


@pytest.fixture
def samples(tmp_path, monkeypatch):
    """A copy, in a workspace of its own, since debugging a recording may add to its folder."""
    shutil.copytree(SAMPLES / "format-1", tmp_path, dirs_exist_ok=True)
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    return tmp_path


@contextmanager
def console(folder, **options):
    """Gives a function that runs a command, and returns what it printed."""
    with Debugger.open(folder, **options) as debugger:
        yield lambda command: commands.execute(debugger, command).text.plain


def stored_by_format_1(stored, loaded):
    """`loaded`, without the keys that later releases have added."""
    if isinstance(stored, dict):
        return {key: stored_by_format_1(stored[key], loaded[key]) for key in stored}
    if isinstance(stored, list):
        return [stored_by_format_1(*pair) for pair in zip(stored, loaded, strict=True)]
    return loaded


@pytest.mark.parametrize(
    ("name", "process", "end", "ending", "printed"),
    [
        ("run", 1, 1401, (None, SIGSEGV), PRINTED),
        ("run", 2, None, (7, None), b"total 21\n"),
        ("snapshot", 1, 81_001_369, (None, SIGSEGV), PRINTED),
        ("branch", 1, 1596, (0, None), PRINTED + b"washed 5\n"),
        ("region", 1, 1401, (None, SIGSEGV), PRINTED),
        ("slice", 1, 513, (None, None), b""),
    ],
)
def test_each_recording_replays_exactly(samples, name, process, end, ending, printed):
    with Recording.open(samples / name, process) as recording:
        assert recording.format == 1
        assert recording.argv == ["./kitchen"]
        assert end in (None, recording.end)
        assert (recording.exit_code, recording.segment.ending.signal) == ending
        assert b"".join(each.data for each in recording.output()) == printed
        verify(recording)
        with Timeline(recording) as timeline:
            timeline.seek(recording.end)
            portions = timeline.read_memory(*symbol_span(recording, "portions"))
        assert struct.unpack("<2q", portions) == (9, 12)
    copy = saved_source(samples / name, HOME / "kitchen.c")
    assert copy.read_text() == KITCHEN.source.read_text()


def test_threads_the_signal_and_the_crash_can_be_visited(samples):
    with console(samples / "run") as run:
        run("goto end")
        assert at("crash") in run("backtrace")
        assert "5.25" in run("print share")
        assert at("drop") in run("why")
        assert "cook (number=0)" in run(f"goto {at('cook')}#4")
        assert "thread 2" in run("when")
        assert "ring (number=10)" in run(f"goto {at('ring')}")
        run("watch portions[1]")
        assert "New value = 12" in run("reverse-continue")


def test_the_saved_slice_opens_whole(samples):
    with console(samples / "run") as run:
        listed = run("info slice 1")
        assert "11 lines of 23 executed, 24 instances" in listed
        assert listed.index(at("report")) < listed.index(at("total")) < listed.index(at("cook"))
        run(f"goto {at('report')}")
        assert at("total") in run("sprev 1")
        assert at("cook") in run("info edges")


def test_the_snapshot_spares_the_replay_before_it(samples):
    with Recording.open(samples / "snapshot") as recording, Timeline(recording) as timeline:
        timeline.seek(recording.end)
        assert timeline.replayed < recording.end / 2
        assert timeline.read_memory(*symbol_span(recording, "pantry"))[255] == 9_000_000 % 256


def test_the_rule_file_finds_what_it_found(samples):
    done = backslice("check", "run", "--rules", "kitchen.rules", "--json", status=1)
    found = {each["rule"]: each["line"] for each in json.loads(done.stdout)["findings"]}
    expected = {"too-many-plates": "serve", "dangling-pointer": "stale", "null-pointer": "crash"}
    assert found == {rule: line(mark) for rule, mark in expected.items()}


def test_findings_open_whole(samples):
    kinds = []
    for path in sorted((samples / "findings").iterdir()):
        stored, finding = json.loads(path.read_text())["finding"], store.load(path)
        assert stored_by_format_1(stored, json.loads(msgspec.json.encode(finding))) == stored
        kinds.append(finding.kind)
    assert kinds == ["chain", "check", "inputs", "search", "slice"]


def test_what_is_made_from_it_keeps_its_format_and_its_arithmetic(samples):
    with console(samples / "run") as run:
        run(f"cut --from {at('total')} -o new-region")
        run(f"goto {at('share')}")
        run("set doubled = 16")
        run("branch save new-branch")
    printed = {"new-region": PRINTED, "new-branch": b"total 21\ncrumb 0\nserved 16\nwashed 2\n"}
    for name, expected in printed.items():
        with Recording.open(samples / name) as recording:
            assert recording.format == 1
            assert b"".join(each.data for each in recording.output()) == expected
            verify(recording)


def test_the_register_hash_is_the_one_in_the_manual(samples):
    with Recording.open(samples / "run") as recording, Timeline(recording) as timeline:
        *_, last = recording.events()
        timeline.seek(last.clock)
        words = struct.unpack_from("<96Q", timeline.registers().image)
    value = 1
    for word in (words[18], *words[:17], *words[32:]):
        value = (value ^ word) * 0x9E3779B97F4A7C15 % 2**64
        value ^= value >> 32
    assert (last.kind, last.payload) == (C.EVENT_CHECK, struct.pack("<Q", value))


@pytest.mark.parametrize(("version", "message"), [(FORMAT + 1, "upgrade"), (0, "no known format")])
def test_an_unknown_format_is_refused_by_name(samples, version, message):
    manifest = load_manifest(samples / "run")
    manifest.format = version
    manifest.save(samples / "run")
    with pytest.raises(RecordingError, match=message):
        Recording.open(samples / "run")
