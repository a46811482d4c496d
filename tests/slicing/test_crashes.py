import pytest
from backslice.analyses.slicing.answers import End
from backslice.session import Location

from tests.slicing.support import lines_of, marks_of, opened
from tests.support import compile_program, record

LEVELS = ["-O0", pytest.param("-O2", marks=pytest.mark.full)]


def crashes(level, protector="-fno-stack-protector"):
    return compile_program("slicing/crashes.c", flags=(level, protector, "-U_FORTIFY_SOURCE"))


def check_slice(slicer, program, way):
    found = slicer.slice(slicer.crash())
    lines, marks = lines_of(found, program), marks_of(program, way)
    assert (marks["in"] - lines, marks["out"] & lines) == (set(), set())
    return found


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("way", ["divide", "assert", "library"])
def test_the_crash_is_first_and_its_cause_follows(way, level):
    program = crashes(level)
    line = program.line(f"{way}_in_crash")
    with opened(record(program, way)) as (debugger, slicer):
        found = check_slice(slicer, program, way)
        # The optimiser interleaves the line with its neighbour, and each entry is an execution.
        executions = debugger.executions.count(Location(program.source.name, line))
    assert (found.lines[0].place.line, found.lines[0].count) == (line, executions)
    assert executions == 1 or level == "-O2"


@pytest.mark.parametrize("level", LEVELS)
def test_a_null_pointer_is_followed_to_where_it_was_stored(level):
    program = crashes(level)
    with opened(record(program, "null")) as (_, slicer):
        check_slice(slicer, program, "null")
        chain = slicer.chain(slicer.crash(), through_arithmetic=True)
    marks = ["null_in_crash", "null_in_copy", "null_in_origin"]
    assert [hop.place.line for hop in chain.hops] == [program.line(mark) for mark in marks]
    assert chain.end is End.CONSTANT
    assert chain.hops[0].variable == "head"


@pytest.mark.parametrize("level", LEVELS)
def test_a_smashed_return_address_leads_to_the_call_that_overwrote_it(level):
    program = crashes(level)
    with opened(record(program, "smash")) as (_, slicer):
        found = check_slice(slicer, program, "smash")
        chain = slicer.chain(slicer.crash())
    overflow = program.line("smash_in_overflow")
    assert [line.distance for line in found.lines if line.place.line == overflow] == [1]
    assert chain.hops[1].place.line == overflow


def test_so_does_a_smashed_canary():
    program = crashes("-O0", "-fstack-protector-all")
    with opened(record(program, "smash")) as (_, slicer):
        check_slice(slicer, program, "smash")


def test_the_execution_that_crashed_is_counted_once():
    with opened(record(compile_program("projection/twice.c"))) as (_, slicer):
        found = slicer.slice(slicer.crash())
        listed = [each.place for each in slicer.instances(found)]
    assert found.lines[0].count == listed.count(found.lines[0].place) == 2


CULPRITS = {"a": "numbers", "b": "numbers", "d": "text", "e": "far", "f": "zero", "g": "text"}


@pytest.mark.parametrize(
    ("level", "way"),
    [
        pytest.param(level, way, marks=[] if level + way in ("-O0a", "-O0f") else pytest.mark.full)
        for level in ("-O0", "-O2")
        for way in CULPRITS
        if level + way not in ("-O2a", "-O2g")
    ],
)
def test_of_two_operands_the_bad_one_is_followed(level, way):
    program = compile_program("slicing/indexes.c", flags=(level,))
    with opened(record(program, way)) as (_, slicer):
        chain = slicer.chain(slicer.crash(), through_arithmetic=True, named=False)
    assert chain.hops[-1].place.line == program.line(CULPRITS[way])
