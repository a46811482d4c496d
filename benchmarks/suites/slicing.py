"""Slices and chains from the `abort` that ends a Lua run of a billion instructions.

Also the slice of a tight arithmetic loop that is as long.
"""

import json
import signal
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from backslice.analyses.slicing.slicer import Slicer
from backslice.commands import execute
from backslice.session import Debugger

from benchmarks import workloads
from benchmarks.harness import Bench, Figure, instructions_in
from benchmarks.meters import Cost, cost_of, peak_memory_of

_LENGTH = 1 / 3
_NEAR_VALUE = "L->ci->top"
"""The interpreter computes this just before it calls `abort`."""


def run(bench: Bench) -> Iterator[Figure]:
    folder, longer = bench.fresh_path(), bench.fresh_path()
    bench.record(workloads.lua(bench, _LENGTH, crash=True), folder, workloads.CRASH_STATUS)
    yield Figure("the run", instructions_in(folder) / 1e6, "million instructions")
    memcheck = bench.fastest(lambda: bench.run(["valgrind", "-q", *workloads.lua(bench, _LENGTH)]))
    yield Figure("Memcheck", memcheck, "s")

    cost, peak = _full_slice(bench, folder)
    yield Figure("full slice", cost, "s")
    yield Figure("full slice / Memcheck", cost / memcheck, at_most=10)
    yield Figure("full slice, peak memory", peak / 2**20, "MB", at_most=2048)

    yield from tight_loops(bench)

    first, near = _near_why(bench, folder)
    yield Figure("near why, the first of a session", first, "s")
    yield Figure("near why", near, "s")
    peer = bench.bare_valgrind(workloads.lua(bench, _LENGTH))
    yield Figure("first near why / bare Valgrind", first / peer, at_most=1 / 5)
    bench.record(workloads.lua(bench, 10 * _LENGTH, crash=True), longer, workloads.CRASH_STATUS)
    longer_first, _ = _near_why(bench, longer)
    yield Figure("first near why: 10 times the run / the run", longer_first / first, at_most=1.5)

    longer_cost, longer_peak = _full_slice(bench, longer)
    yield Figure("full slice: 10 times the run / the run", longer_cost / cost, at_most=12)
    yield Figure("full slice of 10 times the run, peak", longer_peak / 2**20, "MB", at_most=2048)


def tight_loops(bench: Bench) -> Iterator[Figure]:
    for optimize, rounds in (("-O0", 27e6), ("-O2", 58e6)):
        program, folder = workloads.small_program("arithmetic.c", optimize), bench.fresh_path()
        count = round(rounds * bench.scale)
        argv = [str(program.path), str(count)]
        bench.record([*argv, "crash"], folder, 128 + signal.SIGSEGV)
        memcheck = bench.fastest(partial(bench.run, ["valgrind", "-q", *argv]))

        def slice_crash(folder: Path = folder, count: int = count) -> None:
            found = json.loads(bench.backslice("slice", folder, "--json"))
            if found["partial"] or found["instances"] < 3 * count:
                raise RuntimeError("the slice does not hold the loop")

        name = f"full slice of a tight loop, {optimize} / Memcheck"
        yield Figure(name, cost_of(slice_crash) / memcheck, at_most=10)


def _full_slice(bench: Bench, folder: Path) -> tuple[Cost, int]:
    """From the command line, so it includes reaching the end of the run."""
    costs, outputs = [], []

    def slice_crash() -> None:
        outputs.append(bench.backslice("slice", folder, "--json"))

    peak = peak_memory_of(lambda: costs.append(cost_of(slice_crash)))
    found = json.loads(outputs[0])
    if found["partial"] or not any(line["function"] == "luaY_parser" for line in found["lines"]):
        raise RuntimeError("the slice did not reach back to the parser")
    return costs[0], peak


def _near_why(bench: Bench, folder: Path) -> tuple[Cost, Cost]:
    """The first once the stop has been shown, and a later one."""
    with Debugger.open(folder) as debugger:
        debugger.goto_end()
        execute(debugger, "frame")

        def why() -> None:
            slicer = debugger.state(Slicer.of)
            if len(slicer.chain(slicer.expression(_NEAR_VALUE)).hops) < 2:
                raise RuntimeError("the chain has no origin")

        return cost_of(why), bench.fastest(why)
