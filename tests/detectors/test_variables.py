"""Errors beyond the heap: in locals, globals, containers, mappings and fibers."""

import shutil

import pytest

from tests.detectors.bug_collection import blamed, build_bugs, cases_of, rule_of
from tests.detectors.checking import reports_of
from tests.detectors.generated_variables import generate
from tests.support import compile_source, record

full = pytest.mark.full

UNSEEN = {
    "local_inner_member": "the access stays within the variable",
    "global_literal": "a literal has no symbol",
    "global_thread_local": "its address is not a constant",
    "container_iterator": "only `operator[]` and `front` are followed",
    "container_deque": "its size is not known",
    "dangling_plain_temporary": "no destructor tells when it ends",
}
UNSEEN_WHEN_OPTIMIZED = {
    "local_variable_length": "its size is in no fixed place",
    "dangling_parameter": "the parameter has no fixed place",
    "dangling_after_block": "scopes cannot be trusted",
    "dangling_after_loop": "scopes cannot be trusted",
}


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("variables.c", "-O0"),
        pytest.param("variables.c", "-O2", marks=full),
        pytest.param("variables.c", "-O0 -gdwarf-4", marks=full),
        pytest.param("lifetimes.cpp", "-O0", marks=full),
        pytest.param("fibers.c", "-O0", marks=full),
    ],
)
def test_each_bug_is_found_at_its_line_and_no_twin_is(name, flags):
    program = build_bugs(name, *flags.split())
    unseen = UNSEEN | (UNSEEN_WHEN_OPTIMIZED if "-O2" in flags else {})
    cases = {case for case in cases_of(program) if not case.startswith("dies")} - set(unseen)
    found = blamed(program, reports_of(record(program, "all", "bad")))
    found = {(case, rule) for case, rule in found if case not in unseen}
    assert found == {(case, rule_of(case)) for case in cases}
    assert reports_of(record(program, "all")) == []


@full
@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("unmapped", "has been unmapped"),
        ("read_only", "protection forbids it"),
        ("past_mapping", "protection forbids it"),
        ("past_file", "the mapped file does not reach"),
        ("wild_pointer", "nothing is mapped there"),
        ("wild_call", "A call at address 0x7654321000"),
        ("misaligned", "needs an aligned address"),
        ("recursing", "the stack is used up"),
    ],
)
def test_a_run_that_dies_of_an_access_is_told_why(case, cause):
    program = build_bugs("variables.c")
    (report,) = reports_of(record(program, f"dies_{case}", "bad"))
    assert report.rule == "invalid-access"
    assert cause in report.message
    assert report.place.file == str(program.source)


@full
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_addresses_at_the_edges_of_variables_raise_nothing(compiler, level):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    recorded = record(build_bugs("variable_idioms.cpp", level, compiler=compiler), "all")
    with recorded.open() as recording:
        assert recording.exit_code == 0
    assert reports_of(recorded) == []


@full
@pytest.mark.parametrize("build", ["gcc -O0", "gcc -O2", "clang -O2"])
def test_generated_correct_programs_raise_nothing(build):
    compiler, level = build.split()
    program = compile_source(generate(1, functions=40), flags=[level, "-w"], compiler=compiler)
    assert reports_of(record(program)) == []


GRIDS = """
#include <string.h>
static int sum(int count, int *values) { return count ? *values + sum(count - 1, values + 1) : 0; }
static int grids(int depth, int bad) {
    int total = 0, *kept;
    for (int rows = 3; rows > 0; rows--) {
        typedef short Row[rows + depth];
        Row grid[rows][2];
        int line[rows];
        memset(grid, 0, sizeof grid + (bad && rows == 2)); /* @grid */
        for (int *each = line + rows; each > line;)
            *--each = grid[rows - 1][1][rows + depth - 1];
        total += sum(rows, kept = line) + (depth ? grids(depth - 1, 0) : 0);
        if (bad && rows == 1)
            total += line[-1] * bad; /* @before */
    }
    return bad ? *kept : total; /* @stale */
}
int main(int argc, char **argv) { grids(1, argc > 1); }
"""


@full
def test_a_variable_length_array_has_the_bounds_of_each_round_and_call():
    program = compile_source(GRIDS)
    assert reports_of(record(program)) == []
    found = {each.place.line: each for each in reports_of(record(program, "bad"))}
    rules = {"grid": "local-overflow", "before": "local-overflow", "stale": "dangling-local"}
    assert {line: each.rule for line, each in found.items()} == {
        program.line(mark): rule for mark, rule in rules.items()
    }
    assert "`grid`, a local of 24 bytes" in found[program.line("grid")].message


def test_a_register_that_is_changed_bit_by_bit_stays_defined():
    """VEX does `bts` through the stack, next to memory that the pass marks as undefined."""
    program = compile_source(
        """
        int main(int argc, char **argv) {
            long set = 0, bit = argc;
            __asm__("bts %1, %0; bts %1, %0; bts %1, %0" : "+r"(set) : "r"(bit));
            if (set != 2)
                return 1;
        }"""
    )
    assert reports_of(record(program)) == []


JEMALLOC = """
#include <cstdlib>
#include <jemalloc/jemalloc.h>
struct Owner { void *block = malloc(8); } *kept;
static void lose() {
    void *volatile lost = malloc(40); /* @malloc */
    lost = new long[600];             /* @new */
    lost = nullptr;
}
int main() {
    kept = new Owner;
    delete new long;
    free(mallocx(10, 0));
    sdallocx(malloc(10), 10, 0);
    lose();
}"""


@full
def test_leaks_are_found_with_a_statically_linked_jemalloc():
    program = compile_source(JEMALLOC, "pooled.cpp", flags=["-l:libjemalloc_pic.a", "-lm", "-ldl"])
    found = {(each.rule, each.place.line) for each in reports_of(record(program))}
    assert found == {("definite-leak", program.line(mark)) for mark in ("malloc", "new")}
