"""Clean runs of real programs raise no false report. A leak counts as true if Memcheck has it."""

import shutil
import zlib
from pathlib import Path

import pytest

from tests.detectors.checking import build, memcheck, reports_of
from tests.support import compile_program, debian, record
from tests.support.cache import ROOT

pytestmark = pytest.mark.full

TEXT = ROOT / "docs" / "scripting.md"
ZLIB_EXAMPLES = Path("/usr/share/doc/zlib1g-dev/examples")
AWK = """/[a-z]+ / { gsub(/e+/, "E"); n[$1]++; s = s substr($0, 1, 3) }
    END { for (k in n) printf "%s %.2f\\n", toupper(k), sqrt(n[k]); print split(s, a, " ") }"""

levels = pytest.mark.parametrize("level", ["-O0", "-O2"])


def assert_clean(path, *arguments, folder, stdin=b""):
    recorded = record(path, *arguments, stdin=stdin, folder=folder)
    with recorded.open() as recording:
        assert recording.exit_code == 0, recorded.stderr
    reports = reports_of(recorded)
    assert {report.rule for report in reports} <= {"definite-leak"}, reports
    if reports:
        errors = memcheck([path, *map(str, arguments)], folder, stdin)
        leaks = [(heading, stack) for heading, stack in errors if "definitely lost" in heading]
        blocks = sum(int(heading.split(" in ")[1].split()[0]) for heading, _ in leaks)
        assert sum(report.count for report in reports) <= blocks
        lines = {0} | {line for _, stack in leaks for _, line in stack}
        assert {report.place.line for report in reports} <= lines
    return recorded


@levels
@pytest.mark.parametrize(
    ("package", "arguments"),
    [
        ("lua5.4", [ROOT / "benchmarks" / "programs" / "mixed.lua", 1]),
        ("original-awk", [AWK, TEXT]),
        ("cjson", []),
    ],
)
def test_debian_programs(package, arguments, level, tmp_path):
    assert_clean(debian.build(package, level).path, *arguments, folder=tmp_path)


@levels
def test_bzip2(level, tmp_path):
    path = debian.build("bzip2", level).path
    packed = assert_clean(path, "-c", TEXT, folder=tmp_path / "pack").stdout
    assert assert_clean(path, "-d", folder=tmp_path, stdin=packed).stdout == TEXT.read_bytes()


@levels
def test_tinyxml2(level, tmp_path):
    program = debian.build("tinyxml2", level)
    shutil.copytree(program.source.parent / "resources", tmp_path / "resources")
    (tmp_path / "resources" / "out").mkdir(exist_ok=True)
    assert_clean(program.path, folder=tmp_path)


@levels
def test_nlohmann_json(level, tmp_path):
    assert_clean(build("json_round_trip.cpp", level).path, folder=tmp_path)


@levels
@pytest.mark.parametrize(
    ("name", "arguments", "stdin"),
    [
        ("example", [], bytes),
        ("minigzip", [], TEXT.read_bytes),
        ("zpipe", ["-d"], lambda: zlib.compress(TEXT.read_bytes())),
        ("gun", [], lambda: zlib.compress(TEXT.read_bytes(), wbits=31)),
        ("fitblk", [500], TEXT.read_bytes),
    ],
)
def test_zlib_examples(name, arguments, stdin, level, tmp_path):
    if not ZLIB_EXAMPLES.is_dir():
        pytest.skip("this machine leaves out the packages' documentation")
    program = compile_program(ZLIB_EXAMPLES / f"{name}.c", flags=[level, "-w", "-lz"])
    assert_clean(program.path, *arguments, folder=tmp_path, stdin=stdin())


@levels
def test_zlibs_enough_has_only_the_bug_that_memcheck_has(level):
    """It passes one `va_list` to `vsnprintf` twice, in the versions that have that bug."""
    if not ZLIB_EXAMPLES.is_dir():
        pytest.skip("this machine leaves out the packages' documentation")
    program = compile_program(ZLIB_EXAMPLES / "enough.c", flags=[level, "-w"])
    arguments = ["30", "6", "10"]
    theirs = {
        next(line for file, line in stack if file == str(program.source))
        for _, stack in memcheck([program.path, *arguments])
    }
    assert {report.place.line for report in reports_of(record(program, *arguments))} == theirs


@pytest.mark.parametrize("argv", [["gzip", "-c", TEXT], ["sort", TEXT], ["ls", "-l", ROOT]])
def test_installed_programs(argv, tmp_path):
    assert_clean(shutil.which(argv[0]), *argv[1:], folder=tmp_path)


def test_pbzip2_has_no_race(tmp_path):
    path, text = debian.build("pbzip2", "-O2").path, tmp_path / "text"
    text.write_bytes(bytes(250_000) + TEXT.read_bytes())
    packed = record(path, "-p3", "-b1", "-c", text, folder=tmp_path / "pack")
    (tmp_path / "text.bz2").write_bytes(packed.stdout)
    unpacked = record(path, "-p3", "-dc", tmp_path / "text.bz2", folder=tmp_path)
    assert unpacked.stdout == text.read_bytes()
    assert [reports_of(each, only=["data-race"]) for each in (packed, unpacked)] == [[], []]
