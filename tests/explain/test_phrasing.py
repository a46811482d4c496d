"""An experiment is described as an edit of the source only if it is one."""

import math
import re
from collections import defaultdict
from dataclasses import replace

import pytest
from backslice.analyses.explain.blame import Weigher
from backslice.analyses.explain.code import Code
from backslice.analyses.explain.experiments import Planner
from backslice.analyses.explain.passing import all_right
from backslice.analyses.explain.phrasing import phrase
from backslice.session import Debugger
from backslice.session.cursor import seek

from tests.support import compile_program, record

pytestmark = pytest.mark.full

MARKS = ("template", "division", "decrement", "float", "pointer", "macro", "guarded")


@pytest.fixture(scope="module", params=["g++", "clang++"])
def phrases(request):
    """By the mark of their line, and without those that speak of machine code."""
    program = compile_program("explain/compiled.cpp", compiler=request.param)
    marks, found = {program.line(each): each for each in MARKS}, defaultdict(set)
    with Debugger.open(record(program).folder) as debugger:
        *_, tallies = Weigher(debugger).walk(all_right(debugger), math.inf)
        tallies = [replace(each, blame=1) for each in tallies if each.line.place.line in marks]
        code, symbols = Code(debugger.recording.modules()), debugger.symbols
        planner = Planner(code, lambda _: True)
        planner.learn(tallies)
        for tally in tallies:
            seek(debugger.timeline, tally.executions[0].clock)
            frame = symbols.frame()
            said = {phrase(symbols, code, each, frame) for each in planner.experiments(tally)}
            found[marks[tally.line.place.line]] |= {e for e in said if "machine code" not in e}
    return found


def matching(phrases, pattern):
    return {each for each in phrases if re.search(pattern, each)}


def test_what_the_compiler_adds_is_no_edit_of_the_source(phrases):
    assert not matching(phrases["division"] | phrases["macro"], "Changing|Using|test|bound")
    assert matching(phrases["decrement"], "Changing|Using") == {
        "Using `++` in place of a `--` on this line"
    }


def test_types_are_respected(phrases):
    assert not matching(phrases["float"], "signed|by one")
    assert matching(phrases["float"], "for equal numbers")
    assert matching(phrases["pointer"], r"Changing \d") == {
        f"Changing 2 to {number} on this line" for number in (0, 1, 3, 4)
    }
    every = set().union(*phrases.values())
    assert not matching(every, r"(share|cursor)(\+\+|--)|share.*count|count.*share|later")
    assert {"Adding `count++;` before this line", "Adding `share = 0;` before this line"} < every


def test_an_edit_of_a_template_names_its_instance(phrases):
    assert matching(phrases["template"], "5 to 6") == {
        f"Changing 5 to 6 on this line, only in this copy of `next<{each}>`,"
        for each in ("int", "long")
    }


def test_an_early_return_is_described_as_it_was_made(phrases):
    assert not matching(phrases["decrement"], "Returning")
    assert "Returning 0 before this line, just this once," in phrases["template"]
    assert matching(phrases["guarded"], "Returning") == {
        "Returning before this line, just this once and without destructors,"
    }
