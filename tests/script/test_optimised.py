"""Snapshots where a function or a line begins with the code of a call inlined into it."""

import backslice
import pytest
from backslice import ScriptError, UnavailableValue, UnknownVariable

from tests.support import compile_source, record

SOURCE = """
volatile int seed = 1, total;
static inline void note(int value) { total += value; }

__attribute__((noipa)) void pair(int value, int other)
{
    note(other); /* @note */
    int local = value + seed;
    total += local;
}

__attribute__((noinline)) static int specialised(int value, int fixed)
{
    return total += value * fixed;
}

__attribute__((noipa)) void unnamed(int, int second) { total += second; }

int main(void)
{
    for (int turn = 0; turn < 3 * seed; turn++) {
        pair(turn, 10 + turn);
        total += specialised(turn, 9);
    }
    unnamed(5, 6);
}
"""


@pytest.fixture(scope="module")
def program():
    return compile_source(SOURCE, "program.cpp", flags=("-O2",))


@pytest.fixture(scope="module")
def run(program):
    with backslice.open(record(program).folder) as execution:
        yield execution


def test_a_snapshot_is_of_the_function_that_was_asked_for(run, program):
    start = run.breakpoints("main").get_after(0).time
    calls = run.all_calls().slice(start, run.breakpoints("exit").get_after(0).time)
    for trace in (
        run.breakpoints("pair"),
        run.breakpoints("pair", -1),
        run.breakpoints(program.location("note")),
        calls.filter(lambda s: s.function == "pair"),
    ):
        seen = [(s.function, int(s.read_arg(0)), int(s.read_arg("value"))) for _, s in trace]
        assert sorted(set(seen)) == [("pair", turn, turn) for turn in range(3)]
    first = run.breakpoints("pair").get_after(0).value
    assert [frame.function for frame in first.stack()][:2] == ["pair", "main"]
    assert first.read_var("other") == 10
    assert [int(s.read_arg("value")) for _, s in run.breakpoints("note")] == [10, 11, 12]


@pytest.mark.parametrize("name", ["local", "total", "valeu"])
def test_only_an_argument_is_read_as_one(run, name):
    with pytest.raises(UnknownVariable, match="It has: value, other"):
        run.breakpoints("pair").get_after(0).value.read_arg(name)


@pytest.mark.parametrize(
    ("function", "name", "value"), [("specialised", "fixed", 9), ("unnamed", "second", 6)]
)
def test_positions_that_are_not_known_are_refused(run, function, name, value):
    first = run.breakpoints(function).get_after(0).value
    with pytest.raises(ScriptError, match="positions of its arguments are not known"):
        first.read_arg(0)
    assert first.read_arg(name) == value


def test_an_unknown_result_is_not_taken_for_void(run):
    assert run.breakpoints("pair", -1).get_after(0).value.read_retval() is None
    with pytest.raises(UnavailableValue, match="leaves its result"):
        run.breakpoints("specialised", -1).get_after(0).value.read_retval()
