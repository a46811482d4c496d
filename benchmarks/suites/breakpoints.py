"""Long searches: back to a distant write, and past a condition that is nearly always false."""

from collections.abc import Callable, Iterator

from backslice.record.recorder import Launch
from backslice.session import AtLine, Cause, Debugger, Direction

from benchmarks import workloads
from benchmarks.harness import Bench, Figure
from benchmarks.meters import Cost, cost_of
from tests.support import Program

_FALSE_CONDITIONS = 1_000_000
_SHARE_TIMED_IN_GDB = 0.05  # Each costs gdb the same, and all of them would take ten minutes.


def run(bench: Bench) -> Iterator[Figure]:
    yield from _distant_watchpoint(bench)
    yield from _false_condition(bench)


def _distant_watchpoint(bench: Bench) -> Iterator[Figure]:
    folder = bench.fresh_path()
    length, native = workloads.long_enough(bench, workloads.lua)
    bench.record(workloads.lua(bench, length, crash=True), folder, workloads.CRASH_STATUS)
    with Debugger.open(folder) as debugger:
        debugger.goto_end()
        debugger.breakpoints.watch("'lua.c'::progname")  # Written once, as Lua starts.
        search = cost_of(lambda: debugger.resume(Direction.BACKWARD))
        stopped = debugger.stopped
        if stopped.cause is not Cause.WATCHPOINT or stopped.clock > debugger.recording.end / 10:
            raise RuntimeError(f"reverse-continue ended in {stopped}")
    yield Figure("reverse-continue to the far end", search, "s")
    yield Figure("reverse-continue to the far end / native run", search / native, at_most=6)


def _false_condition(bench: Bench) -> Iterator[Figure]:
    """Each side is timed from starting its debugger to standing at the hit."""
    program = workloads.small_program("visits.c")
    last = round(_FALSE_CONDITIONS * bench.scale)
    argv, condition = [str(program.path), str(last)], f"index == {last}"

    def run_to_hit(start: Callable[[], Debugger]) -> None:
        with start() as debugger:
            line = AtLine(program.source.name, program.line("visit"))
            debugger.breakpoints.add(line, condition=condition)
            debugger.resume()
            if debugger.symbols.evaluate("index").text != str(last):
                raise RuntimeError(f"the search ended in {debugger.stopped}")

    sampled = max(1, round(last * _SHARE_TIMED_IN_GDB))
    start_up, sample = _in_live_gdb(bench, program, 0), _in_live_gdb(bench, program, sampled)
    gdb = Cost(
        start_up.wall + (sample.wall - start_up.wall) * last / sampled,
        start_up.cpu + (sample.cpu - start_up.cpu) * last / sampled,
    )
    yield Figure(f"condition false {sampled:,} times: live gdb", sample, "s")
    yield Figure(f"condition false {last:,} times: live gdb, extrapolated", gdb, "s")

    folder = bench.fresh_path()
    bench.record(argv, folder)
    live = bench.fastest(
        lambda: run_to_hit(lambda: Debugger.launch(Launch(argv), bench.fresh_path()))
    )
    recorded = bench.fastest(lambda: run_to_hit(lambda: Debugger.open(folder)))
    yield Figure(f"condition false {last:,} times: live program", live, "s")
    yield Figure(f"condition false {last:,} times: recording", recorded, "s")
    yield Figure("false condition: live gdb / live program", gdb / live, at_least=10)
    yield Figure("false condition: live gdb / recording", gdb / recorded, at_least=10)


def _in_live_gdb(bench: Bench, program: Program, last: int) -> Cost:
    commands = [f"break {program.location('visit')} if index == {last}", "run"]
    argv = [str(program.path), str(last)]
    return cost_of(lambda: bench.gdb(commands, argv, expect=f"visit (index={last})"))
