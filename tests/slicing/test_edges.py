"""The direct dependences of one execution of a line."""

from backslice.session import parse_location

from tests.slicing.support import opened
from tests.support import compile_source, record

RECURSIVE = """
int *nowhere;
int factorial(int n) { /* @entry */
    if (n < 2) /* @test */
        return 1;
    return n * factorial(n - 1); /* @product */
}
int main(void)
{
    int *pointer = nowhere; /* @pointer */
    int result = factorial(4); /* @result */
    return *pointer + result;
}
"""


def test_they_are_not_those_of_deeper_calls_nor_of_the_line_s_own_earlier_part():
    program = compile_source(RECURSIVE)
    with opened(record(program)) as (debugger, slicer):
        at_crash = [
            (each.source.place.line, each.variable) for each in slicer.edges(debugger.clock)
        ]
        assert at_crash == [(program.line("pointer"), "pointer")]

        first = debugger.executions.find(parse_location(f"{program.location('product')}#1"))
        assert [(each.source.place.line, each.value) for each in slicer.edges(first.clock)] == [
            (program.line("product"), "6"),
            (program.line("test"), None),
            (program.line("entry"), "4"),
        ]
