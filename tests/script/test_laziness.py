"""What queries cost, counted in replayed instructions, and what an interrupt leaves."""

import math
import signal
from itertools import islice

import backslice
import pytest
from backslice import WRITE, edithamt
from backslice.record.recorder import Launch
from backslice.session import AtFunction, Debugger

from tests.support import compile_program, record

TICKS = 200


@pytest.fixture
def long_run():
    with backslice.open(record(compile_program("script/ticks.c"), TICKS, 100_000).folder) as run:
        yield run


def cost(run, query):
    before = run.replayed
    query()
    return run.replayed - before


def test_building_replays_nothing_and_a_query_only_what_it_needs(long_run):
    run, start, length = long_run, long_run.replayed, long_run.get_time()
    numbers = run.breakpoints("tick").map(lambda s: int(s.read_arg("number")))
    sums = numbers.filter(lambda n: n % 2).scan(lambda acc, n: acc.force() + n, 0)
    rare = run.watchpoints(4096, WRITE, size=8)
    edges = run.all_calls().merge(None, run.all_returns()).tscan(edithamt.concat)
    edges.rev_trailing_merge(max, run.syscalls()).slice(5, 50)
    run.breakpoints("tick", index=-1), run.slice("number"), run.chain("number"), run.detections()
    assert run.replayed == start

    assert 0 < cost(run, lambda: rare.merge(None, sums).get_after(0)) < length / 10
    assert sums.get_after(0).value == 1
    assert cost(run, lambda: sums.get_after(0)) == 0

    run.get_at(length)
    assert 0 < cost(run, lambda: numbers.get_before(math.inf)) < length / 10
    assert numbers.get_before(math.inf).value == TICKS - 1
    assert [item.value for item in numbers] == list(range(TICKS))
    again = run.breakpoints("tick").map(lambda s: s.read_arg("number") * 2)
    assert cost(run, lambda: (list(sums), len(numbers), list(reversed(again)))) == 0


@pytest.mark.parametrize("by_line", [False, pytest.param(True, marks=pytest.mark.full)])
@pytest.mark.full
def test_many_hits_cost_a_few_replays_in_either_direction(by_line):
    count = 20_000
    program = compile_program("script/ticks.c")
    folder, where = record(program, count).folder, program.location("tick") if by_line else "tick"
    for order in (iter, reversed):
        with backslice.open(folder) as run:
            numbers = run.breakpoints(where).map(lambda s: int(s.read_arg("number")))
            assert [item.value for item in order(numbers)] == list(order(range(count)))
            assert run.replayed < 12 * run.get_time()


def test_ctrl_c_interrupts_a_query_and_the_trace_stays_usable(long_run):
    timeline = long_run._reader.timeline
    numbers = long_run.breakpoints("tick").map(lambda s: int(s.read_arg("number")))
    timeline.progress = lambda done, total: signal.raise_signal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        len(numbers)
    timeline.progress = None
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert len(numbers) == TICKS
    assert numbers.get_before(math.inf).value == TICKS - 1


def test_traces_grow_with_a_live_program(tmp_path):
    launch = Launch([str(compile_program("script/ticks.c").path), "5"])
    with Debugger.launch(launch, tmp_path / "recording") as debugger:
        run = backslice.Execution(debugger)
        left = run.breakpoints("tick").rev_scan(lambda acc, _: acc.force() + 1, 0)
        assert len(left) == 0
        debugger.breakpoints.add(AtFunction("tick"), condition="number == 1")
        debugger.resume()
        assert [item.value for item in left] == [2, 1]
        assert run.cont() == debugger.recording.end
        assert [item.value for item in left] == [5, 4, 3, 2, 1]


@pytest.mark.parametrize("flags", [[], pytest.param(["-O2"], marks=pytest.mark.full)])
def test_strings_and_what_a_result_points_to_are_read_without_going_to_each(flags):
    expected = ["x" * (n % 20) for n in range(200)] + ["y" * 150, "edge"]
    with backslice.open(record(compile_program("script/labels.c", flags=flags)).folder) as run:
        calls, timeline = run.breakpoints("label"), run._reader.timeline
        results = [item.value.read_retval() for item in run.breakpoints("label", -1)]
        home = timeline.clock
        texts = (item.value.read_arg("text").string() for item in calls)
        assert list(islice(texts, 200)) == expected[:200]
        assert [int(each["length"]) for each in results] == list(map(len, expected))
        assert [each["start"].string() for each in results[:8]] == expected[:8]
        assert timeline.clock == home
        assert list(texts) == expected[200:]
        assert [each["start"].string() for each in results] == [text[:8] for text in expected]
        [(_, end)] = run.breakpoints("further", -1)
        assert end.read_retval().string() == "y" * (150 - 0x5D)
