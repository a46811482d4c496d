import json
import os
import shutil
import subprocess
import time

import pytest
from backslice.errors import RecordingError
from backslice.format import saved_sources as sources
from backslice.format.debug_info import source_files
from backslice.format.saved_sources import (
    is_system_module,
    is_system_source,
    save_sources,
    saved_debug_file,
    saved_source,
    saved_sources,
)
from backslice.model import Module, Range
from backslice.record.shared_log import SharedLog

from tests.support import compile_source, record

HEADER = "static inline int twice(int n) { return 2 * n; }\n"
MAIN = '#include <stdio.h>\n#include "twice.h"\nint main(void) { fputc(twice(0), stdout); }\n'


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "recording").mkdir()
    return tmp_path / "recording"


@pytest.fixture
def project(tmp_path):
    project = tmp_path / os.fsdecode(b"my proj\xe9ct")
    (project / "include").mkdir(parents=True)
    (project / "include" / "twice.h").write_text(HEADER)
    return project


def build(project, *flags, compiler=None):
    flags = ["-Iinclude", *flags]
    return compile_source(MAIN, "main.c", flags=flags, compiler=compiler, folder=project)


def module_of(path, is_program=True):
    return Module(str(path), path, 0, Range(0, 0), is_program)


def names(folder):
    return sorted(source.copy.partition("/")[2] for source in saved_sources(folder))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-gdwarf-3", "-gdwarf-4", "-gdwarf-5", "-gdwarf64", "-gz"])
def test_project_files_are_saved_and_system_headers_are_not(folder, project, flags, compiler):
    if shutil.which(compiler) is None:
        pytest.skip(f"{compiler} is not installed")
    program = build(project, flags, compiler=compiler)
    save_sources(folder, [module_of(program.path)])
    shutil.rmtree(project)
    moved = folder.rename(folder.with_name("moved"))
    assert names(moved) == ["main.c", "twice.h"]
    assert saved_source(moved, program.source).read_text() == MAIN
    assert saved_source(moved, f"{project}/./include/twice.h").read_text() == HEADER
    assert saved_source(moved, project / "other.c") is None


def test_the_list_of_files_agrees_with_gdb():
    program = compile_source("#include <map>\nint main() { std::map<int, int>()[1]; }", "map.cpp")
    command = ["gdb", "-nx", "-batch", "-readnow", "-ex", "info sources", program.path]
    listed = subprocess.check_output(command, text=True).replace(",", " ").split()
    expected = {os.path.realpath(word) for word in listed if os.access(word, os.R_OK)}
    assert len(expected) > 10
    assert expected <= {os.path.realpath(path) for path in source_files(program.path)}


def test_relative_paths_are_found_from_the_binary(folder, project):
    save_sources(folder, [module_of(build(project, f"-ffile-prefix-map={project}=.").path)])
    assert saved_source(folder, "./include/twice.h").read_text() == HEADER


def test_later_modules_add_files_and_change_none(folder, project):
    program = build(project)
    library = compile_source("int f(void) { return 1; }", "library.c", flags=["-shared"])
    save_sources(folder, [module_of(program.path)])
    program.source.write_text("edited")
    save_sources(folder, [module_of(program.path), module_of(library.path, False)])
    assert names(folder) == ["library.c", "main.c", "twice.h"]
    assert saved_source(folder, program.source).read_text() == MAIN


def test_a_source_newer_than_its_binary_is_flagged(folder, project):
    program = build(project)
    os.utime(program.source, (0, program.path.stat().st_mtime + 5))
    save_sources(folder, [module_of(program.path)])
    assert [s.path for s in saved_sources(folder) if s.newer_than_binary] == [str(program.source)]


def test_a_huge_source_is_left_out(folder, project):
    program = build(project)
    os.truncate(program.source, sources.LARGEST_SOURCE + 1)
    save_sources(folder, [module_of(program.path)])
    assert names(folder) == ["twice.h"]


@pytest.mark.parametrize("same_build", [True, False])
def test_a_separate_debug_file_is_saved_if_it_is_of_this_build(folder, project, same_build):
    module = module_of(build(project).path)
    for step in ("--only-keep-debug main main.debug", "-g --add-gnu-debuglink=main.debug main"):
        subprocess.run(["objcopy", *step.split()], cwd=project, check=True)
    if not same_build:
        shutil.copy(compile_source("int main(void) {}").path, project / "main.debug")
    save_sources(folder, [module])
    if same_build:
        assert (
            saved_debug_file(folder, module).read_bytes() == (project / "main.debug").read_bytes()
        )
        assert names(folder) == ["main.c", "twice.h"]
    else:
        assert saved_debug_file(folder, module) is None


@pytest.mark.parametrize(
    ("path", "is_system"),
    [
        ("/usr/lib/x86_64-linux-gnu/libz.so.1", True),
        ("/opt/toolchain/lib/libstdc++.so.6.0.33", True),
        ("/opt/valgrind/vgpreload_core-amd64-linux.so", True),
        ("/usr/local/lib/libmine.so", False),
        ("/srv/app/lib/libcore.so", False),
    ],
)
def test_system_modules(path, is_system):
    assert is_system_module(module_of(path, is_program=False)) == is_system


def test_the_tree_that_the_cpp_library_was_built_in_is_not_the_users():
    assert is_system_source("/build/gcc/x86_64-linux-gnu/libstdc++-v3/include/ext/filebuf.h")
    assert is_system_source("/build/gcc/libstdc++-v3/src/c++11/ios.cc")
    assert not is_system_source("/build/app/src/c++11/ios.cc")


def test_a_bad_index_is_refused_and_leads_nowhere_outside(folder, project):
    program = build(project)
    save_sources(folder, [module_of(program.path)])
    index = folder / "sources" / "index.json"
    document = json.loads(index.read_text())
    for source in document["sources"]:
        source["copy"] = str(program.source)
    index.write_text(json.dumps(document))
    assert saved_source(folder, program.source) is None
    for text, words in (('{"version": 2}', "newer"), ("{", "damaged"), ("[]", "damaged")):
        index.write_text(text)
        with pytest.raises(RecordingError, match=words):
            saved_sources(folder)


def test_sources_are_saved_when_the_whole_run_falls_within_one_reading(monkeypatch, tmp_path):
    take_ring, stalls = SharedLog._take_ring, [0.5]

    def take_late(log, stream):
        time.sleep(stalls.pop() if stalls else 0)
        return take_ring(log, stream)

    monkeypatch.setattr(SharedLog, "_take_ring", take_late)
    program = compile_source("int main(void) { return 0; }\n")
    assert saved_source(record(program, folder=tmp_path).folder, program.source)
