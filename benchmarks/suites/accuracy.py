"""How many bugs beyond the heap `check`, AddressSanitizer and Memcheck each find.

Each bug runs alone, and counts as found if the tool reports an error in that run. The correct
twins of a program run together, and each report on them is a false one.
"""

import subprocess
from collections import Counter
from collections.abc import Callable, Iterator

from benchmarks.harness import Bench, Figure
from tests.detectors.bug_collection import PROGRAMS, build_bugs, cases_of, rule_of
from tests.detectors.checking import memcheck, reports_of
from tests.support import record

_Tool = Callable[[Bench, str, str, list[str]], int]


def _check(bench: Bench, name: str, level: str, arguments: list[str]) -> int:
    return len(reports_of(record(build_bugs(name, level), *arguments, folder=bench.fresh_path())))


def _sanitizer(bench: Bench, name: str, level: str, arguments: list[str]) -> int:
    """With the checks that are off by default, but need only a flag."""
    flags = ("-fsanitize=address", "-D_GLIBCXX_SANITIZE_VECTOR")
    done = subprocess.run(
        [build_bugs(name, level, *flags).path, *arguments],
        capture_output=True,
        cwd=bench.scratch,
        env={"ASAN_OPTIONS": "detect_stack_use_after_return=1"},
    )
    return sum(
        done.stderr.count(f"ERROR: {kind}Sanitizer".encode()) for kind in ("Address", "Leak")
    )


def _memcheck(bench: Bench, name: str, level: str, arguments: list[str]) -> int:
    return len(memcheck([build_bugs(name, level).path, *arguments], bench.scratch))


_TOOLS: dict[str, _Tool] = {"check": _check, "AddressSanitizer": _sanitizer, "Memcheck": _memcheck}


def run(bench: Bench) -> Iterator[Figure]:
    step = max(1, round(1 / bench.scale))
    bugs = [(name, case) for name in PROGRAMS for case in cases_of(build_bugs(name))][::step]
    totals = Counter(_kind(*bug) for bug in bugs)
    for level in ("-O0", "-O2"):
        for title, tool in _TOOLS.items():
            found = Counter(
                _kind(name, case) for name, case in bugs if tool(bench, name, level, [case, "bad"])
            )
            for kind, total in totals.items():
                yield Figure(f"{level}, {kind}: {title}", found[kind], f"of {total}")
            false = sum(tool(bench, name, level, ["all"]) for name in dict(bugs))
            limit = 0 if tool is _check else None
            yield Figure(f"{level}, correct twins: {title}", false, "reports", at_most=limit)


def _kind(program: str, case: str) -> str:
    return "on fibers" if program == "fibers.c" else rule_of(case)
