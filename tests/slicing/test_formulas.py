"""`why` through arithmetic, optimised variables, and code that has no debug information."""

import subprocess

import pytest
from backslice.commands import execute

from tests.slicing.support import opened
from tests.support import backslice, compile_program, compile_source, record


def ask(debugger, program, question, mark="end"):
    return execute(debugger, f"{question} --at {program.location(mark)}")


def hops(result):
    return [(hop["line"], hop["variable"], hop["value"]) for hop in result.data["chain"]]


@pytest.fixture(scope="module")
def program():
    return compile_program("slicing/formulas.c")


@pytest.fixture(scope="module")
def run(program, module_workspace, tmp_path_factory):
    with opened(record(program, "fragile glass", folder=tmp_path_factory.mktemp("run"))) as (
        debugger,
        _,
    ):
        yield lambda *question: ask(debugger, program, *question)


def test_a_chain_goes_through_conversions_and_arithmetic_on_one_value(run, program):
    found, line = run("why weight"), program.line
    assert hops(found)[-3:] == [
        (line("weight"), "grams", "22"),
        (line("grams"), "grams", "22"),
        (line("count"), "count", "7"),
    ]
    assert (line("kilos"), "(returned)", "0.021999999999999999") in hops(found)
    assert found.data["end"] == "constant"
    changed = f"{program.location('grams')}, {program.location('kilos')}"
    assert f"is computed at {changed} from one that is a constant" in found.text.plain


@pytest.mark.parametrize(
    ("expression", "origin", "end"),
    [
        ("rest", "count", "constant"),
        ("both", "both", "computed"),
        ("rounds", "rounds", "computed"),
        ("middle", "table", "allocated"),
        ("wrong", "net", "never written"),
        ("recalled", "recalled", "never written"),
        ("copy.label", "typed", "input"),
    ],
)
def test_it_goes_on_only_while_one_operand_is_to_blame(run, program, expression, origin, end):
    found = run(f"why {expression}")
    assert (hops(found)[-1][0], found.data["end"]) == (program.line(origin), end)
    assert not any("$" in variable for _, variable, _ in hops(found))
    assert ("from `gross`, which" in found.text.plain) == (expression == "wrong")


def test_a_local_that_holds_what_the_loader_left_is_named(run):
    assert "from `unset`, which was never written" in run("why from_start").text.plain


def test_a_hop_is_not_named_after_a_variable_that_does_not_hold_it(run, program):
    assert hops(run("why two"))[-1] == (program.line("two"), "(temporary)", "9")
    assert hops(run("why cursor"))[-1][:2] == (program.line("cursor"), "cursor")


def test_what_follows_a_string_is_no_input_of_it(run):
    shown = run("inputs copy.label").text.plain
    assert shown.count("argv[") == 1 and "argv[1]" in shown and "env " not in shown


def test_an_argument_is_shown_as_it_was_written(run, program):
    assert (program.line("picked"), "grams - 2", "20") in hops(run("why picked"))


def test_a_string_is_shown_whole(run, program):
    assert hops(run("why parcel.label"))[1:] == [
        (program.line("label"), "parcel.label", '"fragile glass"'),
        (program.line("typed"), "typed", '"fragile glass"'),
    ]


def test_on_the_line_that_first_assigns_a_variable_the_new_value_is_meant(run, program):
    found = run("why grams", "grams")
    assert (hops(found)[0][2], hops(found)[-1][0]) == ("22", program.line("count"))
    lines = run("slice grams --kind value", "grams").data["lines"]
    assert program.line("count") in [each["line"] for each in lines]
    assert hops(run("why rounds", "rounds"))[0][2] == "49"


@pytest.mark.parametrize(("expression", "function"), [("one", "first"), ("two", "last")])
def test_functions_that_share_a_line_are_told_apart(run, program, expression, function):
    for question, key in (("why", "chain"), ("slice", "lines")):
        found = run(f"{question} {expression}").data[key]
        assert {each["function"] for each in found if each["line"] == program.line("shared")} == {
            function
        }


@pytest.mark.full
def test_a_detector_s_chain_takes_the_uninitialised_operand(program, tmp_path):
    folder = record(program, "x", folder=tmp_path).folder
    shown = backslice("check", folder, "--only", "uninitialized-read", status=1).stdout
    chain = shown[shown.index(program.location("decide")) :]
    assert chain.index(program.location("heap_net")) < chain.index(program.location("table"))


PLUGIN = """
struct job { long *cells; int retries; };
long work(struct job *job)
{
    long *cells = job->cells; /* @first */
    int retries = job->retries;
    return cells != 0 && retries; /* @end */
}
"""
HOST = """
#include <stdlib.h>
struct job { long *cells; int retries; };
long work(struct job *);
void prepare(struct job *job) { job->cells = calloc(4, 8); job->retries = 3; }
int main(void) { struct job job; prepare(&job); return !work(&job); }
"""


@pytest.mark.full
def test_a_chain_names_code_that_has_no_debug_information(module_workspace, tmp_path):
    plugin = compile_source(PLUGIN, "plugin.c", flags=["-shared", "-fPIC"])
    host = compile_source(HOST, "host.c", flags=["-g0", str(plugin.path)])
    with opened(record(host, folder=tmp_path)) as (debugger, _):
        cells, retries = (
            ask(debugger, plugin, f"why {each}").data for each in ("cells", "retries")
        )
        first = ask(debugger, plugin, "why cells", "first").data
    assert (first["end"], first["detail"]) == (cells["end"], cells["detail"])
    assert (cells["end"], cells["detail"]) == ("allocated", "in `prepare` of host, from `calloc`")
    assert (retries["end"], retries["detail"]) == ("constant", "in `prepare` of host")


PIECES = """
struct span { long low, high; };
volatile long sink, source = 5;
__attribute__((noinline)) long measure(long by) { return source * by + source; }
__attribute__((noinline)) void note(long value)
{
    long kept = source, more = measure(2), most = measure(3);
    sink = value + kept + more + most; /* @inside */
}
int main(void)
{
    struct span span;
    span.low = measure(10);  /* @low */
    span.high = measure(20); /* @high */
    note(1);
    sink = span.low * span.high; /* @end */
    sink = span.low - span.high;
}
"""


@pytest.mark.full
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_each_piece_of_a_variable_has_its_own_past(module_workspace, tmp_path, compiler):
    program = compile_source(PIECES, flags=["-O2"], compiler=compiler)
    wanted = {program.line("low"), program.line("high")}
    with opened(record(program, folder=tmp_path)) as (debugger, slicer):

        def lines(expression):
            found = ask(debugger, program, f"slice {expression} --kind value").data["lines"]
            return wanted.intersection(each["line"] for each in found)

        assert lines("span") == wanted
        assert lines("span.low") == {program.line("low")}
        assert lines("span.high") == {program.line("high")}
        # The callee has put its caller's registers aside, and uses them for itself.
        debugger.goto_location(program.location("inside"))
        caller = debugger.symbols.frame(level=1)
        chain = slicer.chain(slicer.expression("span.low", caller))
        assert wanted.intersection(hop.place.line for hop in chain.hops) == {program.line("low")}


@pytest.mark.full
def test_split_dwarf_is_found_after_a_prefix_map_or_named_if_it_is_gone(program, tmp_path):
    (tmp_path / "formulas.c").write_text(program.source.read_text())
    options = ["-g", "-gsplit-dwarf", f"-fdebug-prefix-map={tmp_path}=/build"]
    subprocess.run(["gcc", *options, "formulas.c", "-o", "split"], cwd=tmp_path, check=True)
    backslice("record", "-o", "whole", "./split", "x", cwd=tmp_path)
    at = ("--at", program.location("end"))
    assert program.location("count") in backslice("why", tmp_path / "whole", "rest", *at).stdout
    [unit] = tmp_path.glob("*.dwo")
    unit.unlink()
    backslice("record", "-o", "lacking", "./split", "x", cwd=tmp_path)
    assert unit.name in backslice("why", tmp_path / "lacking", "rest", *at, status=2).stderr
