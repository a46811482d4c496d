"""`backslice check`: chains to the root cause, JSON, SARIF, suppressions and bad input."""

import json

import pytest
from backslice.findings.store import load, stored_paths

from tests.detectors.checking import build
from tests.support import backslice, compile_source, record

PAPERS_BUGS = {
    "shallow_copy.c": ("?php", "double-free"),
    "wrong_bound.c": ("more", "heap-overflow"),
    "unchecked_null.c": ("/no/such/folder", "null-pointer"),
    "long_name.c": ("a" * 250, "stack-smash"),
}


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / ".git").mkdir()
    return tmp_path


def findings(recorded, workspace, *options, status=1):
    done = backslice("check", recorded.folder, "--json", *options, cwd=workspace, status=status)
    return json.loads(done.stdout)["findings"]


@pytest.mark.parametrize(
    ("name", "level"),
    [
        pytest.param(name, level, marks=() if quick else pytest.mark.full)
        for name in PAPERS_BUGS
        for level in ("-O0", "-O2")
        for quick in [(name, level) in {("wrong_bound.c", "-O2"), ("unchecked_null.c", "-O0")}]
    ],
)
def test_the_root_cause_is_among_a_few_lines(name, level, workspace):
    argument, rule = PAPERS_BUGS[name]
    program = build(name, level)
    first = findings(record(program, argument), workspace)[0]
    assert (first["rule"], first["line"]) == (rule, program.line("failure"))
    assert all(chain[0]["line"] for chain in first["chains"])
    assert program.line("cause") in {hop["line"] for chain in first["chains"] for hop in chain}
    lists = [*first["chains"], first["stack"], first["allocated"] or [], first["freed"] or []]
    assert len({(place["file"], place["line"]) for places in lists for place in places}) <= 16


def test_a_double_free_in_text_sarif_and_the_editors_store(workspace):
    program = build("shallow_copy.c")
    folder = record(program, "?php").folder
    text = backslice("check", folder, "--sarif", "out.sarif", cwd=workspace, status=1).stdout
    assert f"{program.location('failure')}: double-free: `free` is given a block of 4" in text
    assert all(word in text for word in ("Allocated:", "Freed:", "copy->script", "1 finding."))

    (run,) = json.loads((workspace / "out.sarif").read_text())["runs"]
    (result,) = run["results"]
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == "double-free"
    second, first = (
        [
            step["location"]["physicalLocation"]["region"]["startLine"]
            for step in thread["locations"]
        ]
        for flow in result["codeFlows"]
        for thread in flow["threadFlows"]
    )
    assert second[-2:] == [program.line("cause"), program.line("failure")]
    assert first[0] == second[0]
    assert program.line("cause") not in first

    ((mark,),) = (load(path).marks for path in stored_paths(workspace))
    assert (mark.code, mark.severity, len(mark.chains)) == ("double-free", "error", 2)
    assert [stack.title for stack in mark.stacks] == ["called", "allocated", "freed"]
    assert mark.actions[0].command == f"goto {result['properties']['clock']}"

    rules = workspace / "known.rules"
    rules.write_text('suppress [double-*] in function "disc*" file "detectors/shallow_copy.c"')
    done = backslice("check", folder, "--suppressions", rules, cwd=workspace)
    assert done.stdout == "No findings (1 hit suppressed).\n"
    assert not stored_paths(workspace)


def test_an_undefined_values_chain_ends_at_its_block_and_not_at_an_earlier_owner(workspace):
    program = compile_source(
        """
        #include <stdlib.h>
        int main(void) {
            int *earlier = malloc(64);
            earlier[9] = 5;
            free(earlier);
            int *numbers = malloc(64); /* @allocated */
            int copy = numbers[9];     /* @copied */
            free(numbers);
            for (int i = 0; i < 3; i++)
                if (copy == 4)         /* @used */
                    return 1;
            return 0;
        }"""
    )
    (found,) = findings(record(program), workspace)
    assert (found["rule"], found["count"]) == ("uninitialized-read", 3)
    lines = [program.line(mark) for mark in ("used", "copied", "allocated")]
    assert [hop["line"] for hop in found["chains"][0]] == lines


@pytest.mark.full
def test_a_program_without_debug_information_gets_findings_without_chains(workspace):
    recorded = record(build("shallow_copy.c", "-O0", "-g0"), "?php")
    done = backslice("check", recorded.folder, cwd=workspace, status=1)
    assert "shallow_copy: double-free" in done.stdout
    assert "rebuild it with `-g`" in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--only", "heap-overflw"], "Did you mean `heap-overflow`?"),
        (["--rules", "wrong.rules"], "wrong.rules:1:22: `Allocatd` is not defined"),
        (["--rules", "none.rules"], "Cannot read the rule file none.rules"),
        (["--sarif", "none/out.sarif"], "name a file in a folder that exists"),
    ],
)
def test_bad_options_are_refused_before_any_work(options, message, workspace):
    (workspace / "wrong.rules").write_text("[x] detect <free r>: Allocatd(r)")
    assert message in backslice("check", "none", *options, cwd=workspace, status=2).stderr


WRAPPED_LEAKS = """
#include <stdlib.h>
static void *allocate(size_t size) { return malloc(size); }
int main(void)
{
    for (int i = 0; i < 3; i++)
        allocate(10);
    allocate(200);
    return allocate(0) == (void *)1;
}
"""


@pytest.mark.full
def test_leaks_through_one_wrapper_are_told_apart(workspace):
    found = findings(record(compile_source(WRAPPED_LEAKS)), workspace)
    counts = {each["message"].split(" is never")[0]: each["count"] for each in found}
    assert counts.items() >= {"A block of 10 bytes": 3, "A block of 200 bytes": 1}.items()
