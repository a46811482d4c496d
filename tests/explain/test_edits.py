"""For each sort of slip, `explain` finds the edit that gives the right output, and names it."""

import pytest
from backslice.analyses.explain.variants import variants
from backslice.commands import execute
from backslice.session import Debugger

from tests.support import compile_program, record

pytestmark = pytest.mark.usefixtures("workspace")

PAIRS = [(5, 7), (9, 4), (13, 40), (31, 2)]
SLIPS = {
    "join": (lambda n, a, b: b * 7 if a <= b < 2 * a else -b, "Joining the tests"),
    "variable": (lambda n, a, b: (a + 3) * b, "Reading `height` in place of `width`"),
    "operator": (lambda n, a, b: b - a, "Subtracting one side of a `+`"),
    "offset": (lambda n, a, b: (a // b + 1) * 11, "Adding 1 to a value"),
    "addition": (lambda n, a, b: b + 200 * n, "Adding `stack->height++;` before"),
    "sign": (lambda n, a, b: (a >= b) * sum(d * d + 1 for d in range(a - b, 10)), "is signed"),
    "field": (lambda n, a, b: 100 * b + (a > b), "`last->run` in place of `last->rise`"),
}


def recorded(mark, pairs):
    text = "".join(f"{a} {b}\n" for a, b in pairs)
    program = compile_program("explain/slips.c")
    return record(program, list(SLIPS).index(mark), stdin=text.encode()).folder


def suspects(workspace, mark, pairs, options=""):
    results = (SLIPS[mark][0](n, *pair) for n, pair in enumerate(pairs, 1))
    (workspace / "right").write_text("".join(f"{each}\n" for each in results))
    with Debugger.open(recorded(mark, pairs)) as debugger:
        found = execute(debugger, f"explain --expect-stdout right {options}").data["suspects"]
    return {each["line"]: each for each in found}


@pytest.mark.full
@pytest.mark.parametrize("mark", SLIPS)
def test_the_edit_that_undoes_a_slip_is_named(workspace, mark):
    line = compile_program("explain/slips.c").line(mark)
    found = suspects(workspace, mark, PAIRS)
    assert line in list(found)[:3]
    assert found[line]["confirmed"]
    assert any(SLIPS[mark][1] in each["reason"] for each in found.values() if each["confirmed"])


@pytest.mark.full
def test_an_edit_that_spoils_a_passing_run_confirms_nothing(workspace):
    def confirmed(options):
        found = suspects(workspace, "operator", [(1, 1)], options).values()
        return {
            each["text"] for each in found if each["confirmed"] and "once" not in each["reason"]
        }

    cause = "total *= last + first; /* @operator */"
    assert confirmed("") > {cause}
    assert confirmed(f"--passing {recorded('operator', [(0, 6), (0, 9)])}") == {cause}


@pytest.mark.full
@pytest.mark.parametrize(
    ("mark", "right", "words"),
    [
        ("sum", "7 136", "Subtracting one side"),
        ("sum", "-7 136", "Subtracting one side"),
        ("wide", "11 137", "Changing 127 to 128"),
    ],
)
def test_edits_do_not_depend_on_how_the_line_was_compiled(workspace, mark, right, words):
    """This linker also puts the program's strings just behind its code."""
    flags = ["-Wl,-z,noseparate-code"]
    program = compile_program("explain/compiled.cpp", flags=flags)
    (workspace / "right").write_text(f"results: {right}\n")
    with Debugger.open(record(program).folder) as debugger:
        found = execute(debugger, "explain --expect-stdout right").data["suspects"]
    (suspect,) = (each for each in found if each["line"] == program.line(mark))
    assert suspect["confirmed"]
    assert words in suspect["reason"]


def test_a_long_line_does_not_use_up_the_variants():
    data = b",".join(b"%d" % n for n in range(1000)) + b"\nprint(a | b)\n"
    found = variants(data)
    assert found == variants(data)
    assert len(set(found) - {data}) == len(found) > 100
    assert sum(b"print" in each and b"(a | b)" not in each for each in found) > 10
