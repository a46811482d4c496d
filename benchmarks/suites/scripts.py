"""Scripts against gdb's Python breakpoints, and the two micro-benchmarks of Khoo's thesis."""

import tracemalloc
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import backslice
from backslice import Execution, Item, Lazy, Snapshot, Trace, edithamt

from benchmarks import workloads
from benchmarks.harness import Argv, Bench, Figure
from benchmarks.meters import Cost, cost_of
from tests.support import compile_program

_CALLS = 100_000
_SHARE_TIMED_IN_GDB = 0.03  # Each call costs gdb the same, and all of them take minutes.
_CELLS = 256

_SUM_SCRIPT = """
visits = the_execution.breakpoints("visit").map(lambda s: int(s.read_arg("index")))
print("sum", sum(item.value for item in visits))
"""
_GDB_PRELUDE = """
class Each(gdb.Breakpoint):
    def __init__(self, function, argument, note):
        super().__init__(function)
        self.argument, self.note = argument, note
    def stop(self):
        self.note(int(gdb.selected_frame().read_var(self.argument)))
        return False
found = []
"""
_GDB_SUM = """
Each("visit", "index", found.append)
gdb.execute("run")
print("sum", sum(found))
"""
_GDB_FILTERS = """
for parity in (0, 1):
    each = Each("foo", "x", lambda x: x % 2 == parity and found.append(x))
    gdb.execute("run")
    each.delete()
print("items", len(found))
"""
_GDB_MAPS = """
maps = [{}]
Each("bar", "z", lambda z: maps.append({**maps[-1], z: len(maps)}))
Each("foo", "y", lambda y: found.append(maps[-1][y]))
gdb.execute("run")
print("items", len(found))
"""

Order = Callable[[Trace[Any]], Iterator[Item[Any]]]
_ORDERS: dict[str, Order] = {"get_after": iter, "get_before": reversed}


def run(bench: Bench) -> Iterator[Figure]:
    yield from _every_call(bench)
    argv = [compile_program("script/loops.c").path]
    folder = bench.fresh_path()
    bench.record(argv, folder)
    yield from _filters(bench, argv, folder)
    yield from _maps(bench, argv, folder)


def _in_gdb(bench: Bench, text: str, argv: Argv, expect: str) -> Cost:
    script = bench.scratch / "in_gdb.py"
    script.write_text(_GDB_PRELUDE + text)
    return cost_of(lambda: bench.gdb([f"source {script}"], argv, expect))


def _every_call(bench: Bench) -> Iterator[Figure]:
    """Each side is one command, timed from its start to its end."""
    count = max(1, round(_CALLS * bench.scale))
    argv = [str(workloads.small_program("visits.c").path), str(count - 1)]
    expected, folder = f"sum {sum(range(count))}\n", bench.fresh_path()
    script = bench.scratch / "sum.py"
    script.write_text(_SUM_SCRIPT)

    def query() -> None:
        if (output := bench.backslice("script", folder, script).decode()) != expected:
            raise RuntimeError(f"the script printed {output!r}")

    recording = bench.fastest(lambda: bench.record(argv, folder))
    ours, sampled = bench.fastest(query), max(2, round(count * _SHARE_TIMED_IN_GDB))
    start_up, sample = (
        _in_gdb(bench, _GDB_SUM, [argv[0], str(calls - 1)], f"sum {sum(range(calls))}\n")
        for calls in (1, sampled)
    )
    gdb = Cost(
        start_up.wall + (sample.wall - start_up.wall) * count / sampled,
        start_up.cpu + (sample.cpu - start_up.cpu) * count / sampled,
    )
    yield Figure(f"an argument at {count:,} calls: live gdb, extrapolated", gdb, "s")
    yield Figure(f"an argument at {count:,} calls: backslice script", ours, "s")
    yield Figure("the recording that it needs", recording, "s")
    yield Figure("an argument at every call: live gdb / script", gdb / ours, at_least=10)


def _timed(bench: Bench, folder: Path, query: Callable[[Execution], int], expected: int) -> Cost:
    """From opening the recording to closing it, as gdb is timed from its start to its end."""

    def work() -> None:
        with backslice.open(folder) as execution:
            if (count := query(execution)) != expected:
                raise RuntimeError(f"{count} items were found, not {expected}")

    return bench.fastest(work)


def _filters(bench: Bench, argv: Argv, folder: Path) -> Iterator[Figure]:
    def query(order: Order, most: int) -> Callable[[Execution], int]:
        def count(execution: Execution) -> int:
            foo = execution.breakpoints("foo")
            even = foo.filter(lambda s: int(s.read_arg("x")) % 2 == 0)
            odd = foo.filter(lambda s: int(s.read_arg("x")) % 2 == 1)
            return len(list(islice((item for tr in (even, odd) for item in order(tr)), most)))

        return count

    gdb = _in_gdb(bench, _GDB_FILTERS, argv, f"items {_CELLS}")
    yield Figure("two filters: live gdb", gdb, "s")
    for name, order in _ORDERS.items():
        for most in (1, _CELLS):
            ours = _timed(bench, folder, query(order, most), most)
            yield Figure(f"two filters, {most} items by {name}: live gdb / script", gdb / ours)


def _with_edithamt(known: Lazy[Any], call: Snapshot) -> Any:
    return edithamt.addkeyvalue(known, int(call.read_arg("z")), call)


def _with_dict(known: Lazy[Any], call: Snapshot) -> Any:
    return {**(known.force() or {}), int(call.read_arg("z")): call}


def _maps(bench: Bench, argv: Argv, folder: Path) -> Iterator[Figure]:
    def query(step: Callable[..., Any], order: Order, most: int) -> Callable[[Execution], int]:
        def look_up(call: Snapshot, lazy: Lazy[Any]) -> Any:
            known, key = lazy.force(), int(call.read_arg("y"))
            return known[key] if isinstance(known, dict) else known.find(key)

        def count(execution: Execution) -> int:
            maps = execution.breakpoints("bar").scan(step)
            matches = execution.breakpoints("foo").trailing_merge(look_up, maps)
            return sum(item.value is not None for item in islice(order(matches), most))

        return count

    gdb = _in_gdb(bench, _GDB_MAPS, argv, f"items {_CELLS}")
    yield Figure("maps: live gdb", gdb, "s")
    for kind, step in (("edithamt", _with_edithamt), ("dict", _with_dict)):
        for name, order in _ORDERS.items():
            for most in (1, _CELLS):
                ours = _timed(bench, folder, query(step, order, most), most)
                yield Figure(f"{kind}, {most} items by {name}: live gdb / script", gdb / ours)
        with backslice.open(folder) as execution:
            query(step, iter, 1)(execution)
            tracemalloc.start()
            query(step, iter, _CELLS)(execution)
            _, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
        yield Figure(f"{kind}, {_CELLS} items: Python's memory", peak / 1e6, "MB")
