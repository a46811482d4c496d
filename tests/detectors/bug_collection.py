"""The bugs beyond the heap, each with a correct twin. The benchmark of accuracy uses them too."""

import re

from tests.detectors.checking import build
from tests.support import find_marks

PROGRAMS = ("variables.c", "lifetimes.cpp", "fibers.c")

RULES = {
    "local": "local-overflow",
    "global": "global-overflow",
    "container": "container-overflow",
    "dangling": "dangling-local",
    "dies": "invalid-access",
    "heap": "heap-overflow",
    "unset": "uninitialized-read",
    "leak": "definite-leak",
    "smash": "stack-smash",
}
"""By the first word of a case's name."""


def build_bugs(name, *flags, compiler=None):
    return build(name, *flags, *["-std=c++17"] * name.endswith(".cpp"), compiler=compiler)


def cases_of(program):
    return re.findall(r"(?m)^CASE\((\w+)\)", program.source.read_text())


def rule_of(case):
    return RULES[case.partition("_")[0]]


def blamed(program, reports):
    """{(case, rule)}, by the innermost marked line of each stack. None stands for no such line."""
    marks = {line: name for name, line in find_marks(program.source.read_text()).items()}

    def case(report):
        sites = report.allocated if report.hit.clause.each else report.stack
        lines = (site.place.line for site in sites if site.place.file == str(program.source))
        return next((marks[line] for line in lines if line in marks), None)

    return {(case(report), report.rule) for report in reports}
