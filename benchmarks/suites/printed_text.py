"""`find` in an open debugger, on a billion instructions of Lua that print as they go."""

from collections.abc import Iterator
from functools import partial

from backslice.commands import execute
from backslice.session import Debugger

from benchmarks.harness import Bench, Figure, instructions_in
from benchmarks.meters import cost_of
from tests.support import debian

_SCRIPT = """
for round = 1, %d do
  local sum = 0
  for i = 1, 100000 do sum = (sum + i * round) %% 1000003 end
  io.write("round ", round, " gave ", sum, "\\n")
end
"""


def run(bench: Bench) -> Iterator[Figure]:
    """All of the output fits in the buffer, so nothing is written before the run ends."""
    rounds, folder = max(round(120 * bench.scale), 10), bench.fresh_path()
    argv = [debian.build("lua5.4", "-O2").path, "-e", _SCRIPT % rounds]
    bench.record(argv, folder)
    peer = bench.bare_valgrind(argv)
    yield Figure("the run", instructions_in(folder) / 1e9, "billion instructions")
    yield Figure("bare Valgrind", peer, "s")
    with Debugger.open(folder) as debugger:
        debugger.goto_end()
        execute(debugger, "backtrace")
        for name, number in (("last", rounds), ("middle", rounds // 2), ("first", 1)):
            cost = cost_of(partial(_find, debugger, f"round {number} gave"))
            yield Figure(f"find of the {name} line / bare Valgrind", cost / peer, at_most=1 / 20)


def _find(debugger: Debugger, text: str) -> None:
    [match] = execute(debugger, f"find --no-go '{text}'").data["matches"]
    if not match["file"].endswith("liolib.c"):
        raise RuntimeError(f"find went wrong: {match}")
