import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from backslice.errors import SetupError
from backslice.record import toolchain
from backslice.record.toolchain import NATIVE, build_tool
from backslice.record.valgrind import find_valgrind

# Any program links as a tool does, and this one builds at once.
ENTRY = """
#include "answer.h"
int answer(void);
int __wrap_answer(void) { return ANSWER; }
void _start(void) { __asm__ volatile("syscall" : : "a"(60), "D"(answer())); }
"""


@pytest.fixture
def native(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    folder = tmp_path / "native"
    (folder / "stub").mkdir(parents=True)
    (folder / "stub" / "stub.c").write_text("void _start(void) {}")
    shutil.copytree(NATIVE / "vdso", folder / "vdso", ignore=shutil.ignore_patterns("*.[ch]"))
    (folder / "entry.c").write_text(ENTRY)
    (folder / "answer.h").write_text("#define ANSWER 5")
    return folder


def answer(tool):
    return subprocess.run([tool.executable]).returncode


def test_builds_that_race_agree_and_a_header_change_rebuilds(native):
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(build_tool, [native, native])
    (native / "answer.h").write_text("#define ANSWER 6")
    assert first == second
    assert (answer(build_tool(native)), answer(first)) == (6, 5)


def test_a_built_tool_is_found_without_starting_a_process(native, monkeypatch):
    tool = build_tool(native)
    monkeypatch.delattr(subprocess, "Popen")
    assert build_tool(native) == tool


def test_a_failed_build_quotes_the_compiler_and_is_not_remembered(native):
    (native / "answer.h").write_text("#error no answer")
    for _ in range(2):
        with pytest.raises(SetupError, match="no answer"):
            build_tool(native)


def test_each_missing_part_is_named(native, tmp_path, monkeypatch):
    valgrind = shutil.which("valgrind")
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(SetupError, match="apt-get install valgrind"):
        build_tool(native)
    shutil.copy(valgrind, tmp_path / "bin")
    with pytest.raises(SetupError, match="development files"):
        build_tool(native)
    (tmp_path / "bin" / "valgrind").unlink()
    (tmp_path / "bin" / "valgrind").symlink_to(valgrind)
    with pytest.raises(SetupError, match="apt-get install gcc"):
        build_tool(native)


def test_an_unusable_cache_is_named(native, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(SetupError, match="XDG_CACHE_HOME"):
        build_tool(native)


@pytest.mark.parametrize("fault", ["has been stripped", "was built with LTO"])
def test_libraries_that_cannot_be_linked_are_named_in_one_line(
    native, tmp_path, monkeypatch, fault
):
    valgrind, core = find_valgrind(), tmp_path / "libcoregrind-amd64-linux.a"
    (tmp_path / "core.c").write_text("void vgPlain_printf(void) {}")
    flags = ["-flto"] if "LTO" in fault else []
    subprocess.run(["gcc", *flags, "-c", "core.c"], cwd=tmp_path, check=True)
    subprocess.run(["gcc-ar", "rcs", core, "core.o"], cwd=tmp_path, check=True)
    if "stripped" in fault:
        subprocess.run(["strip", core], check=True)
    broken = replace(valgrind, libraries=(core, *valgrind.libraries[1:]))
    monkeypatch.setattr(toolchain, "find_valgrind", lambda: broken)
    with pytest.raises(SetupError, match=f"{core} {fault}.*conda-forge") as refusal:
        build_tool(native)
    assert "\n" not in str(refusal.value)
