"""Seeds the faults: random mutations of lines that run, which fail some inputs and pass others."""

import random
import shutil
import signal
import subprocess
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import msgspec
import platformdirs

from benchmarks.localisation.mutations import KINDS, Mutation, mutations
from benchmarks.localisation.subjects import Build, Input, Line, Subject, run, run_recorded
from tests.support.cache import digest, filled_once

_CACHE = platformdirs.user_cache_path("backslice-tests") / "faults"
_TRIES = 6
"""Of one kind, before the next kind has its turn."""
_RUNAWAY = (-signal.SIGKILL, -signal.SIGXCPU, -signal.SIGXFSZ)


class Fault(msgspec.Struct, frozen=True):
    mutation: Mutation
    folder: str
    """It has `program`, the changed source, and the `expected` output of the failing input."""
    failing: int
    """The number of the input."""
    passing: list[int]


class Seeded(msgspec.Struct, frozen=True):
    faults: list[Fault]
    coverage: list[list[Line]]
    """The lines that each input runs in the program as it was."""


def seeded(subject: Subject) -> Seeded:
    def fill(folder: Path) -> None:
        (folder / "faults.json").write_bytes(msgspec.json.encode(_seed(subject, folder)))

    folder = _CACHE / f"{subject.package}-{digest(subject, subject.inputs())}"
    return msgspec.json.decode(
        (filled_once(folder, fill) / "faults.json").read_bytes(), type=Seeded
    )


def _seed(subject: Subject, folder: Path) -> Seeded:
    counted, build = Build(subject, folder / "gcov", "--coverage"), Build(subject, folder / "plain")
    counted.make()
    coverage = [counted.lines_run(each) for each in subject.inputs()]
    ran = {line for lines in coverage for line in lines}
    build.make()
    possible = [
        mutation
        for source in build.sources
        if source.name not in subject.spared
        for mutation in mutations(source.parent, source.name)
        if (mutation.file, mutation.line) in ran
    ]
    chance = random.Random(subject.package)
    chance.shuffle(possible)
    return Seeded(list(islice(_faults(build, possible, chance), subject.faults)), coverage)


def _faults(build: Build, possible: list[Mutation], chance: random.Random) -> Iterator[Fault]:
    inputs = build.subject.inputs()
    right = [run(build.folder / "program", each) for each in inputs]
    queues = {kind: iter([each for each in possible if each.kind == kind]) for kind in KINDS}
    for kind in islice(cycle(KINDS), len(possible)):
        for mutation in islice(queues[kind], _TRIES):
            folder = build.folder.with_name(f"{mutation.file}-{mutation.start}-{kind}")
            if folder.exists():
                continue
            results = _results(build, mutation, folder)
            passing = [number for number, each in enumerate(results) if each == right[number]]
            failing = [number for number in range(len(results)) if number not in passing]
            if passing and failing:
                number = chance.choice(failing)
                if _fails_when_recorded(folder / "program", inputs[number], right[number]):
                    (folder / "expected").write_bytes(right[number][1])
                    yield Fault(mutation, str(folder), number, passing)
                    break
            shutil.rmtree(folder)


def _fails_when_recorded(program: Path, given: Input, right: tuple[int, bytes]) -> bool:
    """A failure that rests on addresses or on uninitialised memory may not show there."""
    status, output = run_recorded(program, given)
    return status is not None and (status, output) != right


def _results(build: Build, mutation: Mutation, folder: Path) -> list[tuple[int, bytes]]:
    """Nothing if the mutant does not compile, or runs without end."""
    folder.mkdir()
    original = next(each for each in build.sources if each.name == mutation.file)
    (folder / mutation.file).write_bytes(mutation.apply(original.read_bytes()))
    try:
        program = build.link(folder, folder / mutation.file)
    except subprocess.CalledProcessError:
        return []
    results = []
    for each in build.subject.inputs():
        results.append(run(program, each))
        if results[-1][0] in _RUNAWAY:
            return []
    return results
