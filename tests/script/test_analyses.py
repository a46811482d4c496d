"""The shipped analyses, the thesis's scripts, and slices, chains and detections as traces."""

import math

import backslice
import pytest
from backslice import WRITE, analyses, edithamt

from tests.support import compile_program, record


@pytest.fixture(scope="module")
def smash():
    return compile_program("script/smash.c", flags=["-fno-stack-protector"])


@pytest.fixture(scope="module")
def smashed(smash):
    with backslice.open(record(smash, "A" * 31).folder) as run:
        yield run


def changed_return_addresses(run):
    """Compares the stack at each call and return with the one at the previous, by position."""
    edges = run.all_calls().merge(None, run.all_returns())
    shadows = edges.map(lambda edge: [int(slot) for slot in edge.read_retaddrs()])

    def changed(edge, shadow):
        pairs = zip(edge.read_retaddrs(), shadow.force() or [], strict=False)
        return next((slot for slot, expected in pairs if slot != expected), None)

    return edges.trailing_merge(changed, shadows).filter(lambda slot: slot is not None)


@pytest.mark.parametrize("analysis", [analyses.stack_corruption, changed_return_addresses])
def test_finding_who_overwrote_a_return_address(smashed, smash, analysis):
    corrupted = analysis(smashed)
    found = corrupted.get_before(smashed.get_time())
    assert int(found.value) == int.from_bytes(b"A" * 7, "little")
    write = smashed.watchpoints(found.value, rw=WRITE).get_before(found.time).value
    assert (write.function, write.line) == ("copy", smash.line("overflow"))
    assert len(corrupted) == 1


@pytest.mark.full
def test_sound_stacks_are_not_reported():
    for program in (
        compile_program("script/counter.c"),
        compile_program("script/tails.c", flags=["-O2"]),
    ):
        with backslice.open(record(program).folder) as run:
            start = run.breakpoints("main").get_after(0).time
            assert list(analyses.stack_corruption(run).slice(start, math.inf)) == []


@pytest.fixture(scope="module")
def timers():
    recorded = record(compile_program("script/timers.c"))
    with backslice.open(recorded.folder) as run:
        yield run, recorded.program


def test_set_tracing(timers):
    run, _ = timers
    made = run.breakpoints("set_timer", index=-1).map(lambda s: s.read_retval())
    fired = run.breakpoints("fire").map(lambda s: s.read_arg("timer"))
    pending = analyses.set_tracing(made, fired)
    addresses = [item.value for item in made]
    assert [sum(a in item.value for a in addresses) for item in pending] == [1, 2, 3, 2, 1]
    at_end = pending.get_before(math.inf).value
    assert [timer["delay"] for timer in addresses if timer in at_end] == [20]


@pytest.mark.full
def test_one_lock():
    program = compile_program("script/counter.c")
    with backslice.open(record(program).folder) as run:
        assert list(analyses.one_lock(run, "counter", "lock")) == []
    with backslice.open(record(program, "careless").folder) as run:
        races = [item.value for item in analyses.one_lock(run, "counter", "lock")]
        assert [(race.access.thread, race.earlier.thread) for race in races] == [(2, 1), (2, 1)]
        assert {race.access.line for race in races} == {program.line("count")}


def test_slices_chains_and_detections_are_traces(timers):
    run, program = timers
    at = program.location("use")
    chain = run.chain("late", at)
    lines = [item.value.line for item in chain]
    assert lines[0] == program.line("origin") and lines[-1] == program.line("use")
    assert program.line("store") in lines
    assert chain.get_after(0).value.end == "constant"

    members = run.slice("late", at, kind="value")
    stores = members.filter(lambda s: s.line == program.line("store"))
    assert [item.value.read_var("delay") for item in stores] == [30]
    assert list(reversed(members)) == list(run.slice("late", at, kind="value"))[::-1]

    hit = run.detections("dangling-pointer").get_after(0)
    assert (hit.value.rule, hit.value.line) == ("dangling-pointer", program.line("use"))
    freed = run.breakpoints("fire").filter(
        lambda s: s.read_arg(0) == hit.value.snapshot.read_var("first")
    )
    assert freed.get_before(hit.time) is not None


@pytest.mark.full
@pytest.mark.parametrize("order", [iter, reversed])
def test_the_micro_benchmarks_give_what_the_loops_say(order):
    with backslice.open(record(compile_program("script/loops.c")).folder) as run:
        foo = run.breakpoints("foo")
        for parity in (0, 1):
            chosen = foo.filter(lambda s, parity=parity: int(s.read_arg("x")) % 2 == parity)
            cells = [cell for cell in range(256) if cell // 16 % 2 == parity]
            assert [item.value.read_arg("y") for item in order(chosen)] == list(order(cells))

        bars = run.breakpoints("bar")
        maps = bars.map(lambda s: edithamt.addkeyvalue(None, int(s.read_arg("z")), s))
        matches = foo.trailing_merge(
            lambda s, known: known.force().find(int(s.read_arg("y"))), maps.scan(edithamt.concat)
        )
        found = list(order(matches))
        latest, expected = {}, []
        for time, call in bars.merge(None, foo):
            if call.function == "bar":
                latest[int(call.read_arg("z"))] = call
            else:
                expected.append((time, latest[int(call.read_arg("y"))]))
        assert found == list(order(expected)) and len(found) == 256
