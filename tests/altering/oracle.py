"""Compares every alteration of a generated program with the same edit of its source."""

import subprocess
from collections import Counter
from dataclasses import dataclass, field

from backslice.altering.alterer import find_target
from backslice.altering.edits import Edit, Span, first_instance, schedule
from backslice.altering.targets.records import Refusal, Verb
from backslice.branching import Trials
from backslice.debugger import Debugger, Location

from tests.altering.generator import generate
from tests.support import compile_source, record


@dataclass
class Tally:
    agreed: Counter = field(default_factory=Counter)
    refused: list = field(default_factory=list)
    wrong: list = field(default_factory=list)


def compare_all(seed, compiler, level):
    cpp = "++" in compiler
    generated = generate(seed, cpp=cpp, simple=level != "-O0")
    name = "generated.cpp" if cpp else "generated.c"
    program = compile_source(generated.source, name, compiler=compiler, flags=(level, "-w"))
    twin = compile_source(generated.twin, name, compiler=compiler, flags=("-w",))
    starts = Counter((site.verb, site.line, site.column) for site in generated.sites)
    tally = Tally()
    with Debugger.open(record(program).folder) as debugger, Trials(debugger.timeline) as trials:
        for site in generated.sites:
            where = f"{site.verb} {program.source}:{site.line}:{site.column}"
            if starts[site.verb, site.line, site.column] > 1:
                continue
            try:
                location = Location(name, site.line, site.column)
                target = find_target(debugger, Verb(site.verb), location)
            except Refusal as refusal:
                tally.refused.append((where, str(refusal)))
                continue
            for number in (0, 1 + site.id % 4):
                outcome = _altered(debugger, trials, Edit(target, number or Span.ALL))
                edited = subprocess.run([twin.path, str(site.id), str(number)], capture_output=True)
                if (outcome.exit_code, outcome.stdout) == (edited.returncode, edited.stdout):
                    tally.agreed[site.verb] += any(outcome.fired)
                else:
                    tally.wrong.append(f"{where} #{number} `{target.text}`")
    return tally


def _altered(debugger, trials, edit):
    timeline = debugger.timeline
    first = first_instance(timeline, edit)
    if first is None:
        return trials.run(timeline.recording.end - 1)
    return trials.run(first, schedule(timeline, [edit], [first], first))
