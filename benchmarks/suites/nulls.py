"""`analyze` beside `clang --analyze` and `gcc -flto -fanalyzer`: what it finds, and how quickly."""

import json
import os
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.harness import Bench, Figure
from benchmarks.meters import Cost, cost_of, peak_memory_of
from benchmarks.null_faults import FAULTS, HELD_OUT
from benchmarks.null_projects import Line, Project, multiplied
from tests.support import script

_GCC_SECONDS = 60
"""Of CPU time, for one program. What it has printed by then counts."""
_EDITED = ("lapi.c", "lparser.c", "lstrlib.c")
_WARNING = re.compile(r"(\w+\.c):(\d+):\d+: warning: .*(?:null|NULL)")


class _Run:
    """One run of `analyze`, with a cache of the project's own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.result: dict[str, Any] = {}
        self.cost = Cost(0, 0)
        self.memory = peak_memory_of(self._measure)
        assert not self.result["partial"], self.result["problems"]

    def _measure(self) -> None:
        self.cost = cost_of(self._analyze)

    def _analyze(self) -> None:
        env = {**os.environ, "XDG_CACHE_HOME": str(self._folder / "cache")}
        command = [script("backslice"), "analyze", "--json", "-p", "."]
        done = subprocess.run(command, cwd=self._folder, env=env, stdout=subprocess.PIPE)
        self.result = json.loads(done.stdout)

    def lines(self, kind: str) -> set[Line]:
        return {(Path(each["file"]).name, each["line"]) for each in self.result[kind]}


def _warnings(command: list[str | Path], folder: Path) -> set[Line]:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        print(f"  {folder.name}: {command[0]} ended early: {done.stderr.splitlines()[-1:]}")
    return {(file, int(line)) for file, line in _WARNING.findall(done.stderr)}


def _clang(project: Project) -> tuple[set[Line], Cost]:
    """On all cores, as `analyze` is."""
    found: set[Line] = set()

    def one(file: Path) -> set[Line]:
        command = ["clang", "--analyze", *project.flags, "-o", os.devnull]
        return _warnings([*command, file], project.folder)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return found, cost_of(lambda: found.update(*pool.map(one, project.sources)))


def _gcc(project: Project) -> set[Line]:
    limit = ["prlimit", f"--cpu={_GCC_SECONDS}", "--core=0"]
    command = ["gcc", "-flto", "-flto-partition=none", "-fanalyzer", *project.flags]
    return _warnings([*limit, *command, *project.sources, "-lm", "-o", "gcc.out"], project.folder)


def _seeded(bench: Bench) -> Iterator[Figure]:
    totals = dict.fromkeys(("seeded", "across files", "confirmed", "listed", "clang", "gcc"), 0)
    for package in FAULTS:
        project = Project.copy(package, bench.scratch / f"seeded-{package}")
        faults = project.seed()
        ours, (clang, clang_cost) = _Run(project.folder), _clang(project)
        confirmed = ours.lines("findings")
        across = {line for line, fault in faults.items() if fault.crosses_files}
        found = (
            faults,
            across,
            confirmed,
            confirmed | ours.lines("unconfirmed"),
            clang,
            _gcc(project),
        )
        counts = {
            name: len(faults.keys() & lines) for name, lines in zip(totals, found, strict=True)
        }
        print(f"  {package}: {counts}, missed {sorted(faults.keys() - confirmed)}", flush=True)
        totals = {name: totals[name] + counts[name] for name in totals}
        if package == "lua5.4":
            yield Figure("Lua: time", ours.cost.cpu, "s")
            yield Figure("Lua: time against clang", ours.cost / clang_cost, at_most=1)
            yield Figure("Lua: memory", ours.memory / 2**20, "MB", at_most=2048)
            yield from _after_edits(project, ours.cost)
    seeded, best_peer = totals["seeded"], max(totals["clang"], totals["gcc"])
    yield Figure("seeded faults", seeded, "", at_least=40)
    yield Figure("  across files", totals["across files"], "", at_least=seeded / 2)
    yield Figure("  confirmed", totals["confirmed"], "", at_least=max(0.8 * seeded, best_peer + 1))
    yield Figure("  confirmed or unconfirmed", totals["listed"], "", at_least=seeded)
    yield Figure("  found by clang --analyze", totals["clang"], "")
    yield Figure("  found by gcc -flto -fanalyzer", totals["gcc"], "")


def _held_out(bench: Bench) -> Iterator[Figure]:
    totals: Counter[str] = Counter()
    for package in HELD_OUT:
        folder = bench.scratch / f"seeded-{package}"
        project = Project.copy(package, folder, f"-I{folder}")
        faults, ours = project.seed().keys(), _Run(project.folder)
        confirmed = ours.lines("findings")
        print(
            f"  {package}: missed {sorted(faults - confirmed)}, also {sorted(confirmed - faults)}"
        )
        totals.update(
            seeded=len(faults),
            confirmed=len(faults & confirmed),
            listed=len(faults & (confirmed | ours.lines("unconfirmed"))),
            clang=len(faults & _clang(project)[0]),
        )
    seeded = totals["seeded"]
    yield Figure("held-out faults", seeded, "", at_least=12)
    yield Figure("  held out: confirmed", totals["confirmed"], "", at_least=0.8 * seeded)
    yield Figure("  held out: confirmed or unconfirmed", totals["listed"], "", at_least=seeded)
    yield Figure("  held out: found by clang --analyze", totals["clang"], "")


def _after_edits(project: Project, first: Cost) -> Iterator[Figure]:
    """The function in the middle of a file gets a new statement."""
    for file in (each for each in project.sources if each.name in _EDITED):
        text = file.read_text()
        middle = text.index(") {\n", text.index("\n}\n", len(text) // 2)) + 4
        file.write_text(f"{text[:middle]}  volatile int edited = 1;\n{text[middle:]}")
        yield Figure(
            f"Lua: again, after an edit of {file.name}",
            _Run(project.folder).cost / first,
            at_most=0.2,
        )


def _unchanged(bench: Bench) -> Iterator[Figure]:
    inferred = refuted = confirmed = lines = 0
    for package in FAULTS:
        project = Project.copy(package, bench.scratch / package)
        result = _Run(project.folder).result
        yield Figure(
            f"{package}: refuted, of {result['inferred']}",
            100 * result["refuted"] / result["inferred"],
            "%",
        )
        for each in result["findings"]:
            where = f"{Path(each['file']).name}:{each['line']}"
            print(f"    {where}: {each['message']} {each['assumption']}")
        inferred, refuted = inferred + result["inferred"], refuted + result["refuted"]
        confirmed, lines = confirmed + len(result["findings"]), lines + project.lines
    yield Figure(f"unchanged: refuted, of {inferred}", 100 * refuted / inferred, "%", at_least=90)
    yield Figure(f"unchanged: findings in {lines} lines", confirmed, "", at_most=lines / 2000)


def _growth(bench: Bench) -> Iterator[Figure]:
    costs = []
    for copies in (1, 10):
        multiplied("bzip2", folder := bench.scratch / f"times-{copies}", copies)
        costs.append(_Run(folder).cost)
    yield Figure("ten copies of bzip2: time against one", costs[1] / costs[0], at_most=10)


def run(bench: Bench) -> Iterator[Figure]:
    yield from _seeded(bench)
    yield from _held_out(bench)
    yield from _unchanged(bench)
    yield from _growth(bench)
