"""An alteration near the end of a long run, and the rate of a search on a short one."""

from collections.abc import Iterator
from contextlib import chdir

from backslice import commands
from backslice.session import Debugger

from benchmarks import workloads
from benchmarks.harness import Bench, Figure
from benchmarks.meters import Cost, cost_of
from tests.support import debian

_INSTRUCTIONS_PER_ROUND = 17_800_000
_SHORT_RUN = 200


def run(bench: Bench) -> Iterator[Figure]:
    with chdir(bench.scratch):
        yield from _alteration(bench)
        yield from _search(bench)


def _alteration(bench: Bench) -> Iterator[Figure]:
    """Lua is built without optimisation here, since its conditions would be refused otherwise."""
    lua, folder = debian.build("lua5.4", "-O0"), bench.fresh_path()
    rounds = max(1, round(3e9 * bench.scale / _INSTRUCTIONS_PER_ROUND))
    argv = [lua.path, workloads.PROGRAMS / "mixed.lua", str(rounds)]
    bench.record(argv, folder)
    peer = bench.bare_valgrind(argv)
    yield Figure("bare Valgrind", peer, "s")
    lines = lua.source.with_name("lbaselib.c").read_text().splitlines()
    # `print` writes a tab before each value but the first.
    line = next(number for number, text in enumerate(lines, 1) if "if (i > 1)" in text)
    with Debugger.open(folder) as debugger:
        commands.execute(debugger, "goto end")

        def switch() -> None:
            data = commands.execute(debugger, f"switch lbaselib.c:{line}#-1").data
            if not data["outcome"]["stdout"].startswith("\t"):
                raise RuntimeError(f"the switch gave {data['outcome']}")

        first = cost_of(switch)
        commands.execute(debugger, "branch undo")
        later = cost_of(switch)
    for name, cost in (("first", first), ("later", later)):
        yield Figure(f"{name} switch near the end, to its outcome", cost, "s")
        yield Figure(f"{name} switch near the end / bare Valgrind", cost / peer, at_most=1 / 10)


def _search(bench: Bench) -> Iterator[Figure]:
    """The whole command is timed, with its slice, but not the start of the debugger."""
    argv = [str(workloads.small_program("ledger.c").path), str(_SHORT_RUN)]
    folder = bench.fresh_path()
    (bench.scratch / "expected").write_text(f"{int(bench.record(argv, folder)) + 1}\n")
    peer = bench.bare_valgrind(argv)
    tried = 0
    with Debugger.open(folder) as debugger:
        commands.execute(debugger, "goto end")

        def search() -> None:
            nonlocal tried
            data = commands.execute(debugger, "search --expect-stdout expected").data
            if not data["critical"] or not data["complete"]:
                raise RuntimeError(f"the search gave {data}")
            tried = data["tried"]

        whole = cost_of(search)
    each = Cost(whole.wall / tried, whole.cpu / tried)
    yield Figure("search, for each candidate", Cost(1000 * each.wall, 1000 * each.cpu), "ms")
    yield Figure("bare Valgrind / search, for each candidate", peer / each, at_least=10)
