"""Compares every alteration of a generated program with the same edit of its source."""

from collections import Counter
from dataclasses import dataclass, field

from backslice.analyses.altering.alterer import find_target
from backslice.analyses.altering.edits import redirects
from backslice.analyses.altering.targets.target import Refusal, Verb
from backslice.replay.sandbox import Trials
from backslice.session import Debugger, Location

from tests.altering.generator import generate
from tests.support import compile_source, record


@dataclass
class Tally:
    agreed: Counter = field(default_factory=Counter)
    refused: list = field(default_factory=list)
    wrong: list = field(default_factory=list)


def compare_all(seed, compiler, level):
    return compare(generate(seed, cpp="++" in compiler, simple=level != "-O0"), compiler, level)


def compare(generated, compiler, level):
    cpp = "++" in compiler
    name = "generated.cpp" if cpp else "generated.c"
    program = compile_source(generated.source, name, compiler=compiler, flags=(level, "-w"))
    twin = compile_source(generated.twin, name, compiler=compiler, flags=("-w",))
    tally = Tally()
    with Debugger.open(record(program).folder) as debugger:
        targets = _targets(debugger, program, generated.sites, tally)
        probes = {probe for target in targets.values() for probe in target.plan.probes}
        hits = list(debugger.timeline.scan(list(probes)))
        edits, plans = [], []
        for site, target in targets.items():
            clocks = [hit.clock for hit in hits if hit.probe in target.plan.probes]
            for number in (0, 1 + site.id % len(clocks)) if clocks else ():
                edits.append((site, number))
                plans.append((clocks[max(number - 1, 0)], redirects(target, 1 if number else None)))
        with Trials(debugger.timeline, workers=1) as trials:
            for (site, number), outcome in zip(edits, trials.map(plans), strict=True):
                edited = twin.run(site.id, number)
                if (outcome.exit_code, outcome.stdout) == (edited.returncode, edited.stdout):
                    tally.agreed[site.verb] += 1
                else:
                    tally.wrong.append(f"{_where(program, site)} #{number} `{targets[site].text}`")
    return tally


def _targets(debugger, program, sites, tally):
    """Of two conditions that begin at one column, a location names only one."""
    starts = Counter(_where(program, site) for site in sites)
    targets = {}
    for site in sites:
        if starts[_where(program, site)] == 1:
            location = Location(program.source.name, site.line, site.column)
            try:
                targets[site] = find_target(debugger, Verb(site.verb), location)
            except Refusal as refusal:
                tally.refused.append((_where(program, site), str(refusal)))
    return targets


def _where(program, site):
    return f"{site.verb} {program.source}:{site.line}:{site.column}"
