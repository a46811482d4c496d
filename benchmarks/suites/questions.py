"""The index, and the questions about a whole run, on a billion instructions of Lua and SQLite."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from backslice.commands import execute
from backslice.index.table import Table
from backslice.session import Cause, Debugger
from backslice.tuning import collect_garbage_rarely

from benchmarks import workloads
from benchmarks.harness import Argv, Bench, Figure, instructions_in
from benchmarks.meters import Cost, cost_of


@dataclass(frozen=True)
class Subject:
    name: str
    command: Callable[[Bench, float], Argv]
    """At length 1 it runs a little over a billion instructions."""
    rare_functions: tuple[str, ...]
    """Each is called a few times. The second runs near the start, and the third near the end."""
    early_variable: str
    """It is last written near the start."""


_SUBJECTS = (
    Subject(
        "Lua",
        lambda bench, length: workloads.lua(bench, length * 0.35),
        ("luaL_newstate", "luaL_loadfilex", "luaB_print"),
        "'lua.c'::progname",
    ),
    Subject(
        "SQLite",
        lambda bench, length: workloads.sqlite_unoptimized(bench, length * 0.135),
        ("sqlite3_vfs_register", "sqlite3_open_v2", "sqlite3_close"),
        "'shell.c'::Argv0",
    ),
)


def run(bench: Bench) -> Iterator[Figure]:
    collect_garbage_rarely()  # as the console does
    for subject in _SUBJECTS:
        for figure in _measure(bench, subject):
            yield Figure(
                f"{subject.name}: {figure.name}", figure.value, figure.unit, figure.at_most
            )


def _measure(bench: Bench, subject: Subject) -> Iterator[Figure]:
    folder, argv = bench.fresh_path(), subject.command(bench, 1)
    bench.record(argv, folder)
    billions, peer = instructions_in(folder) / 1e9, bench.bare_valgrind(argv)
    yield Figure("the run", billions, "billion instructions")
    yield Figure("bare Valgrind", peer, "s")

    watch = _at_end(folder, partial(_watch_back, subject))
    why = _at_end(folder, partial(_far_why, subject))
    yield Figure("far why with no index / watch and reverse-continue", why / watch, at_most=2)

    with Debugger.open(folder) as debugger:
        _show_end(debugger)
        building = bench.fastest(lambda: Table.build(debugger.timeline).close())
    yield Figure("building the index / bare Valgrind", building / peer, at_most=2)
    yield Figure("counting lines, once / bare Valgrind", _at_end(folder, _coverage) / peer)
    size = _index_size(folder)
    yield Figure("the index", size / billions, "MB per billion", at_most=50)

    first, *later = subject.rare_functions
    questions: dict[str, Callable[[Debugger], None]]
    questions = {"coverage": _coverage, "calls, the first of a session": partial(_calls, first)}
    questions |= {f"calls {name}": partial(_calls, name) for name in later}
    with Debugger.open(folder) as debugger:
        _show_end(debugger)
        for name, question in questions.items():
            cost = cost_of(partial(question, debugger))
            yield Figure(f"{name} / bare Valgrind", cost / peer, at_most=1 / 20)
    why = _at_end(folder, partial(_far_why, subject))
    yield Figure("far why with the index / watch and reverse-continue", why / watch, at_most=2)

    shutil.rmtree(folder)
    bench.record(subject.command(bench, 3), folder)
    _at_end(folder, _coverage)
    growth = (_index_size(folder) / size) / (instructions_in(folder) / 1e9 / billions)
    yield Figure("the index per instruction: 3 times the run / the run", growth, at_most=1)


def _show_end(debugger: Debugger) -> None:
    """As a console that has just been opened."""
    debugger.goto_end()
    execute(debugger, "backtrace")


def _at_end(folder: Path, work: Callable[[Debugger], object]) -> Cost:
    with Debugger.open(folder) as debugger:
        _show_end(debugger)
        return cost_of(partial(work, debugger))


def _index_size(folder: Path) -> float:
    return sum(path.stat().st_size for path in (folder / "index").iterdir()) / 1e6


def _answer(debugger: Debugger, command: str) -> dict[str, Any]:
    result = execute(debugger, command)
    if not result.text:
        raise RuntimeError(f"`{command}` printed nothing")
    return result.data


def _watch_back(subject: Subject, debugger: Debugger) -> None:
    _answer(debugger, f"watch {subject.early_variable}")
    _answer(debugger, "reverse-continue")
    if debugger.stopped.cause is not Cause.WATCHPOINT:
        raise RuntimeError(f"reverse-continue ended in {debugger.stopped}")


def _far_why(subject: Subject, debugger: Debugger) -> None:
    chain = _answer(debugger, f"why {subject.early_variable}")["chain"]
    if not chain or chain[-1]["clock"] > debugger.recording.end / 10:
        raise RuntimeError(f"the chain is {chain}")


def _coverage(debugger: Debugger) -> None:
    if sum(line["count"] > 0 for line in _answer(debugger, "coverage")["lines"]) < 1000:
        raise RuntimeError("too few lines ran")


def _calls(name: str, debugger: Debugger) -> None:
    found = _answer(debugger, f"calls {name}")
    if not found["count"] or not all(call["result"] for call in found["calls"]):
        raise RuntimeError(f"the calls of {name} are {found}")
