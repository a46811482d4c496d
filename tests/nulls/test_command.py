"""`backslice analyze` on a project: its outputs, its cache, and bad input."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support import backslice, compile_program, find_marks
from tests.support.cache import ROOT

FILES = {
    "include/store.h": "struct item { const char *name; };\nstruct item *find(int key);\n",
    "src/store.c": """\
#include <stdlib.h>
#include "store.h"
static struct item only = {"only"};
struct item *find(int key) {
    if (key > LIMIT) /* @condition */
        return NULL; /* @origin */
    return &only;
}
""",
    "src/main.c": """\
#include <stdlib.h>
#include "store.h"
int main(int argc, char **argv) {
    char *block = malloc(2);
    *block = find(0)->name[0]; /* @allocated */
    struct item *item = find(argc); /* @assigned */
    return item->name[0]; /* @use */
}
""",
}
LINE = find_marks(FILES["src/store.c"]) | find_marks(FILES["src/main.c"])
GCC_ONLY = "-fanalyzer -Wlogical-op -fno-tree-vrp -mindirect-branch=thunk -fplugin=./evil.so"


@pytest.fixture
def project(tmp_path, monkeypatch):
    root = tmp_path / "my prøject"
    for name, text in {**FILES, ".git/HEAD": "", "build/flags.rsp": "-I../include"}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    command = (
        f"touch ran; cc -I../include -D 'LIMIT=(1 + 1)' {GCC_ONLY} $(touch ran) -c ../src/store.c"
    )
    entries = [
        {"file": "../src/store.c", "command": command},
        {"file": str(root / "src/main.c"), "arguments": ["cc", "@flags.rsp", "-MD", "-MF", "ran"]},
    ]
    write_database(root, entries)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return root


def write_database(root, entries):
    entries = [{"directory": str(root / "build"), **each} for each in entries]
    (root / "build/compile_commands.json").write_text(json.dumps(entries))


def analyze(root, *words, status=1):
    return json.loads(backslice("analyze", "--json", *words, cwd=root, status=status).stdout)


def lines(places):
    return [each["line"] for each in places]


def test_a_null_across_files_in_every_form(project):
    result = analyze(project, "--sarif", "out.sarif", "--page", "out.html")
    (finding,) = result["findings"]
    path = [LINE["use"], LINE["assigned"], LINE["origin"]]
    assert (finding["rule"], finding["function"]) == ("possible-null", "main")
    assert lines(finding["chains"][0]) == path
    assert finding["conditions"][-1]["note"] == "`key > (1 + 1)` is true"
    assert (result["unconfirmed"], result["partial"], result["refuted"]) == ([], False, 1)
    assert not list(project.rglob("ran"))

    (logged,) = json.loads((project / "out.sarif").read_text())["runs"][0]["results"]
    steps = [
        s["location"]["physicalLocation"]
        for s in logged["codeFlows"][0]["threadFlows"][0]["locations"]
    ]
    assert [step["region"]["startLine"] for step in steps] == path[::-1]
    assert steps[0]["artifactLocation"]["uri"] == "src/store.c"
    page = (project / "out.html").read_text()
    assert "which hop should have tested it" in page and "recording has no copy" not in page

    (project / "known.rules").write_text('suppress [possible-null] in function "ma*"\n')
    done = backslice("analyze", "--suppressions", "known.rules", cwd=project)
    assert done.stdout.startswith("No findings in 2 files (1 suppressed).") and not done.stderr
    assert not list(project.glob(".backslice/findings/*"))


@pytest.mark.full
def test_the_cache_follows_edits_and_options(project):
    assert lines(analyze(project)["findings"]) == [LINE["use"]]
    assert lines(analyze(project, "--allocation-failure")["findings"]) == [
        LINE["allocated"],
        LINE["use"],
    ]
    (project / "src/main.c").write_text("\n" + FILES["src/main.c"])
    assert lines(analyze(project)["findings"]) == [LINE["use"] + 1]
    with (project / "include/store.h").open("a") as header:
        header.write("#undef LIMIT\n#define LIMIT 2147483647\n")
    assert analyze(project, status=0)["unconfirmed"] == []


@pytest.mark.full
def test_each_bad_file_is_named_and_the_rest_is_analysed(project):
    bad = {
        "broken.c": ("int f(void) { return 1 }", "does not parse (line 1"),
        "lacking.c": ('#include "config.h"', "the header config.h is missing"),
        "latin.c": ('#include "caf\xe9.h"', ".h is missing"),
        "other.cpp": ("class A {};", "is C++"),
        "deep.c": ("int f(int x) { return " + "!" * 200_000 + "x; }", "too deeply"),
    }
    for name, (text, _) in bad.items():
        (project / "src" / name).write_text(text, "latin-1")
    (project / "build/compile_commands.json").unlink()
    done = backslice("analyze", "src", "-Iinclude", "-D", "LIMIT=2", cwd=project, status=1)
    for name, (_, cause) in bad.items():
        assert any(f"src/{name}: " in line and cause in line for line in done.stderr.splitlines())
    assert f"src/main.c:{LINE['use']}: possible-null" in done.stdout
    assert "The result is partial: code in 5 files was left out." in done.stdout


@pytest.mark.parametrize(
    ("content", "message"),
    [('[{"file": 3}]', "is not a compilation database"), ("[]", "lists no C file")],
)
def test_a_bad_database_is_refused(project, content, message):
    (project / "build/compile_commands.json").write_text(content)
    assert message in backslice("analyze", "-p", "build", cwd=project, status=2).stderr


@pytest.mark.full
def test_what_the_budget_cannot_settle_is_unconfirmed(tmp_path):
    """The solver would have to factor a number, and the search to find one path in 2**60."""
    flips = "    if (*bits++) sum = 2 * sum + 1; else sum = 2 * sum;\n" * 60
    text = f"""\
int factors(unsigned a, unsigned b) {{
    int *p = 0;
    return (unsigned long)a * b == 2654435761ul * 2246822519ul ? *p : 0; /* @solver */
}}
int paths(const char *bits) {{
    int *p = 0;
    unsigned long sum = 0;
{flips}    return sum == 0x9e3779b97f4a7c1 ? *p : 0; /* @paths */
}}
"""
    (tmp_path / "hard.c").write_text(text)
    result = analyze(tmp_path, "hard.c", "--no-cache", status=None)
    assert lines(result["unconfirmed"]) == list(find_marks(text).values())


@pytest.mark.full
def test_code_without_source_may_be_what_keeps_the_null_away(tmp_path):
    text = """\
void die(void), insist(int);
int first(int k) { int *p = k ? &k : 0; if (!p) die(); return *p; }
int second(int k) { int *p = k ? &k : 0; insist(p != 0); return *p; }
int third(unsigned k) { int *p = 0; return __builtin_popcount(k) > 40 ? *p : 0; }
"""
    (tmp_path / "part.c").write_text(text)
    assert lines(analyze(tmp_path, "part.c", "--no-cache", status=0)["unconfirmed"]) == [2, 3, 4]


@pytest.mark.full
def test_a_database_from_cmake(project):
    (project / "CMakeLists.txt").write_text(
        """cmake_minimum_required(VERSION 3.16)
        project(p C)
        add_executable(p src/main.c src/store.c)
        target_include_directories(p PRIVATE include)
        target_compile_definitions(p PRIVATE LIMIT=2)
        target_precompile_headers(p PRIVATE <stdio.h>)
        target_compile_options(p PRIVATE -Wlogical-op)"""
    )
    shutil.rmtree(project / "build")
    for command in (["-B", "build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"], ["--build", "build"]):
        subprocess.run(["cmake", *command], cwd=project, check=True, capture_output=True)
    result = analyze(project)
    assert lines(result["findings"]) == [LINE["use"]] and not result["partial"]


def test_a_precompiled_header_as_meson_lists_it(project):
    (project / "pch").mkdir()
    (project / "pch/all.h").write_text("#define LIMIT 2\n")
    entries = [{"file": "../pch/all.h", "command": "cc -c", "output": "p.p/all.h.gch"}]
    for name in ("main", "store"):
        command = "cc -Ip.p -I../include -fpch-preprocess -include all.h -c"
        entries.append({"file": f"../src/{name}.c", "command": command, "output": f"p.p/{name}.o"})
    write_database(project, entries)
    assert lines(analyze(project)["findings"]) == [LINE["use"]]


def test_other_commands_load_neither_clang_nor_z3():
    code = (
        "import sys; from backslice.commands import all_commands; all_commands(); "
        "print([m for m in sys.modules if m.startswith(('clang', 'z3')) or '.nulls.' in m])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], env=os.environ) == b"[]\n"


def test_the_copies_in_a_recording_are_not_the_project(tmp_path):
    program = compile_program(ROOT / "examples" / "settings.c", folder=tmp_path / "src")
    (tmp_path / "src" / "manifest.json").write_text('{"name": "not a recording"}')
    backslice("record", "-o", "run.rec", "--", program.path, cwd=tmp_path, status=None)
    assert list((tmp_path / "run.rec").rglob("settings.c"))
    assert "1 finding in 1 file." in backslice("analyze", cwd=tmp_path, status=1).stdout
