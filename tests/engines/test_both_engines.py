"""The code cache runs a program as the processor does, and VEX replays it to the same state."""

import re
import shutil
import subprocess
import sys

import pytest
from backslice.record.channel import ENGINE_VARIABLE
from backslice.replay.timeline.verify import verify

from tests.engines.comparing import compare_engines
from tests.replay import test_exact_replay as replayed
from tests.support import backslice, compile_program, debian, record
from tests.support.cache import ROOT
from tests.support.processor import needs_avx2

full = pytest.mark.full
WORKLOADS = ROOT / "benchmarks" / "programs"
HOT_LOOPS_IN_JAVASCRIPT = """
function area(shape) { return shape.w * shape.h; }
let total = 0;
for (let i = 0; i < 300000; i++) total += area(i < 200000 ? {w: i, h: 2} : {h: 0.5, w: i});
console.log(total, "a1b22c333".replace(/\\d+/g, (digits) => digits.length));
"""


def awkward():
    return compile_program("engines/awkward.c", flags=["-static"])


@pytest.mark.parametrize(
    "kind",
    [
        *("far", "patched", "repeats", "transfers", "faults", "undefined-flags", "mapped-code"),
        pytest.param("gather", marks=needs_avx2),
        pytest.param("plenty", marks=full),
    ],
)
def test_awkward_code(kind, tmp_path):
    assert replayed.check_against_native(tmp_path, awkward(), kind) == 0
    if kind != "plenty":  # VEX would take minutes to translate it.
        compare_engines(tmp_path / "recorded" / "recording")


@pytest.mark.parametrize(
    "kind", ["patched", "undefined-flags", pytest.param("mapped-code", marks=full)]
)
def test_the_cache_replays_what_vex_recorded(kind, tmp_path, monkeypatch):
    monkeypatch.setenv(ENGINE_VARIABLE, "vex")
    compare_engines(record(awkward(), kind, folder=tmp_path).folder)


def test_the_trap_flag_is_named_and_a_deliberate_trap_is_not():
    with record(awkward(), "unusual-traps").open() as recording:
        [warning] = recording.warnings
    assert "trap flag" in warning


def test_a_wild_write_into_the_recorder_is_reported_at_its_instruction():
    run = record(awkward(), "wild-write")
    message = backslice("verify", run.folder, status=1).stdout
    assert "wild pointer 0x59595958" in message
    go_there = re.search(r"`(goto \d+)`", message)[1]
    shown = backslice("debug", run.folder, "--start", "-c", go_there, "-c", "backtrace").stdout
    assert run.program.location("wild") in shown


@full
@pytest.mark.parametrize("name", replayed.DETERMINISTIC + replayed.UNLIKE_A_NATIVE_RUN)
def test_each_replay_program(name):
    compare_engines(record(replayed.build(name)).folder)


@full
@pytest.mark.parametrize("way", replayed.FATAL)
def test_each_fatal_signal(way):
    compare_engines(record(replayed.build("fatal.c"), way).folder)


def check_real_program(*argv):
    native = subprocess.run(argv, capture_output=True, check=True)
    run = record(shutil.which(argv[0]), *argv[1:])
    assert run.stdout == native.stdout != b""
    return run


@full
@pytest.mark.parametrize(
    "command",
    [
        lambda: ["gzip", "-c", shutil.which("gzip")],
        lambda: ["xz", "-T2", "-0", "-c", shutil.which("xz")],
        lambda: [debian.build("lua5.4", "-O0").path, WORKLOADS / "mixed.lua", "1"],
        lambda: [debian.build("lua5.4", "-O2").path, WORKLOADS / "mixed.lua", "2"],
        lambda: [sys.executable, "-I", "-S", WORKLOADS / "mixed.py", "1"],
        lambda: [
            *("sqlite3", "-batch", ":memory:", "create table size as select 2000 as rows"),
            (WORKLOADS / "mixed.sql").read_text(),
        ],
        lambda: ["luajit", WORKLOADS / "mixed.lua", "3"],
        lambda: [compile_program("engines/regex.c", flags=["-lpcre2-8"]).path],
    ],
    ids=["gzip", "xz", "lua -O0", "lua -O2", "python", "sqlite", "luajit", "pcre2"],
)
def test_real_programs(command):
    compare_engines(check_real_program(*command()).folder)


@full
def test_node_optimises_and_deoptimises(monkeypatch):
    """Its memory is too large to compare at every event. The replays check its registers there."""
    run = check_real_program("node", "-e", HOT_LOOPS_IN_JAVASCRIPT)
    for engine in ("native", "vex"):
        monkeypatch.setenv(ENGINE_VARIABLE, engine)
        with run.open() as recording:
            verify(recording)


def test_both_engines_step_over_long_calls_to_the_same_clocks():
    program = compile_program("engines/long_calls.cpp")
    motions = [f"break {program.location('returns')}", "continue", *["next", "when"] * 7]
    motions += ["reverse-next", "when"] * 4
    commands = [word for motion in motions for word in ("-c", motion)]
    native, vex = (
        backslice("debug", record(program).folder, *commands, env={ENGINE_VARIABLE: engine}).stdout
        for engine in ("native", "vex")
    )
    assert native == vex
    assert "total++" in native


@pytest.mark.parametrize("engine", ["native", pytest.param("vex", marks=full)])
def test_a_step_sees_a_jump_out_of_a_handler_on_a_higher_stack(engine):
    program = compile_program("debugger/abandoned_handler.c")
    commands = ["-c", f"goto {program.location('call')}", "-c", "next"]
    folder = record(program).folder
    shown = backslice("debug", folder, *commands, env={ENGINE_VARIABLE: engine}).stdout
    assert re.findall(r"@(\w+)", shown) == ["call", "landing"]
