import json
import shlex
import signal
import subprocess

import pytest
from backslice.analyses.ddmin import ddmin
from backslice.analyses.minimize import tester as testing
from backslice.commands import execute
from backslice.errors import BacksliceError
from backslice.session import Debugger, Listener
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.reduce.test_inputs import DOCUMENT
from tests.support import backslice, compile_program, compile_source, record, script


def minimize(debugger, output, *words):
    data = execute(debugger, shlex.join(["minimize", "-o", str(output), *map(str, words)])).data
    assert data["size"] == output.stat().st_size
    return data, output.read_bytes()


def minimize_commands(stdin, tmp_path, *words):
    recorded = record(compile_program("inputs/commands.c"), stdin=stdin)
    with Debugger.open(recorded.folder) as debugger:
        return minimize(debugger, tmp_path / "small", *words)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@settings(max_examples=30)
@given(st.binary(max_size=40), st.sets(st.integers(0, 39), max_size=4), st.integers(2, 4))
def test_ddmin_is_one_minimal_whatever_the_jobs_and_repeats_no_trial(data, picks, jobs):
    needed = {data[at] for at in picks if at < len(data)}
    results = []
    for count in (1, jobs):
        tried = []

        def fails(batch, tried=tried):
            tried.extend(batch)
            return [needed <= set(each) for each in batch]

        tester = testing.Tester(fails, lambda data: None, count)
        results.append(ddmin(data, tester))
        assert tester.runs == len(tried) == len(set(tried))
    assert results[0] == results[1]
    assert sorted(results[0]) == sorted(needed)


def test_the_thesis_example_shrinks_as_in_figure_4_8_and_no_file_is_touched(tmp_path):
    program = compile_program("inputs/frames.c")
    user = tmp_path / "user"
    user.mkdir()
    (user / "document").write_bytes(DOCUMENT)
    recorded = record(program, "document", "log", folder=user)
    before = contents(user)
    options = ["--input", "document", "-o", tmp_path / "small", "--jobs", 1, "--json"]
    found = json.loads(backslice("minimize", recorded.folder, *options, cwd=user).stdout)
    assert (tmp_path / "small").read_bytes() == b"SSNB/BP"
    assert (found["size"], found["confirmed"]) == (7, True)
    assert found["runs"] <= 17  # the thesis's count
    assert program.run(tmp_path / "small").returncode == -signal.SIGSEGV
    assert contents(user) == before


@pytest.mark.full
def test_an_abort_from_another_line_is_another_failure(tmp_path):
    found, small = minimize_commands(b"hello (1 (2 and more", tmp_path, "--input", "-")
    assert small == b"((a"
    assert found["confirmed"]


def test_bad_requests_get_plain_statements(tmp_path):
    recorded = record(compile_program("inputs/commands.c"), stdin=b"12", folder=tmp_path / "run")
    (tmp_path / "taken").write_text("mine")
    out = tmp_path / "out"
    before = contents(tmp_path)
    with Debugger.open(recorded.folder) as debugger:
        for words, message in [
            ([], "did not fail"),
            (["--check", "false"], "does not find the failure in the original run"),
            (["--input", "nothing"], r"did not read nothing. Its inputs are: - \(stdin\)"),
            (["-o", tmp_path / "taken"], "exists"),
            (["-o", tmp_path / "run" / "stdin", "--force"], "a file that the run used"),
            (["-o", recorded.folder / "x"], "inside the recording"),
            (["-o", tmp_path / "no" / "x"], "no folder"),
            (["--algorithm", "best"], "no such algorithm"),
            (["--rule", "no-such-rule"], "no-such-rule"),
            (["--jobs", 0], "jobs"),
            (["--quick"], "Use: minimize"),
        ]:
            with pytest.raises(BacksliceError, match=message):
                minimize(debugger, out, *words)
    assert contents(tmp_path) == before


def test_an_interrupt_leaves_the_best_so_far(tmp_path):
    program = compile_program("inputs/frames.c")
    output = tmp_path / "small"

    class Impatient(Listener):
        def progress(self, done, total):
            if output.exists() and output.stat().st_size < len(DOCUMENT):
                debugger.interrupt()

    with Debugger.open(record(program, stdin=DOCUMENT).folder, listener=Impatient()) as debugger:
        found, small = minimize(debugger, output, "--algorithm", "ddmin")
    assert (found["interrupted"], found["confirmed"], found["reduced"]) == (True, False, True)
    assert program.run(stdin=small).returncode == -signal.SIGSEGV


@pytest.mark.full
def test_a_rule_s_hit_is_the_failure_of_a_run_that_exits(tmp_path):
    found, small = minimize_commands(b"w 1 w 22 w", tmp_path)
    assert small == b"www"
    assert found["failure"].startswith("heap-overflow at commands.c")
    assert found["confirmed"]


@pytest.mark.full
def test_an_exit_status_is_a_failure(tmp_path):
    found, small = minimize_commands(b"12 ( 34 x 56", tmp_path, "--algorithm", "idthdd-star")
    assert (small, found["failure"], found["confirmed"]) == (b"(x", "exit status 3", True)


@pytest.mark.full
def test_a_check_command_replaces_the_test(tmp_path):
    check = 'grep -qx 12 && grep -q ! "$BACKSLICE_INPUT"'
    found, small = minimize_commands(b"only 7 or 5 ! ok", tmp_path, "--check", check)
    assert (small, found["confirmed"]) == (b"75!", True)


@pytest.mark.full
def test_a_minimal_input_cannot_be_reduced(tmp_path):
    recorded = record(compile_program("inputs/frames.c"), stdin=b"SSNB/BP")
    done = backslice("minimize", recorded.folder, "--input", "-", "-o", tmp_path / "small")
    assert "stdin cannot be reduced" in done.stdout
    assert (tmp_path / "small").read_bytes() == b"SSNB/BP"


COUNTS_BYTES = r"""
#include <stdlib.h>
#include <unistd.h>
int main(void) {
    char buffer[64];
    if (read(0, buffer, sizeof buffer) > 2)
        abort();
}
"""


@pytest.mark.full
def test_ddmin_takes_over_where_no_byte_is_relevant(tmp_path):
    with Debugger.open(record(compile_source(COUNTS_BYTES), stdin=b"aaaaaaaa").folder) as debugger:
        found, small = minimize(debugger, tmp_path / "small")
    assert (small, found["algorithm"]) == (b"aaa", "ddmin")
    assert "Plain ddmin was used" in found["notes"][0]


NEEDS_TWO_READS = r"""
#include <stdlib.h>
#include <unistd.h>
int main(void) {
    char buffer[64];
    read(0, buffer, sizeof buffer);
    write(1, "?", 1);
    if (read(0, buffer, sizeof buffer) > 0)
        abort();
}
"""


@pytest.mark.full
def test_a_failure_that_does_not_repeat_is_said_to(tmp_path):
    """The input came in two pieces, and a trial gets it in one."""
    command = [script("backslice"), "record", "-o", tmp_path / "run", "--"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*command, compile_source(NEEDS_TWO_READS).path], **pipes) as recorder:
        recorder.stdin.write(b"one")
        assert recorder.stdout.read(1) == b"?"
        recorder.stdin.write(b"two")
    done = backslice("minimize", tmp_path / "run", "-o", tmp_path / "small", status=2)
    assert "does not repeat" in done.stderr
    assert not (tmp_path / "small").exists()


MANY_ERRORS = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static char text[200];
static void die(void) { fputs("giving up\n", stderr); HOW; }
static void complain(const char *what) { fprintf(stderr, "%s\ngiving up\n", what); }
static int refuse(void) { return -1; }
static int check(void)
{
    if (!strchr(text, '(')) { FIRST; }
    if (strchr(text, '!')) { SECOND; }
    return 0;
fail:
    return -1;
}
int main(void)
{
    fread(text, 1, sizeof text - 1, stdin);
    if (check() < 0)
        return 1;
    return 0;
}
"""


@pytest.mark.parametrize(
    ("first", "second", "how"),
    [
        ("return -1", "return -1", ""),
        pytest.param("die()", "die()", "exit(1)", marks=pytest.mark.full),
        pytest.param("die()", "die()", "abort()", marks=pytest.mark.full),
        pytest.param("exit(1)", "return -1", "", marks=pytest.mark.full),
        pytest.param("goto fail", "goto fail", "", marks=pytest.mark.full),
        pytest.param("return refuse()", "return refuse()", "", marks=pytest.mark.full),
    ],
)
def test_another_error_with_the_same_status_and_last_line_is_another_failure(
    tmp_path, first, second, how
):
    source = MANY_ERRORS.replace("FIRST", first).replace("SECOND", second).replace("HOW", how)
    with Debugger.open(record(compile_source(source), stdin=b"f(x) is ! here").folder) as debugger:
        found, small = minimize(debugger, tmp_path / "small", "--algorithm", "ddmin")
    assert (small, found["confirmed"]) == (b"(!", True)


ONE_EXIT = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(void)
{
    char text[200] = "";
    fread(text, 1, sizeof text - 1, stdin);
    const char *problem = !strchr(text, '(') ? "no call" : strchr(text, '!') ? "stray mark" : NULL;
    if (problem) {
        fprintf(stderr, "%s in '%s'\nparsing failed\n", problem, text);
        exit(1);
    }
}
"""


@pytest.mark.full
def test_a_message_must_stay_the_same_but_for_what_it_quotes(tmp_path):
    with Debugger.open(record(compile_source(ONE_EXIT), stdin=b"qz(xk) ! jv").folder) as debugger:
        found, small = minimize(debugger, tmp_path / "small")
    assert (small, found["confirmed"]) == (b"(!", True)
