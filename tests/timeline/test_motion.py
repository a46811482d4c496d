"""Probes and steps, in both directions, against a naive model of the same run."""

import random
import struct
from types import SimpleNamespace

import pytest
from backslice.errors import BacksliceError, Cancelled
from backslice.model import Range
from backslice.replay.timeline.probes import Access, CodeProbe, LineProbe, Reason, Step, WatchProbe
from backslice.replay.timeline.timeline import Timeline

from tests.support import compile_program, record
from tests.timeline.trace import symbols_of, trace

RDI = b"\x26\x00\x05\x16\x20"  # the first argument, as an int
END = b"\x27"


@pytest.fixture(scope="module")
def run():
    program = compile_program("timeline/journey.c", flags=["-static", "-pthread"])
    symbols = symbols_of(program.path)
    with record(program, stdin=b"abc").open() as recording, Timeline(recording) as timeline:
        first = timeline.forward([CodeProbe(symbols["main"].start)]).clock
        last = timeline.forward([CodeProbe(symbols["finish"].start)]).clock
        model = trace(timeline, first, last + 1, symbols["total"])
        yield SimpleNamespace(timeline=timeline, symbols=symbols, model=model, last=last)


def inside(ranges, address):
    return any(each.start <= address < each.end for each in ranges)


def own_code(run):
    names = ("main", "journey", "fibonacci", "add", "give_up", "helper", "on_signal", "on_fault")
    return tuple(run.symbols[name] for name in names)


def starting_points(run, seed, count=50):
    """Random instructions of the program's own code, each with a range around it."""
    chance = random.Random(seed)
    for start in chance.sample([i for i in run.model if inside(own_code(run), i.pc)], count):
        around = Range(start.pc - chance.randrange(40), start.pc + 1 + chance.randrange(40))
        yield start, (around,)


def of_thread(run, start):
    mine = [each for each in run.model if each.thread == start.thread]
    index = mine.index(start)
    return mine[:index][::-1], mine[index + 1 :]


def is_callee(instruction, start):
    return instruction.frames != start.frames[: len(instruction.frames)]


def is_goal(instruction, start, within):
    if is_callee(instruction, start):
        return False
    return instruction.frames != start.frames or not inside(within, instruction.pc)


def test_a_forward_step_passes_over_calls_and_handlers(run):
    for start, within in starting_points(run, 1):
        goal = next((i for i in of_thread(run, start)[1] if is_goal(i, start, within)), None)
        run.timeline.seek(start.clock)
        stop = run.timeline.forward(step=Step(start.thread, within))
        if goal:
            assert (stop.reason, stop.clock, stop.thread) == (Reason.STEP, goal.clock, goal.thread)


def test_a_backward_step_passes_over_calls_and_handlers(run):
    for start, within in starting_points(run, 2):
        earlier = [i for i in of_thread(run, start)[0] if not is_callee(i, start)]
        index = next((n for n, i in enumerate(earlier) if is_goal(i, start, within)), None)
        run.timeline.seek(start.clock)
        stop = run.timeline.backward(step=Step(start.thread, within))
        if index is not None:
            assert (stop.reason, stop.clock) == (Reason.STEP, earlier[index].clock)
            assert stop.entered == (earlier[index - 1].clock if index else None)


def test_a_frame_is_finished_in_both_directions(run):
    for start, _ in starting_points(run, 3, 30):
        if not start.frames:
            continue
        step = Step(start.thread, frame_base=start.frames[-1][1] + 8)
        for move, others in zip(
            (run.timeline.backward, run.timeline.forward), of_thread(run, start), strict=True
        ):
            goal = next((i for i in others if start.frames[-1] not in i.frames), None)
            run.timeline.seek(start.clock)
            assert goal is None or move(step=step).clock == goal.clock


def test_a_step_enters_the_callees_that_it_is_told_to(run):
    add = run.symbols["add"]
    entry = next(i for i in run.model if i.pc == add.start)
    leaving = next(i for i in run.model if i.returns and inside([add], i.pc))
    step = Step(1, (run.symbols["journey"],), enter=(add,))
    run.timeline.seek(entry.clock - 2)
    assert run.timeline.forward(step=step).clock == entry.clock
    run.timeline.seek(leaving.clock + 2)
    assert run.timeline.backward(step=step).clock == leaving.clock


def test_single_instructions_follow_one_thread(run):
    switches = [a for a, b in zip(run.model, run.model[1:], strict=False) if a.thread != b.thread]
    assert switches
    for start in switches:
        step, later = Step(start.thread, any_instruction=True), of_thread(run, start)[1]
        run.timeline.seek(start.clock)
        stop = run.timeline.forward(step=step)
        if not later:
            assert stop.reason is Reason.THREAD_EDGE
            continue
        assert stop.clock == later[0].clock
        assert run.timeline.backward(step=step).clock == start.clock


def visits(timeline, move, probes):
    found = []
    while (stop := move(probes)).reason is Reason.HIT:
        found.append(stop)
    return found


def test_code_probes_hit_at_the_same_clocks_every_way(run):
    own = sorted({i.pc for i in run.model if inside(own_code(run), i.pc)})
    faulting = run.model[run.timeline.recording.signals()[1].clock - 1 - run.model[0].clock].pc
    addresses = {faulting, *random.Random(4).sample(own, 12)}
    probes = [CodeProbe(address) for address in addresses]
    expected = [(i.clock, i.thread) for i in run.model if i.pc in addresses]
    timeline = run.timeline

    def in_model(stops):
        return [(stop.clock, stop.thread) for stop in stops if stop.clock <= run.last]

    assert in_model(timeline.scan(probes)) == expected
    timeline.seek(0)
    assert in_model(visits(timeline, timeline.forward, probes)) == expected
    assert in_model(visits(timeline, timeline.backward, probes)) == expected[::-1]
    assert timeline.clock == 0


def test_conditions_and_values_are_computed_in_the_tool(run):
    is_one = RDI + b"\x22\x01\x13" + END
    read_null = b"\x22\x00\x19" + END
    fibonacci = run.symbols["fibonacci"].start
    collected = run.timeline.scan([CodeProbe(fibonacci, collect=(RDI + END, read_null))])
    assert [hit.values for hit in collected] == [(n, None) for n in (4, 3, 2, 1, 0, 1, 2, 1, 0)]
    assert len(list(run.timeline.scan([CodeProbe(fibonacci, is_one)]))) == 3
    assert all(hit.condition_failed for hit in run.timeline.scan([CodeProbe(fibonacci, read_null)]))


def test_a_watch_stops_after_the_write_forward_and_before_it_backward(run):
    timeline, probes = run.timeline, [WatchProbe(run.symbols["total"])]
    changes = [
        a.clock for a, b in zip(run.model, run.model[1:], strict=False) if a.total != b.total
    ]
    timeline.seek(run.model[0].clock)
    forward = [stop.clock - 1 for stop in visits(timeline, timeline.forward, probes)]
    backward = [stop.clock for stop in visits(timeline, timeline.backward, probes)]
    assert backward == forward[::-1]
    assert set(changes) < set(forward)  # adding 0 is a write too
    assert len(forward) == sum(i.pc == run.symbols["add"].start for i in run.model)


def test_a_watch_sees_system_calls_and_only_the_bytes_touched(run):
    inbox = run.symbols["inbox"].start
    (hit,) = run.timeline.scan([WatchProbe(Range(inbox + 2, inbox + 8))])
    assert (hit.by_syscall, hit.address, hit.access) == (True, inbox + 2, Access.WRITE)
    assert not list(run.timeline.scan([WatchProbe(Range(inbox + 3, inbox + 8))]))
    run.timeline.seek(hit.clock)
    assert run.timeline.read_memory(inbox, 3) == b"\0\0\0"
    run.timeline.seek(hit.clock + 1)
    assert run.timeline.read_memory(inbox, 3) == b"abc"


def test_a_watch_sees_memory_being_discarded(run):
    run.timeline.seek(run.last)
    page = int.from_bytes(run.timeline.read_memory(run.symbols["page"].start, 8), "little")
    stop = run.timeline.forward([WatchProbe(Range(page, page + 1))])
    assert (stop.hits[0].by_syscall, run.timeline.read_memory(page, 1)) == (True, b"\0")


def test_a_line_is_not_entered_again_by_a_return_or_after_a_handler(run):
    for name in ("fibonacci", "add", "main"):
        code = run.symbols[name]
        entries = [i.clock for i in run.model if i.pc == code.start]
        assert [hit.clock for hit in run.timeline.scan([LineProbe((code,))])] == entries


def test_an_interrupt_leaves_the_cursor_usable(run):
    timeline = run.timeline
    timeline.seek(run.last)
    timeline.interrupt()
    try:
        assert timeline.forward().reason is Reason.INTERRUPTED
        assert timeline.backward([CodeProbe(1)]).reason is Reason.INTERRUPTED
        with pytest.raises(Cancelled):
            list(timeline.scan([CodeProbe(1)]))
    finally:
        timeline.clear_interrupt()
    assert timeline.clock == run.last
    assert struct.unpack("i", timeline.read_memory(run.symbols["total"].start, 4)) == (33,)


def test_a_clock_outside_the_run_is_refused(run):
    with pytest.raises(BacksliceError, match="runs from 0 to"):
        run.timeline.seek(run.timeline.recording.end + 1)
