"""A walk that passes over parts of the run finds just what one through every instruction does."""

from dataclasses import replace

import pytest
from backslice.analyses.slicing import leaps
from backslice.analyses.slicing.answers import Kind
from backslice.analyses.slicing.rules import Rules, following
from backslice.analyses.slicing.slicer import Slicer
from backslice.analyses.slicing.walker_protocol import W, records
from backslice.commands import execute
from backslice.session import Debugger

from tests.support import compile_program, record


def findings(walked):
    instances = [each[1:] for each in records("InstanceRecord", walked.tables[W.TABLE_INSTANCES])]
    tables = {**walked.tables, W.TABLE_INSTANCES: instances}  # without their serial numbers
    return tables, walked.starts, walked.inputs


@pytest.mark.full
@pytest.mark.parametrize(
    ("level", "kind"), [("-O0", Kind.FULL), ("-O2", Kind.FULL), ("-O0", Kind.VALUE)]
)
def test_shortcuts_through_loops_change_no_slice(level, kind):
    program = compile_program("slicing/loops.c", flags=[level])
    with Debugger.open(record(program, stdin=b"x").folder) as debugger:
        debugger.goto_location(program.location("result"))
        slicer, rules = debugger.state(Slicer.of), Rules(following(kind), text=2)
        quick = slicer.walk(slicer.line(), rules)
        thorough = slicer.walk(slicer.line(), replace(rules, members=True))
    assert findings(quick) == findings(thorough)
    assert max(count for _, count, *_ in records("LineRecord", quick.tables[W.TABLE_LINES])) > 50000


@pytest.mark.full
@pytest.mark.parametrize("indexed", [False, True])
def test_leaps_change_no_chain(indexed, tmp_path, monkeypatch):
    program = compile_program("slicing/far.c")
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    values = ("initial", "threaded", "copies[2]", "copies[3]", "fresh[9]", "fresh", "argv[0][1]")
    with Debugger.open(record(program, stdin=b"1234", folder=tmp_path).folder) as debugger:
        if indexed:  # and in a branch, whose alteration is an origin
            debugger.goto_location(f"{program.source.name}:{program.line('end') - 1}")
            execute(debugger, "set var copies[3] = 9")
            execute(debugger, "continue")
            debugger.index.edges()
        debugger.goto_location(program.location("end"))

        def chains():
            return [execute(debugger, f"why {each}").data for each in values]

        landings, landing = [], leaps.Leaps.landing
        monkeypatch.setattr(
            leaps.Leaps, "landing", lambda *given: landings.append(landing(*given)) or landings[-1]
        )
        leaping = chains()
        assert sum(each is not None for each in landings) >= len(values)
        monkeypatch.setattr(leaps.Leaps, "landing", lambda *_: None)
        assert leaping == chains()
