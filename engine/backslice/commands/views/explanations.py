"""An explanation as text, as JSON and as a finding."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from backslice.analyses.slicing.local_places import placer
from backslice.commands import Record
from backslice.commands.framework.results import Row
from backslice.commands.views import editors
from backslice.commands.views.symptoms import FailureRecord
from backslice.findings.finding import Action, Finding, Mark, Value
from backslice.session import Debugger

if TYPE_CHECKING:
    from backslice.analyses.explain.explainer import Explanation
    from backslice.analyses.explain.leads import Lead
    from backslice.analyses.symptoms.symptom import Symptom

_LONGEST_SOURCE = 90
_NAMED_SO_FAR = 3


class SuspectValue(Record):
    name: str
    value: str


class SuspectLine(Record):
    file: str
    line: int
    function: str
    text: str
    clock: int
    thread: int
    values: list[SuspectValue]
    reason: str
    confirmed: bool
    """Altering it removed the symptom, and kept what else is expected."""
    command: str
    """The console line that goes there."""
    alteration: str | None
    """A console line that switches its condition and gets rid of the symptom, if one was found."""


class Explained(Record):
    symptom: FailureRecord
    suspects: list[SuspectLine]
    """At most ten, best first."""
    weak: bool
    """No suspect is a plain error such as a race, and none or very many lines can mend the run."""
    trials: int
    partial: bool
    notes: list[str]


def as_record(explanation: "Explanation") -> Explained:
    suspects = [
        SuspectLine(
            *(each.place.file, each.place.line, each.function, each.text, each.clock, each.thread),
            [SuspectValue(*value) for value in each.values],
            *(each.reason, each.confirmed, f"goto {each.clock}", each.alteration),
        )
        for each in explanation.suspects
    ]
    return Explained(
        FailureRecord.of(explanation.symptom),
        suspects,
        explanation.is_weak,
        explanation.trials,
        explanation.is_interrupted,
        explanation.notes,
    )


def as_rows(explanation: "Explanation") -> Iterator[Row]:
    symptom = explanation.symptom
    where = f"{symptom.place.short} in {_short(symptom.function)}: " if symptom.place else ""
    yield where + symptom.message, "bold"
    yield ""
    for number, each in enumerate(explanation.suspects, 1):
        source = each.text[:_LONGEST_SOURCE] + "..." * (len(each.text) > _LONGEST_SOURCE)
        yield f"{number:2}. {each.place.short} in {_short(each.function)}: {source}", "bold"
        reason = f"    {'Confirmed: ' * each.confirmed}{each.reason}"
        yield (reason, "green") if each.confirmed else reason
        values = ", ".join(f"{name} = {value}" for name, value in each.values)
        yield f"    {values}{'  ' * bool(values)}(goto {each.clock})", "dim"
    if explanation.notes:
        yield ""
        yield from explanation.notes


def _short(function: str) -> str:
    """Without its parameters and template arguments, which can fill a screen."""
    return re.sub(r"(?<=\w)(?<!operator)[(<].*", "", function)


def as_finding(debugger: Debugger, explanation: "Explanation") -> Finding:
    place_of = placer(debugger.symbols.sources)
    marks = [
        Mark(
            place_of(each.place, each.function),
            f"{rank}. {each.reason}",
            severity="warning",
            code="suspect",
            distance=number,
            clock=each.clock,
            thread=each.thread,
            values=tuple(Value(*value) for value in each.values),
            actions=(
                Action(rank, f"goto {each.clock}"),
                *([Action("Try it", each.alteration)] if each.alteration else []),
            ),
        )
        for number, each in enumerate(explanation.suspects, 1)
        for rank in [f"Suspect {number}{', confirmed' * each.confirmed}"]
    ]
    return _finding(debugger, explanation.symptom, marks, partial=explanation.is_interrupted)


class News:
    """Shows the best lines so far, whenever they change."""

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._last = ""

    def tell(self, symptom: "Symptom", leads: Sequence["Lead"]) -> None:
        named = ", ".join(each.place.short for each in leads[:_NAMED_SO_FAR])
        if named != self._last:
            self._last, place_of = named, placer(self._debugger.symbols.sources)
            self._debugger.listener.log(f"So far: {named}")
            marks = [
                Mark(place_of(each.place, ""), f"Suspect {number}, so far.", "warning", "suspect")
                for number, each in enumerate(leads, 1)
            ]
            editors.publish(self._debugger, _finding(self._debugger, symptom, marks, partial=True))


def _finding(
    debugger: Debugger, symptom: "Symptom", marks: list[Mark], *, partial: bool
) -> Finding:
    from backslice.analyses.detectors.masking import EnvironmentMask

    message = EnvironmentMask.of(debugger.timeline).value(symptom.message)
    if symptom.place:
        place = placer(debugger.symbols.sources)(symptom.place, symptom.function)
        first = Mark(place, message, "error", "symptom", clock=symptom.clock, thread=symptom.thread)
        marks = [first, *marks]
    return Finding(debugger.run, "explain", "explain", message, tuple(marks), partial=partial)
