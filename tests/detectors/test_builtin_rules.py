"""Each built-in rule fires on its bugs, at their lines, and not on their twins or on odd code."""

import shutil

import pytest

from tests.detectors.checking import build, marked, memcheck, reports_of
from tests.support import find_marks, record

SURVIVED = {
    "memory.c": {
        "heap-overflow": """write_past_end read_before_start into_neighbour aligned_forms shrunk
            string_copy unterminated long_memcpy long_read in_thread in_handler""",
        "dangling-pointer": "after_free after_reuse after_much_reuse after_realloc",
        "null-pointer": "null_handled",
        "uninitialized-read": """unset_heap unset_local unset_index unset_bit unset_padding
            unset_double unset_written unset_growth""",
        "definite-leak": "lost_list lost_cycle",
    },
    "objects.cpp": {
        "heap-overflow": "past_array past_aligned",
        "dangling-pointer": "after_delete stale_element",
        "uninitialized-read": "unset_member",
        "definite-leak": "lost_object",
    },
}

FATAL = [
    ("memory.c", "freed_twice", "double-free"),
    ("memory.c", "freed_inside", "unmatched-free"),
    ("memory.c", "null_member", "null-pointer"),
    ("memory.c", "null_function", "null-pointer"),
    ("memory.c", "smash_by_loop", "stack-smash"),
    ("memory.c", "freed_static", "unmatched-free"),
    ("memory.c", "null_string", "null-pointer"),
    ("memory.c", "smash_by_string", "stack-smash"),
    ("objects.cpp", "deleted_twice", "double-free"),
    ("objects.cpp", "array_as_object", "unmatched-free"),
]

# Why Memcheck has no error on these lines. It has one on every other line that a rule reports.
UNSEEN_BY_MEMCHECK = {
    "into_neighbour": "the address is within another live block",
    "smash_by_loop": "it does not watch the stack",
    "smash_by_string": "it does not watch the stack",
    "null_function": "its stack has lost the caller's line, or shows it only as a crash",
}

LEVELS = ["-O0", "-O2"]
full = pytest.mark.full


def survived(name):
    return {(case, rule) for rule, cases in SURVIVED[name].items() for case in cases.split()}


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        *(("memory.c", level) for level in LEVELS),
        *(pytest.param("objects.cpp", level, marks=full) for level in LEVELS),
        pytest.param("memory.c", "-O2 -static", marks=full),
    ],
)
def test_each_bug_is_found_at_its_line_and_no_twin_is(name, flags):
    program = build(name, *flags.split())
    assert marked(program, reports_of(record(program, "all", "bad"))) == survived(name)
    assert reports_of(record(program, "all")) == []


@pytest.mark.parametrize(
    ("level", "name", "case", "rule"),
    [
        pytest.param(level, *case, marks=() if level == "-O2" and index < 5 else full)
        for level in LEVELS
        for index, case in enumerate(FATAL)
    ],
)
def test_a_fatal_bug_is_found_before_it_strikes(level, name, case, rule):
    program = build(name, level)
    recorded = record(program, case, "bad")
    reports = reports_of(recorded, only=[rule])
    assert marked(program, reports) == {(case, rule)}
    with recorded.open() as recording:
        assert recording.fatal_signal
        assert reports[0].clock <= recording.end


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("gcc", "-O0"),
        ("gcc", "-O2"),
        pytest.param("gcc", "-O3 -mavx2 -mbmi2 -mfma", marks=full),
        pytest.param("gcc", "-O2 -static", marks=full),
        pytest.param("clang", "-O2", marks=full),
    ],
)
def test_correct_idioms_raise_nothing(compiler, flags):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    program = build("idioms.c", *flags.split(), compiler=compiler)
    recorded = record(program, "all")
    with recorded.open() as recording:
        assert recording.exit_code == 0
    assert marked(program, reports_of(recorded)) == set()


def test_possible_leak_names_what_is_kept_but_not_the_librarys_own():
    program = build("memory.c")
    reports = reports_of(record(program, "all"), only=["possible-leak"])
    assert marked(program, reports) == {
        ("lost_list", "possible-leak"),
        ("lost_cycle", "possible-leak"),
    }
    assert [report.count for report in reports] == [3, 1]


@full
@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("name", SURVIVED)
def test_memcheck_agrees_but_for_the_known_differences(name, level):
    program = build(name, level)
    marks = {line: mark for mark, line in find_marks(program.source.read_text()).items()}
    if (name, level) == ("objects.cpp", "-O2"):
        # Memcheck sees this read too, but names the line of the inlined call around it.
        marks[program.line("stale_element") - 1] = "stale_element"

    def seen(*arguments):
        errors = memcheck([program.path, *arguments])
        lines = ([n for file, n in stack if file == str(program.source)] for _, stack in errors)
        return {next((marks[n] for n in stack if n in marks), None) for stack in lines}

    fatal = {case for file, case, _ in FATAL if file == name} - set(UNSEEN_BY_MEMCHECK)
    ours = {case for case, _ in survived(name)} - set(UNSEEN_BY_MEMCHECK)
    assert seen("all") == set()
    assert seen("all", "bad") == ours
    if level == "-O0":
        assert all(case in seen(case, "bad") for case in fatal)


@full
def test_memchecks_reports_on_the_idioms_are_its_known_false_ones():
    program = build("idioms.c", "-O2")
    reasons = {
        "packed": "it sees only aligned pointers",
        "past_end": "it does not count a pointer just past the end",
        "environment": "it has libc free the environment at exit",
        "reused_stack": "a coroutine's popped frames stay unaddressable for it",
    }
    known = {(str(program.source), program.line(mark)) for mark in reasons}
    errors = memcheck([program.path, "all"])
    assert errors
    assert [heading for heading, stack in errors if known.isdisjoint(stack)] == []


@full
@pytest.mark.parametrize(
    ("name", "argument", "is_seen"),
    [
        ("shallow_copy.c", "?php", True),
        ("wrong_bound.c", "more", True),
        ("unchecked_null.c", "/no/such/folder", True),
        ("long_name.c", "a" * 250, False),  # it does not watch the stack
    ],
    ids=range(4),
)
def test_memcheck_on_the_papers_bugs(name, argument, is_seen):
    program = build(name)
    failure = (str(program.source), program.line("failure"))
    assert any(failure in stack for _, stack in memcheck([program.path, argument])) == is_seen
    assert memcheck([program.path]) == reports_of(record(program)) == []


@full
def test_memcheck_knows_nothing_of_a_custom_allocator():
    assert memcheck([build("own_rules.c").path, "bad"]) == []
