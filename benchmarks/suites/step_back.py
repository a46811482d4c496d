"""Stepping back at the end of the Lua run, with the stack and locals fetched as an editor does."""

import os
from collections.abc import Iterator
from pathlib import Path
from statistics import quantiles

from backslice.record.recorder import Launch
from backslice.session import Cause, Debugger, Direction

from benchmarks import workloads
from benchmarks.harness import Bench, Figure
from benchmarks.meters import Cost, cost_of

_STEPS = 100
_FRAMES_SHOWN = 20


def run(bench: Bench) -> Iterator[Figure]:
    folder, longer = bench.fresh_path(), bench.fresh_path()
    bench.record(workloads.lua(bench, crash=True), folder, workloads.CRASH_STATUS)
    peer = bench.bare_valgrind(workloads.lua(bench))
    yield Figure("bare Valgrind", peer, "s")

    step = _p95_at_the_end(folder)
    yield Figure("step back, p95", Cost(1000 * step.wall, 1000 * step.cpu), "ms")
    yield Figure("step back, p95 / bare Valgrind", step / peer, at_most=1 / 30)

    first = _first_step_after_live_crash(bench)
    yield Figure("first step back after a live crash", first, "s")
    yield Figure("first step back after a live crash / bare Valgrind", first / peer, at_most=1 / 3)

    bench.record(workloads.lua(bench, 10, crash=True), longer, workloads.CRASH_STATUS)
    slowdown = _p95_at_the_end(longer) / step
    yield Figure("step back, p95: 10 times the run / the run", slowdown, at_most=1.5)


def _p95_at_the_end(folder: Path) -> Cost:
    with Debugger.open(folder) as debugger:
        debugger.goto_end()
        _fetch_view(debugger)
        costs = [cost_of(lambda: _step_back(debugger)) for _ in range(_STEPS)]
    return Cost(_p95([cost.wall for cost in costs]), _p95([cost.cpu for cost in costs]))


def _first_step_after_live_crash(bench: Bench) -> Cost:
    """Counted from the moment that the crash is reported, with no pause for thought."""
    argv = [str(word) for word in workloads.lua(bench, crash=True)]
    with (
        Path(os.devnull).open("wb") as sink,
        Debugger.launch(Launch(argv, stdout=sink.fileno()), bench.fresh_path()) as debugger,
    ):
        if debugger.resume().cause is not Cause.SIGNAL:
            raise RuntimeError("the live run did not crash")
        return cost_of(lambda: _step_back(debugger))


def _step_back(debugger: Debugger) -> None:
    before = debugger.clock
    stopped = debugger.step_over(Direction.BACKWARD)
    if stopped.cause is not Cause.STEP or stopped.clock >= before:
        raise RuntimeError(f"a step back from clock {before} ended in {stopped}")
    _fetch_view(debugger)


def _fetch_view(debugger: Debugger) -> None:
    top = debugger.frames(limit=_FRAMES_SHOWN)[0]
    debugger.symbols.arguments(top)
    debugger.symbols.locals(top)


def _p95(values: list[float]) -> float:
    return quantiles(values, n=20)[-1]
