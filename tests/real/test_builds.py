"""The ways in which people build: compilers, optimisation, and where the debug information is."""

import shutil
import subprocess

import pytest
from backslice.format.saved_sources import saved_sources, source_warnings
from backslice.session import Debugger

from tests.real.tour import take_tour
from tests.support import PROGRAMS, backslice, compile_program, record

FULL = pytest.mark.full
SHOP = [PROGRAMS / "real" / name for name in ("shop.c", "stock.c", "shop.h")]


def build_shop(*flags, **options):
    return compile_program("real/shop.c", "real/stock.c", flags=flags, **options)


def tour_shop(folder, **options):
    take_tour(folder, *SHOP, errors=["overflow"], **options)


def run_in(folder, *commands):
    for command in commands:
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


@FULL
@pytest.mark.parametrize(
    "build", ["gcc -O2 -flto", "gcc -O2 -gdwarf-4", "clang -gdwarf-4", "clang -O2 -flto -gdwarf-5"]
)
def test_c(build):
    compiler, *flags = build.split()
    tour_shop(record(build_shop(*flags, compiler=compiler)).folder, optimised="-O2" in flags)


@FULL
@pytest.mark.parametrize("build", ["g++ -O2", "clang++ -O0"])
def test_cpp(build):
    compiler, level = build.split()
    program = compile_program("real/shapes.cpp", flags=[level], compiler=compiler)
    take_tour(record(program).folder, program.source, optimised=level == "-O2", errors=["stale"])


@FULL
def test_a_separate_debug_file_is_not_needed_after_the_recording(tmp_path):
    program = build_shop(folder=tmp_path / "project")
    run_in(
        program.path.parent,
        "objcopy --only-keep-debug shop shop.debug",
        "objcopy --strip-all --add-gnu-debuglink=shop.debug shop",
    )
    run = record(program, folder=tmp_path)
    shutil.rmtree(program.path.parent)
    tour_shop(run.folder)


@FULL
def test_split_dwarf_outlives_a_rebuild(tmp_path):
    run = record(build_shop("-gsplit-dwarf", folder=tmp_path), folder=tmp_path)
    build_shop("-gsplit-dwarf", "-O1", folder=tmp_path)
    tour_shop(run.folder)


@FULL
def test_a_package_of_split_dwarf(tmp_path):
    program = build_shop("-gsplit-dwarf", "-gdwarf-4", folder=tmp_path / "project")
    run_in(program.path.parent, "dwp -e shop -o shop.dwp")
    run = record(program, folder=tmp_path)
    shutil.rmtree(program.path.parent)
    assert "budget = 10" in backslice("debug", run.folder, "-c", "up", "-c", "info locals").stdout


@FULL
def test_a_stripped_program_is_checked_and_the_rest_says_what_it_needs():
    folder = record(build_shop("-s")).folder
    backslice("verify", folder)
    assert "heap-overflow" in backslice("check", folder, status=1).stdout
    done = backslice("debug", folder, stdin="slice\nreverse-stepi\nreverse-next\nswitch shop.c:1\n")
    errors = [line for line in done.stderr.splitlines() if "error" in line]
    assert len(errors) == 3
    assert all("`-g`" in line for line in errors)


@pytest.mark.full
def test_a_tree_that_moved_after_the_build_to_a_name_with_spaces_and_accents(tmp_path):
    build_shop(folder=tmp_path / "old")
    home = (tmp_path / "old").rename(tmp_path / "Mes données (été)")
    run = record(home / "shop", folder=home)
    (warning,) = source_warnings(run.folder)
    assert f"no longer in {tmp_path / 'old'}, so those in {home} are" in warning
    tour_shop(run.folder)
    with Debugger.open(run.folder) as debugger:
        known = debugger.symbols.code.resolve_file(str(home / "stock.c"))
        assert debugger.symbols.sources.find(known).path == home / "stock.c"


def test_lost_sources_are_named_and_then_found_from_the_working_folder(tmp_path, monkeypatch):
    program = build_shop(folder=tmp_path / "old").path.rename(tmp_path / "shop")
    home = (tmp_path / "old").rename(tmp_path / "new")
    (warning,) = source_warnings(record(program, folder=tmp_path / "first").folder)
    assert f"No source file was found, such as {tmp_path / 'old'}" in warning
    monkeypatch.chdir(home)
    assert len(saved_sources(record(program, folder=tmp_path / "second").folder)) == len(SHOP)


def test_a_namesake_does_not_stand_in_for_a_deleted_file(tmp_path):
    program = build_shop(folder=tmp_path / "project")
    (tmp_path / "project" / "stock.c").rename(tmp_path / "stock.c")
    saved = saved_sources(record(program, folder=tmp_path).folder)
    assert sorted(each.path.rpartition("/")[2] for each in saved) == ["shop.c", "shop.h"]
