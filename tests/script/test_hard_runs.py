"""Threads, signals, coroutines, exceptions and branches."""

from itertools import islice

import backslice
import pytest
from backslice import analyses
from backslice.commands import execute
from backslice.errors import BacksliceError
from backslice.session import Debugger

from tests.support import compile_program, record

pytestmark = pytest.mark.full


def test_each_snapshot_is_of_its_own_thread():
    with backslice.open(record(compile_program("script/busy.c")).folder) as run:
        expected = [1000 * thread + turn for thread in (1, 2, 3) for turn in range(300)]
        calls = run.all_calls().filter(lambda s: s.function == "work")
        for trace in (run.breakpoints("work"), calls, run.breakpoints("work", -1)):
            assert all(s.read_arg("thread") == s.thread for _, s in trace)
            assert sorted(1000 * s.thread + s.read_arg("round") for _, s in trace) == expected
        ends = run.breakpoints("work", -1)
        assert sorted(int(s.read_retval()) for _, s in ends) == expected
        assert all(s.read_var("own") == s.read_retval() for _, s in islice(ends, 0, None, 100))
        assert len(run.breakpoints("ring")) == len(run.watchpoints("alarms"))
        assert list(analyses.stack_corruption(run)) == []


def test_switching_stacks_is_no_corruption():
    with backslice.open(record(compile_program("replay/coroutines.c")).folder) as run:
        start = run.breakpoints("main").get_after(0).time
        assert list(analyses.stack_corruption(run).slice(start, run.get_time())) == []


def test_throwing_is_no_corruption():
    program = compile_program("script/throws.cpp")
    with backslice.open(record(program).folder) as run:
        start = run.breakpoints("main").get_after(0).time
        [found] = analyses.stack_corruption(run).slice(start, run.get_time())
        write = run.watchpoints(found.value).get_before(found.time).value
        assert write.line == program.line("overwrite")


def test_each_branch_has_its_own_execution(shop_run):
    program = shop_run.program
    totals = "script [int(s.read_var('total')) for _, s in the_execution.breakpoints('add')][-1]"
    with Debugger.open(shop_run.folder) as debugger:

        def shown(line):
            return execute(debugger, line).text.plain

        shown("script calls = the_execution.breakpoints('add')")
        assert shown(totals) == str(sum(range(9)))
        shown(f"suppress {program.location('add')} 6")
        assert shown(totals) == str(sum(range(9)) - 5)
        with pytest.raises(BacksliceError, match="NameError"):
            shown("script calls")
        shown("script writes = the_execution.watchpoints('total')")
        shown("goto writes.get_before(float('inf'))")
        assert debugger.symbols.evaluate("total").number == sum(range(9)) - 5
        shown("branch undo")
        assert shown("script len(calls), len(the_execution.watchpoints('total'))") == "(10, 10)"
