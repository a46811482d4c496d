"""How soon a branch near the end shows its outcome, and how fast throw-away trials are."""

from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from backslice.format.layout import C
from backslice.format.recording import Recording
from backslice.model import Time
from backslice.replay.sandbox import Invert, Jump, Redirect, Trials, create_branch, outcome_of
from backslice.replay.timeline.syscall_names import syscall_name
from backslice.replay.timeline.timeline import Timeline
from iced_x86 import Decoder, FlowControl

from benchmarks import workloads
from benchmarks.harness import Bench, Figure
from benchmarks.meters import Cost, cost_of

_NEAR_THE_END = 1_000_000
_TRIALS = 200
_SYSCALL_LENGTH = 2
_SEARCHED = 600
"""The candidates are the conditional jumps among this many instructions before the output."""


def run(bench: Bench) -> Iterator[Figure]:
    lua, gzip = bench.fresh_path(), bench.fresh_path()
    bench.record(workloads.lua(bench, crash=True), lua, workloads.CRASH_STATUS)
    yield from _near_the_end(bench, "Lua", lua, "tgkill", bench.bare_valgrind(workloads.lua(bench)))
    bench.record(workloads.gzip(bench), gzip)
    yield from _near_the_end(
        bench, "gzip", gzip, "write", bench.bare_valgrind(workloads.gzip(bench))
    )
    yield from _trials(bench)


def _last_call(recording: Recording, name: str) -> Time:
    """The clock of its instruction."""
    calls = (event for event in recording.events() if event.kind == C.EVENT_SYSCALL)
    named = [e.clock for e in calls if syscall_name(C["Syscall"].words(e.payload)[0]) == name]
    return Time(named[-1] - 1)


def _near_the_end(bench: Bench, name: str, folder: Path, call: str, peer: Cost) -> Iterator[Figure]:
    """The branch leaves out one system call."""
    with Recording.open(folder) as recording, Timeline(recording) as timeline:
        clock = _last_call(recording, call)
        timeline.seek(clock)
        pc = timeline.registers().pc
        timeline.seek(recording.end)
        start, skip = Time(clock - _NEAR_THE_END), Redirect((Jump(pc, pc + _SYSCALL_LENGTH),))
        branches = []
        cost = cost_of(
            lambda: branches.append(create_branch(timeline, start, [skip], bench.fresh_path()))
        )
        with branches[0] as branch:
            outcome = branch.outcome
            if not outcome.finished or outcome.fired != (1,) or outcome.end == recording.end:
                raise RuntimeError(f"the branch ended as it should not: {outcome.ending}")
    yield Figure(f"{name}: a branch near the end", cost, "s")
    yield Figure(f"{name}: a branch near the end / bare Valgrind", cost / peer, at_most=1 / 10)


def _trials(bench: Bench) -> Iterator[Figure]:
    argv = [workloads.small_program("one_line.c").path]
    folder = bench.fresh_path()
    bench.record(argv, folder)
    valgrind = bench.bare_valgrind(argv)
    with Recording.open(folder) as recording, Timeline(recording) as timeline:
        candidates = list(_conditional_jumps(timeline, _last_call(recording, "write")))
        plans = [(clock, [Redirect((Invert(pc),))]) for clock, pc in reversed(candidates)]
        outputs: set[bytes] = set()

        def search() -> None:
            with Trials(timeline) as trials:
                outputs.update(each.stdout for each in trials.map(islice(cycle(plans), _TRIALS)))

        whole = cost_of(search)
        if not outputs - {outcome_of(recording).stdout}:
            raise RuntimeError("no trial changed the output")
    each = Cost(whole.wall / _TRIALS, whole.cpu / _TRIALS)
    yield Figure("one trial, warming up included", Cost(1000 * each.wall, 1000 * each.cpu), "ms")
    yield Figure("bare Valgrind / one trial", valgrind / each, at_least=10)


def _conditional_jumps(timeline: Timeline, end: Time) -> Iterator[tuple[Time, int]]:
    replay = timeline.copy_at(end - _SEARCHED)
    while replay.clock < end:
        pc = replay.registers(replay.thread).pc
        instruction = Decoder(64, replay.read_memory(pc, 15)).decode()
        if instruction.flow_control == FlowControl.CONDITIONAL_BRANCH:
            yield replay.clock, pc
        replay.run(replay.clock + 1)
    replay.close()
