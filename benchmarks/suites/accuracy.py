"""How many bugs beyond the heap `check`, AddressSanitizer and Memcheck each find.

`check` must give the right rule at the bug's line. For the others, each bug runs in a process of
its own, and any error there counts. Each report on the correct twins is a false one.
"""

import re
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from backslice.analyses.detectors.hit_records import Report

from benchmarks.harness import Bench, Figure
from tests.detectors.bug_collection import PROGRAMS, blamed, build_bugs, cases_of, rule_of
from tests.detectors.checking import errors_in, memcheck_output, reports_of
from tests.support import record


class _Score(NamedTuple):
    found: set[str]
    false_reports: int


def _check(bench: Bench, name: str, level: str) -> _Score:
    program = build_bugs(name, level)

    def reports(*arguments: str) -> list[Report]:
        return list(reports_of(record(program, *arguments, folder=bench.fresh_path())))

    hits = blamed(program, reports("all", "bad"))
    found = {case for case, rule in hits if case and rule == rule_of(case)}
    for case in (each for each in cases_of(program) if each.startswith("dies")):
        places = {(each.rule, each.place.file) for each in reports(case, "bad")}
        found |= {case} if (rule_of(case), str(program.source)) in places else set()
    return _Score(found, len(reports("all")))


def _sanitizer(bench: Bench, name: str, level: str) -> _Score:
    """With the checks that are off by default, but need only a flag."""
    path = build_bugs(name, level, "-fsanitize=address", "-D_GLIBCXX_SANITIZE_VECTOR").path
    options = {"ASAN_OPTIONS": "detect_stack_use_after_return=1:symbolize=0"}

    def output(mode: str) -> str:
        done = subprocess.run([path, mode], capture_output=True, cwd=bench.scratch, env=options)
        return done.stderr.decode(errors="replace")

    return _peer(output, re.compile(r"ERROR: (?:Address|Leak)Sanitizer").findall)


def _memcheck(bench: Bench, name: str, level: str) -> _Score:
    path = build_bugs(name, level).path
    return _peer(lambda mode: memcheck_output([path, mode], bench.scratch), errors_in)


def _peer(output: Callable[[str], str], errors: Callable[[str], list[str]]) -> _Score:
    parts = (each.partition("\n") for each in output("each").split("\n@case ")[1:])
    return _Score({case for case, _, text in parts if errors(text)}, len(errors(output("all"))))


_TOOLS = {"check": _check, "AddressSanitizer": _sanitizer, "Memcheck": _memcheck}


def run(bench: Bench) -> Iterator[Figure]:
    totals = Counter(_kind(name, case) for name in PROGRAMS for case in cases_of(build_bugs(name)))
    for level in ("-O0", "-O2"):
        for title, tool in _TOOLS.items():
            scores = {name: tool(bench, name, level) for name in PROGRAMS}
            found = Counter(_kind(name, case) for name in scores for case in scores[name].found)
            for kind, total in totals.items():
                yield Figure(f"{level}, {kind}: {title}", found[kind], f"of {total}")
            false = sum(each.false_reports for each in scores.values())
            limit = 0 if tool is _check else None
            yield Figure(f"{level}, correct twins: {title}", false, "reports", at_most=limit)


def _kind(program: str, case: str) -> str:
    return "on fibers" if program == "fibers.c" else rule_of(case)
