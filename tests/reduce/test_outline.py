"""Shrinking a text along its own looks, and shrinking an argument."""

import random
import re

import pytest
from backslice import commands
from backslice.analyses.minimize.kept import Kept
from backslice.analyses.minimize.outline import outline
from backslice.analyses.minimize.tester import Tester as Judge
from backslice.analyses.minimize.trimming import Trimmer
from backslice.errors import BacksliceError
from backslice.model import Range
from backslice.session import Debugger

from tests.support import record
from tests.support.programs import compile_source


def trimmed(data, fails, jobs=1):
    whole = Range(0, len(data))
    kept = Kept(data, [whole])
    judge = Judge(lambda batch: [bool(fails(each)) for each in batch], lambda data: None, jobs)
    Trimmer(kept, judge).trim(outline(data, whole))
    return kept.without(()), judge.runs


def test_whole_items_go_and_a_word_keeps_the_length_that_it_needs():
    data = b"a = [1, 2];\n" * 200 + b"f(x, {overlong: 'y z'}, 3);\n" + b"<b>c</b>\n" * 50
    small, runs = trimmed(data, lambda each: re.search(rb"\(.*\{\w{5}.*\}.*\)", each))
    assert small == b"({overl})"
    assert runs < 60


def test_any_text_keeps_its_failure_whatever_the_jobs():
    chance = random.Random(0)
    pieces = b"(|)|[|]|{|}|\"|'|,|;|\n| |ab|\\|<a>|</a>|<b c='d'/>|<".split(b"|")
    for _ in range(60):
        data = b"".join(chance.choices(pieces, k=chance.randrange(60))) + b"!"
        data += b"".join(chance.choices(pieces, k=10))
        results = {trimmed(data, lambda each: b"!" in each, jobs)[0] for jobs in (1, 3)}
        assert len(results) == 1
        assert b"!" in results.pop()


def test_deep_nesting_is_no_problem():
    assert b"!" in trimmed(b"([" * 3000 + b"!", lambda each: b"!" in each)[0]


SCANS_ARGUMENT = r"""
int main(int argc, char **argv) {
    int depth = 0, *nowhere = 0;
    for (char *next = argv[2]; *next; next++)
        if ((depth += (*next == '(') - (*next == ')')) == 2 && *next == '!')
            return *nowhere;
}
"""


@pytest.mark.full
def test_an_argument_is_minimised(tmp_path):
    text = "one (two), three; " * 10 + "four(five, (six!), seven) eight"
    with Debugger.open(record(compile_source(SCANS_ARGUMENT), "-v", text).folder) as debugger:
        with pytest.raises(BacksliceError, match=r"argv\[1\], argv\[2\]"):
            commands.execute(debugger, f"minimize -o {tmp_path}/small")
        found = commands.execute(debugger, f"minimize --input argv[2] -o {tmp_path}/small").data
    assert (found["source"], found["confirmed"]) == ("argv[2]", True)
    assert (tmp_path / "small").read_bytes() == b"((!"
