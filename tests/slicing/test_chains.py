import pytest
from backslice.analyses.slicing.answers import End
from backslice.analyses.slicing.slicer import Slicer
from backslice.commands import execute
from backslice.findings.store import load, stored_paths

from tests.slicing.support import opened
from tests.support import compile_source, record


def why(debugger, ledger, expression):
    return execute(debugger, f"why {expression} --at {ledger.location('end')}").data


def test_each_copy_is_a_hop_with_its_variable_and_value(debugger, ledger, module_workspace):
    found = why(debugger, ledger, "id")
    assert [(hop["line"], hop["variable"]) for hop in found["chain"]] == [
        (ledger.line("end"), "id"),
        (ledger.line("call"), "id"),
        (ledger.line("same"), "(returned)"),
        (ledger.line("same_entry"), "value"),
        (ledger.line("call"), "kept->id"),
        (ledger.line("memcpy"), "kept->id"),
        (ledger.line("struct_copy"), "second.id"),
        (ledger.line("id"), "first.id"),
    ]
    assert {hop["value"] for hop in found["chain"]} == {"7"}
    assert found["end"] == "constant"
    [finding] = map(load, stored_paths(module_workspace))
    assert finding.marks[0].chains[0].hops[-1].place.line == ledger.line("id")


@pytest.mark.parametrize(
    ("expression", "origin", "end", "detail"),
    [
        ("kept->amount", "read", "input", "`read`"),
        ("total", "add", "computed", ""),
        ("copy", "untouched", "never written", "initial value"),
        ("garbage", "unset", "never written", "left on the stack"),
        ("stream", "stream", "never written", "loader"),
        ("ratio", "ratio", "constant", ""),
        ("kept", "allocation", "allocated", ""),
        ("letter", "letter", "input", "arguments"),
        ("id + 1", "end", "computed", "operands"),
    ],
)
def test_the_end_is_explained(debugger, ledger, expression, origin, end, detail):
    found = why(debugger, ledger, expression)
    assert (found["chain"][-1]["line"], found["end"]) == (ledger.line(origin), end)
    assert detail in found["detail"]


def test_a_pointer_is_followed_through_arithmetic_on_request(debugger, ledger):
    debugger.goto_location(ledger.location("end"))
    slicer = debugger.state(Slicer.of)
    criterion = slicer.expression("inside")
    assert slicer.chain(criterion).end is End.COMPUTED
    chain = slicer.chain(criterion, through_arithmetic=True)
    assert (chain.hops[-1].place.line, chain.end) == (ledger.line("allocation"), End.ALLOCATED)
    assert debugger.clock == criterion.clock


def test_the_controlling_condition_is_found_through_a_call(debugger, ledger):
    stop = debugger.goto_location(ledger.location("fee"))
    branch = debugger.state(Slicer.of).condition(stop.clock, stop.thread)
    assert branch.place.line == ledger.line("loop")


LONG = """
int first, second;
volatile int seed = 5;
__attribute__((noipa)) int scale(int factor)
{
    int product = factor * seed; /* @product */
    seed = product;              /* @use */
    return product;
}
int main(void)
{
    *(volatile int *)&first = 9; /* @origin */
    for (volatile int i = 0; i < 500; i++) {
        *(volatile int *)&second = *(volatile int *)&first;
        *(volatile int *)&first = *(volatile int *)&second;
    }
    return scale(seed) == 0;
}
"""


def test_a_long_chain_keeps_its_origin_and_a_variable_may_be_in_a_register():
    program = compile_source(LONG, flags=["-O2"])
    with opened(record(program)) as (debugger, slicer):
        chain = slicer.chain(slicer.expression("first"), named=False)
        assert chain.hops[-1].place.line == program.line("origin")
        assert len(chain.hops) - 1 + chain.omitted == 1001

        debugger.goto_location(program.location("use"))
        criterion = slicer.expression("product")
        assert criterion.storage[0].in_register
        assert slicer.chain(criterion).hops[-1].place.line == program.line("product")


NARROW_VALUES = """
#include <stdbool.h>
#include <string.h>
#include <unistd.h>
struct Pair { int first, second; } pair, copy;
int truth;
long wide, span, process;
bool less(int a, int b)
{
    return a < b; /* @compare */
}
int main(int argc, char **argv)
{
    int seed = 3 * argc; /* @seed */
    truth = less(seed, 9);
    wide = seed;
    span = strspn(argv[0], "/.abc"); /* @span */
    process = getpid();
    pair.first = seed;
    pair.second = 8; /* @second */
    copy = pair;
}
"""


def test_an_extension_in_place_is_no_origin_and_a_part_is_not_the_whole():
    program = compile_source(NARROW_VALUES)
    with opened(record(program)) as (_, slicer):
        for expression, mark, end in [
            ("truth", "compare", End.COMPUTED),
            ("wide", "seed", End.COMPUTED),
            ("span", "span", End.COMPUTED),
            ("copy", "second", End.CONSTANT),
        ]:
            chain = slicer.chain(slicer.expression(expression))
            assert (chain.hops[-1].place.line, chain.end) == (program.line(mark), end)
            assert ("only the part" in chain.detail) == (expression == "copy")
        assert "`getpid`" in slicer.chain(slicer.expression("process")).detail
