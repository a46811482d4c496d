"""`find`, `--printed` and `--expect-stdout`."""

import codecs
import json

import pytest
from backslice.errors import BacksliceError
from backslice.findings import store

from tests.support import backslice, compile_program
from tests.symptoms.asking import asking

EVERY_WAY = '--regex "early| and|#|direct|gathered|listed|worker|row734|fewer"'
PRINTERS = ["early", "second_half", "putchar", "write", "writev", "say", "worker", "emit", "fixed"]


@pytest.fixture(scope="module")
def run(module_workspace):
    with asking(compile_program("symptoms/printing.c"), folder=module_workspace) as asker:
        yield asker


def test_each_text_leads_to_the_call_that_printed_it(run):
    assert run.printers(EVERY_WAY) == PRINTERS


def test_the_console_goes_to_the_call(run):
    [match] = run.data("find row734=-1")["matches"]
    assert (match["stream"], match["text"]) == ("stdout", "row734=-1")
    assert run.debugger.clock == match["clock"]
    assert run.data("print value")["value"] == "-1"


def test_matches_are_counted_and_paged(run):
    page = run.data(r"find --no-go --regex 'row\d+' --skip 500 --limit 2")
    assert page["count"] == 1000
    assert [each["text"] for each in page["matches"]] == ["row500", "row501"]
    assert "--skip 502" in run.text("find --no-go row --skip 500 --limit 2")


def test_a_line_of_output_is_named_by_its_number(run):
    listed = run.data("info output --limit 2000")
    assert listed["count"] == len(listed["lines"])
    [line] = (each for each in listed["lines"] if "row734=-1" in each["text"])
    assert run.data(f"info output --skip {line['number'] - 1} --limit 1")["lines"] == [line]
    assert run.mark(run.data(f"printed {line['number']}")["stop"]["place"]) == "emit"
    assert run.data("print value")["value"] == "-1"
    assert run.origins(f"--output-line {line['number']}") == run.origins("--printed row734=-1")
    with pytest.raises(BacksliceError, match="`info output` lists them"):
        run.data(f"printed {listed['count'] + 1}")


def test_only_the_argument_that_became_the_text_is_followed(run):
    assert run.origins("--printed =-1") == ["bad_price"]
    lines = run.sliced("--printed '41 and    42'")  # Two calls printed it.
    assert {"apples", "pears"} <= lines
    assert not {"weight", "last"} & lines


def test_expected_output(run, tmp_path):
    expected = tmp_path / "expected"
    right = run.recorded.stdout.replace(b"=-1", b"=2202")
    expected.write_bytes(codecs.BOM_UTF8 + right.replace(b"\n", b"\r\n").rstrip())
    answer = run.data(f"why --expect-stdout {expected}")
    assert run.mark(answer["chain"][-1]) == "bad_price"
    assert 'is "row734=-1", and not "row734=2202"' in answer["symptom"]["message"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("why --printed nowhere", "never printed"),
        ("why apples --printed 41", "either an expression or --printed"),
        (f"why --printed {'x' * 1001}", "at most 1,000 bytes"),
        ("slice --expect-stdout missing.txt", "Cannot read missing.txt"),
        ("slice --expect-stdout stdout", "just what was expected"),
        ("why --failure 1", "no failure 1"),
        ("find --regex (", "not a regular expression"),
        ("find ''", "which text"),
    ],
)
def test_bad_questions(run, line, message):
    with pytest.raises(BacksliceError, match=message):
        run.data(line)


@pytest.mark.full
@pytest.mark.parametrize(
    ("text", "origins"),
    [
        ("2.50", ["weight"]),
        ("'<77'", ["last"]),  # on the stack
        ("'#'", ["letter"]),
        ("41:42", ["pears"]),  # through `snprintf` and `write`
        ("'then 42'", ["pears"]),  # through a `va_list`
        ("'fewer apples'", ["apples", "pears"]),  # fixed text, so its condition
    ],
)
def test_kinds_of_arguments(run, text, origins):
    assert run.origins(f"--printed {text}") == origins


@pytest.mark.full
def test_output_that_ends_too_soon(run, tmp_path):
    (tmp_path / "expected").write_bytes(run.recorded.stdout + b"more\n")
    symptom = run.data(f"why --expect-stdout {tmp_path}/expected")["symptom"]
    assert symptom["kind"] == "missing-output"


@pytest.mark.full
def test_the_command_line(run):
    found = json.loads(backslice("find", run.recorded.folder, "worker", "--json").stdout)
    assert [(run.mark(each), each["thread"]) for each in found["matches"]] == [("worker", 2)]
    assert "no such text" in backslice("find", run.recorded.folder, "absent", status=1).stdout


@pytest.mark.full
def test_a_branch_has_its_own_output(run):
    run.data(f"goto {run.recorded.program.location('many')}")
    run.data("set last = 99")
    try:
        assert run.printers("'<99>'") == ["many"]
        assert run.printers("early") == ["early"]
    finally:
        run.data("branch 0")


@pytest.mark.full
@pytest.mark.parametrize(
    ("flags", "mode"),
    [
        ((), "none"),
        ((), "line"),
        ((), "crash"),
        (("-O2", "-D_FORTIFY_SOURCE=2", "-static"), "full"),
    ],
)
def test_whatever_the_buffering(flags, mode, tmp_path):
    with asking(compile_program("symptoms/printing.c", flags=flags), mode, folder=tmp_path) as run:
        assert run.printers(EVERY_WAY) == PRINTERS
        assert run.origins("--printed '   42'") == ["pears"]


@pytest.mark.full
def test_wide_streams(tmp_path):
    with asking(compile_program("symptoms/printing.c"), "wide", folder=tmp_path) as run:
        assert run.printers("wide") == ["wide_first", "wide_second"]


@pytest.mark.full
@pytest.mark.parametrize("args", [(), ("unsynchronised",)])
def test_iostreams(args, tmp_path):
    with asking(compile_program("symptoms/streams.cpp"), *args, folder=tmp_path) as run:
        found = run.printers('--regex "ada| at|long end|warned|total"')
        assert found == ["first", "second", "long", "warned", "strings"]
        assert run.sliced("--printed '1200 at   0.75'") == {"first", "second", "count", "mean"}
        if not args:
            assert run.origins("--printed lovelace") == ["name"]
            assert run.origins("--printed 'total 1200'") == ["count"]
            assert run.origins("--printed 'note 99'") == ["other"]


@pytest.mark.full
def test_a_function_that_ends_by_jumping_to_printf(tmp_path):
    with asking(compile_program("symptoms/jumping.c", flags=["-O2"]), folder=tmp_path) as run:
        assert run.printers("21") == ["print"]
        for _ in range(2):  # The first leaves checkpoints, which change how a step is searched for.
            answer = run.data("why --printed 21")
            assert answer["chain"][0]["value"] == "21"
        with pytest.raises(BacksliceError, match="always inlined"):
            run.data("calls wait_a_while")


@pytest.mark.full
def test_the_console_goes_to_the_line_that_a_fortified_printf_is_inlined_in(tmp_path):
    program = compile_program("symptoms/jumping.c", flags=["-O2", "-D_FORTIFY_SOURCE=2"])
    with asking(program, folder=tmp_path) as run:
        for command in ("find 21", "printed 1"):
            run.data(command)
            assert run.debugger.frame.place.line == program.line("print")


REASONS = {
    "No such file": "missing",
    "Bad file descriptor": "closed",
    "Not a directory": "file",
    "File exists": "exists",
    "Is a directory": "folder",
    "Numerical result": "range",
    "Invalid argument": "invalid",
    "No space": "assigned",
    "Illegal seek": "first",
}


@pytest.mark.full
@pytest.mark.parametrize("flags", [("-O0",), ("-O2", "-static")], ids="".join)
def test_a_reason_leads_to_the_call_that_failed(flags, module_workspace, tmp_path):
    program = compile_program("symptoms/reasons.c", flags=flags)
    with asking(program, "label", folder=tmp_path) as asker:
        origins = {text: asker.origins(f"--printed '{text}'") for text in REASONS}
        assert origins == {text: [mark] for text, mark in REASONS.items()}
        assert "system call `close`" in asker.text("why --printed 'Bad file'")
        assert "closed" in asker.sliced("--printed 'Bad file'")
        whole = asker.data("why --printed '42 percent: Not a directory'")
        uses = [each["chain"][0]["value"] for each in (whole, *whole["others"])]
        assert uses == ["20 (ENOTDIR)", "42"]
        shown = [store.load(each) for each in store.stored_paths(module_workspace)]
        shown = [each for each in shown if each.run == asker.debugger.run]
        [mark] = (m for each in shown for m in each.marks if m.chains)
        assert [each.hops[0].value for each in mark.chains] == uses
