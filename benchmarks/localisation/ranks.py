"""Where `explain`, the slice and Ochiai's formula each put the cause of one failing run."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from backslice import commands
from backslice.errors import BacksliceError
from backslice.session import Debugger

from benchmarks.localisation.subjects import Line


@dataclass(frozen=True)
class Answers:
    suspects: list[Line]
    confirmed: list[Line]
    sliced: list[Line]
    ran: set[Line]
    has_crashed: bool


def answers(folder: Path, expected: Path) -> Answers:
    """A crash is explained with no argument, and anything else from its expected output."""
    with Debugger.open(folder) as debugger:
        recording = debugger.recording
        written = b"".join(each.data for each in recording.output(-1) if each.stream == 1)
        is_plain = recording.fatal_signal or written == expected.read_bytes()
        symptom = "" if is_plain else f"--expect-stdout {expected}"

        def ask(command: str, key: str) -> list[dict[str, Any]]:
            try:
                return list(commands.execute(debugger, command).data[key])
            except BacksliceError as error:
                print(f"    {command}: {error}")
                return []

        suspects = ask(f"explain {symptom}", "suspects")
        debugger.goto_end()
        return Answers(
            _lines(suspects),
            _lines(each for each in suspects if each["confirmed"]),
            _lines(ask(f"slice {symptom}", "lines")),
            set(_lines(each for each in ask("coverage", "lines") if each["count"])),
            recording.fatal_signal is not None,
        )


def _lines(places: Iterable[dict[str, Any]]) -> list[Line]:
    return [(Path(each["file"]).name, each["line"]) for each in places]


def beside_gap(gap: Line, function: tuple[int, int], ran: Collection[Line]) -> set[Line]:
    """The nearest line of the function that ran, on each side."""
    file, line = gap
    sides = (range(line - 1, function[0], -1), range(line + 1, function[1]))
    nearest = (next((n for n in side if (file, n) in ran), None) for side in sides)
    return {(file, number) for number in nearest if number}


def rank(causes: Collection[Line], order: Sequence[Line]) -> float:
    return next((number for number, line in enumerate(order, 1) if line in causes), math.inf)


def ochiai_rank(
    causes: Collection[Line], ran: Collection[Line], passing: Iterable[Iterable[Line]]
) -> float:
    """With one failing run, the formula orders its lines by how many passing runs have them.

    Lines that tie are taken in a random order, and this is the expected rank.
    """
    runs = Counter(line for lines in passing for line in set(lines))
    best = min((runs[line] for line in causes if line in ran), default=None)
    if best is None:
        return math.inf
    tied = [line for line in ran if runs[line] == best]
    ahead = sum(runs[line] < best for line in ran)
    return ahead + (len(tied) + 1) / (sum(line in causes for line in tied) + 1)
