"""Floating point is the processor's own, whichever engine runs it and whatever looks at it."""

import pytest
from backslice.analyses.slicing.answers import Kind
from backslice.record.channel import ENGINE_VARIABLE
from backslice.replay.sandbox import outcome_of

from tests.branching import checks as branches
from tests.detectors import checking as detectors
from tests.engines.comparing import compare_engines
from tests.slicing import test_scenes as scenes
from tests.slicing.support import opened
from tests.support import PROGRAMS, backslice, compile_program, find_marks, record
from tests.support.processor import needs_avx2
from tests.symbols import test_plain_gdb as gdb

pytestmark = needs_avx2
full = pytest.mark.full

FLAGS = ["-O3", "-march=haswell", "-frounding-math", "-lm"]
SCENES = sorted({m.split("_")[0] for m in find_marks((PROGRAMS / "floats/scenes.c").read_text())})


def numbers():
    return compile_program("floats/numbers.c", flags=FLAGS)


@pytest.fixture(scope="module")
def native():
    printed = numbers().run().stdout
    assert printed.count(b"signal") == 4
    assert printed.endswith(b"%d\n" % (2**63 + 1))
    return printed


def test_a_recording_prints_the_native_bits(native):
    assert record(numbers()).stdout == native


@full
def test_both_engines_replay_it_alike():
    compare_engines(record(numbers()).folder)


@full
@pytest.mark.parametrize("engine", ["native", "vex"])
def test_chaos_prints_the_native_bits(native, engine, tmp_path):
    command = ["record", "--chaos", "--seed", 1, "-o", "recording", numbers().path]
    done = backslice(*command, cwd=tmp_path, env={ENGINE_VARIABLE: engine})
    assert done.stdout.encode() == native
    backslice("verify", tmp_path / "recording")


def test_an_unaltered_branch_prints_the_native_bits(native, tmp_path):
    with branches.opened(record(numbers())) as timeline:
        start, folder = timeline.recording.start, tmp_path / "branch"
        with branches.checked_branch(timeline, start, [], folder) as branch:
            assert b"".join(each.data for each in branch.recording.output()) == native
            assert branch.outcome.end == outcome_of(timeline.recording).end


@full
def test_gdb_shows_the_true_registers():
    gdb.check(
        record(numbers()),
        "break beyond_doubles",
        "continue",
        ("finish", f"= {2**63 + 1}"),
        ("info registers st0", "0x403e8000000000000001"),
        ("print/x $fctrl", "0xf7f"),
        ("print/x $ftag", "0x3fff"),
        ("print/x $mxcsr", "0x7f84"),
    )


def test_a_condition_reads_a_long_double():
    condition = "break beyond_doubles if wide_one + 1e-18L > 1"
    shown = backslice(
        "debug", record(numbers()).folder, "--start", "-c", condition, "-c", "continue"
    )
    assert "beyond_doubles ()" in shown.stdout


@pytest.fixture(scope="module")
def sliced():
    program = compile_program("floats/scenes.c", flags=["-O1", "-march=haswell"])
    with opened(record(program)) as (_, slicer):
        yield program, slicer


@pytest.mark.parametrize("scene", SCENES)
def test_slices(sliced, scene):
    scenes.check(sliced, scene, Kind.FULL)


@full
def test_undefined_lanes():
    program = detectors.build("lanes.c", "-O0", "-march=haswell")
    found = detectors.marked(program, detectors.reports_of(record(program)))
    assert found == {(mark, "uninitialized-read") for mark in ("unset_lane", "unset_converted")}
